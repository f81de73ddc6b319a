"""The calendar: where periods start on a zone's clock. Periods, time mappers and windows all ask it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from partwise.errors import InvalidValue
from partwise.partitions import units
from partwise.partitions.cron import Cron
from partwise.partitions.instants import DAY, EARLIEST, FIRST_YEAR, HOUR, LAST_YEAR, LATEST, parse_instant
from partwise.partitions.slots import Run, Slots, joined, runs_between
from partwise.partitions.spans import Span
from partwise.partitions.units import Unit
from partwise.partitions.zones import Zone

_THURSDAY = 3  # 1 January 1970, with Monday as 0
SAMPLE = parse_instant("2024-01-01T00:00Z", "sample")  # where to try a calendar out


class SkippedDays(NamedTuple):
    weekdays: frozenset[int] = frozenset()  # Monday is 0
    dates: frozenset[int] = frozenset()  # as days since 1970

    def holds(self, day: int) -> bool:
        return day in self.dates or (day + _THURSDAY) % 7 in self.weekdays


NO_DAYS = SkippedDays()


class Calendar:
    """The periods of one length in one zone, less those on skipped days. Each is the span until the next one starts.

    A subclass says where periods start. Time is cut into blocks, and the periods that start in a block are worked out
    once, as a few runs of equal ones.
    """

    def __init__(self, zone: Zone, usual_length: int, block_length: int, skipped: SkippedDays) -> None:
        self.zone = zone
        self.usual_length = usual_length
        self._block_length = block_length
        self.has_gaps = any(skipped)
        self._skipped = skipped
        self._block = lru_cache(maxsize=1024)(self._work_out_block)

    def at(self, instant: int) -> Span | None:
        """Find the period that holds an instant. Return None if its time is skipped."""
        period = self.last_starting_before(instant + 1)
        return period if instant < period[1] else None

    def last_starting_before(self, instant: int) -> Span:
        return self._counted_from(instant, -1)

    def first_starting_from(self, instant: int) -> Span:
        return self._counted_from(instant, 0)

    def first_ending_after(self, instant: int) -> Span:
        return self.at(instant) or self.first_starting_from(instant)

    def has_start_on(self, midnight: int) -> bool:
        """Tell whether a period starts on the day that begins at this wall time."""
        return self.first_starting_from(self.zone.reaches(midnight))[0] < self.zone.reaches(midnight + DAY)

    def shift(self, period: Span, count: int) -> Span:
        """Find the period `count` periods later, or earlier."""
        return self._counted_from(period[0], count) if count else period

    def over(self, start: int, end: int) -> Slots | None:
        """Return the periods that overlap `[start, end)`, or None if there are none."""
        runs = joined(self._runs(self.first_ending_after(start)[0], end))
        return Slots(runs) if runs else None

    def starting_in(self, first: int, stop: int) -> Iterator[Span]:
        """Yield each period that starts in `[first, stop)`, in order."""
        for start, length, count in self._runs(first, stop):
            yield from ((at, at + length) for at in range(start, start + count * length, length))

    def count_starting_in(self, first: int, stop: int) -> int:
        return sum(count for _, _, count in self._runs(first, stop))

    def _all_runs(self, first: int, stop: int) -> Iterable[Run]:
        """List the periods that start in `[first, stop)`, in order, with those on skipped days."""
        raise NotImplementedError

    def _runs(self, first: int, stop: int) -> Iterator[Run]:
        size = self._block_length
        for number in range(first // size, (stop - 1) // size + 1):
            if block := self._block(number):
                yield from block.runs_starting_in(first, stop)

    def _counted_from(self, instant: int, count: int) -> Span:
        """Find the period with this number, where 0 is the first that starts at the instant or later."""
        number = instant // self._block_length
        block = self._block(number)
        index = count + (block.started_before(instant) if block else 0)
        while index < 0:
            block = self._block(number := number - 1)
            index += block.count if block else 0
        while block is None or index >= block.count:
            index -= block.count if block else 0
            block = self._block(number := number + 1)
        return block.span(index)

    def _work_out_block(self, number: int) -> Slots | None:
        first = number * self._block_length
        stop = (number + 1) * self._block_length
        if stop < EARLIEST or first > LATEST:
            raise InvalidValue(f"Its periods reach outside the years {FIRST_YEAR} to {LAST_YEAR}.")
        runs = self._all_runs(first, min(stop, LATEST))
        kept = joined(self._without_skipped(runs) if self.has_gaps else runs)
        return Slots(kept) if kept else None

    def _without_skipped(self, runs: Iterable[Run]) -> Iterator[Run]:
        """Drop the periods on skipped days. A run lies between two clock changes, so it is taken a day at a time."""
        for start, length, left in runs:
            while left:
                day, into_day = divmod(self.zone.wall(start), DAY)
                count = min(left, -((into_day - DAY) // length))
                if not self._skipped.holds(day):
                    yield start, length, count
                start += count * length
                left -= count


class ClockPeriod(NamedTuple):
    """An hour, a day or another unit, as the clock shows it.

    Where the clock goes back across a period's start, it shows some of the period before again. `end` includes that.
    """

    wall: int  # where it starts on the clock, even if the clock skipped that moment
    start: int
    end: int


class UnitCalendar(Calendar):
    """Hours, days, months and the like. Each starts once, but `split_hours` makes two of an hour that is repeated."""

    def __init__(self, unit: Unit, zone: Zone, skipped: SkippedDays = NO_DAYS, *, split_hours: bool = False) -> None:
        super().__init__(zone, unit.length, 64 * unit.length, skipped)
        self.unit = unit
        self.splits_hours = split_hours and unit is units.HOUR
        self.periods_from = lru_cache(maxsize=4096)(self._periods_from)

    def period_shown_at(self, instant: int) -> ClockPeriod:
        """Find the period that the clock shows at an instant."""
        periods = self.periods_from(self.unit.floor(self.zone.wall(instant)))
        return periods[-1] if periods[-1].start <= instant else periods[0]

    def periods(self, first_wall: int, last_wall: int) -> Iterator[ClockPeriod]:
        """Yield each period from the one that holds `first_wall` to the one that holds `last_wall`."""
        wall = self.unit.floor(first_wall)
        while wall <= last_wall:
            yield from self.periods_from(wall)
            wall = self.unit.shift(wall, 1)

    def _periods_from(self, wall: int) -> tuple[ClockPeriod, ...]:
        time = self.zone.spans(wall, self.unit.shift(wall, 1))
        if not time:
            return ()
        start = time[0][0]
        end = time[-1][1]
        if self.splits_hours and end - start > HOUR and (again := max(self.zone.instants(wall), default=start)) > start:
            return ClockPeriod(wall, start, min(again, start + HOUR)), ClockPeriod(wall, again, end)
        return (ClockPeriod(wall, start, end),)

    def _all_runs(self, first: int, stop: int) -> Iterable[Run]:
        length = self.unit.length
        if not self.unit.months and len(self.zone.stretches(first - DAY, stop + length + DAY)) == 1:
            start = first + (self.unit.origin - self.zone.wall(first)) % length
            return [(start, length, -((start - stop) // length))]
        offsets = [offset for _, _, offset in self.zone.stretches(first - DAY, stop + DAY)]
        # The last one ends where the next starts, and the clock may skip an hour or a day before that, but no month.
        ahead = 1 if self.unit.months else 2
        periods = self.periods(first + min(offsets), self.unit.shift(stop + max(offsets), ahead))
        return runs_between(sorted(period.start for period in periods), first, stop)


class StepCalendar(Calendar):
    """Periods of an hour or less. One starts whenever the clock is whole steps from the wall time `origin`."""

    def __init__(self, step: int, origin: int, zone: Zone, skipped: SkippedDays) -> None:
        super().__init__(zone, step, 64 * DAY, skipped)
        self._origin = origin

    def _all_runs(self, first: int, stop: int) -> Iterable[Run]:
        return self.zone.steps_at_each_pass(self.usual_length, self._origin, first, stop)


class CronCalendar(Calendar):
    """Periods from each tick of a cron expression to the next."""

    def __init__(self, cron: Cron, skipped: SkippedDays) -> None:
        ticks = list(islice(cron.after(SAMPLE), 9))
        usual_length = (ticks[-1] - ticks[0]) // (len(ticks) - 1)
        super().__init__(cron.zone, usual_length, min(max(DAY, 64 * usual_length), 3650 * DAY), skipped)
        self._cron = cron

    def _all_runs(self, first: int, stop: int) -> Iterable[Run]:
        return runs_between(self._cron.after(first - 1), first, stop)
