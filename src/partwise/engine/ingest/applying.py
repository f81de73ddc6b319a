"""Applies stored events to the partitions that they feed. Live events and replayed ones both come through here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from partwise.catalog.graph import Consumer
from partwise.catalog.specs import Input
from partwise.engine.partitions.doubt import edge_from
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply, open_partition
from partwise.engine.transaction import Transaction
from partwise.ledger.events import StoredEvent
from partwise.ledger.lineage import Edge, EdgeKey
from partwise.ledger.links import Link
from partwise.ledger.warnings import WarningRow
from partwise.partitions.matching.base import OFF_GRID, Hit
from partwise.planning import happenings as on
from partwise.planning.events import Event
from partwise.planning.placement import Placement
from partwise.planning.states import Priority, State, Trust
from partwise.planning.watermarks import AppliedWatermark

Placed = tuple[StoredEvent, Sequence[Placement]]


def apply_events(
    tx: Transaction, placed: Sequence[Placed], *, priority: Priority = Priority.LIVE, replaying_history: bool = False
) -> None:
    """Count all the events, and then tell each partition once what has happened to it."""
    _preload(tx, placed)
    counting = _Counting(tx, priority, replaying_history)
    for stored, placements in placed:
        for placement in placements:
            if placement.hits:
                counting.count(stored, placement)
            if stored.asset_watermark is not None:
                history = replaying_history or stored.origin.history
                _raise_watermark(tx, placement.consumer, stored.asset_watermark, history=history)
    counting.finish()
    _count_warnings(tx, placed)


@dataclass(slots=True)
class _Target:
    """A partition that the events feed."""

    partition: Partition
    happening: on.Happening
    lost_events: bool = False
    inputs_with_doubt: set[int] = field(default_factory=set)  # whose digest of doubts the events may have changed
    inputs_seen: set[str] = field(default_factory=set)


class _Counting:
    def __init__(self, tx: Transaction, priority: Priority, replaying_history: bool) -> None:
        self._tx = tx
        self._replaying_history = replaying_history
        self._data_came = on.DataCame(priority)
        self._targets: dict[tuple[str, str], _Target] = {}
        self._links: list[Link] = []
        self._edges: dict[EdgeKey, Edge | None] = {}  # None where source data has taken a run's place

    def count(self, stored: StoredEvent, placement: Placement) -> None:
        (consumer, hits, _), event = placement, stored.event
        dag, source, declares = consumer
        asset_id, supersedes = self._tx.registry.asset_ids[event.asset], event.supersedes
        links: set[Link] = set()
        for hit in hits:
            target = self._targets.get((dag.name, hit.partition)) or self._target(consumer, hit.partition)
            row = target.partition.row
            if declares:
                is_news = _declare(target.partition, source, hit, event)
            else:
                is_news = True
                _add_data(target.partition, source, hit, event)
                if stored.pruned:
                    target.lost_events = True
                else:
                    links.add((row.id, row.generation, asset_id, stored.id, hit.identity, supersedes))
            if (stored.origin.partition_id or row.has_parents) and supersedes and dag.maps_keys:
                self._note_parent(target, consumer, hit, stored)
            if is_news and target.happening is not self._data_came:
                self._note_news(target, consumer, stored)
        self._links += links
        if source.timed and (event.start is not None or source.name not in target.inputs_seen):
            target.inputs_seen.add(source.name)
            _note_earliest(self._tx, placement, event)

    def finish(self) -> None:
        ledger = self._tx.ledger
        ledger.links.add(self._links)
        if self._edges:
            ledger.lineage.put([edge for edge in self._edges.values() if edge])
            ledger.lineage.delete([place for place, edge in self._edges.items() if edge is None])
        for target in self._targets.values():
            for input_id in target.inputs_with_doubt:
                target.partition.note_edges(input_id)
            apply(target.partition, target.happening)
            if target.lost_events:
                apply(target.partition, on.EventsPruned())

    def _target(self, consumer: Consumer, key: str) -> _Target:
        partition = Partition.of(self._tx, consumer.dag, key)
        is_history = self._replaying_history and not partition.is_open
        open_partition(partition).renew()
        target = _Target(partition, on.InputsChanged(history=True) if is_history else on.Recheck())
        self._targets[consumer.dag.name, key] = target
        return target

    def _note_news(self, target: _Target, consumer: Consumer, stored: StoredEvent) -> None:
        partition = target.partition
        if self._replaying_history:
            # History is late data only if it came while the Dag did not have this input, after the partition's run.
            unread_after = self._tx.registry.unread_after.get((partition.row.dag_id, consumer.input.digest))
            last_event = partition.life.last_event
            if unread_after is not None and last_event is not None and stored.id > max(unread_after, last_event):
                target.happening = self._data_came
        elif not stored.origin.history:
            target.happening = self._data_came
            if partition.row.frozen and not partition.life.pruned:
                partition.row.frozen = None
        elif partition.life.state is State.WAITING:
            target.happening = on.InputsChanged(history=True)

    def _note_parent(self, target: _Target, consumer: Consumer, hit: Hit, stored: StoredEvent) -> None:
        """The newest event of a key decides what the partition is built on."""
        partition, partitions, event = target.partition, self._tx.ledger.partitions, stored.event
        row, input_id = partition.row, partition.input_id(consumer.input.name)
        place, edge = EdgeKey(row.id, input_id, self._tx.registry.asset_ids[event.asset], hit.identity), None
        if stored.origin.partition_id:
            parent = partitions[stored.origin.partition_id]
            edge = edge_from(parent, place, row.generation, stored.id, event.key or "")
            row.has_parents = True
            if not parent.has_children:
                partitions.save(parent).has_children = True
        self._edges[place] = edge
        if consumer.input.name in partition.inputs.doubts or (edge and edge.trust is not Trust.CURRENT):
            target.inputs_with_doubt.add(input_id)


def _preload(tx: Transaction, placed: Sequence[Placed]) -> None:
    keys: dict[str, set[str]] = defaultdict(set)
    for _, placements in placed:
        for placement in placements:
            for hit in placement.hits:
                keys[placement.consumer.dag.name].add(hit.partition)
    for dag, wanted in keys.items():
        tx.ledger.partitions.preload_keys(tx.registry.dag_ids[dag], wanted)


def _add_data(partition: Partition, source: Input, hit: Hit, event: Event) -> None:
    each = partition.inputs.each[source.name]
    progress = each.progress
    if source.timed and event.start is not None and event.end is not None:
        progress.touch_time(each.layout, hit.member, event.start, event.end)
        if event.final:
            progress.finish_time(each.layout, hit.member, event.start, event.end)
    else:
        on_grid = hit.notice is None or hit.notice.code != OFF_GRID
        member = hit.member if source.declared_by is None else partition.number_of(source, hit, event.key or "")
        progress.add(member, final=event.final and on_grid)
    if event.partial:
        progress.partial.add(hit.identity)
    elif progress.partial and event.final:
        progress.partial.discard(hit.identity)


def _declare(partition: Partition, source: Input, hit: Hit, event: Event) -> bool:
    """Returns whether the key is new to the partition."""
    progress = partition.inputs.each[source.name].progress
    before = progress.declared
    progress.declared |= 1 << partition.number_of(source, hit, event.key or "")
    return progress.declared != before


def _note_earliest(tx: Transaction, placement: Placement, event: Event) -> None:
    dag, source, _ = placement.consumer
    state = tx.state_of(dag)
    applied = state.watermarks.setdefault(source.name, AppliedWatermark())
    if source.matcher is None or applied.through is not None:
        return
    windows = source.matcher.slots_at(event.start) if event.start is not None else []
    windows = windows or [slots for hit in placement.hits if (slots := source.matcher.layout(hit.partition).slots)]
    # Of the sliding windows that hold the data, the latest, so that no time before it is excused.
    if applied.note_data(max(slots.start for slots in windows)):
        tx.ledger.dag_states.save(state)


def _raise_watermark(tx: Transaction, consumer: Consumer, through: int, *, history: bool) -> None:
    dag, source, declares = consumer
    if source.timed and source.matcher and not declares:
        state = tx.state_of(dag)
        state.watermarks.setdefault(source.name, AppliedWatermark()).raise_to(through, source.matcher, history=history)
        state.due_at = tx.now
        tx.ledger.dag_states.save(state)


def _count_warnings(tx: Transaction, placed: Sequence[Placed]) -> None:
    latest: dict[tuple[int, str, str], WarningRow] = {}
    for stored, placements in placed:
        for consumer, _, notice in placements:
            if notice and not stored.pruned:
                kind = (tx.registry.dag_ids[consumer.dag.name], stored.event.asset, notice.code)
                times = latest[kind].times + 1 if kind in latest else 1
                latest[kind] = WarningRow(*kind, times, stored.event.key, notice.message, tx.now)
    for warning in latest.values():
        tx.ledger.warnings.add(warning)
