"""The time over which the checks try definitions out."""

from partwise.partitions.instants import DAY, parse_instant
from partwise.partitions.zones import Zone

# A Monday that starts a year, and two years that hold a leap day and every kind of clock change.
SAMPLE = parse_instant("2024-01-01T00:00Z", "sample")
SAMPLE_END = SAMPLE + 731 * DAY


def same_clock(one: Zone, other: Zone) -> bool:
    return one is other or one.stretches(SAMPLE, SAMPLE_END) == other.stretches(SAMPLE, SAMPLE_END)
