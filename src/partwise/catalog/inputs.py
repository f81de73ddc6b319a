"""One input of a Dag: an asset through a mapper, a span of an asset, its latest event, or the Dag's own past."""

from functools import lru_cache
from typing import Any

from partwise import limits
from partwise.catalog.custom_code import take_over
from partwise.catalog.documents import Document
from partwise.catalog.mapper_process import MapperProcesses
from partwise.errors import InvalidValue
from partwise.jsontext import digest
from partwise.partitions.composite_mappers import matcher_of, walk
from partwise.partitions.mappers import PartitionMapper
from partwise.partitions.matching.base import Layout, Matcher, single_member
from partwise.partitions.matching.latest import ANY_EVENT, LatestMatcher
from partwise.partitions.matching.spanned import SpanMatcher
from partwise.partitions.period_keys import PeriodKeys, period_keys
from partwise.partitions.policies import WaitForAll, WaitPolicy
from partwise.partitions.relative_spans import RelativeSpan
from partwise.partitions.serialization import decode, encoded_values
from partwise.partitions.spans import Span
from partwise.partitions.time_mappers import time_spelled
from partwise.partitions.windows import TimeWindow

PAST = "(previous partition)"  # the name of the input that `depends_on_past` adds


class Input:
    """One use that a Dag makes of an asset. `matcher` is None if the Dag has no partitions, so that any event will do.

    Progress, waivers, watermarks and lineage are kept by its `name`, which is unique in the Dag. `stored` is its
    serialized mapper, or its span.
    """

    def __init__(self, name: str, asset: str, matcher: Matcher | None, stored: Document | None = None) -> None:
        self.name = name
        self.asset = asset
        self.matcher = matcher
        self.stored = stored or {}
        self.how = how_read(self.stored)
        self.digest = input_digest(name, stored)
        self.is_custom = is_custom(stored)
        self.listing = lru_cache(maxsize=limits.REQUEST_EVENTS)(self._listing)
        self.period: PeriodKeys | None = None  # the asset's, which the graph knows
        self.overhang = 0  # how far a window's slots can reach past their partition's bounds
        self.policy: WaitPolicy = WaitForAll() if matcher is None or matcher.policy is None else matcher.policy
        self.declared_by = matcher.declared_by if matcher else None
        self.timed = matcher is not None and matcher.reach is not None
        self.is_span = isinstance(matcher, SpanMatcher)
        self.is_past = name == PAST
        self.is_latest = isinstance(matcher, LatestMatcher)
        self.is_shared = matcher is not None and matcher.is_shared
        # Such an input opens no partition by an event. A partition that opens looks up what has come for it.
        self.is_looked_up = self.is_past or self.is_latest or self.is_shared

    @classmethod
    def of(cls, name: str, stored: Document | None, processes: MapperProcesses | None = None) -> "Input":
        """Return the input that a linked schedule has under this name. Custom classes in it run in `processes`."""
        if stored is None:
            return cls(name, name, None)
        if "asset" in stored:
            matcher = LatestMatcher(period_keys(stored["reader"])) if stored.get("latest") else span_matcher(stored)
            matcher.policy = decode(stored["wait_policy"], WaitPolicy) if "wait_policy" in stored else None
            return cls(name, stored["asset"], matcher, stored)
        mapper = decode(stored, PartitionMapper)
        if is_custom(stored):
            take_over(mapper, stored, name, processes)
        source = cls(name, name, matcher_of(mapper), stored)
        windows = [getattr(part, "window", None) for part in walk(mapper)]
        shapes = [window.shape for window in windows if isinstance(window, TimeWindow)]
        source.overhang = max((shape.step.length for shape in shapes if shape.origin is not None), default=0)
        return source

    @classmethod
    def former(cls, name: str, stored: Document) -> "Input | None":
        """Build an input that a Dag has lost. None if its mapper cannot be asked: a user's class may be gone."""
        try:
            return None if is_custom(stored) else cls.of(name, stored)
        except InvalidValue:  # this release may refuse a mapper that an earlier one took
            return None

    def __str__(self) -> str:
        return "its previous partition" if self.is_past else self.asset + self.how

    def layout(self, key: str) -> Layout:
        """Return the members that a partition expects.

        Another input may have opened it under a key that this one never prints. Then it waits, visibly.
        """
        if self.matcher is None:
            return single_member(ANY_EVENT)
        try:
            return self.matcher.layout(key)
        except ValueError:  # the mapper refuses the key
            return single_member(PAST if self.is_past else key)

    def time_of(self, key: str) -> Span | None:
        """Return the time that one of the asset's keys names: by the asset's period, or else as far
        as it is spelled.
        """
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
        if dating and dating.start < dating.end and not (named and (self.period or self.is_custom)):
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

    def _listing(self, key: str) -> str | None:
        """Return a digest of a partition's members, if users' code lists them and so may change them at any time."""
        layout = self.layout(key)
        if not self.is_custom or self.declared_by or (layout.slots and layout.count == layout.slots.count):
            return None
        return digest([layout.label(member, None) for member in range(layout.count)])


def span_matcher(read: Document) -> SpanMatcher:
    periods = period_keys(read["reader"]), period_keys(read["source"])
    return SpanMatcher(*periods, RelativeSpan(**read.get("span", {})), read.get("excused", {}).get("before"))


def how_read(stored: Document) -> str:
    """Return what a user writes after the asset, such as `.last(28)`. Empty for a mapper."""
    return ".latest()" if stored.get("latest") else str(RelativeSpan(**stored.get("span", {})))


def describe_read(read: Document) -> str:
    return f"{read['asset']}{how_read(read)}"


def input_digest(name: str, stored: Document | None) -> str:
    """Return a digest that is the same for two inputs that feed the same partitions with the same events, whatever they
    wait for.
    """
    return digest([name, _without_waiting(stored)])


def gathers_events(dag: Document) -> bool:
    """Tell whether a stored Dag is scheduled on assets and has no partitions."""
    return "condition" in dag["schedule"] and "inputs" not in dag["schedule"]


def is_custom(stored: Document | None) -> bool:
    """Tell whether a serialized mapper holds a class of the user's."""
    return any(":" in value["type"] for value in encoded_values(stored))


def _without_waiting(stored: Any) -> Any:
    if isinstance(stored, dict):
        left_out = ("wait_policy", "excused") if "reader" in stored and "source" in stored else ("wait_policy",)
        return {name: _without_waiting(value) for name, value in stored.items() if name not in left_out}
    return list(map(_without_waiting, stored)) if isinstance(stored, list) else stored
