"""What every matcher can do, and the values that it answers with."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from partwise import limits
from partwise.errors import InvalidValue, shown
from partwise.partitions.instants import ALWAYS
from partwise.partitions.policies import WaitPolicy
from partwise.partitions.slots import Slots
from partwise.partitions.spans import Span
from partwise.partitions.time_mappers import TimeMapper
from partwise.partitions.zones import Zone

OFF_GRID = "off_grid"
UNMAPPABLE = "unmappable"
FAN_OUT_EXCEEDED = "fan_out_exceeded"
MAPPER_FAILED = "mapper_failed"
COARSE_KEY = "coarse_key"
AMBIGUOUS_TIME = "ambiguous_time"

ANY_PART = "*"


class Notice(NamedTuple):
    code: str
    message: str


class Hit(NamedTuple):
    """One member of one partition that an event feeds. For a stretch of time, the first slot of its lane."""

    partition: str
    member: int
    identity: str  # the same for every spelling of one upstream key
    notice: Notice | None = None


class Fed(NamedTuple):
    """Some of an event's hits, in order of time. `rest` is the date of the next partition, if there are more."""

    hits: list[Hit]
    rest: int | None = None


class FanOutExceeded(InvalidValue):
    def __init__(self, limit: int) -> None:
        super().__init__(f"It feeds more than {limit:,} partitions. Raise max_downstream_keys if that is meant.")


class Dating(NamedTuple):
    """Where a partition lies in time. `date` is the instant that its key names."""

    date: int
    start: int
    end: int
    zone: Zone


@dataclass(frozen=True, slots=True)
class Layout:
    """The members of one input of one partition, numbered from zero.

    With a composite key, each value of the other parts is a *lane* through the slots, and the slots of a lane lie
    `stride` members apart. `label(member, time)` prints a member; `time`, if given, replaces the part that names
    the slot.
    """

    count: int
    label: Callable[[int, str | None], str]
    dating: Dating | None = None
    slots: Slots | None = None
    stride: int = 1
    end_of: Callable[[int], int] | None = None  # when a member ends, if members lie in time but are not slots
    excused: int = 0  # the members that nothing will write, as bits
    slot_zone: Zone | None = None  # the clock of the slots, if that is not the partition's

    @property
    def has_members(self) -> bool:
        """Tell whether the layout has any member to wait for."""
        return self.excused.bit_count() < self.count

    def slot_of(self, member: int) -> int:
        return member // self.stride % self.slots.count if self.slots else 0

    def member_end(self, member: int) -> int | None:
        """Return when a member's time ends, or at least when it cannot have ended yet. None if it has no time."""
        if self.slots:
            return self.slots.span(self.slot_of(member))[1]
        if self.end_of:
            return self.end_of(member)
        return None if self.dating is None else self.dating.end if self.count == 1 else self.dating.start + 1

    def lane_of(self, member: int) -> int:
        return member - self.slot_of(member) * self.stride


def single_member(label: str, dating: Dating | None = None) -> Layout:
    return Layout(1, lambda _, time: time or label, dating)


class Part(NamedTuple):
    """How one part of a key treats time, for the checks that compare a producer with its consumers."""

    reader: TimeMapper | None = None
    printed_zone: Zone | None = None  # set if it prints a time with no offset
    unchanged: bool = False


class Matcher:
    """Finds the partitions and members that events feed. Methods raise `ValueError` for a key that they cannot use."""

    policy: WaitPolicy | None = None
    declared_by: str | None = None  # the asset whose keys are the members
    reach: int | None = None  # no window is longer; None if the members are not slots of time
    dated = False  # whether its partitions lie in time
    needs_keys_because: str | None = (
        None  # set if it waits for a window of time, yet cannot use stretches or watermarks
    )
    passes_keys_on = False  # whether each key that it accepts is its own partition
    says_it_keeps_time = False  # a user's mapper with `keeps_time`
    is_shared = False  # whether each of its hits stands for all the values of a period, which are not known beforehand
    most_members = 1  # as far as is known without listing them

    def __init__(self, limit: int) -> None:
        self.limit = limit
        # A request asks for each layout twice: to place its events, and to count them.
        self.layout = lru_cache(maxsize=limits.REQUEST_EVENTS)(self._checked_layout)

    def feeds(self, key: str | None, stretch: Span | None, since: int = ALWAYS) -> Fed:
        """Return the hits of an event's key or stretch.

        A matcher with no cap gives them a step at a time, from `since` on.
        """
        if stretch:
            return Fed(self.locate_stretch(key, *stretch))
        assert key is not None
        return Fed(self.locate(key))

    def locate_in(self, partition: str, key: str | None, stretch: Span | None = None) -> list[Hit]:
        """Return the hits of a key or a stretch in one partition."""
        return [hit for hit in self.feeds(key, stretch).hits if hit.partition == partition]

    def locate(self, key: str) -> list[Hit]:
        raise NotImplementedError

    def locate_stretch(self, key: str | None, start: int, end: int) -> list[Hit]:
        if self.needs_keys_because:
            raise InvalidValue(
                f"It cannot use a stretch of time, since {self.needs_keys_because}. "
                "Send each member's key, with no start or end."
            )
        raise InvalidValue("It has no time window, so it needs events with a key and no start or end.")

    def locate_declared(self, key: str) -> list[Hit]:
        raise NotImplementedError

    def key_from_run(self, run_key: str | None) -> str:
        """Make up a key such as a run with this key writes. Any key will do where the partition is fixed."""
        return run_key or ANY_PART

    def fixed_keys(self) -> list[str] | None:
        """Return every partition's key, if there is a fixed set."""
        return None

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        """Return the partitions over `[start, end)` whose keys follow from time alone, each with the start of its
        window.
        """
        return iter(())

    def regular_mapper(self) -> TimeMapper | None:
        """Return the time mapper for each of whose periods `keys_over` gives the same keys, but for their time."""
        return None

    def time_part(self, instant: int) -> str | None:
        """Return the part of a partition's key that names this instant."""
        return None

    def slots_at(self, instant: int) -> list[Slots]:
        """Return the windows that hold an instant, whatever the other parts of their keys."""
        return []

    def time_read(self, partition: str) -> Span | None:
        """Return the time that a partition reads, if its key has one."""
        dating = self.layout(partition).dating
        return dating and (dating.start, dating.end)

    def window_bounds(self, start: int, end: int) -> Span:
        """Return where `keys_over` places the partition that has these bounds."""
        return start, end

    def partitions_over(self, start: int, end: int) -> Span | None:
        """Return the time of the partitions with a slot in `[start, end)`. None if each lies where its slots do."""
        return None

    def has_unknown_bounds(self) -> bool:
        """Tell whether the data of a partition may lie at another time than its bounds say."""
        return False

    def parts(self) -> list[Part]:
        return [Part()]

    def lay_out(self, partition: str) -> Layout:
        raise NotImplementedError

    def capped(self, keys: Iterable[str]) -> list[str]:
        distinct: dict[str, None] = {}
        for key in keys:
            distinct[key] = None
            if len(distinct) > self.limit:
                raise FanOutExceeded(self.limit)
        return list(distinct)

    def _checked_layout(self, partition: str) -> Layout:
        layout = self.lay_out(limits.check_text(partition, "The partition's key"))
        if layout.count > limits.WINDOW_MEMBERS:
            raise InvalidValue(
                f"The window of {shown(partition)} has more than {limits.WINDOW_MEMBERS:,} members. "
                "Roll up in two steps."
            )
        return layout
