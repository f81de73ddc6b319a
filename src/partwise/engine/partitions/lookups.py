"""What has already come for a partition that opens, in the inputs whose events do not name their partitions.

Those are the Dag's own past, `.latest()`, and an asset with no values that feeds a Dag with `by=True`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.inputs import Input
from partwise.catalog.past import Neighbour
from partwise.catalog.specs import DagSpec
from partwise.engine.partitions.latest import latest_event
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.jsontext import digest
from partwise.ledger.events import Origin, StoredEvent
from partwise.ledger.paging import Paging
from partwise.ledger.partitions import PartitionRow
from partwise.partitions import spans
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Hit
from partwise.planning.amendments import AmendedTime, AmendmentKind
from partwise.planning.events import Event
from partwise.planning.readiness import InputProgress


class Found(NamedTuple):
    hit: Hit
    stored: StoredEvent
    has_expired: bool = False


def count_found(progress: InputProgress, found: Found) -> None:
    """Count an event that was looked up in the progress of its input."""
    progress.count(found.hit, found.stored.event, found.hit.member)
    if found.has_expired:
        progress.progress.expired |= 1 << found.hit.member


def look_up(tx: Transaction, dag: DagSpec, source: Input, row: PartitionRow) -> list[Found]:
    """Return the events that have come for one of a partition's inputs, oldest first."""
    if row.key is None or row.date is None:
        return []
    if source.is_past:
        return _success_before(tx, dag, row)
    if source.is_latest:
        newest = latest_event(tx, source)
        return [Found(Hit(row.key, 0, ""), any_version(newest))] if newest else []
    assert source.matcher is not None
    ids = tx.ledger.shared_events.of_period(tx.registry.input_ids[row.dag_id, source.name], row.date)
    amended = (tx.ledger.dag_states[row.dag_id].amended or {}).get(source.name, ())
    stored = (as_it_stands(tx, found_event) for found_event in tx.ledger.events.by_id_or_pruned(source.asset, ids))
    events = [left for whole in stored for left in _not_retracted(whole, source, amended)]
    expiries = tx.ledger.amendments.of_asset(source.asset, min(ids), kind=AmendmentKind.EXPIRY) if ids else []
    return [
        Found(hit, found, any(said.id > found.id and found.event.key in said.keys for said in expiries))
        for found in events
        for hit in source.matcher.locate_in(row.key, found.event.key, found.event.stretch)
    ]


def as_it_stands(tx: Transaction, stored: StoredEvent) -> StoredEvent:
    """Return a stored event with its `partial` flag brought up to date.

    A run's event is partial only for as long as its partition is, which a repeated version upstream can change.
    """
    if stored.origin.partition_id:
        life = tx.ledger.partitions[stored.origin.partition_id].life
        if stored.id > (life.last_event or 0) and stored.event.partial != (life.shortfall is not None):
            return stored._replace(event=stored.event._replace(partial=not stored.event.partial))
    return stored


def _not_retracted(stored: StoredEvent, source: Input, amended: Sequence[AmendedTime]) -> list[StoredEvent]:
    """Return what later retractions have left of an event."""
    later = [said for said in amended if said.kind is AmendmentKind.RETRACTION and said.id > stored.id]
    event = stored.event
    if not later or (time := event.stretch or source.time_of(event.key or "")) is None:
        return [stored]
    left = [time]
    for retraction in later:
        left = spans.subtract(left, retraction.start, retraction.end)
    if left == [time]:
        return [stored]
    return [stored._replace(event=event._replace(start=start, end=end)) for start, end in left]


def any_version(stored: StoredEvent) -> StoredEvent:
    """Return an event as `.latest()` counts it.

    Only the fact that it came matters, so it has no key, time or parent.
    """
    return StoredEvent(stored.id, Event(stored.event.asset), stored.origin._replace(partition_id=None))


def previous_row(tx: Transaction, dag: DagSpec, key: str) -> PartitionRow | None:
    """Return the partition before this one, if it is open and the Dag depends on it."""
    try:
        return row_of(tx, dag, dag.past.previous(key)) if dag.past else None
    except InvalidValue:
        return None


def row_of(tx: Transaction, dag: DagSpec, wanted: Neighbour) -> PartitionRow | None:
    """Return the open partition for a period. A Dag that takes its keys as text may have it under another spelling."""
    dag_id = tx.registry.dag_ids[dag.name]
    printed = tx.ledger.partitions.by_key(dag_id, wanted.key)
    if dag.text_period is None or (printed and printed.life.has_started):
        return printed
    rows = tx.ledger.partitions.by_date(dag_id, (wanted.date, 0), wanted.date + 1, NEVER)
    alike = [row for row in rows if dag.text_period.same_value(row.key or "", wanted.key)]
    return max(alike, key=lambda row: (row.life.has_started, row is not printed), default=printed)


def _success_before(tx: Transaction, dag: DagSpec, row: PartitionRow) -> list[Found]:
    assert row.key is not None
    previous = previous_row(tx, dag, row.key)
    return [past_as_event(tx, dag, row.key, previous)] if previous and previous.life.built_by is not None else []


def past_as_event(tx: Transaction, dag: DagSpec, key: str, previous: PartitionRow) -> Found:
    """Return the partition before `key`, as an event. It is not stored, since that partition's row says it all."""
    assert dag.past is not None
    event = Event(
        dag.name, dag.past.previous(key).key, partial=previous.life.partial, version=_version_of(tx, previous)
    )
    first_after_its_start = (previous.life.last_event or 0) + 1
    return Found(Hit(key, 0, ""), StoredEvent(first_after_its_start, event, Origin(tx.now, None, previous.id)))


def emitted_by(tx: Transaction, row: PartitionRow, *, before_event: int = NEVER) -> list[StoredEvent]:
    """Return the events of a partition's latest successful run, among those that started before an event."""
    success = tx.ledger.runs.last_success(row.id, before_event=before_event)
    return _emitted_in(tx, success.id, row) if success else []


def has_written(tx: Transaction, row: PartitionRow) -> bool:
    """Tell whether any run of a partition may have emitted an event, however that run ended.

    `has_children` misses a write from before the Dag had `depends_on_past`, and pruning leaves no other trace of one.
    """
    if row.has_children or (row.life.pruned and row.life.has_started):
        return True
    return any(_emitted_in(tx, run.id, row) for run in tx.ledger.runs.page_of_partition(row.id, Paging(NEVER)))


def _emitted_in(tx: Transaction, run_id: int, row: PartitionRow) -> list[StoredEvent]:
    return [stored for stored in tx.ledger.events.of_run(run_id, Paging(NEVER)) if stored.origin.partition_id == row.id]


def _version_of(tx: Transaction, row: PartitionRow) -> str | None:
    """Return one version for all that a partition's last success emitted, if each event has one."""
    events = [stored.event for stored in emitted_by(tx, row)]
    if not events or any(event.version is None for event in events):
        return None
    return digest(sorted((tx.registry.asset_ids[event.asset], event.key or "", event.version) for event in events))
