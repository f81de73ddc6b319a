"""The matcher of a rollup over a built-in time window. It never lists the slots."""

from collections.abc import Iterator
from itertools import islice

from partwise.errors import InvalidValue, shown
from partwise.partitions.instants import DAY, iso
from partwise.partitions.matching.base import (
    AMBIGUOUS_TIME,
    COARSE_KEY,
    OFF_GRID,
    Dating,
    FanOutExceeded,
    Hit,
    Layout,
    Notice,
)
from partwise.partitions.matching.plain import PeriodMatcher, check_spelling
from partwise.partitions.slots import Slots
from partwise.partitions.time_mappers import TimeMapper
from partwise.partitions.window_frames import Frame, Shape, WindowFrames


class SlotMatcher(PeriodMatcher):
    def __init__(self, mapper: TimeMapper, shape: Shape, limit: int) -> None:
        super().__init__(mapper, limit)
        self._step = shape.step
        self._whole_days = shape.step.length % DAY == 0
        self._frames = WindowFrames(mapper.calendar, shape)
        self._last: tuple[Slots, str] | None = None  # the next key is nearly always in the same window
        self.reach = self._frames.reach
        self.most_members = -(-shape.period.length // shape.step.length)

    def locate(self, key: str) -> list[Hit]:
        instants, resolution = self._mapper.read(key, whole_days=self._whole_days)
        if self._last and len(instants) == 1 and resolution.length <= self._step.length:
            slots, partition = self._last
            if (found := slots.holding(instants[0])) and found[1]:
                return [Hit(partition, found[0], str(instants[0]))]
        named: list[Hit] = []
        near: list[tuple[Frame, int, int]] = []
        for instant in instants:
            for frame in self._frames.frames_at(instant):
                slot, starts_here = frame.slots.holding(instant) or (0, False)
                if starts_here:
                    named.append(Hit(self._mapper.key_of(frame.period), slot, str(instant)))
                    self._last = (frame.slots, named[-1].partition) if self._frames.tiles else None
                else:
                    near.append((frame, slot, instant))
        if len(named) == 1 and resolution.length <= self._step.length:
            return named
        hits = self._noted(named, key, resolution.length) if named else self._off_grid(key, near)
        self.capped(hit.partition for hit in hits)
        return hits

    def _noted(self, hits: list[Hit], key: str, resolution: int) -> list[Hit]:
        if hits[0].identity != hits[-1].identity:
            zone = self._mapper.input_zone.name
            text = f"{shown(key)} happens twice in {zone}, so it fills both slots. Add its offset to name one."
            notice = Notice(AMBIGUOUS_TIME, text)
        elif resolution > self._step.length:
            notice = Notice(
                COARSE_KEY,
                f"{shown(key)} fills only the slot that starts then, as it expects {self._expectation()}. "
                "To cover more, send start and end, or give the window a larger step.",
            )
        else:
            return hits
        return [hit._replace(notice=notice) for hit in hits]

    def _off_grid(self, key: str, near: list[tuple[Frame, int, int]]) -> list[Hit]:
        if not near:
            raise InvalidValue(f"{shown(key)} lies in no window: the window is shorter than the mapper's period.")
        before, after = map(self._mapper.print_upstream, near[0][0].slots.span(near[0][1]))
        notice = Notice(
            OFF_GRID,
            f"{shown(key)} starts no slot, as it expects {self._expectation()}. The nearest are {before!r} and "
            f"{after!r}. Send one of those, or change the window's step or origin.",
        )
        return [Hit(self._mapper.key_of(frame.period), slot, str(instant), notice) for frame, slot, instant in near]

    def _expectation(self) -> str:
        name = self._step.name
        return f"one key for each {name}" if name.isalpha() else f"one key every {name}"

    def locate_stretch(self, key: str | None, start: int, end: int) -> list[Hit]:
        frames = list(islice(self._frames.frames_over(start, end), self.limit + 1))
        if len(frames) > self.limit:
            raise FanOutExceeded(self.limit)
        if not frames:
            raise InvalidValue(f"{iso(start)} to {iso(end)} lies in no window.")
        return [Hit(self._mapper.key_of(frame.period), 0, self._identity(key)) for frame in frames]

    def _identity(self, key: str | None) -> str:
        try:
            return str(self._mapper.read(key)[0][0]) if key else ""
        except InvalidValue:
            return ""

    def lay_out(self, partition: str) -> Layout:
        mapper = self._mapper
        period = mapper.period_of(partition)
        check_spelling(partition, mapper.key_of(period))
        if (frame := self._frames.frame(period)) is None:
            raise InvalidValue(f"The clocks of {mapper.zone.name} skipped the whole window of {shown(partition)}.")
        slots = frame.slots
        return Layout(
            slots.count,
            lambda member, time: time or mapper.print_upstream(slots.span(member)[0]),
            Dating(period.start, frame.start, frame.end, mapper.zone),
            slots,
        )

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        for frame in self._frames.frames_over(start, end):
            yield frame.slots.start, [self._mapper.key_of(frame.period)]

    def regular_mapper(self) -> TimeMapper | None:
        return self._mapper if self._frames.tiles else None

    def slots_at(self, instant: int) -> list[Slots]:
        return [frame.slots for frame in self._frames.frames_at(instant)]
