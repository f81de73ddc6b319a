"""Serialized definitions, made ready for the engine to ask questions of."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from partwise.catalog.cron_schedule import CronSpec
from partwise.catalog.documents import Document
from partwise.catalog.linking import Condition, assets_of, describe_condition, digest, encoded_values
from partwise.errors import InvalidValue
from partwise.partitions.composite_mappers import matcher_of, walk
from partwise.partitions.mappers import PartitionMapper
from partwise.partitions.matching.base import Layout, Matcher, single_member
from partwise.partitions.policies import LatePolicy, MarkStale, WaitForAll, WaitPolicy
from partwise.partitions.serialization import decode
from partwise.partitions.windows import TimeWindow

# A Dag that is scheduled on assets without partitions gathers its events under this key until the run starts.
NEXT_RUN = "(next run)"


class AssetSpec(NamedTuple):
    name: str
    uri: str
    writers: tuple[str, ...]
    document: Document

    @classmethod
    def of(cls, document: Document) -> "AssetSpec":
        name: str = document["name"]
        return cls(name, document.get("uri", name), tuple(document.get("writers", ())), document)


@dataclass(frozen=True, slots=True)
class TaskSpec:
    id: str
    upstream: list[str]
    reads: list[str]
    outlets: list[str]
    inlets: list[str]
    retries: int
    retry_delay: int
    timeout: int | None = None


class Input:
    """One use that a Dag makes of an asset. `matcher` is None if the Dag has no partitions, so that any event will do.

    Progress, waivers, watermarks and lineage are kept by its `name`, which is unique in the Dag.
    """

    def __init__(self, name: str, asset: str, stored_mapper: Document | None) -> None:
        mapper = decode(stored_mapper, PartitionMapper) if stored_mapper else None
        self.name = name
        self.asset = asset
        self.digest = input_digest(name, stored_mapper)
        self.is_custom = is_custom(stored_mapper)
        self.listing = lru_cache(maxsize=1024)(self._listing)
        self.matcher = matcher = None if mapper is None else matcher_of(mapper)
        windows = [getattr(part, "window", None) for part in walk(mapper)] if mapper else []
        shapes = [window.shape for window in windows if isinstance(window, TimeWindow)]
        # How far slots can reach past their partition's bounds.
        self.overhang = max((shape.step.length for shape in shapes if shape.origin is not None), default=0)
        self.policy: WaitPolicy = WaitForAll() if matcher is None or matcher.policy is None else matcher.policy
        self.declared_by = matcher.declared_by if matcher else None
        self.timed = matcher is not None and matcher.reach is not None

    def layout(self, key: str) -> Layout:
        """A partition that another input opened may have a key that this one never prints. Then it waits, visibly."""
        if self.matcher is None:
            return single_member("(any event)")
        try:
            return self.matcher.layout(key)
        except Exception:
            return single_member(key)

    def _listing(self, key: str) -> str | None:
        """A digest of a partition's members, if users' code lists them and so may change them at any time."""
        layout = self.layout(key)
        if not self.is_custom or self.declared_by or (layout.slots and layout.count == layout.slots.count):
            return None
        return digest([layout.label(member, None) for member in range(layout.count)])


def input_digest(name: str, stored_mapper: Document | None) -> str:
    """The same for two inputs that feed the same partitions with the same events, whatever they wait for."""
    return digest([name, _without_policies(stored_mapper)])


def is_custom(stored_mapper: Document | None) -> bool:
    """Whether it holds a class of the user's."""
    return any(":" in each["type"] for each in encoded_values(stored_mapper))


def _without_policies(stored: Any) -> Any:
    if isinstance(stored, dict):
        return {name: _without_policies(value) for name, value in stored.items() if name != "wait_policy"}
    return list(map(_without_policies, stored)) if isinstance(stored, list) else stored


class DagSpec:
    """`error` is set if a custom mapper cannot be imported here. Such a Dag has no inputs until it can."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.name: str = document["id"]
        self.tasks = {task["id"]: TaskSpec(**task) for task in document["tasks"]}
        self.start_date: int | None = document.get("start_date")
        self.end_date: int | None = document.get("end_date")
        self.catchup: bool = document["catchup"]
        self.max_active_runs: int = document["max_active_runs"]
        schedule = document["schedule"]
        self.partitioned_at_runtime: bool = schedule.get("partitioned_at_runtime", False)
        self.cron = CronSpec(schedule) if schedule["kind"] == "cron" else None
        self.condition: Condition | None = schedule.get("condition")
        self.maps_keys = "inputs" in schedule
        self.overdue_after: int | None = schedule.get("overdue_after")
        self.on_late = decode(schedule["on_late"], LatePolicy) if "on_late" in schedule else MarkStale()
        self.input_assets = list(dict.fromkeys(assets_of(self.condition))) if self.condition else []
        self.inputs: dict[str, Input] = {}
        self.error: str | None = None
        try:
            self.inputs = {name: Input(name, name, schedule.get("inputs", {}).get(name)) for name in self.input_assets}
        except (Exception, SystemExit) as error:
            self.error = f"The mappers of Dag {self.name!r} cannot be loaded: {type(error).__name__}: {error}"
        self.has_custom_inputs = any(source.is_custom for source in self.inputs.values())

    @cached_property
    def outlets(self) -> list[str]:
        return list(dict.fromkeys(name for task in self.tasks.values() for name in task.outlets))

    @cached_property
    def matchers(self) -> list[Matcher]:
        return [source.matcher for source in self.inputs.values() if source.matcher]

    @cached_property
    def upstream_assets(self) -> list[str]:
        """Its inputs, and the assets that declare their members."""
        declaring = [source.declared_by for source in self.inputs.values() if source.declared_by]
        return list(dict.fromkeys([*self.input_assets, *declaring]))

    @cached_property
    def opens_by_clock(self) -> bool:
        watches_time = self.overdue_after is not None or any(
            source.policy.uses_clock for source in self.inputs.values()
        )
        return watches_time and any(matcher.dated for matcher in self.matchers)

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        """The partitions over `[start, end)` whose keys follow from time alone, each with its start."""
        if self.cron and self.cron.format:
            for tick in self.cron.cron.after(start - 1):
                if tick >= end:
                    return
                yield tick, [self.cron.key_at(tick)]
        for matcher in sorted(self.matchers, key=lambda matcher: matcher.reach is None):
            if next(matcher.keys_over(start, end), None):
                yield from matcher.keys_over(start, end)
                return

    def time_part(self, instant: int) -> str | None:
        if self.cron and self.cron.format:
            return self.cron.key_at(instant)
        return next(filter(None, (matcher.time_part(instant) for matcher in self.matchers)), None)

    def check_key(self, key: str) -> None:
        """Raise unless this Dag can have a partition with the key."""
        if self.cron and self.cron.format:
            self.cron.dating(key)
        failures = []
        for matcher in self.matchers:
            try:
                matcher.layout(key)
                return
            except Exception as error:
                failures.append(error)
        if failures:
            raise InvalidValue(str(failures[0]), field="key")

    def describe_schedule(self) -> str:
        if self.cron:
            return f"{self.cron.cron.expression} ({self.cron.cron.zone.name})"
        if self.condition:
            return describe_condition(self.condition)
        return "keys at run time" if self.partitioned_at_runtime else "by hand"

    def date_that_counts(self, date: int | None, end: int | None) -> int | None:
        """A partition's date, for `covers`. Several cron ticks may share a partition, and any of them will do."""
        if self.cron is None or date is None or end is None or self.start_date is None or date >= self.start_date:
            return date
        return min(self.start_date, next(self.cron.cron.before(end)))

    def covers(self, date: int) -> bool:
        """Whether a time lies between `start_date` and `end_date`."""
        return (self.start_date is None or date >= self.start_date) and (self.end_date is None or date <= self.end_date)
