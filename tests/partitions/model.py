"""What a window should hold, found by reading a zone's clock minute by minute. It shares no code with the product.

Instants and wall times are whole minutes since 1970.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

HOUR, DAY, WEEK = 60, 1440, 10_080
EPOCH = datetime(1970, 1, 1)


def minutes(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) // 60


def moment(zone, instant):
    return datetime.fromtimestamp(instant * 60, ZoneInfo(zone))


def naive(wall):
    return EPOCH + timedelta(minutes=wall)


class Clock(dict):
    """The wall time at each instant."""

    def __init__(self, zone):
        self.zone = zone
        self.showing = lru_cache(maxsize=64)(self._showing)

    def __missing__(self, instant):
        self[instant] = instant + moment(self.zone, instant).utcoffset() // timedelta(minutes=1)
        return self[instant]

    def _showing(self, first_wall, end_wall):
        """Every minute in which the clock shows `[first_wall, end_wall)`."""
        offsets = [self[at] - at for at in (first_wall - 2 * DAY, first_wall, end_wall, end_wall + 2 * DAY)]
        around = range(first_wall - max(offsets), end_wall - min(offsets))
        return [at for at in around if first_wall <= self[at] < end_wall]

    def first_from(self, wall):
        """The first minute that shows `wall` or later."""
        at = wall - max(self[wall + shift] - wall - shift for shift in (-2 * DAY, 0, 2 * DAY))
        while self[at] < wall:
            at += 1
        return at


clock_of = cache(Clock)

# Clock changes in UTC, and two zones that have none.
CHANGES = [
    (zone, minutes(text))
    for zone, *texts in [
        ("America/New_York", "2026-03-08T07:00", "2026-11-01T06:00"),
        ("Europe/Berlin", "2026-03-29T01:00", "2026-10-25T01:00"),
        ("Australia/Lord_Howe", "2026-04-04T15:00", "2026-10-03T15:30"),  # by half an hour
        ("America/Santiago", "2024-04-07T03:00", "2024-09-08T04:00"),  # skips midnight
        ("America/Havana", "2024-03-10T05:00", "2024-11-03T05:00"),  # repeats midnight
        ("Pacific/Chatham", "2026-04-04T14:00", "2026-09-26T14:00"),  # at a quarter to the hour
        ("Asia/Kathmandu", "1985-12-31T18:30"),  # by a quarter of an hour, at new year
        ("Antarctica/Troll", "2026-03-29T01:00", "2026-10-25T01:00"),  # by two hours
        ("Pacific/Apia", "2011-12-30T10:00"),  # skips a day
        ("America/St_Johns", "2009-03-08T03:31", "2009-11-01T02:31"),  # at 00:01, back into October
    ]
    for text in texts
]
STEADY = [("UTC", minutes("2026-10-05T00:00")), ("Asia/Kolkata", minutes("2024-02-29T18:30"))]


@dataclass(frozen=True)
class Rollup:
    """A mapper of period `unit` under a window of `length`, both an hour, a day or a week."""

    zone: str
    unit: int
    length: int
    step: int
    backward: bool = False
    origin: int | None = None
    with_offset: bool = False

    @property
    def clock(self):
        return clock_of(self.zone)

    def wall_of(self, instant):
        """Where on the clock the period that holds an instant starts."""
        wall = self.clock[instant]
        if self.unit == WEEK:
            return wall - wall % DAY - naive(wall).weekday() * DAY
        return wall - wall % self.unit

    def time_of(self, instant):
        """All the minutes that print as the same key as an instant."""
        wall = self.wall_of(instant)
        time = self.clock.showing(wall, wall + self.unit)
        if self.with_offset and self.unit == HOUR and (again := [at for at in time[1:] if self.clock[at] == wall]):
            return [at for at in time if (at >= again[0]) == (instant >= again[0])]
        return time

    @property
    def output_format(self):
        return ("%Y-%m-%dT%H" if self.unit == HOUR else "%Y-%m-%d") + ("%z" if self.with_offset else "")

    def key_of(self, instant):
        return moment(self.zone, self.time_of(instant)[0]).strftime(self.output_format)

    def window_time(self, instant):
        own, wall = self.time_of(instant), self.wall_of(instant)
        if self.length == self.unit:
            return own
        return [at for at in self.clock.showing(wall, wall + self.length) if at >= own[0]]

    def window_end(self, instant):
        """An hour that the clock goes back in lasts until the next one starts, on the dot."""
        end = self.window_time(instant)[-1] + 1
        while self.with_offset and self.length == self.unit == HOUR and self.clock[end] < self.wall_of(instant):
            if self.clock[end] % HOUR == 0:
                break
            end += 1
        return end

    def starts(self, instant):
        """The first minute of each slot of the partition that holds an instant."""
        if self.backward:
            return self._trailing(instant)
        time, wall = self.window_time(instant), self.wall_of(instant)
        if self.origin is not None:
            return sorted({at - (at - self.origin) % self.step for at in time})
        if self.step % DAY == 0:
            firsts = {}
            for at in time:
                firsts.setdefault((self.clock[at] - wall) // self.step, at)
            return sorted(firsts.values())
        return [at for at in time if at == time[0] or (self.clock[at] - wall) % self.step == 0]

    def _anchor(self, instant):
        """A repeated hour is one partition, so its trailing window runs up to the second pass."""
        time = self.time_of(instant)
        on_the_dot = [at for at in time if self.clock[at] == self.wall_of(instant)]
        return on_the_dot[-1] if self.unit == HOUR and on_the_dot else time[0]

    def _trailing(self, instant):
        wall, clock = self.wall_of(instant), self.clock
        if self.step % DAY == 0 and self.origin is None:
            walls = range(wall - self.length + self.step, wall + 1, self.step)
            return sorted({clock.first_from(each) for each in walls})
        anchor, earlier = self._anchor(instant), wall - self.length
        if self.length < self.unit:
            after = clock.first_from(earlier)
        elif self.with_offset and self.length == HOUR:
            after = self._anchor(self.time_of(instant)[0] - 1)
        else:
            while not (time := clock.showing(earlier, earlier + self.unit)):
                earlier -= self.unit
            after = self._anchor(time[-1])
        between = range(after + 1, anchor + 1)
        if self.origin is not None:
            holding_anchor = anchor - (anchor - self.origin) % self.step
            return [at for at in between if (at - self.origin) % self.step == 0] or [holding_anchor]
        return [at for at in between if at == anchor or (clock[at] - wall) % self.step == 0] or [anchor]


def is_increasing(values):
    return all(first < second for first, second in pairwise(values))
