"""Matchers of mappers that wait for no window: any one key that maps to a partition completes the input."""

from collections.abc import Callable, Iterable, Iterator

from partwise.errors import InvalidValue, shown
from partwise.partitions.instants import DAY, to_instant, to_wall
from partwise.partitions.mappers import AllowedKeyMapper, FixedKeyMapper, IdentityMapper, PartitionMapper, as_keys
from partwise.partitions.matching.base import Dating, Hit, Layout, Matcher, Part, single_member
from partwise.partitions.time_mappers import TimeMapper
from partwise.partitions.window_frames import WindowFrames
from partwise.partitions.zones import zone_of

_Expand = Callable[[str], Iterable[str]]  # from an upstream key to the partitions that it feeds


class PlainMatcher(Matcher):
    """A mapper that is neither a time mapper nor made of others, such as `IdentityMapper` or a user's own."""

    def __init__(self, mapper: PartitionMapper, limit: int) -> None:
        super().__init__(limit)
        self._mapper = mapper
        self.passes_keys_on = type(mapper) in (IdentityMapper, AllowedKeyMapper)
        self.says_it_keeps_time = mapper.keeps_time

    def locate(self, key: str) -> list[Hit]:
        return [Hit(partition, 0, key) for partition in self.capped(as_keys(self._mapper.to_downstream(key)))]

    def lay_out(self, partition: str) -> Layout:
        if (fixed := self.fixed_keys()) is not None and partition not in fixed:
            raise InvalidValue(f"{shown(partition)} is not one of {shown(fixed, 200)}.")
        return single_member(partition, dating_by(self._mapper, partition))

    def fixed_keys(self) -> list[str] | None:
        if type(self._mapper) is FixedKeyMapper:
            return [self._mapper.downstream_key]
        return self._mapper.allowed_keys if type(self._mapper) is AllowedKeyMapper else None

    def parts(self) -> list[Part]:
        return [Part(unchanged=self.passes_keys_on)]


def dating_by(mapper: PartitionMapper, partition: str) -> Dating | None:
    """Return where a custom mapper's partition lies. It has no length, since the mapper tells only when it starts."""
    if (date := mapper.to_partition_date(partition)) is None:
        return None
    zone = zone_of(date.tzinfo or "UTC")
    instant = to_instant(date.replace(tzinfo=date.tzinfo or zone.info))
    return Dating(instant, instant, instant, zone)


class PeriodMatcher(Matcher):
    """A time mapper on its own."""

    dated = True

    def __init__(self, mapper: TimeMapper, limit: int) -> None:
        super().__init__(limit)
        self._mapper = mapper

    def locate(self, key: str) -> list[Hit]:
        mapper = self._mapper
        return [Hit(mapper.key_of(mapper.calendar.period_shown_at(at)), 0, str(at)) for at in mapper.read(key)[0]]

    def lay_out(self, partition: str) -> Layout:
        mapper = self._mapper
        try:
            mapper.check_keys_name_periods()
        except InvalidValue:
            return single_member(partition)
        period = mapper.period_of(partition)
        check_spelling(partition, mapper.key_of(period))
        dating = Dating(period.start, period.start, period.end, mapper.zone)
        return single_member(mapper.print_upstream(period.start), dating)

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        calendar = self._mapper.calendar
        # Where the clock goes back, the earliest and latest wall times need not be those at the two ends.
        stretches = calendar.zone.stretches(start, end)
        walls = [edge + offset for first, last, offset in stretches for edge in (first, last - 1)]
        if start < end:
            for period in calendar.periods(min(walls), max(walls)):
                if period.start < end and period.end > start:
                    yield period.start, [self._mapper.key_of(period)]

    def regular_mapper(self) -> TimeMapper | None:
        return self._mapper

    def time_part(self, instant: int) -> str:
        return self._mapper.key_of(self._mapper.calendar.period_shown_at(instant))

    def parts(self) -> list[Part]:
        return [Part(self._mapper, None if self._mapper.output.has_offset else self._mapper.zone)]


def check_spelling(partition: str, canonical: str) -> None:
    if partition != canonical:
        raise InvalidValue(f"{shown(partition)} is not how the mapper prints its keys. Write {canonical!r}.")


class FanOutMatcher(Matcher):
    """One upstream key feeds a partition for each member of its window."""

    def __init__(self, upstream: Matcher, expand: _Expand, limit: int) -> None:
        super().__init__(limit)
        self._upstream = upstream
        self._expand = expand

    def locate(self, key: str) -> list[Hit]:
        identity = next((hit.identity for hit in self._upstream.locate(key)), key)
        return [Hit(partition, 0, identity) for partition in self.capped(self._expand(key))]

    def lay_out(self, partition: str) -> Layout:
        return single_member(partition)

    def parts(self) -> list[Part]:
        return [Part(part.reader) for part in self._upstream.parts()]


class SlotFanOutMatcher(FanOutMatcher):
    """A fan-out into slots, printed on the upstream mapper's clock in the downstream mapper's format."""

    dated = True

    def __init__(
        self, reader: TimeMapper, printer: TimeMapper, frames: WindowFrames, expand: _Expand, limit: int
    ) -> None:
        super().__init__(PeriodMatcher(reader, limit), expand, limit)
        self._reader = reader
        self._output = printer.output
        self._frames = frames

    def lay_out(self, partition: str) -> Layout:
        moment, resolution = self._output.read_on_clock(partition, self._reader.zone)
        zone = self._reader.zone
        wall = to_wall(moment)
        time = zone.spans(wall, resolution.shift(wall, 1))
        if moment.tzinfo and resolution.length < DAY:
            offset = wall - to_instant(moment)
            stretches = (stretch for span in time for stretch in zone.stretches(*span))
            time = [(first, last) for first, last, own in stretches if own == offset]
        if not time or not (frames := list(self._frames.frames_over(time[0][0], time[-1][1]))):
            return single_member(partition)
        start = time[0][0]
        end = time[-1][1]
        last = frames[0].slots.overlapping(start, end)[-1]
        dating = Dating(start, start, frames[0].slots.span(last)[1], zone)
        return single_member(self._reader.print_upstream(frames[0].period.start), dating)

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        for frame in self._frames.frames_over(start, end):
            for slot in frame.slots.overlapping(start, end):
                first = frame.slots.span(slot)[0]
                yield first, [self._print(first)]

    def time_part(self, instant: int) -> str:
        for frame in self._frames.frames_at(instant):
            return self._print(frame.slots.span(frame.slots.ended_by(instant))[0])
        return self._print(instant)

    def _print(self, instant: int) -> str:
        return self._output.print(self._reader.zone.moment(instant))

    def parts(self) -> list[Part]:
        return [Part(self._reader, None if self._output.has_offset else self._reader.zone)]
