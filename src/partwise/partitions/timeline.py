"""A window laid over a calendar: which slots each period expects, and which periods expect a given time."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from partwise.partitions.calendars import Calendar, CalendarPeriod, Unit
from partwise.partitions.instants import ALWAYS, DAY, NEVER
from partwise.partitions.slots import Run, Slots
from partwise.partitions.spans import Span, clip, merge


class Shape(NamedTuple):
    """A time window's options, as numbers."""

    period: Unit
    step: Unit
    origin: int | None
    backward: bool


class Frame(NamedTuple):
    """One partition's window. Slots that count from an origin may reach past `start` and `end`."""

    period: CalendarPeriod
    slots: Slots
    start: int
    end: int


class Timeline:
    def __init__(self, calendar: Calendar, shape: Shape) -> None:
        self.calendar = calendar
        self.shape = shape
        self.frame = lru_cache(maxsize=4096)(self._frame)
        self._zone = calendar.zone
        self._whole_days = shape.step.length % DAY == 0
        # Whether each instant lies in one window only.
        self.tiles = shape.period is calendar.unit and shape.origin is None and not shape.backward

    @property
    def reach(self) -> int:
        """No window is longer than this."""
        return self.shape.period.length + 2 * self.shape.step.length + DAY

    def frames_at(self, instant: int) -> list[Frame]:
        if self.tiles:
            frame = self.frame(self.calendar.period_at(instant))
            if frame and frame.slots.holding(instant):
                return [frame]
        return list(self.frames_over(instant, instant + 1))

    def frames_over(self, start: int, end: int) -> Iterator[Frame]:
        """The frames with a slot that overlaps `[start, end)`, oldest first."""
        period, step, _, backward = self.shape
        first = start - step.length - (0 if backward else period.length)
        last = end + step.length + (period.length if backward else 0)
        (lowest, early_change), (highest, late_change) = self._offset_near(first), self._offset_near(last)
        slack = 2 * max(early_change, late_change, self._offset_near(start)[1])
        for candidate in self.calendar.periods(first + lowest - slack, last + highest + slack):
            frame = self.frame(candidate)
            if frame and frame.slots.overlapping(start, end):
                yield frame

    def _offset_near(self, instant: int) -> tuple[int, int]:
        """The zone's offset, and how far it moves within two days."""
        offsets = [offset for _, _, offset in self._zone.stretches(instant - 2 * DAY, instant + 2 * DAY)]
        return self._zone.offset(instant), max(offsets) - min(offsets)

    def _frame(self, period: CalendarPeriod) -> Frame | None:
        return self._trailing(period) if self.shape.backward else self._leading(period)

    def _leading(self, period: CalendarPeriod) -> Frame | None:
        end_wall = self.shape.period.shift(period.wall, 1)
        own_hour = self.calendar.split_repeats and self.shape.period is self.calendar.unit
        time = clip(self._zone.spans(period.wall, end_wall), period.start, period.end if own_hour else NEVER)
        if not time:
            return None
        start, end = time[0][0], time[-1][1]
        if self.shape.origin is not None:
            runs = self._from_origin(self.shape.origin, time)
        elif self._whole_days:
            # Where the clock goes back across midnight, the next period's first slot starts before this period ends.
            runs = self._calendar_grid(period.wall, start, self._zone.reaches(end_wall))
        else:
            runs = self._grid(period.wall, start, end, (period.wall, end_wall))
        return Frame(period, Slots(runs), start, end)

    def _trailing(self, period: CalendarPeriod) -> Frame | None:
        """The slots that start after the anchor one period earlier, up to the one that starts at this anchor."""
        if self._whole_days and self.shape.origin is None and self.calendar.unit.length < DAY:
            # Each day has one slot at this hour, even if the clock skips the hour or repeats it.
            after = self._zone.reaches(self.shape.period.shift(period.wall, -1))
            anchor = self._zone.reaches(period.wall)
            if self._zone.wall(after) >= self.shape.period.shift(period.wall, -1) + DAY:
                after -= 1  # that whole day was skipped, so the slot found is already the next day's
        else:
            after, anchor = self._anchor_before(period), self.calendar.last_anchor(period)
        if self.shape.origin is not None:
            runs = self._from_origin(self.shape.origin, [(after, anchor + 1)])
        else:
            beyond = anchor + 2 * self.shape.step.length + DAY
            runs = self._grid(period.wall, after, anchor, (ALWAYS, NEVER)) if after < anchor else []
            start, length, _ = self._grid(period.wall, anchor, beyond, (ALWAYS, NEVER))[0]
            runs.append((start, length, 1))
        if len(runs) > 1 or runs[0][2] > 1:
            start, length, count = runs[0]
            runs[0] = (start + length, length, count - 1)
        slots = Slots(runs)
        return Frame(period, slots, slots.start, slots.end)

    def _anchor_before(self, period: CalendarPeriod) -> int:
        calendar, wall = self.calendar, self.shape.period.shift(period.wall, -1)
        if calendar.unit.floor(wall) != wall:
            return self._zone.reaches(wall)
        if calendar.split_repeats and self.shape.period is calendar.unit:
            return calendar.period_at(period.start - 1).start
        while not (earlier := calendar.periods_from(wall)):
            wall = calendar.unit.shift(wall, -1)
        return calendar.last_anchor(earlier[-1])

    def _from_origin(self, origin: int, time: list[Span]) -> list[Run]:
        step = self.shape.step.length
        numbers = merge(((start - origin) // step, -((origin - end) // step)) for start, end in time)
        return [(origin + first * step, step, stop - first) for first, stop in numbers]

    def _grid(self, phase: int, start: int, end: int, walls: Span) -> list[Run]:
        """Slots over `[start, end)`: one at `start`, then one whenever the clock is whole steps from `phase`."""
        step = self.shape.step
        if self._whole_days:
            return self._calendar_grid(phase, start, end)
        # (first instant, count, is it ours): where the clock goes back, a neighbour's slots can lie between ours.
        marks: list[tuple[int, int, bool]] = []
        for first, last, offset in self._zone.stretches(start, end):
            low, high = (min(max(wall - offset, first), last) for wall in walls)
            for begin, stop, ours in ((first, low, False), (low, high, True), (high, last, False)):
                begin += (phase - offset - begin) % step.length
                if begin < stop:
                    marks.append((begin, -((begin - stop) // step.length), ours))
        if not marks or marks[0][0] != start:
            marks.insert(0, (start, 1, True))
        runs: list[Run] = []
        for (first, count, ours), (following, _, _) in pairwise([*marks, (end, 0, False)]):
            if ours:
                last = first + (count - 1) * step.length
                runs += [(first, step.length, count - 1), (last, following - last, 1)]
        return [run for run in runs if run[2]]

    def _calendar_grid(self, phase: int, start: int, end: int) -> list[Run]:
        """Steps of days or months start once each, whatever the clock does at midnight."""
        step, edges = self.shape.step, {start, end}
        number = (self._zone.wall(start) - phase) // step.length - 1
        while (edge := self._zone.reaches(step.shift(phase, number))) < end:
            edges.add(max(edge, start))
            number += 1
        return [(first, last - first, 1) for first, last in pairwise(sorted(edges))]
