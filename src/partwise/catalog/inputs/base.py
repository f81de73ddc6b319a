"""What every kind of input can answer."""

from collections import defaultdict, deque

from partwise import limits
from partwise.catalog.documents import Document
from partwise.catalog.inputs.stored import how_read, input_digest, is_custom
from partwise.partitions import bits, spans
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Fed, Layout, Matcher, single_member
from partwise.partitions.matching.latest import ANY_EVENT
from partwise.partitions.period_keys import PeriodKeys
from partwise.partitions.policies import WaitForAll, WaitPolicy
from partwise.partitions.serialization import encoded_values
from partwise.partitions.spans import NO_TIME, Span
from partwise.partitions.time_mappers import time_spelled

_WIDE_EVENTS_KEPT = 4


class Input:
    """One use that a Dag makes of an asset. With no `matcher`, the Dag has no partitions and any event will do.

    Progress, waivers, watermarks and lineage are kept by its `name`, which is unique in the Dag. `stored` is its
    serialized mapper, or its span.
    """

    opens_partitions = True  # if not, a partition that opens looks up what has come for it
    waits_for_keys = False  # whether its members are keys of the asset

    def __init__(self, name: str, asset: str, matcher: Matcher | None, stored: Document | None = None) -> None:
        self.name = name
        self.asset = asset
        self.ledger_asset = asset  # the name under which the ledger keeps its lineage
        self.matcher = matcher
        self.stored = stored or {}
        self.how = how_read(self.stored)
        self.digest = input_digest(name, stored)
        self.runs_users_code = is_custom(stored)
        # A span has no limit, but gives an event's partitions a step at a time.
        self.has_raised_limit = matcher is not None and limits.DOWNSTREAM_KEYS < matcher.limit < NEVER
        self.period: PeriodKeys | None = None  # the asset's, which the graph knows
        self.overhang = 0  # how far a window's slots can reach past their partition's bounds
        self.policy: WaitPolicy = WaitForAll() if matcher is None or matcher.policy is None else matcher.policy
        self.declared_by = matcher.declared_by if matcher else None
        self.timed = matcher is not None and matcher.reach is not None  # whether its members are slots of time
        # The hits of the last events that take several steps, by key, stretch and first date. Each step needs them.
        self.wide_events: deque[tuple[tuple[str | None, Span | None, int], Fed]] = deque(maxlen=_WIDE_EVENTS_KEPT)

    def __str__(self) -> str:
        return self.asset + self.how

    @property
    def reads_an_asset(self) -> bool:
        return self.ledger_asset == self.asset

    def layout(self, key: str) -> Layout:
        """Return the members that a partition expects.

        Another input may have opened it under a key that this one never prints. Then it waits, visibly.
        """
        if self.matcher is None:
            return single_member(ANY_EVENT)
        try:
            return self.matcher.layout(key)
        except ValueError:  # the mapper refuses the key
            return self._layout_of_refused(key)

    def _layout_of_refused(self, key: str) -> Layout:
        return single_member(key)

    def policy_for(self, layout: Layout) -> WaitPolicy:
        """Return what a partition with these members waits for."""
        return self.policy

    def is_declared_by(self, asset: str) -> bool:
        """Tell whether another asset's keys are the input's members."""
        return self.declared_by == asset != self.asset

    def may_have_members(self, key: str) -> bool:
        return self.layout(key).has_members

    def members_digest(self, key: str) -> str | None:
        """Return a digest of a partition's members, if they may change while the stored mapper does not."""
        return None

    def time_read_by_value(self, key: str, *, with_excused: bool) -> dict[str, list[Span]] | None:
        """Return the time that a partition reads for each value, or None if its key does not tell.

        A member with no time is a value of its own.
        """
        layout = self.layout(key)
        found: dict[str, list[Span]] = defaultdict(list)
        values: dict[int, str] = {}  # by lane
        for member in bits.indexes(((1 << layout.count) - 1) & ~(0 if with_excused else layout.excused)):
            if layout.slots:
                lane = layout.lane_of(member)
                if lane not in values:
                    values[lane] = self.values_in(layout.label(lane, None))[-1]
                found[values[lane]].append(layout.slots.span(layout.slot_of(member)))
            elif time := self.time_of_member(layout, member):
                found[self.values_in(layout.label(member, None))[-1]].append(time)
            else:
                found[layout.label(member, None)].append(NO_TIME)
        return {value: spans.merge(times) for value, times in found.items()}

    def time_of(self, key: str) -> Span | None:
        """Return the time that one of the asset's keys names: by its period, or else as far as it is spelled."""
        if self.period and (dating := self.period.dating(key)):
            return dating.start, max(dating.end, dating.start + 1)
        readers = [part.reader for part in self.matcher.parts() if part.reader] if self.matcher else []
        return time_spelled(key, readers)

    def time_of_member(self, layout: Layout, member: int) -> Span | None:
        """Return the time of a member that is not a slot. A mapper may know it to be longer than its key says."""
        named = self.time_of(layout.label(member, None))
        dating = layout.dating
        if named and layout.end_of:
            return named[0], max(named[1], layout.end_of(member))
        if dating and dating.start < dating.end and not (named and (self.period or self.runs_users_code)):
            return dating.start, dating.end
        if named and dating and layout.count == 1:
            return min(named[0], dating.start), max(named[1], dating.end)
        return named

    def values_in(self, key: str) -> list[str]:
        """List the values by which one of the asset's keys may be named. With no period, any part of it is one."""
        if self.period and self.period.dating(key):
            return [self.period.split(key)[0]]
        delimiters = (mapper["options"].get("delimiter") for mapper in encoded_values(self.stored))
        parts = key.split(next(filter(None, delimiters), "|"))
        return [*parts, "|".join(part for part in parts if not self.time_of(part))]

    def names_same_period(self, key: str, other: str) -> bool:
        """Tell whether two of the asset's keys are spellings of one."""
        dating = self.period.dating(key) if self.period else None
        return bool(
            self.period and dating and dating == self.period.dating(other) and self.period.same_value(key, other)
        )
