"""The matcher of an input that is a span of time: its members are the asset's own periods that overlap the span."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from partwise import limits
from partwise.errors import InvalidValue, shown
from partwise.partitions import bits
from partwise.partitions.formats import UnreadableTime
from partwise.partitions.instants import ALWAYS, LATEST, NEVER, iso, parse_instant
from partwise.partitions.matching.base import (
    AMBIGUOUS_TIME,
    COARSE_KEY,
    OFF_GRID,
    Dating,
    Fed,
    Hit,
    Layout,
    Matcher,
    Notice,
)
from partwise.partitions.period_keys import NO_VALUE, Named, PeriodKeys
from partwise.partitions.relative_spans import RelativeSpan
from partwise.partitions.slots import Slots
from partwise.partitions.spans import Span
from partwise.partitions.time_mappers import SkippedTime

# Stands for each value of a reader with `by=True`, in the hits of an asset that has no values.
EVERY_VALUE = "*"

_SAMPLE = parse_instant("2024-12-31T00:00Z", "sample")  # when each span to date is at its longest


class _Data(NamedTuple):
    """The periods of the asset that one event names."""

    value: str
    members: Sequence[Span]  # the periods that its key names, or else one span over those that its stretch touches
    identities: Sequence[str]
    is_stretch: bool = False
    notice: Notice | None = None


class _Window(NamedTuple):
    """Time that only one period reads."""

    start: int
    end: int
    slots: Slots
    period: Span
    time: str  # as the reader prints the period
    overhangs: bool  # whether a slot reaches past that time, and so has another reader


class SpanMatcher(Matcher):
    """Relates an asset's periods (`source`) to those of the Dag that reads a span of them (`reader`).

    The asset's periods before `begins` are excused. So are those for which `is_written` is false, if that is set.
    """

    dated = True

    def __init__(self, reader: PeriodKeys, source: PeriodKeys, span: RelativeSpan, begins: int | None = None) -> None:
        super().__init__(NEVER)
        self.reader = reader
        self.source = source.as_members
        self.span = span
        self.begins = begins
        self.is_written: Callable[[Span], bool] | None = None
        self.warns_of_repeats = True  # False where a Dag writes the asset, so that one key does stand for both passes
        self.is_shared = reader.values is None and not source.has_values
        self._gathers_values = source.has_values and not reader.has_values
        self._slots = lru_cache(maxsize=limits.REQUEST_EVENTS)(self._find_slots)
        self._moved = span.without_reach
        self._is_plain = not (span.reaches_back or span.unit)  # so that no time is read by two periods
        self._has_values = source.has_values or reader.has_values
        self._window = lru_cache(maxsize=limits.REQUEST_EVENTS)(self._find_window)
        self._last: _Window | None = None
        self.reach = reader.calendar.usual_length
        self.most_members = max(1, self.count_members(reader.calendar.last_starting_before(_SAMPLE)))

    # From an event to its partitions

    def feeds(self, key: str | None, stretch: Span | None, since: int = ALWAYS) -> Fed:
        try:
            if stretch is None and key is not None and self._is_plain and (hits := self._of_plain_key(key)):
                return Fed(hits)
            data = self._read(key, stretch)
        except UnreadableTime as error:
            raise error.with_advice("key_format", "the asset's Period") from None
        values = self._values_fed(data.value)
        hits = []
        first, stop = self._readers(data.members[0][0], data.members[-1][1])
        if values:
            for period in self.reader.calendar.starting_in(max(first, since), stop):
                if len(hits) >= limits.DOWNSTREAM_KEYS:
                    return Fed(hits, period[0])
                hits += self._hits(data, period, values)
        return Fed(hits)

    def locate(self, key: str) -> list[Hit]:
        hits, rest = self.feeds(key, None)
        while rest is not None:
            more, rest = self.feeds(key, None, rest)
            hits += more
        return hits

    def locate_in(self, partition: str, key: str | None, stretch: Span | None = None) -> list[Hit]:
        value, period = self.reader.partition_named(partition)
        data = self._read(key, stretch)
        return self._hits(data, period, [value]) if self.is_shared or value in self._values_fed(data.value) else []

    def _find_window(self, moved: Span) -> _Window | None:
        period = self.reader.calendar.shift(moved, -self.span.shift)
        if (slots := self._slots(period)) is None:
            return None
        return _Window(*moved, slots, period, self.reader.print(period[0]), (slots.start, slots.end) != moved)

    def _of_plain_key(self, key: str) -> list[Hit] | None:
        """Return the hits of a key that starts a period which lies within one of the reader's, as nearly all do."""
        value, time = self.source.split(key) if self._has_values else (NO_VALUE, key)
        if (instant := self.source.plain_instant(time)) is None:
            return None
        if (window := self._last) is None or not window.start <= instant < window.end:
            moved = self.reader.calendar.at(instant)
            if (window := self._window(moved) if moved else None) is None:
                return None
            self._last = window
        period = window.period
        found = window.slots.holding(instant)
        if not (found and found[1]) or (window.overhangs and window.slots.span(found[0])[1] > window.end):
            return None
        if not self._has_values:
            return [Hit(window.time, found[0], str(instant))]
        self.source.check_value(value)
        data = _Data(value, [(instant, instant + 1)], [_identity(value, instant)])
        return self._hits(data, period, self._values_fed(value))

    def _hits(self, data: _Data, period: Span, values: Sequence[str]) -> list[Hit]:
        if (slots := self._slots(period)) is None:
            return []
        lane = self.source.lanes[data.value] * slots.count if self._gathers_values else 0
        members = [
            (lane if data.is_stretch else lane + overlap[0], identity)
            for member, identity in zip(data.members, data.identities, strict=True)
            if (overlap := slots.overlapping(*member))
        ]
        return [Hit(self.reader.key(value, period), *member, data.notice) for value in values for member in members]

    def _values_fed(self, value: str) -> Sequence[str]:
        """Return the reader's values that a value of the asset feeds."""
        if not (self.source.has_values and self.reader.has_values):
            return self.reader.values or [EVERY_VALUE]
        if self.source.values is not None and self.reader.values is not None and value not in self.reader.lanes:
            return []  # both list their values, so leaving this one out is meant
        self.reader.check_value(value)
        return [value]

    def _readers(self, start: int, end: int) -> Span:
        return self.span.readers(self.reader.calendar, start, end)

    def _read(self, key: str | None, stretch: Span | None) -> _Data:
        if stretch:
            return self._read_stretch(key, *stretch)
        assert key is not None
        value, time = self.source.split(key)
        self.source.check_value(value)
        named = self.source.read(time)
        if named.periods:
            identities = [_identity(value, start) for start, _ in named.periods]
            return _Data(value, named.periods, identities, notice=self._notice(key, named))
        instant = named.instants[0]
        calendar = self.source.calendar
        before = calendar.last_starting_before(instant)
        after = calendar.first_starting_from(instant)
        message = (
            f"{shown(key)} starts no period of the asset, whose period is {self.source}. The nearest are "
            f"{self.source.key(value, before)!r} and {self.source.key(value, after)!r}."
        )
        if instant >= before[1]:
            raise SkippedTime(f"{message} Its day is skipped.", "Send no data for that day, or take it out of skip.")
        notice = Notice(OFF_GRID, f"{message} Send one of those, or change the period.")
        return _Data(value, [before], [_identity(value, instant)], notice=notice)

    def _notice(self, key: str, named: Named) -> Notice | None:
        zone = self.source.zone
        start, _ = named.periods[-1]
        if len(named.periods) > 1 and self.warns_of_repeats:
            text = f"{shown(key)} happens twice in {zone.name}, so it fills both periods. Add its offset to name one."
            return Notice(AMBIGUOUS_TIME, text)
        if named.resolution.length > self.source.calendar.usual_length:
            spelled_end = zone.reaches(named.resolution.shift(zone.wall(named.instants[0]), 1))
            if self.source.calendar.first_starting_from(start + 1)[0] < spelled_end:
                text = f"{shown(key)} fills only the period that starts then, as the asset's period is {self.source}."
                return Notice(COARSE_KEY, f"{text} To cover more, send start and end.")
        return None

    def _read_stretch(self, key: str | None, start: int, end: int) -> _Data:
        value = NO_VALUE
        time = key
        calendar = self.source.calendar
        if self.source.has_values:
            if key is None:
                raise InvalidValue("Its keys have a value, so a stretch of time needs a key that says whose it is.")
            value, time = self.source.split_beside_stretch(key)
            self.source.check_value(value)
        touched = calendar.first_ending_after(start)[0], calendar.last_starting_before(end)[1]
        if touched[0] >= touched[1]:
            advice = "Send no data for those days, or take them out of skip."
            raise SkippedTime(f"{iso(start)} to {iso(end)} lies in time that the asset's period skips.", advice)
        named = self.source.try_read(time) if time else None
        identity = _identity(value, named.periods[0][0]) if named and named.periods else _identity(value, "")
        return _Data(value, [touched], [identity], is_stretch=True)

    # From a partition to its members

    def lay_out(self, partition: str) -> Layout:
        value, period = self.reader.partition_named(partition)
        dating = Dating(period[0], *period, self.reader.zone)
        source = self.source
        lanes = self._lanes(value)
        if (slots := self._slots(period)) is None:
            return Layout(0, lambda *_: "", dating)

        def label(member: int, time: str | None) -> str:
            lane, slot = divmod(member, slots.count)
            return source.join(lanes[lane], time or source.print(slots.span(slot)[0]))

        excused = bits.repeat(self._excused(slots), slots.count, len(lanes))
        return Layout(slots.count * len(lanes), label, dating, slots, excused=excused, slot_zone=source.zone)

    def count_members(self, period: Span) -> int:
        slots = self._slots(period)
        return slots.count * len(self._lanes(NO_VALUE)) if slots else 0

    def has_members(self, period: Span) -> bool:
        """Tell whether the reader's period has any member to wait for."""
        slots = self._slots(period)
        return slots is not None and self._excused(slots) != bits.between(0, slots.count)

    @property
    def has_gaps(self) -> bool:
        """Tell whether a period may have no member to wait for, although it comes after the asset begins."""
        return self.source.calendar.has_gaps or self.is_written is not None

    def first_with_members(self) -> int | None:
        """Return the start of the first period of the reader that reads any time from `begins` on."""
        if self.begins is None:
            return None
        return self._readers(*self.source.calendar.first_starting_from(self.begins))[0]

    def time_read(self, partition: str) -> Span | None:
        return self.span.of(self.reader.calendar, self.reader.partition_named(partition)[1])

    def _lanes(self, value: str) -> Sequence[str]:
        """Return the asset's values that a value of the reader waits for."""
        return self.source.values or [value] if self._gathers_values else [value]

    def _find_slots(self, period: Span) -> Slots | None:
        return self.source.calendar.over(*self.span.of(self.reader.calendar, period))

    def _excused(self, slots: Slots) -> int:
        early = 0 if self.begins is None else slots.started_before(self.begins)
        later = range(early, slots.count) if self.is_written else ()
        unwritten = (slot for slot in later if self.is_written and not self.is_written(slots.span(slot)))
        return bits.between(0, early) | sum(1 << slot for slot in unwritten)

    # For watermarks, which go by a partition's window: what it would read if its span did not reach back

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        if (first := self.first_with_members()) is not None:
            start = max(start, self.window_bounds(first, first + 1)[0])
        calendar = self.reader.calendar
        periods = self.reader.listed_over(self._moved.readers(calendar, start, start + 1)[0], LATEST)
        # With a unit, many periods share one window, as the days of a month do.
        for window_start, sharing in groupby(periods, lambda period: self._moved.of(calendar, period)[0]):
            if window_start >= end:
                return
            if keys := [key for period in filter(self.has_members, sharing) for key in self.reader.keys_of(period)]:
                yield window_start, keys

    def slots_at(self, instant: int) -> list[Slots]:
        if (window := self._last) and window.start <= instant < window.end:
            return [window.slots]
        first, stop = self._moved.readers(self.reader.calendar, instant, instant + 1)
        start, end = self.window_bounds(stop - 1, stop) if first < stop else (instant, instant + 1)
        return [self.source.calendar.over(start, end) or Slots([(start, end - start, 1)])]

    def window_bounds(self, start: int, end: int) -> Span:
        return self._moved.of(self.reader.calendar, self.reader.calendar.first_ending_after(start))

    def partitions_over(self, start: int, end: int) -> Span | None:
        calendar = self.source.calendar
        first = self._readers(*calendar.first_ending_after(start))[0] if start > ALWAYS else ALWAYS
        return first, self._readers(*calendar.last_starting_before(end))[1]

    def time_part(self, instant: int) -> str:
        return self.reader.time_part(instant)


def _identity(value: str, instant: int | str) -> str:
    return f"{value}|{instant}" if value else str(instant)
