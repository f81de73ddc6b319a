"""Hours, days, weeks, months, quarters and years on a zone's clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from partwise.partitions import instants
from partwise.partitions.instants import from_wall, to_wall
from partwise.partitions.spans import clip
from partwise.partitions.zones import Zone


@dataclass(frozen=True, slots=True)
class Unit:
    """A length of wall time. `length` is exact unless `months` is set; then it is the longest that the unit gets."""

    name: str
    length: int
    months: int = 0

    def floor(self, wall: int) -> int:
        if not self.months:
            return wall - (wall - _A_MONDAY) % self.length
        moment = from_wall(wall - wall % instants.DAY)
        return to_wall(moment.replace(month=moment.month - (moment.month - 1) % self.months, day=1))

    def shift(self, wall: int, count: int) -> int:
        if not self.months:
            return wall + count * self.length
        moment = from_wall(wall)
        year, month = divmod(moment.year * 12 + moment.month - 1 + count * self.months, 12)
        first = moment.replace(year=year, month=month + 1, day=1)
        last = (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
        return to_wall(first.replace(day=min(moment.day, last.day)))


_A_MONDAY = 4 * instants.DAY

SECOND = Unit("second", instants.SECOND)
MINUTE = Unit("minute", instants.MINUTE)
HOUR = Unit("hour", instants.HOUR)
DAY = Unit("day", instants.DAY)
WEEK = Unit("week", 7 * instants.DAY)
MONTH = Unit("month", 31 * instants.DAY, months=1)
QUARTER = Unit("quarter", 92 * instants.DAY, months=3)
YEAR = Unit("year", 366 * instants.DAY, months=12)


class CalendarPeriod(NamedTuple):
    wall: int  # where it starts on the clock, even if the clock skipped that moment
    start: int
    end: int


class Calendar:
    """The periods of one unit in one zone. A repeated hour is one period, or two if `split_repeats` is set."""

    def __init__(self, unit: Unit, zone: Zone, *, split_repeats: bool = False) -> None:
        self.unit = unit
        self.zone = zone
        self.split_repeats = split_repeats and unit is HOUR
        self.periods_from = lru_cache(maxsize=4096)(self._periods_from)

    def period_at(self, instant: int) -> CalendarPeriod:
        periods = self.periods_from(self.unit.floor(self.zone.wall(instant)))
        return periods[-1] if periods[-1].start <= instant else periods[0]

    def periods(self, first_wall: int, last_wall: int) -> Iterator[CalendarPeriod]:
        """Each period from the one that holds `first_wall` to the one that holds `last_wall`."""
        wall = self.unit.floor(first_wall)
        while wall <= last_wall:
            yield from self.periods_from(wall)
            wall = self.unit.shift(wall, 1)

    def last_anchor(self, period: CalendarPeriod) -> int:
        """The period's start or, for an hour that the clock runs twice, the start of its second pass."""
        if self.unit is not HOUR or self.split_repeats:
            return period.start
        return max(self.zone.instants(period.wall), default=period.start)

    def _periods_from(self, wall: int) -> tuple[CalendarPeriod, ...]:
        time = self.zone.spans(wall, self.unit.shift(wall, 1))
        if not time:
            return ()
        start, end = time[0][0], time[-1][1]
        if self.split_repeats and (again := max(self.zone.instants(wall), default=start)) > start:
            return CalendarPeriod(wall, start, clip(time, start, again)[-1][1]), CalendarPeriod(wall, again, end)
        return (CalendarPeriod(wall, start, end),)
