"""The slots of one window, held as a few runs of equal slots, so that 10,080 of them cost what 12 do."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from partwise.partitions.spans import Span

Run = tuple[int, int, int]  # start, length of each slot, count


def joined(runs: Iterable[Run]) -> list[Run]:
    """Return the same slots in as few runs as possible."""
    kept: list[Run] = []
    for start, length, count in runs:
        if kept and kept[-1][1] == length and kept[-1][0] + kept[-1][2] * length == start:
            kept[-1] = (kept[-1][0], length, kept[-1][2] + count)
        elif count:
            kept.append((start, length, count))
    return kept


def runs_between(starts: Iterable[int], first: int, stop: int) -> Iterator[Run]:
    """Yield the slots that start in `[first, stop)`, each lasting until the next of the sorted `starts`."""
    for start, end in pairwise(starts):
        if start >= stop:
            return
        if start >= first:
            yield start, end - start, 1


class Slots:
    """Slots in order of time, numbered from zero. There is at least one, and there may be gaps between them."""

    __slots__ = ("_before", "_runs", "_starts", "count", "end", "start")

    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = [run for run in runs if run[2] > 0]
        self._starts = [start for start, _, _ in self._runs]
        *self._before, self.count = accumulate((count for _, _, count in self._runs), initial=0)
        self.start = self._starts[0]
        self.end = self.span(self.count - 1)[1]

    def span(self, index: int) -> Span:
        run = bisect_right(self._before, index) - 1
        start, length, _ = self._runs[run]
        start += (index - self._before[run]) * length
        return start, start + length

    def starts(self) -> Iterator[int]:
        return (start + index * length for start, length, count in self._runs for index in range(count))

    def runs_starting_in(self, first: int, stop: int) -> Iterator[Run]:
        """Return the slots that start in `[first, stop)`."""
        for run in range(max(0, bisect_right(self._starts, first) - 1), bisect_left(self._starts, stop)):
            start, length, count = self._runs[run]
            earlier, through = (min(count, max(0, -((start - edge) // length))) for edge in (first, stop))
            if earlier < through:
                yield start + earlier * length, length, through - earlier

    def holding(self, instant: int) -> tuple[int, bool] | None:
        """Return the slot that holds an instant, and whether it starts at that instant."""
        run = bisect_right(self._starts, instant) - 1
        if run < 0:
            return None
        start, length, count = self._runs[run]
        index, rest = divmod(instant - start, length)
        return (self._before[run] + index, rest == 0) if index < count else None

    def ended_by(self, instant: int) -> int:
        """Return how many slots end at or before an instant."""
        return self._count_through(instant, 0)

    def started_before(self, instant: int) -> int:
        return self._count_through(instant - 1, 1)

    def overlapping(self, start: int, end: int) -> range:
        return range(self.ended_by(start), self.started_before(end))

    def within(self, start: int, end: int) -> range:
        return range(self.started_before(start), self.ended_by(end))

    def _count_through(self, instant: int, current: int) -> int:
        run = bisect_right(self._starts, instant) - 1
        if run < 0:
            return 0
        start, length, count = self._runs[run]
        return self._before[run] + min(count, (instant - start) // length + current)
