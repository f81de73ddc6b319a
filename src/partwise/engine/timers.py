"""Does what has come due, a bounded amount in each transaction. A Dag whose timer fails holds up no other."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from partwise import limits
from partwise.engine.actions.backfill import step_backfill
from partwise.engine.clock.setback import set_timers_back
from partwise.engine.clock.ticks import set_dag_timer, step_clock
from partwise.engine.deploy.renaming import step_renaming
from partwise.engine.deploy.replay import step_replay
from partwise.engine.ingest.sweep import sweep
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.results import requeue_dag
from partwise.engine.transaction import Transaction
from partwise.errors import printable
from partwise.ledger.dag_states import Phase
from partwise.partitions.instants import ALWAYS, MINUTE, SECOND
from partwise.planning.happenings import Hurried, Recheck

_DAGS_PER_STEP = 50
_ROWS_PER_STEP = 2_000


class Agenda(NamedTuple):
    """When there is next something to do."""

    timers: int
    attempts: int  # `ALWAYS` if a run may be waiting for a worker
    live_attempts: int  # the same, without backfills
    changes: int
    revocations: int
    starts: int


def agenda_of(tx: Transaction) -> Agenda:
    """Call it last: it counts the change that this transaction is about to commit."""
    spread(tx)
    (timers, demands), counters = tx.ledger.upcoming(), tx.ledger.counters
    live, *others = (demand.attempt_at if demand.dag_id is None else ALWAYS for demand in demands)
    changes = counters.changes + bool(tx.ledger.rows_changed())
    return Agenda(
        ALWAYS if _clock_is_behind(tx) else timers,
        min(live, *others),
        live,
        changes,
        counters.revocations,
        counters.start,
    )


def fire_due(tx: Transaction) -> None:
    ledger = tx.ledger
    if _clock_is_behind(tx):
        set_timers_back(tx)
    due: dict[int, list[int]] = defaultdict(list)
    for row in ledger.partitions.due(tx.now, limits.PARTITIONS_IN_A_STEP):
        due[row.dag_id].append(row.id)
    budget = ledger.rows_changed() + _ROWS_PER_STEP
    for dag_id, partition_ids in due.items():
        _fire_apart(tx, dag_id, partial(_recheck, tx, dag_id, partition_ids))
        if ledger.rows_changed() >= budget:
            break
    budget = ledger.rows_changed() + _ROWS_PER_STEP
    for dag_id in [state.id for state in ledger.dag_states.due(tx.now, _DAGS_PER_STEP)]:
        _fire_apart(tx, dag_id, partial(_step_dag, tx, dag_id))
        if ledger.rows_changed() >= budget:
            break
    for backfill in ledger.backfills.due(tx.now, 1):
        if not _fire_apart(tx, backfill.dag_id, partial(step_backfill, tx, backfill)):
            ledger.backfills.save(ledger.backfills[backfill.id]).due_at = tx.now + MINUTE


def hurry_reruns(tx: Transaction) -> bool:
    """Start the pending re-runs of the Dag furthest upstream, so that those below run once. False if there is none."""
    pending = tx.ledger.partitions.with_rerun_after(tx.now)
    for name in tx.registry.graph.order:
        dag, dag_id = tx.registry.graph.dags[name], tx.registry.dag_ids[name]
        if dag.error is None and (own := [row for row in pending if row.dag_id == dag_id]):
            for row in own:
                apply(Partition(tx, row), Hurried())
            return True
    return False


def _clock_is_behind(tx: Transaction) -> bool:
    return tx.clock_was_ahead and tx.ledger.counters.clock > tx.now


def _fire_apart(tx: Transaction, dag_id: int, timer: Callable[[], None]) -> bool:
    """Fire a timer so that its failure touches no other Dag.

    If the timer raises, undo its work, show the error, and leave the Dag's timers alone for a minute.
    """

    def fire() -> None:
        timer()
        spread(tx)

    spread(tx)
    error = tx.ledger.try_apart(fire)
    state = tx.ledger.dag_states.save(tx.ledger.dag_states[dag_id])
    state.timer_error = printable(f"{type(error).__name__}: {error}") if error else None
    if error:
        tx.trust_changed.clear()
        tx.held_live.clear()
        state.due_at = tx.now + MINUTE
        tx.ledger.partitions.postpone(dag_id, state.due_at)
    return error is None


def _recheck(tx: Transaction, dag_id: int, partition_ids: Sequence[int]) -> None:
    dag, replay = tx.registry.dag_by_id(dag_id), tx.ledger.dag_states[dag_id].replay
    # The events that a replay has yet to apply may be just what a deadline is about to go without.
    delay = MINUTE if dag and dag.error else SECOND if replay and replay.phase is not Phase.HISTORY else 0
    for row in map(tx.ledger.partitions.__getitem__, partition_ids):
        if row.spreading:
            row.spreading, tx.trust_changed[row.id] = False, None
        if delay:
            tx.ledger.partitions.save(row).due_at = tx.now + delay
        else:
            apply(Partition(tx, row), Recheck())


def _step_dag(tx: Transaction, dag_id: int) -> None:
    dag, state = tx.registry.dag_by_id(dag_id), tx.ledger.dag_states[dag_id]
    step_renaming(tx, state)
    if dag is None or dag.error:
        tx.ledger.dag_states.save(state).due_at = tx.now if state.renaming else tx.now + MINUTE if dag else None
        return
    if state.replay:
        step_replay(tx, dag, state, state.replay)
    if state.replay is None:
        sweep(tx, dag)
        step_clock(tx, dag, state)
    if dag.latest_only:
        requeue_dag(tx, dag_id)  # it starts nothing while it may have newer runs to come
    set_dag_timer(tx, state)
