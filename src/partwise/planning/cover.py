"""What holds for one input in all partitions at once: its watermark, and the time that is waived or retracted."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from partwise.partitions import spans
from partwise.partitions.spans import Span
from partwise.planning.amendments import AmendedTime, AmendmentKind


class Watermark(NamedTuple):
    """Nothing more comes before `through`. Before `floor` that finishes touched slots and excuses none."""

    floor: int
    through: int


class Cover(NamedTuple):
    """The facts about an input that are laid over the progress of each partition."""

    watermark: Watermark | None = None
    retracted: Sequence[Span] = ()  # no watermark finishes this time
    waivers: Sequence[AmendedTime] = ()  # in order, with the undoings and retractions that came after the first

    def waived_time(self, values: Collection[str] = (), newer_than: int = 0) -> list[Span]:
        """Return the time that is waived for a key with these values, by the waivers after the amendment `newer_than`.

        A retraction outranks the waivers before it, as an undoing does.
        """
        waived: list[Span] = []
        for said in self.waivers:
            if said.id <= newer_than or not said.is_about(values):
                continue
            if said.kind is AmendmentKind.WAIVER:
                waived.append((said.start, said.end))
            else:
                waived = spans.subtract(waived, said.start, said.end)
        return spans.merge(waived)

    def changes_within(self, start: int, end: int) -> bool:
        """Tell whether anything that is said here begins or ends between two instants."""
        stretches = [self.watermark or (), *self.retracted, *((said.start, said.end) for said in self.waivers)]
        return any(start < edge < end for stretch in stretches for edge in stretch)


NO_COVER = Cover()


def cover_of(watermark: Watermark | None, amended: Sequence[AmendedTime]) -> Cover:
    """Build an input's cover from what was said about its time, oldest first."""
    retracted = [(said.start, said.end) for said in amended if said.kind is AmendmentKind.RETRACTION]
    first_waiver = next((place for place, said in enumerate(amended) if said.kind is AmendmentKind.WAIVER), None)
    return Cover(watermark, spans.merge(retracted), () if first_waiver is None else amended[first_waiver:])
