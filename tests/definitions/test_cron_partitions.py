from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from partwise.catalog.cron_schedule import CronSpec
from partwise.testing import Simulation

BERLIN = "Europe/Berlin"
FULL = "%Y-%m-%dT%H:%M:%S"


def bounds_by_key(schedule, act):
    seen = {}

    @pw.asset(schedule=schedule)
    def tick(context):
        partition = context["partition"]
        bounds = (f"{edge.astimezone(UTC):%m-%dT%H:%M}" for edge in (partition.start, partition.end))
        seen[context["dag_run"].partition_key] = " ".join(bounds)

    with Simulation(tick, now="2026-10-24T21:30Z") as sim:
        act(sim)
    return seen


@pytest.mark.parametrize("run_offset", [0, -1, 1])
@pytest.mark.parametrize(
    ("cron", "key_format", "key", "bounds"),
    [
        ("0 * * * *", FULL, "2026-10-25T02:00:00", "10-25T00:00 10-25T02:00"),
        ("0 * * * *", FULL, "2026-10-25T03:00:00", "10-25T02:00 10-25T03:00"),
        ("0 * * * *", "%Y-%m-%dT%H%z", "2026-10-25T02+0200", "10-25T00:00 10-25T01:00"),
        ("0 * * * *", "%Y-%m-%dT%H%z", "2026-10-25T02+0100", "10-25T01:00 10-25T02:00"),
        ("0 * * * *", "%s", "1792890000", "10-25T01:00 10-25T02:00"),
        ("*/30 * * * *", FULL, "2026-10-25T02:30:00", "10-25T00:30 10-25T02:00"),
        ("*/30 * * * *", "%Y-%m-%dT%H", "2026-10-25T02", "10-25T00:00 10-25T02:00"),
        ("15 * * * *", "%Y-%m-%d", "2026-10-25", "10-24T22:15 10-25T23:15"),
        ("0 * * * *", "%G-W%V", "2026-W43", "10-18T22:00 10-25T23:00"),
        ("0 * * * *", "%Y-U%U", "2026-U43", "10-24T22:00 10-31T23:00"),
        ("0 * * * *", "%Y-%m", "2026-10", "09-30T22:00 10-31T23:00"),
    ],
)
def test_a_partition_covers_every_tick_that_prints_as_its_key(cron, key_format, key, bounds, run_offset):
    schedule = pw.CronPartitionTimetable(cron, timezone=BERLIN, key_format=key_format, run_offset=run_offset)
    assert bounds_by_key(schedule, lambda sim: sim.advance(timedelta(hours=7)))[key] == bounds
    assert bounds_by_key(schedule, lambda sim: sim.trigger("tick", key, force=True))[key] == bounds


@pytest.mark.parametrize(
    ("cron", "run_offset"), [("@yearly", -3000), ("@yearly", -1500), ("@yearly", 9000), ("0 0 29 2 *", -400)]
)
def test_a_run_offset_that_leaves_the_calendar_is_refused(cron, run_offset):
    with pytest.raises(ValueError, match=r"outside the years.*Use at most"):
        pw.CronPartitionTimetable(cron, timezone=BERLIN, run_offset=run_offset)


def test_a_long_run_offset_within_the_calendar_runs():
    schedule = pw.CronPartitionTimetable("@yearly", timezone="UTC", run_offset=-1000, key_format="%Y")
    assert list(bounds_by_key(schedule, lambda sim: sim.advance(timedelta(days=70)))) == ["1027"]


def test_a_stored_format_that_is_now_refused_still_loads():
    spec = CronSpec({"expression": "0 0 * * *", "timezone": "UTC", "key_format": "yyyyMMdd"})
    midnight = int(datetime(2026, 10, 5, tzinfo=UTC).timestamp()) * 10**6
    (key,), dating = spec.partitions_of(midnight)
    assert (key, dating.start, dating.end) == ("yyyyMMdd", midnight, midnight + 86_400 * 10**6)
