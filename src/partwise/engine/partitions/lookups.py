"""What has already come for a partition that opens, in the inputs whose events do not name their partitions.

Those are the Dag's own past, `.latest()`, and an asset with no values that feeds a Dag with `by=True`.
"""

from typing import NamedTuple

from partwise.catalog.inputs import Input
from partwise.catalog.past import Neighbour
from partwise.catalog.specs import DagSpec
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.ledger.events import Origin, StoredEvent
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Hit
from partwise.planning.events import Event
from partwise.planning.states import State


class Found(NamedTuple):
    hit: Hit
    stored: StoredEvent


def look_up(tx: Transaction, dag: DagSpec, source: Input, row: PartitionRow) -> list[Found]:
    """The events that have come for one of a partition's inputs, oldest first."""
    if row.key is None or row.date is None:
        return []
    if source.is_past:
        return _success_before(tx, dag, row)
    if source.is_latest:
        oldest = tx.ledger.events.oldest_final(source.asset)
        return [Found(Hit(row.key, 0, ""), any_version(oldest))] if oldest else []
    assert source.matcher is not None
    ids = tx.ledger.shared_events.of_period(tx.registry.input_ids[row.dag_id, source.name], row.date)
    events = tx.ledger.events.by_id_or_pruned(source.asset, ids)
    return [Found(hit, e) for e in events for hit in source.matcher.locate_in(row.key, e.event.key, e.event.stretch)]


def any_version(stored: StoredEvent) -> StoredEvent:
    """An event as `.latest()` counts it. Only the fact that it came matters, so it has no key, time or parent."""
    return StoredEvent(stored.id, Event(stored.event.asset), stored.origin._replace(partition_id=None))


def previous_row(tx: Transaction, dag: DagSpec, key: str) -> PartitionRow | None:
    """The partition before this one, if it is open and the Dag depends on it."""
    try:
        return row_of(tx, dag, dag.past.previous(key)) if dag.past else None
    except InvalidValue:
        return None


def row_of(tx: Transaction, dag: DagSpec, wanted: Neighbour) -> PartitionRow | None:
    """The open partition for a period. A Dag that takes its keys as text may have it under another spelling."""
    dag_id = tx.registry.dag_ids[dag.name]
    printed = tx.ledger.partitions.by_key(dag_id, wanted.key)
    if dag.text_period is None or (printed and printed.life.has_started):
        return printed
    rows = tx.ledger.partitions.by_date(dag_id, (wanted.date, 0), wanted.date + 1, NEVER)
    alike = [row for row in rows if dag.text_period.same_value(row.key or "", wanted.key)]
    return max(alike, key=lambda row: (row.life.has_started, row is not printed), default=printed)


def _success_before(tx: Transaction, dag: DagSpec, row: PartitionRow) -> list[Found]:
    """The previous partition's success, as an event. It is not stored, since the partition's row says it all."""
    assert dag.past is not None and row.key is not None
    previous = previous_row(tx, dag, row.key)
    if previous is None or not (previous.life.state is State.SUCCESS or tx.ledger.runs.last_success(previous.id)):
        return []
    event = Event(dag.name, dag.past.previous(row.key).key, partial=previous.life.partial)
    first_after_its_start = (previous.life.last_event or 0) + 1
    return [Found(Hit(row.key, 0, ""), StoredEvent(first_after_its_start, event, Origin(tx.now, None, previous.id)))]
