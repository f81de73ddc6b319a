"""How a Dag applies an input's watermark, and what becomes of the empty partitions that it passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from partwise import limits
from partwise.partitions.instants import ALWAYS
from partwise.partitions.matching.base import Matcher
from partwise.planning.cover import Watermark


class Gap(NamedTuple):
    """Many windows in a row that have no partition yet: those that start in `[start, end)`."""

    start: int
    end: int
    opens: bool  # False if they are too many to be anything but a mistake


@dataclass(slots=True)
class AppliedWatermark:
    """An input's watermark, and how far it has been laid over the Dag's partitions. All fields are instants."""

    earliest: int | None = None  # until the first watermark: the window of the oldest data so far
    through: int | None = None
    floor: int = ALWAYS  # it excuses nothing before this
    opened: int = ALWAYS  # the quiet partitions that start before this are open
    surveyed: int = ALWAYS  # the gaps before this are in `gaps`
    swept: int = ALWAYS  # the waiting partitions were decided under this watermark
    sweep: Sequence[int] | None = None  # an unfinished pass: its watermark, and the end and id of the last partition
    history: int = ALWAYS  # this much of it was found rather than seen to advance
    gaps: list[Gap] = field(default_factory=list)
    floor_is_guessed: bool = False  # no data had come before the first watermark, so that set the floor

    @property
    def watermark(self) -> Watermark | None:
        return None if self.through is None else Watermark(self.floor, self.through)

    @property
    def is_ahead_of_partitions(self) -> bool:
        return self.through is not None and min(self.opened, self.swept) < self.through

    def note_data(self, window_start: int) -> bool:
        """Record that data has come. Returns whether it is the earliest, which is where watermarks will begin."""
        if self.through is not None or (self.earliest is not None and self.earliest <= window_start):
            return False
        self.earliest = window_start
        return True

    def raise_to(self, through: int, matcher: Matcher, *, history: bool) -> None:
        if self.through is None:
            just_before = max((slots.start for slots in matcher.slots_at(through - 1)), default=through)
            self.floor = self.opened = just_before if self.earliest is None else self.earliest
            self.floor_is_guessed = self.earliest is None
            self.earliest = None
        self.through = through
        if history:
            self.history = through

    def set_back_to(self, through: int, matcher: Matcher, *, history: bool) -> None:
        """Take back the time after `through`, so that a later watermark passes over it again."""
        if self.floor_is_guessed and through <= self.floor:
            self.through = None
        self.raise_to(through, matcher, history=history)
        self.opened = min(self.opened, max(through, self.floor))
        self.surveyed = min(self.surveyed, through)
        self.swept = min(self.swept, through)
        self.sweep = None
        self.history = min(self.history, through)
        self.gaps = [gap._replace(end=min(gap.end, through)) for gap in self.gaps if gap.start < through]

    def gap_at(self, start: int) -> Gap | None:
        return next((gap for gap in self.gaps if gap.start <= start < gap.end), None)

    def has_opened(self, start: int, end: int) -> bool:
        """Tell whether the watermark opens the partition over this time even with no data."""
        gap = self.gap_at(start)
        return self.through is not None and self.floor < end and start < self.opened and (gap is None or gap.opens)


def may_have_gap(matcher: Matcher, start: int, end: int) -> bool:
    return len(_windows(matcher, start, end, limits.LONG_GAP + 1)) > limits.LONG_GAP


def long_gaps(matcher: Matcher, start: int, end: int, taken: Sequence[int]) -> Iterator[Gap]:
    """Return the long gaps among the windows that start in `[start, end)`.

    `taken` has the starts of the open ones, sorted.
    """
    first = _windows(matcher, start, end, limits.LONG_GAP + 1)
    shortest = min(later - earlier for earlier, later in pairwise(first)) // 2  # a clock change may shorten one
    edges = [start - 1, *(date for date in taken if start <= date < end), end]
    for before, after in pairwise(edges):
        if after - before > limits.LONG_GAP * shortest:
            windows = _windows(matcher, before + 1, after, limits.LONGEST_GAP + 1)
            if len(windows) > limits.LONG_GAP:
                yield Gap(windows[0], after, opens=len(windows) <= limits.LONGEST_GAP)


def _windows(matcher: Matcher, start: int, end: int, most: int) -> list[int]:
    starts = (at for at, _ in matcher.keys_over(start, end) if at >= start) if start < end else iter(())
    return list(islice(starts, most))
