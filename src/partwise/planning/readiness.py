"""When a partition's inputs are ready, when it is overdue, and what its parents' trust means for that."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from partwise.catalog.conditions import Condition, inputs_of
from partwise.catalog.inputs.past import PAST
from partwise.catalog.specs import DagSpec
from partwise.partitions.instants import ALWAYS, NEVER
from partwise.partitions.matching.base import Layout
from partwise.partitions.policies import Wait, WaitForAll
from partwise.planning.cover import Cover
from partwise.planning.input_progress import InputProgress
from partwise.planning.progress import MemberStatus


class Doubt(NamedTuple):
    """Some of the events behind one input are in doubt. With the defaults, their partitions are only marked."""

    rebuilding_since: int | None = None  # of the parent whose rebuild began first
    failed: int | None = 0  # the members whose partitions have failed, as bits; None until they have been looked up


class Inputs:
    """All the inputs of one partition. Many happenings need none of them, so they are read when first asked for."""

    def __init__(
        self,
        dag: DagSpec | None,
        read: Callable[[], dict[str, InputProgress]],
        cover_of: Callable[[str], Cover],
        doubts: Mapping[str, Doubt],
        opened_at: int,
        end: int | None,
    ) -> None:
        self.doubts = doubts  # by input, former ones too
        self.opened_at = opened_at
        self.are_current = True  # False if it was counted under mappers that the Dag no longer has
        self.gathers_events = False  # for the next run of a Dag without partitions
        self._dag = dag
        self._end = end if dag and dag.period else None  # of the partition's own period
        self._read = read
        self.cover_of = cover_of
        self._runs_with_past = False
        self._by_name: dict[str, InputProgress] | None = None

    @property
    def by_name(self) -> dict[str, InputProgress]:
        """Return the progress of each input, by name."""
        if self._by_name is None:
            self._by_name = self._read()
        return self._by_name

    def member_status(self, name: str) -> MemberStatus:
        """Work out which of an input's members are done.

        A member whose partition has failed counts as missing, or as excused if it is waived.
        """
        status = self.by_name[name].member_status(self.cover_of(name))
        if name == PAST and self._runs_with_past:
            return status._replace(done=status.expected)
        if name not in self.doubts or not self._heeds_parents:
            return status
        unwaived = self.failed(name)
        waived = (self.doubts[name].failed or 0) & ~unwaived
        return status._replace(done=status.done & ~unwaived, touched=status.touched & ~waived)

    def run_with_past(self) -> None:
        """Take it that the previous partition is built just before this one, in the same run."""
        self._runs_with_past = True
        self.doubts = {name: doubt for name, doubt in self.doubts.items() if name != PAST}
        self.by_name[PAST].progress.partial.clear()

    # Wait policies

    def ready_at(self) -> int:
        """Return the instant from which the Dag's `&` and `|` hold, if nothing else arrives."""
        if (condition := self._condition) is None:
            return NEVER
        return _ready_at(condition, self._each_ready_at())

    def input_ready_at(self, name: str) -> int:
        wait = self._wait(name, self.opened_at)
        ready_at = NEVER if wait is None else self.by_name[name].policy.ready_at(wait)
        return max(ready_at, self._end or ALWAYS) if name == PAST and self._has_only_its_past() else ready_at

    def _has_only_its_past(self) -> bool:
        """Tell whether no data calls for the partition.

        It then waits for its end, or each run would start the next without limit.
        """
        own = [name for name, counted in self.by_name.items() if counted.source.waits_for_keys]
        return bool(own) and not any(self.member_status(name).done & ~self.by_name[name].layout.excused for name in own)

    def awaits_past(self) -> bool:
        """Tell whether the previous partition has yet to succeed."""
        return bool(self._dag and self._dag.runs_in_order and self.are_current and self.member_status(PAST).missing)

    def has_data(self) -> bool:
        """Tell whether an event has come for the partition itself, even if retracted.

        What it looked up does not count.
        """
        own = (counted.progress for counted in self.by_name.values() if counted.source.opens_partitions)
        return any(got.touched or got.declared or got.declares_none or got.retracted for got in own)

    def expired(self) -> list[str]:
        """Return the inputs of which a run would read data that retention has removed."""
        return [name for name, counted in self.by_name.items() if counted.progress.expired] if self.are_current else []

    def ran_without_nothing(self) -> bool:
        """Tell whether the watermark has since shown that no data was to come for what its latest run went without."""
        lacking = {name: counted for name, counted in self.by_name.items() if counted.progress.ran_without}
        return bool(self.are_current and lacking) and all(
            not counted.progress.ran_without
            & (counted.progress.done | ~counted.progress.finished_by_watermark(counted.layout, self.cover_of(name)))
            for name, counted in lacking.items()
        )

    def has_partial_events(self) -> bool:
        return any(counted.progress.partial for counted in self.by_name.values())

    def awaited(self, now: int) -> set[str]:
        """Return the inputs that are not ready, apart from those whose `|` another input has satisfied."""
        condition = self._condition
        return set(self.by_name) if condition is None else _awaited(condition, self._each_ready_at(), now)

    def awaits_declared_keys(self) -> bool:
        """Tell whether a key that was declared after the run has yet to arrive. That holds the re-run back."""
        return self.are_current and any(
            counted.progress.declared and self.input_ready_at(name) == NEVER for name, counted in self.by_name.items()
        )

    def ready_at_given(self, complete_at: Mapping[str, int]) -> int:
        """Return the instant from which the Dag's `&` and `|` hold, if some inputs are complete at these times."""
        if (condition := self._condition) is None:
            return NEVER
        by_policy = self._each_ready_at()
        return _ready_at(condition, {name: min(at, complete_at.get(name, NEVER)) for name, at in by_policy.items()})

    def deadline_had_passed(self) -> bool:
        """Tell whether the partition's deadline counts from its opening, and not from its window's end."""
        if (condition := self._condition) is None or (ready_at := self.ready_at()) == NEVER:
            return False
        waits = {name: self._wait(name, ALWAYS) for name in self.by_name}
        on_time = {name: self.by_name[name].policy.ready_at(w) if w else NEVER for name, w in waits.items()}
        return _ready_at(condition, on_time) < ready_at

    def deadline(self, held: Collection[str]) -> int:
        """Return when an `After` starts the partition although these inputs are being rebuilt."""
        if (condition := self._condition) is None:
            return NEVER
        waits = {name: self._wait(name, self.opened_at) for name in self.by_name}
        deadlines = {name: self.by_name[name].policy.deadline(w) if w else NEVER for name, w in waits.items()}
        return _deadline(condition, self._each_ready_at(), deadlines, set(held))

    # Parents in doubt

    def failed(self, name: str) -> int:
        """Return the members of an input whose partitions have failed, and that are not waived."""
        if not self._heeds_parents or name not in self.doubts or name not in self.by_name:
            return 0
        failed = self.doubts[name].failed
        return failed & ~self.by_name[name].waived(self.cover_of(name)) if failed else 0

    def waits_for_failed(self, now: int) -> bool:
        """Tell whether the wait policy needs a member that has failed."""
        failed = {name for name in self.doubts if self.failed(name)}
        return bool(failed and failed & self.awaited(now))

    def built_on_failed(self) -> bool:
        """Tell whether a member has failed that the latest run did not already do without."""
        return any(
            self.failed(name) & ~self.by_name[name].progress.ran_without for name in self.doubts if self.failed(name)
        )

    def rebuilding(self, by: int | None = None) -> list[str]:
        """Return the inputs with a member that is being rebuilt, and has been since the transaction `by` or before."""
        if not self._heeds_parents:
            return []
        since = {name: doubt.rebuilding_since for name, doubt in self.doubts.items()}
        return [name for name, began in since.items() if began is not None and (by is None or began <= by)]

    def rebuilding_since(self) -> int:
        """Return when the earliest rebuild of a member began. `NEVER` if there is none."""
        return min((self.doubts[name].rebuilding_since or NEVER for name in self.rebuilding()), default=NEVER)

    @property
    def _heeds_parents(self) -> bool:
        """Tell whether parents in doubt can hold its run. They never hold that of a Dag with no partitions."""
        return self.are_current and self._dag is not None and self._dag.maps_keys

    @property
    def _condition(self) -> Condition | None:
        return self._dag.condition if self._dag and self.are_current else None

    def _each_ready_at(self) -> dict[str, int]:
        return {name: self.input_ready_at(name) for name in self.by_name}

    def _wait(self, name: str, opened_at: int) -> Wait | None:
        """Return what an input's wait policy judges. None while no key has been declared for the input."""
        counted = self.by_name[name]
        status = self.member_status(name)
        if counted.awaits_declaration:
            return None
        return Wait(status.done.bit_count(), status.required, opened_at, window_end(counted.layout))


def fare_alike(first: Inputs, last: Inputs) -> bool:
    """Tell whether two partitions that are not open, and all between them, get the same from each input.

    The one difference that may remain is that the earlier ones lie before an asset begins.
    """
    for name, counted in first.by_name.items():
        if not (counted.source.opens_partitions and type(counted.source.policy) is WaitForAll):
            return False
        earliest = counted.layout.slots
        latest = last.by_name[name].layout.slots
        time = (earliest.start, latest.end) if earliest and latest else (ALWAYS, NEVER)
        if first.cover_of(name).changes_within(*time):
            return False
    return True


def window_end(layout: Layout) -> int | None:
    if layout.slots:
        return layout.slots.end
    return layout.dating.end if layout.dating else None


def _ready_at(condition: Condition, ready: Mapping[str, int]) -> int:
    if isinstance(condition, str):
        return ready[condition]
    ((operator, parts),) = condition.items()
    return (max if operator == "all" else min)(_ready_at(part, ready) for part in parts)


def _awaited(condition: Condition, ready: Mapping[str, int], now: int) -> set[str]:
    if _ready_at(condition, ready) <= now:
        return set()
    if isinstance(condition, str):
        return {condition}
    (parts,) = condition.values()
    return {name for part in parts for name in _awaited(part, ready, now)}


def _deadline(condition: Condition, ready: Mapping[str, int], deadlines: Mapping[str, int], held: set[str]) -> int:
    """Return the deadline of a condition.

    Any side's deadline will do for `|`. For `&`, each side that is held needs one of its own.
    """
    if isinstance(condition, str):
        return deadlines[condition]
    ((operator, parts),) = condition.items()
    own = [_deadline(part, ready, deadlines, held) for part in parts]
    if operator == "any":
        return min(own)
    sides = zip(parts, own, strict=True)
    return max(min(own), *(_ready_at(part, ready) if held.isdisjoint(inputs_of(part)) else at for part, at in sides))
