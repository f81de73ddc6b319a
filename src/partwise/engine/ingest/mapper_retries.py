"""Events on which a Dag's custom mapper has failed. Later events go on, and these are tried again at growing intervals.

The events of one key keep their order, since the last one decides what a partition is built on.
"""

from partwise import limits
from partwise.catalog.graph import Consumer
from partwise.catalog.specs import DagSpec
from partwise.engine.feeds import feed_of
from partwise.engine.ingest.applying import apply_events
from partwise.engine.savepoints import retry_time
from partwise.engine.transaction import Transaction
from partwise.errors import MapperBusy, MapperFailed
from partwise.ledger.dag_states import DagState
from partwise.ledger.events import StoredEvent
from partwise.ledger.unplaced import Unplaced
from partwise.ledger.warnings import WarningRow
from partwise.partitions.instants import HOUR, NEVER, SECOND
from partwise.partitions.matching.base import MAPPER_FAILED
from partwise.planning.amendments import Amendment, AmendmentKind
from partwise.planning.placement import Placement, failure_notice, place

_TRIED_IN_A_STEP = 100


def consumers_in(tx: Transaction, dag: DagSpec, asset: str) -> list[Consumer]:
    return [consumer for consumer in tx.registry.graph.consumers.get(asset, ()) if consumer.dag is dag]


def can_wait(tx: Transaction, consumer: Consumer) -> bool:
    """Tell whether a reader can take an event out of turn.

    The others run no custom code, and may need several steps for one.
    """
    return feed_of(tx, tx.registry.dag_ids[consumer.dag.name], consumer.input).takes_one_step


def with_mappers_asked(tx: Transaction, placements: list[Placement]) -> list[Placement]:
    """Return some placements, once custom code has answered all that opening their partitions will ask of it."""
    for (dag, _, _), hits, *_ in placements:
        if dag in tx.registry.graph.with_custom_code:
            for hit in hits:
                dag.list_members(hit.partition)
                tx.registry.graph.dating(dag, hit.partition)
    return placements


def set_aside(
    tx: Transaction, state: DagState, stored: StoredEvent, failure: MapperFailed, *, is_history: bool
) -> None:
    _add(tx, state, stored, is_history, tx.now + _interval(0))
    _show(tx, state, stored, failure)


def waits_for_retry(tx: Transaction, state: DagState, stored: StoredEvent, *, is_history: bool) -> bool:
    """Tell whether an event is set aside, or now joins an earlier one of its key.

    Sending a key again tries it at once.
    """
    first = next(iter(tx.ledger.unplaced.of_key(state.id, *_key_of(tx, stored), limit=1)), None)
    if first is None or first.event_id > stored.id:
        return False
    _add(tx, state, stored, is_history, tx.now)
    return True


def retry_unplaced(tx: Transaction, dag: DagSpec, state: DagState) -> None:
    if state.retry_at is None or state.retry_at > tx.now or state.is_counting:
        return
    most_work = tx.work + limits.WORK_IN_A_STEP
    try:
        for _ in range(_TRIED_IN_A_STEP):
            due = tx.ledger.unplaced.next_due(state.id)
            if due is None or due.due_at > tx.now or tx.work > most_work or state.is_counting:
                break
            _retry(tx, dag, state, tx.ledger.unplaced.of_key(state.id, due.asset_id, due.key, limit=1)[0])
    except _StillBusy as waiting:
        state.retry_at = retry_time(tx, waiting.busy)
    else:
        _set_timer(tx, state)


def hurry_retries(tx: Transaction) -> None:
    """Make all events that were set aside due now, since a deploy may have mended the mappers."""
    for dag_id in tx.ledger.unplaced.hurry(tx.now):
        state = tx.ledger.dag_states.save(tx.ledger.dag_states[dag_id])
        if tx.registry.dag_by_id(dag_id):
            state.retry_at = state.due_at = tx.now


def drop_retracted(tx: Transaction, dag: DagSpec, amendment: Amendment) -> None:
    """Drop the events that were retracted while they were set aside, so that they are not applied afterwards."""
    state = tx.state_of(dag)
    if state.retry_at is None or amendment.kind is not AmendmentKind.RETRACTION:
        return
    sources = [consumer.input for consumer in consumers_in(tx, dag, amendment.asset)]
    earlier = tx.ledger.unplaced.event_ids(state.id, tx.registry.asset_ids[amendment.asset], before=amendment.id)
    for stored in tx.ledger.events.by_id_or_pruned(amendment.asset, earlier):
        if any(amendment.takes_back(stored.event, source) for source in sources):
            tx.ledger.unplaced.delete(state.id, stored.id)
    _set_timer(tx, state)


class _StillBusy(Exception):
    """A mapper was busy before anything was changed, so nothing has to be undone."""

    def __init__(self, busy: MapperBusy) -> None:
        self.busy = busy


def _retry(tx: Transaction, dag: DagSpec, state: DagState, row: Unplaced) -> None:
    found = tx.ledger.events.by_id_or_pruned(tx.registry.asset_names[row.asset_id], [row.event_id])
    if not found:  # pruning keeps only the last event of a key
        tx.ledger.unplaced.delete(state.id, row.event_id)
        return
    (stored,) = found
    consumers = [consumer for consumer in consumers_in(tx, dag, stored.event.asset) if can_wait(tx, consumer)]
    try:
        placements = with_mappers_asked(tx, [place(stored.event, consumer, whole=True) for consumer in consumers])
    except MapperBusy as busy:
        raise _StillBusy(busy) from None
    except MapperFailed as failure:
        tx.ledger.unplaced.put_off(row, tx.now + _interval(row.tries + 1))
        _show(tx, state, stored, failure)
    else:
        tx.ledger.unplaced.delete(state.id, stored.id)
        apply_events(tx, [(stored._replace(asset_watermark=None), placements)], replaying_history=row.is_history)


def _interval(tries: int) -> int:
    return min(HOUR, SECOND << min(tries, 20))


def _key_of(tx: Transaction, stored: StoredEvent) -> tuple[int, str]:
    return tx.registry.asset_ids[stored.event.asset], stored.event.key or ""


def _add(tx: Transaction, state: DagState, stored: StoredEvent, is_history: bool, due_at: int) -> None:
    tx.ledger.unplaced.add_if_new(Unplaced(state.id, stored.id, *_key_of(tx, stored), is_history, 0, due_at))
    tx.ledger.dag_states.save(state).retry_at = min(due_at, state.retry_at or NEVER)
    tx.work += limits.PARTITION_WORK


def _show(tx: Transaction, state: DagState, stored: StoredEvent, failure: MapperFailed) -> None:
    event = stored.event
    message = failure_notice(failure).message
    tx.ledger.warnings.add(WarningRow(state.id, event.asset, MAPPER_FAILED, 1, event.key, message, tx.now))
    failure.forget()


def _set_timer(tx: Transaction, state: DagState) -> None:
    due = tx.ledger.unplaced.next_due(state.id)
    tx.ledger.dag_states.save(state).retry_at = due.due_at if due else None
    if due is None:
        tx.ledger.warnings.clear_kind(state.id, MAPPER_FAILED)
