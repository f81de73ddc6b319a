"""For a dry run: counts the partitions that an action would affect, and all that follow from them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from partwise import limits
from partwise.catalog.graph import Consumer
from partwise.catalog.specs import DagSpec
from partwise.engine.partitions.depends_on_past import successor_of, suppose_success
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import foresee
from partwise.engine.transaction import Transaction
from partwise.partitions.matching.base import Hit
from partwise.planning.events import Event
from partwise.planning.happenings import InputsChanged, Step
from partwise.planning.placement import hits_of
from partwise.planning.reasons import Awaited, Hold
from partwise.planning.states import State

_AT_ONCE = 500

_Place = tuple[int, str]  # a Dag's id, and a key


class Affected(NamedTuple):
    partitions: dict[str, int]  # by Dag, upstream first
    is_complete: bool  # False if the count stopped at its limit


class Downstream:
    """`starts_runs` is false for an action that takes something back, which reaches only what was built on that."""

    def __init__(self, tx: Transaction, *, starts_runs: bool = True) -> None:
        self._tx = tx
        self._starts_runs = starts_runs
        self._is_followed: dict[_Place, bool] = {}
        self._unfollowed: list[Partition] = []
        self._readers: dict[_Place, Partition] = {}  # with the progress that the supposed runs would give them
        self._unopened = Counter[str]()  # by Dag: those that were added by their number alone
        self._room = limits.PARTITIONS_COUNTED
        self._is_complete = True

    def add(self, partitions: Iterable[Partition], *, follow: bool = True) -> None:
        for partition in partitions:
            place = partition.row.dag_id, partition.key or f"(run {partition.row.id})"
            if place not in self._is_followed and not self._take_room(1):
                return
            if not self._is_followed.get(place):
                self._is_followed[place] = follow
                self._unfollowed += [partition] if follow else []

    def needs_each(self, dag: DagSpec) -> bool:
        """Tell whether a Dag's partitions that are not open may lead to others that would be counted."""
        return self._is_complete and any(map(self._tx.registry.graph.consumers.get, dag.outlets))

    def add_unopened(self, dag: DagSpec, count: int) -> None:
        """Count partitions that are not open and that nothing follows."""
        self._unopened += Counter({dag.name: self._take_room(count)})

    def _take_room(self, wanted: int) -> int:
        """Return how many of so many further partitions are counted within the limit."""
        taken = min(wanted, self._room)
        self._room -= taken
        self._is_complete &= taken == wanted
        return taken

    def add_progressed(self, partition: Partition) -> None:
        """Count a partition that has more of its inputs, unless it takes no notice. If it would run, follow it."""
        step = foresee(partition, InputsChanged())
        if step.life.has_started or step.life.state not in (State.SKIPPED, State.CANCELLED):
            self.add([partition], follow=_leads_to_a_run(step))

    def follow(self) -> None:
        """Add all that follows from those added so far, which then need not be kept.

        A partition is followed by what was built on it and, if it would succeed at last, by what would read it.
        """
        tx = self._tx
        partitions = self._tx.ledger.partitions
        while self._unfollowed and self._is_complete:
            some = self._unfollowed[-_AT_ONCE:]
            self._unfollowed = self._unfollowed[:-_AT_ONCE]
            children = tx.ledger.lineage.children(
                [partition.row.id for partition in some if partition.row.has_children]
            )
            partitions.preload(children)
            self._add_reached(Partition(tx, partitions[child]) for child in children)
            if self._starts_runs:
                for partition in some:
                    self._add_reached(self._feed_readers(partition) if partition.life.built_by is None else ())

    def count(self) -> Affected:
        self.follow()
        registry = self._tx.registry
        counts = Counter(registry.dag_names[dag_id] for dag_id, _ in self._is_followed) + self._unopened
        order = dict.fromkeys([*registry.graph.order, *sorted(counts)])
        return Affected({name: counts[name] for name in order if name in counts}, self._is_complete)

    def _add_reached(self, partitions: Iterable[Partition]) -> None:
        for partition in partitions:
            if partition.life.has_started or not self._starts_runs:
                self.add([partition], follow=partition.life.has_started)
            else:
                self.add_progressed(self._reader(partition))

    def _reader(self, partition: Partition) -> Partition:
        partition.inputs.doubts = {}  # the runs that are supposed mend its parents
        return self._readers.setdefault((partition.row.dag_id, partition.key), partition)

    def _feed_readers(self, partition: Partition) -> Iterator[Partition]:
        """Yield the partitions that would read this partition's events, and count those events in their unsaved
        progress.
        """
        for (dag, source, declares), event, hit in would_feed(partition):
            reader = self._reader(Partition.of(self._tx, dag, hit.partition))
            if not declares:
                counted = reader.inputs.by_name[source.name]
                counted.count(hit, event, counted.number_of(hit, partition.key))
            yield reader
        if (successor := successor_of(partition)) and successor.is_open:
            suppose_success(reader := self._reader(successor))
            yield reader


def _leads_to_a_run(step: Step) -> bool:
    """Tell whether a partition is queued, or waits only for what passes by itself."""
    passing = (Awaited.RERUN_DELAY, Hold.REBUILDING_MEMBER, Hold.LATEST_BEING_WRITTEN)
    return step.life.has_live_run or (step.waiting is not None and step.waiting.on in passing)


def would_feed(partition: Partition) -> Iterator[tuple[Consumer, Event, Hit]]:
    """Yield the members of other partitions that this one would feed, if it emitted its own key."""
    if partition.dag:
        for asset in partition.dag.outlets:
            event = Event(asset, partition.key)
            for consumer in partition.tx.registry.graph.consumers.get(asset, ()):
                _, source, declares = consumer
                if source.waits_for_keys and source.opens_partitions:
                    yield from ((consumer, event, hit) for hit in hits_of(event, source, declares=declares)[0].hits)
