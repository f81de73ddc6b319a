"""When a partition's inputs are ready, when it is overdue, and what its parents' trust means for that."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from partwise.catalog.linking import Condition, assets_of
from partwise.catalog.specs import DagSpec, Input
from partwise.partitions.instants import ALWAYS, NEVER
from partwise.partitions.matching.base import Layout
from partwise.partitions.policies import Wait
from partwise.planning.progress import Progress, Standing, Watermark


class Doubt(NamedTuple):
    """Some of the events behind one input are in doubt. With the defaults, their partitions are only marked."""

    rebuilding_since: int | None = None  # of the parent whose rebuild began first
    failed: int | None = 0  # the members whose partitions have failed, as bits; None until they have been looked up


@dataclass(slots=True)
class InputProgress:
    """One input of one partition."""

    source: Input
    layout: Layout
    progress: Progress


class Inputs:
    """All the inputs of one partition. Many happenings need none of them, so they are read when first asked for."""

    def __init__(
        self,
        dag: DagSpec | None,
        read: Callable[[], dict[str, InputProgress]],
        watermark_of: Callable[[str], Watermark | None],
        doubts: Mapping[str, Doubt],
        opened_at: int,
    ) -> None:
        self.doubts = doubts  # by input, former ones too
        self.opened_at = opened_at
        self.are_current = True  # False if it was counted under mappers that the Dag no longer has
        self.gathers_events = False  # for the next run of a Dag without partitions
        self._dag = dag
        self._read = read
        self._watermark_of = watermark_of
        self._each: dict[str, InputProgress] | None = None

    @property
    def each(self) -> dict[str, InputProgress]:
        """The progress of each input, by name."""
        if self._each is None:
            self._each = self._read()
        return self._each

    def standing(self, name: str) -> Standing:
        """A member whose partition has failed counts as missing, or as excused if it is waived."""
        each = self.each[name]
        declared = each.source.declared_by is not None
        standing = each.progress.standing(each.layout, self._watermark_of(name), declared=declared)
        if name not in self.doubts or not self.are_current:
            return standing
        waived = (self.doubts[name].failed or 0) & each.progress.waived
        return standing._replace(done=standing.done & ~self.failed(name), touched=standing.touched & ~waived)

    # Wait policies

    def ready_at(self) -> int:
        """The instant from which the Dag's `&` and `|` hold, if nothing else arrives."""
        if (condition := self._condition) is None:
            return NEVER
        return _ready_at(condition, self._each_ready_at())

    def input_ready_at(self, name: str) -> int:
        wait = self._wait(name, self.opened_at)
        return NEVER if wait is None else self.each[name].source.policy.ready_at(wait)

    def awaited(self, now: int) -> set[str]:
        """The inputs that are not ready, apart from those whose `|` another input has satisfied."""
        condition = self._condition
        return set(self.each) if condition is None else _awaited(condition, self._each_ready_at(), now)

    def awaits_declared_keys(self) -> bool:
        """A key that was declared after the run holds the re-run back until it has arrived."""
        return self.are_current and any(
            each.source.declared_by and each.progress.declared and self.input_ready_at(name) == NEVER
            for name, each in self.each.items()
        )

    def overdue_at(self) -> int:
        if self._dag is None or self._dag.overdue_after is None:
            return NEVER
        ends = [end for each in self.each.values() if (end := window_end(each.layout)) is not None]
        return Wait(0, 0, self.opened_at, max(ends, default=None)).after(self._dag.overdue_after)

    def deadline_had_passed(self) -> bool:
        """Whether the deadline that it waits for counts from its opening, and not from its window's end."""
        if (condition := self._condition) is None or (ready_at := self.ready_at()) == NEVER:
            return False
        waits = {name: self._wait(name, ALWAYS) for name in self.each}
        on_time = {name: self.each[name].source.policy.ready_at(w) if w else NEVER for name, w in waits.items()}
        return _ready_at(condition, on_time) < ready_at

    def deadline(self, held: Collection[str]) -> int:
        """When an `After` starts it although these inputs are being rebuilt."""
        if (condition := self._condition) is None:
            return NEVER
        waits = {name: self._wait(name, self.opened_at) for name in self.each}
        deadlines = {name: self.each[name].source.policy.deadline(w) if w else NEVER for name, w in waits.items()}
        return _deadline(condition, self._each_ready_at(), deadlines, set(held))

    # Parents in doubt

    def failed(self, name: str) -> int:
        """The members of an input whose partitions have failed, and that are not waived."""
        if not self.are_current or name not in self.doubts or name not in self.each:
            return 0
        return (self.doubts[name].failed or 0) & ~self.each[name].progress.waived

    def waits_for_failed(self, now: int) -> bool:
        """Whether the wait policy needs a member that has failed."""
        failed = {name for name in self.doubts if self.failed(name)}
        return bool(failed and failed & self.awaited(now))

    def built_on_failed(self) -> bool:
        """Whether a member has failed that its latest run did not already do without."""
        return any(
            self.failed(name) & ~self.each[name].progress.ran_without for name in self.doubts if self.failed(name)
        )

    def rebuilding(self, by: int | None = None) -> list[str]:
        """The inputs with a member that is being rebuilt, and has been since the transaction `by` or before."""
        return [
            name
            for name, doubt in self.doubts.items()
            if self.are_current and doubt.rebuilding_since is not None and (by is None or doubt.rebuilding_since <= by)
        ]

    def rebuilding_since(self) -> int:
        """When the earliest rebuild of a member began. `NEVER` if there is none."""
        return min((self.doubts[name].rebuilding_since or NEVER for name in self.rebuilding()), default=NEVER)

    @property
    def _condition(self) -> Condition | None:
        return self._dag.condition if self._dag and self.are_current else None

    def _each_ready_at(self) -> dict[str, int]:
        return {name: self.input_ready_at(name) for name in self.each}

    def _wait(self, name: str, opened_at: int) -> Wait | None:
        """What an input's wait policy judges. None while no key has been declared for the input."""
        each, standing = self.each[name], self.standing(name)
        if each.source.declared_by and not standing.expected:
            return None
        return Wait(standing.done.bit_count(), standing.required, opened_at, window_end(each.layout))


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
    """Any side's deadline will do for `|`. For `&`, each side that is held needs one of its own."""
    if isinstance(condition, str):
        return deadlines[condition]
    ((operator, parts),) = condition.items()
    own = [_deadline(part, ready, deadlines, held) for part in parts]
    if operator == "any":
        return min(own)
    sides = zip(parts, own, strict=True)
    return max(min(own), *(_ready_at(part, ready) if held.isdisjoint(assets_of(part)) else at for part, at in sides))
