"""Serialized definitions, made ready for the engine to ask questions of."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from partwise import limits
from partwise.authoring.params import Params
from partwise.catalog.conditions import Condition, describe_condition, inputs_of
from partwise.catalog.cron_schedule import CronSpec
from partwise.catalog.documents import Document
from partwise.catalog.inputs import PAST, Input
from partwise.catalog.past import PastMatcher
from partwise.catalog.period_clock import PeriodClock
from partwise.catalog.task_specs import TaskOrder, TaskSpec
from partwise.errors import InvalidValue
from partwise.partitions.instants import spoken
from partwise.partitions.matching.base import Matcher
from partwise.partitions.matching.spanned import SpanMatcher
from partwise.partitions.period_keys import PeriodKeys, period_keys
from partwise.partitions.policies import LatePolicy, MarkStale, WaitForAll
from partwise.partitions.serialization import decode
from partwise.partitions.spans import Span
from partwise.secrets.masking import masked

# A Dag that is scheduled on assets without partitions gathers its events under this key until the run starts.
NEXT_RUN = "(next run)"

Clock = CronSpec | PeriodClock


class AssetSpec(NamedTuple):
    name: str
    uri: str
    writers: tuple[str, ...]
    document: Document

    @classmethod
    def of(cls, document: Document) -> "AssetSpec":
        name: str = document["name"]
        return cls(name, document.get("uri", name), tuple(document.get("writers", ())), document)

    @property
    def renamed_from(self) -> str | None:
        return self.document.get("renamed_from")

    @property
    def ahead(self) -> int:
        return int(self.document.get("ahead", 0))

    @property
    def stated_period(self) -> PeriodKeys | None:
        return period_keys(self.document["period"]) if "period" in self.document else None


class DagSpec:
    """`error` is set if a custom mapper cannot be imported here. Such a Dag has no inputs until it can."""

    def __init__(self, document: Document, input_of: Callable[[str, Document | None], Input] = Input.of) -> None:
        self.document = document
        self.name: str = document["id"]
        self.tasks = {task["id"]: TaskSpec.of(task) for task in document["tasks"]}
        self.start_date: int | None = document.get("start_date")
        self.end_date: int | None = document.get("end_date")
        self.catchup: bool = document["catchup"]
        self.max_active_runs: int = document["max_active_runs"]
        self.descriptions: dict[str, str] = document.get("descriptions", {})
        self.latest_only: bool = document.get("latest_only", False)
        self.params: Params | None = document.get("params")
        self.pools = {task.pool.name: task.pool for task in self.tasks.values() if task.pool}
        self.batch: int | None = document.get("batch")
        self.version: str | None = document.get("version")
        self.renamed_from: str | None = document.get("renamed_from")
        schedule = document["schedule"]
        self.partitioned_at_runtime: bool = schedule.get("partitioned_at_runtime", False)
        self.cron = CronSpec(schedule) if schedule["kind"] == "cron" else None
        self.clock = PeriodClock(schedule) if schedule["kind"] == "after" else self.cron
        # `period` is stated, or derived from a timetable. It is `own_period` too if no timetable prints the keys.
        self.period = period_keys(document["period"]) if "period" in document else None
        self.own_period = self.period if schedule["kind"] in ("spans", "after", "manual") else None
        self.condition: Condition | None = schedule.get("condition")
        self.maps_keys = "inputs" in schedule or "past_from" in schedule  # whether its partitions wait for members
        self.has_partitions = self.maps_keys or bool(self.own_period or (self.cron and self.cron.format))
        self.overdue_after: int | None = schedule.get("overdue_after")
        self.on_late = decode(schedule["on_late"], LatePolicy) if "on_late" in schedule else MarkStale()
        stored = {name: schedule.get("inputs", {}).get(name) for name in inputs_of(self.condition or {})}
        self.input_assets = list(dict.fromkeys((read or {}).get("asset", name) for name, read in stored.items()))
        self.asset_inputs: list[Input] = []  # all but its own past
        self.error: str | None = None
        try:
            self.asset_inputs = [input_of(name, read) for name, read in stored.items()]
        except (Exception, SystemExit) as error:
            self.error = masked(f"The mappers of Dag {self.name!r} cannot be loaded: {type(error).__name__}: {error}")
        self.inputs = {source.name: source for source in self.asset_inputs}
        self.past: PastMatcher | None = None
        if "past_from" in schedule and self.period and not self.error:
            self.past = PastMatcher(self.period, self.cron, schedule["past_from"])
            self.inputs[PAST] = Input(PAST, self.name, self.past)
            self.condition = {"all": [self.condition, PAST]} if self.condition else PAST
        self.has_custom_inputs = any(source.is_custom for source in self.asset_inputs)
        self.looked_up = [source for source in self.inputs.values() if source.is_looked_up]
        self.latest_inputs = [source for source in self.asset_inputs if source.is_latest]

    @cached_property
    def partition_work(self) -> int:
        """Return the work of changing one of the Dag's partitions.

        One that may run with members missing stores their names.
        """
        lenient = (source.matcher for source in self.asset_inputs if not isinstance(source.policy, WaitForAll))
        return limits.PARTITION_WORK + sum(min(m.most_members, limits.LISTED_MISSING) // 2 for m in lenient if m)

    def list_members(self, key: str) -> None:
        """Have its custom classes list a partition's members, which are then kept. May raise `MapperFailed`."""
        for source in self.asset_inputs:
            if source.is_custom:
                source.listing(key)

    @cached_property
    def task_order(self) -> TaskOrder:
        return TaskOrder(list(self.tasks.values()))

    @cached_property
    def outlets(self) -> list[str]:
        return list(dict.fromkeys(name for task in self.tasks.values() for name in task.outlets))

    @cached_property
    def assets_read(self) -> list[str]:
        """Return the assets whose events a run is given. With `depends_on_past` they include its own outlets."""
        return [*self.input_assets, *self.outlets] if self.past else self.input_assets

    @cached_property
    def matchers(self) -> list[Matcher]:
        return [source.matcher for source in self.asset_inputs if source.matcher]

    @cached_property
    def upstream_assets(self) -> list[str]:
        """Return the Dag's input assets, and those that declare their members."""
        declaring = [source.declared_by for source in self.asset_inputs if source.declared_by]
        return list(dict.fromkeys([*self.input_assets, *declaring]))

    @cached_property
    def text_period(self) -> PeriodKeys | None:
        """Return its period if it takes its keys as text, so that its producers may spell one period in many ways."""
        takes_text = self.matchers and not self.own_period and not any(matcher.dated for matcher in self.matchers)
        return self.period if takes_text else None

    @cached_property
    def opens_by_clock(self) -> bool:
        watches_time = self.overdue_after is not None or any(source.policy.uses_clock for source in self.asset_inputs)
        return watches_time and (any(matcher.dated for matcher in self.matchers) or self.text_period is not None)

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        """Return the partitions over `[start, end)` whose keys follow from time alone, each with its start."""
        if period := self.own_period:
            first = min((matcher.first_with_members() or start for matcher in self._opening_spans), default=start)
            wanted = filter(self.can_open, period.listed_over(max(start, first), end))
            yield from ((span[0], period.keys_of(span)) for span in wanted)
            return
        if self.cron and self.cron.format:
            for tick in self.cron.cron.after(start - 1):
                if tick >= end:
                    return
                yield tick, [self.cron.key_at(tick)]
        for matcher in sorted(self.matchers, key=lambda matcher: matcher.reach is None):
            if next(matcher.keys_over(start, end), None):
                yield from matcher.keys_over(start, end)
                return

    def can_open(self, period: Span) -> bool:
        """Tell whether anything leads to the partitions of one of the Dag's periods.

        Nothing does if they have no members.
        """
        return not self._opening_spans or self.has_members(period)

    def has_members(self, period: Span) -> bool:
        """Tell whether one of the Dag's periods has a member to wait for in any span that opens partitions."""
        return any(matcher.has_members(period) for matcher in self._own_spans)

    @cached_property
    def _own_spans(self) -> list[SpanMatcher]:
        """Return the Dag's spans, apart from those that all values share, whose events name no partition."""
        return [matcher for matcher in self.matchers if isinstance(matcher, SpanMatcher) and not matcher.is_shared]

    @cached_property
    def _opening_spans(self) -> list[SpanMatcher]:
        """Return the Dag's spans, if their members are all that can open a partition."""
        return [] if self.past else self._own_spans

    def time_part(self, instant: int) -> str | None:
        if self.own_period:
            return self.own_period.time_part(instant)
        if self.cron and self.cron.format:
            return self.cron.key_at(instant)
        return next(filter(None, (matcher.time_part(instant) for matcher in self.matchers)), None)

    def check_key(self, key: str) -> None:
        """Raise unless this Dag can have a partition with the key."""
        if self.cron and self.cron.format:
            self.cron.dating(key)
        failures = []
        for check in [self.own_period.partition_named] if self.own_period else [m.layout for m in self.matchers]:
            try:
                check(key)
                return
            except ValueError as error:
                failures.append(error)
        if failures:
            raise InvalidValue(str(failures[0]), field="key")

    def describe_schedule(self) -> str:
        condition = self.document["schedule"].get("condition")
        if self.cron:
            text = f"{self.cron.cron.expression} ({self.cron.cron.zone.name})"
        elif isinstance(self.clock, PeriodClock):
            text = f"{spoken(timedelta(microseconds=self.clock.delay))} after its end"
        elif condition:
            text = describe_condition(condition, lambda name: str(self.inputs.get(name, name)))
        else:
            return "by hand; its tasks name the keys" if self.partitioned_at_runtime else "by hand"
        return f"{f'each {self.own_period}: ' if self.own_period else ''}{text}{', in order' if self.past else ''}"

    def date_that_counts(self, date: int | None, end: int | None) -> int | None:
        """Return a partition's date, for `covers`.

        Several cron ticks may share a partition, and any of them will do.
        """
        if self.cron is None or date is None or end is None or self.start_date is None or date >= self.start_date:
            return date
        return min(self.start_date, next(self.cron.cron.before(end)))

    def covers(self, date: int) -> bool:
        """Tell whether a time lies between `start_date` and `end_date`."""
        return (self.start_date is None or date >= self.start_date) and (self.end_date is None or date <= self.end_date)
