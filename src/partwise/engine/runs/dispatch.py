"""Starts runs and hands their attempts to workers. A run starts only when a worker is free for it."""

import secrets

from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.recount import fall_behind
from partwise.engine.runs.assignments import assignment_of
from partwise.engine.runs.batches import fill_batch
from partwise.engine.runs.results import advance_run, requeue_dag
from partwise.engine.runs.starting import start_run
from partwise.engine.transaction import Transaction
from partwise.execution.wire import Assignment
from partwise.ledger.attempts import Attempt
from partwise.ledger.runs import Run
from partwise.partitions.instants import NEVER
from partwise.planning.states import AttemptState, Priority, RunCause

_ROUNDS = 500  # bounds a transaction when many runs end without needing a worker


def queue_keyless_run(tx: Transaction, dag_id: int, cause: RunCause, at: int) -> Run:
    run = Run(tx.ledger.counters.next_run(), dag_id, None, 1, cause, Priority.LIVE, at, tx.now)
    tx.ledger.dag_queue.join(dag_id, run.priority, tx.ledger.counters.start)
    return tx.ledger.runs.save(run)


def claim(tx: Transaction, owner: int, count: int) -> list[Assignment]:
    """Up to `count` attempts. Live work goes first, and runs that have started go before those that have not."""
    claimed: list[Assignment] = []
    for _ in range(_ROUNDS):
        spread(tx)
        if len(claimed) == count or (attempts := _next_attempts(tx, count - len(claimed))) is None:
            break
        claimed += filter(None, (_assign(tx, attempt, owner) for attempt in attempts))
    return claimed


def resume_dispatch(tx: Transaction, dag_id: int) -> None:
    """Let a Dag start what it held back while it was paused, replaying or at its limit."""
    requeue_dag(tx, dag_id)
    for run in tx.ledger.runs.running(dag_id):
        for attempt in tx.ledger.attempts.of_run(run.id):
            if attempt.state is AttemptState.READY and attempt.due_at == NEVER:
                tx.ledger.attempts.save(attempt).due_at = tx.now


def _next_attempts(tx: Transaction, most: int) -> list[Attempt] | None:
    """None if nothing waits for a worker. It may be empty though more does."""
    for priority, attempt_at, dag_id in tx.ledger.upcoming().demands:
        if attempt_at <= tx.now:
            return tx.ledger.attempts.ready(priority, tx.now, most)
        if dag_id is not None:
            return _start_next_run(tx, dag_id, priority)[:most]
    return None


def _start_next_run(tx: Transaction, dag_id: int, priority: Priority) -> list[Attempt]:
    """Start the Dag's next run, if it may. The Dag stays in the queue only if it has another."""
    ledger, queued = tx.ledger, []
    dag, state = tx.registry.dag_by_id(dag_id), ledger.dag_states[dag_id]
    if dag and dag.error:
        fall_behind(tx, state)
    if dag and not state.paused and state.replay is None and not (dag.past and ledger.backfills.any_marking(dag_id)):
        queued = ledger.runs.next_queued(dag_id, priority, limit=2)
    if not (dag and queued) or ledger.runs.running_count(dag_id) >= dag.max_active_runs:
        ledger.dag_queue.leave(dag_id, priority)
        return []
    start_order = ledger.counters.next_start()
    if queued[1:]:
        ledger.dag_queue.move(dag_id, priority, start_order)
    else:
        ledger.dag_queue.leave(dag_id, priority)
    if not start_run(tx, dag, run := queued[0], start_order):
        return []
    if dag.batch:
        fill_batch(tx, dag, run)
    return advance_run(tx, run, [])


def _assign(tx: Transaction, attempt: Attempt, owner: int) -> Assignment | None:
    run = tx.ledger.runs[attempt.run_id]
    dag = tx.registry.dag_by_id(run.dag_id)
    if dag is None:
        advance_run(tx, run)  # which fails it
    elif attempt.task not in dag.tasks:
        attempt.state, attempt.ended_at = AttemptState.CANCELLED, tx.now
        tx.ledger.attempts.save(attempt).error = "The task was removed from the Dag."
        advance_run(tx, run)
    elif tx.ledger.dag_states[run.dag_id].paused:
        tx.ledger.attempts.save(attempt).due_at = NEVER
    elif attempt.state is AttemptState.READY:
        attempt.state, attempt.token, attempt.owner = AttemptState.RUNNING, secrets.token_urlsafe(18), owner
        tx.ledger.attempts.save(attempt).started_at = tx.now
        return assignment_of(tx, dag, run, attempt)
    return None
