"""All the periods of one length in one zone, less those on skipped days. It finds and counts them by arithmetic."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from partwise.errors import InvalidValue
from partwise.partitions.instants import DAY, EARLIEST, FIRST_YEAR, LAST_YEAR, LATEST
from partwise.partitions.lengths import Length
from partwise.partitions.slots import Run, Slots, joined
from partwise.partitions.spans import Span

_THURSDAY = 3  # 1 January 1970, with Monday as 0


class SkippedDays(NamedTuple):
    weekdays: frozenset[int] = frozenset()  # Monday is 0
    dates: frozenset[int] = frozenset()  # as days since 1970

    def holds(self, day: int) -> bool:
        return day in self.dates or (day + _THURSDAY) % 7 in self.weekdays


class Grid:
    """Periods in order of time, with gaps where days are skipped. A period is its span.

    Time is cut into blocks. The periods that start in a block are worked out once, as a few runs of equal ones.
    """

    def __init__(self, length: Length, skipped: SkippedDays) -> None:
        self.length = length
        self.zone = length.zone
        self.has_gaps = any(skipped)
        self._skipped = skipped
        self._block = lru_cache(maxsize=1024)(self._work_out_block)

    def at(self, instant: int) -> Span | None:
        """The period that holds an instant. None if its time is skipped."""
        period = self.last_starting_before(instant + 1)
        return period if instant < period[1] else None

    def last_starting_before(self, instant: int) -> Span:
        return self._counted_from(instant, -1)

    def first_starting_from(self, instant: int) -> Span:
        return self._counted_from(instant, 0)

    def first_ending_after(self, instant: int) -> Span:
        return self.at(instant) or self.first_starting_from(instant)

    def has_start_on(self, midnight: int) -> bool:
        """Whether a period starts on the day that begins at this wall time."""
        return self.first_starting_from(self.zone.reaches(midnight))[0] < self.zone.reaches(midnight + DAY)

    def shift(self, period: Span, count: int) -> Span:
        """The period `count` periods later, or earlier."""
        return self._counted_from(period[0], count) if count else period

    def over(self, start: int, end: int) -> Slots | None:
        """The periods that overlap `[start, end)`, or None if there are none."""
        runs = joined(self._runs(self.first_ending_after(start)[0], end))
        return Slots(runs) if runs else None

    def starting_in(self, first: int, stop: int) -> Iterator[Span]:
        """Each period that starts in `[first, stop)`, in order."""
        for start, length, count in self._runs(first, stop):
            yield from ((at, at + length) for at in range(start, start + count * length, length))

    def _runs(self, first: int, stop: int) -> Iterator[Run]:
        size = self.length.block
        for number in range(first // size, (stop - 1) // size + 1):
            if block := self._block(number):
                yield from block.runs_starting_in(first, stop)

    def _counted_from(self, instant: int, count: int) -> Span:
        """The period with this number, where 0 is the first that starts at the instant or later."""
        number = instant // self.length.block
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
        first, stop = number * self.length.block, (number + 1) * self.length.block
        if stop < EARLIEST or first > LATEST:
            raise InvalidValue(f"Its periods reach outside the years {FIRST_YEAR} to {LAST_YEAR}.")
        runs = self.length.runs(first, min(stop, LATEST))
        kept = joined(self._without_skipped(runs) if self.has_gaps else runs)
        return Slots(kept) if kept else None

    def _without_skipped(self, runs: Iterable[Run]) -> Iterator[Run]:
        """A run lies between two clock changes, so its periods can be taken a day at a time."""
        for start, length, left in runs:
            while left:
                day, into_day = divmod(self.zone.wall(start), DAY)
                count = min(left, -((into_day - DAY) // length))
                if not self._skipped.holds(day):
                    yield start, length, count
                start, left = start + count * length, left - count
