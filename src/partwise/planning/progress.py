"""How far one input of one partition has come."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partwise.partitions import bits, spans
from partwise.partitions.matching.base import Layout
from partwise.partitions.spans import Span


class Watermark(NamedTuple):
    """Nothing more comes before `through`. Before `floor` that finishes touched slots and excuses none."""

    floor: int
    through: int


class Standing(NamedTuple):
    """An input's members, as sets of bits. Every view of progress derives from these three."""

    expected: int
    done: int
    touched: int

    @property
    def required(self) -> int:
        return self.expected.bit_count()

    @property
    def received(self) -> int:
        return (self.done & self.touched).bit_count()

    @property
    def excused(self) -> int:
        return (self.done & ~self.touched).bit_count()

    @property
    def missing(self) -> int:
        return self.expected & ~self.done


@dataclass(slots=True)
class Progress:
    """What data and waivers have said. Watermarks hold for all partitions at once, so they are laid over it later."""

    done: int = 0
    touched: int = 0
    waived: int = 0
    ran_without: int = 0  # the members that had failed when its latest run started
    declared: int = 0  # for a RuntimeWindow
    numbered: int = 0  # how many of its keys have a number so far
    pieces: dict[int, list[Span]] = field(default_factory=dict)  # by lane: finished time in slots that are not yet done
    partial: set[str] = field(default_factory=set)  # the upstream keys whose newest event is partial
    listing: str | None = None  # for a custom window: a digest of the members that the bits stand for

    def waive(self, members: int) -> None:
        self.done |= members
        self.waived |= members

    def add(self, member: int, *, final: bool) -> None:
        self.touched |= 1 << member
        if final:
            self.done |= 1 << member

    def touch_time(self, layout: Layout, lane: int, start: int, end: int) -> None:
        assert layout.slots is not None
        self.touched |= _in_lane(layout, lane, layout.slots.overlapping(start, end))

    def finish_time(self, layout: Layout, lane: int, start: int, end: int) -> None:
        slots = layout.slots
        assert slots is not None
        left: list[Span] = []
        for first, last in spans.merge(
            [*self.pieces.pop(lane, ()), *spans.clip([(start, end)], slots.start, slots.end)]
        ):
            if whole := slots.within(first, last):
                self.done |= _in_lane(layout, lane, whole)
                left += [(first, slots.span(whole[0])[0]), (slots.span(whole[-1])[1], last)]
            else:
                left.append((first, last))
        if left := [
            span for span in left if span[0] < span[1] and _in_lane(layout, lane, slots.overlapping(*span)) & ~self.done
        ]:
            self.pieces[lane] = left

    def standing(self, layout: Layout, watermark: Watermark | None, *, declared: bool) -> Standing:
        if declared:
            return Standing(self.declared, self.done & self.declared, self.touched)
        done = self.done | layout.excused
        if watermark and layout.slots and watermark.through > layout.slots.start:
            done |= self._under(watermark, layout)
        return Standing((1 << layout.count) - 1, done, self.touched)

    def _under(self, watermark: Watermark, layout: Layout) -> int:
        slots = layout.slots
        assert slots is not None
        passed = slots.ended_by(watermark.through)
        done = _in_all_lanes(layout, slots.started_before(watermark.floor), passed)
        done |= _in_all_lanes(layout, 0, passed) & self.touched
        if self.pieces and passed < slots.count:
            start, end = slots.span(passed)
            for lane, pieces in self.pieces.items():
                if start < watermark.through and spans.covers(pieces, watermark.through, end):
                    done |= 1 << (lane + passed * layout.stride)
        return done

    def to_json(self) -> dict[str, Any]:
        stored = {
            "done": self.done and f"{self.done:x}",
            # Nearly always equal to `done`, so only the difference is kept.
            "differs": self.touched != self.done and f"{self.touched ^ self.done:x}",
            "waived": self.waived and f"{self.waived:x}",
            "ran_without": self.ran_without and f"{self.ran_without:x}",
            "declared": self.declared and f"{self.declared:x}",
            "numbered": self.numbered,
            "pieces": self.pieces and list(self.pieces.items()),
            "partial": self.partial and sorted(self.partial),
            "listing": self.listing,
        }
        return {name: value for name, value in stored.items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Progress":
        done = int(stored.get("done", "0"), 16)
        return cls(
            done,
            done ^ int(stored.get("differs", "0"), 16),
            int(stored["waived"], 16) if "waived" in stored else 0,
            int(stored["ran_without"], 16) if "ran_without" in stored else 0,
            int(stored["declared"], 16) if "declared" in stored else 0,
            stored.get("numbered", 0),
            {lane: [(start, end) for start, end in pieces] for lane, pieces in stored.get("pieces", ())},
            set(stored.get("partial", ())),
            stored.get("listing"),
        )


def not_ended(layout: Layout, now: int) -> int:
    """The members whose time has not ended, as far as the layout tells."""
    if layout.slots:
        return _in_all_lanes(layout, layout.slots.ended_by(now), layout.slots.count)
    if layout.dating is None or layout.dating.end <= now:
        return 0
    return sum(1 << member for member in range(layout.count) if (layout.member_end(member) or now) > now)


def slot_ranges(layout: Layout, members: int) -> list[tuple[int, int]]:
    """The first and last member of each unbroken stretch of slots in one lane."""
    assert layout.slots is not None
    if layout.stride == 1:
        size = layout.slots.count
        return [
            (max(first, lane * size), min(stop, (lane + 1) * size) - 1)
            for first, stop in bits.ranges(members)
            for lane in range(first // size, (stop - 1) // size + 1)
        ]
    found: dict[int, int] = {}  # by last member: the first
    for member in bits.indexes(members):
        found[member] = found.pop(member - layout.stride, member) if layout.slot_of(member) else member
    return sorted((first, last) for last, first in found.items())


def _in_lane(layout: Layout, lane: int, slots: range) -> int:
    if layout.stride == 1:
        return bits.between(lane + slots.start, lane + slots.stop)
    return bits.repeat(1, layout.stride, len(slots)) << (lane + slots.start * layout.stride)


def _in_all_lanes(layout: Layout, first: int, stop: int) -> int:
    assert layout.slots is not None
    period = layout.slots.count * layout.stride
    return bits.repeat(bits.between(first * layout.stride, stop * layout.stride), period, layout.count // period)
