"""Keeps to the slots of pools. What waits for one is *parked*: no turn looks at it until something wakes it.

An attempt is parked when its share of the pool is full, and parked attempts get the slots in order. Queued runs that
would only join them are parked too, so that they do not use up their Dag's `max_active_runs`.
"""

from partwise.authoring.pools import Pool
from partwise.catalog.specs import DagSpec
from partwise.engine.transaction import Transaction
from partwise.ledger.attempts import IN_LINE, Attempt
from partwise.ledger.runs import Run
from partwise.partitions.instants import NEVER
from partwise.planning.states import Priority


def put_in_line(tx: Transaction, attempt: Attempt) -> None:
    """Put an attempt among those that wait only for their Dag's turn."""
    attempt.dag_id = attempt.dag_id or tx.ledger.runs[attempt.run_id].dag_id
    attempt.due_at = IN_LINE
    tx.ledger.dag_queue.join(attempt.dag_id, tx.ledger.attempts.save(attempt).priority, tx.ledger.counters.start)


def take_slot(tx: Transaction, attempt: Attempt, pool: Pool | None, key: str | None) -> bool:
    """Take a pool's slot for an attempt, and return whether it may start. If not, it is parked."""
    if attempt.pool == (share := pool.share_for(key) if pool else None):
        return True  # it has no pool, or was woken with a slot
    give_up_slot(tx, attempt)  # a deploy has changed its pool
    if pool is None or share is None:
        return True
    has_room = _room(tx, pool, share) > 0
    attempt.pool = share
    if not has_room:
        attempt.due_at = NEVER
    tx.ledger.attempts.save(attempt)
    return has_room


def give_up_slot(tx: Transaction, attempt: Attempt) -> None:
    """Pass on the slot of an attempt that has ended or is paused, or its place among those that wait."""
    if (share := attempt.pool) is None:
        return
    tx.ledger.attempts.save(attempt).pool = None
    pass_slot_on(tx, attempt.dag_id or 0, share)


def pass_slot_on(tx: Transaction, dag_id: int, share: str) -> None:
    """Wake what waits for a share of a pool, now that one of this Dag's tasks has left it."""
    _wake_run(tx, dag_id, share)
    if (pool := pool_of(tx, share)) is None:
        return
    room = _room(tx, pool, share)
    for parked in (woken := tx.ledger.attempts.parked(share, room) if room > 0 else []):
        put_in_line(tx, parked)
        _wake_run(tx, parked.dag_id or 0, share)
    if room > len(woken):
        for dag in tx.registry.graph.pool_users[pool.name]:
            _wake_run(tx, tx.registry.dag_ids[dag.name], share)


def park_if_blocked(tx: Transaction, dag: DagSpec, run: Run) -> bool:
    """Park a queued run that would only wait for a pool. Returns whether it did."""
    if (share := _blocking_share(tx, dag, run)) is None:
        return False
    if share != run.pool:
        stop_waiting(tx, run)
    run.pool = share
    run.parked = True
    tx.ledger.runs.save(run)
    return True


def stop_waiting(tx: Transaction, run: Run) -> None:
    """End the wait for a pool of a run that starts or is unqueued, and wake the next, which may have room too."""
    if (share := run.pool) is not None:
        run.pool = None
        run.parked = False
        tx.ledger.runs.save(run)
        _wake_run(tx, run.dag_id, share)


def wake_runs(tx: Transaction, dag_id: int) -> None:
    """Wake all of a Dag's parked runs, since its pools may have changed."""
    for run in tx.ledger.runs.parked(dag_id):
        tx.ledger.runs.save(run).parked = False


def pool_of(tx: Transaction, share: str) -> Pool | None:
    users = tx.registry.graph.pool_users.get(name := share.partition("|")[0])
    return users[0].pools[name] if users else None


def _blocking_share(tx: Transaction, dag: DagSpec, run: Run) -> str | None:
    """Return the share of a pool that keeps a queued run from starting, if any.

    A Dag keeps one attempt in line for a whole pool, so that the Dags share it in turn.
    Where each value has its own share, a run waits outside, so that other values can have its place.
    """
    first = {task.pool for task in dag.task_order.first}
    for pool in dag.pools.values():
        share = pool.share_for(run.key)
        starts_with_it = first == {pool}
        is_shared_out = pool.per_key_part is not None
        if starts_with_it and is_shared_out and _room(tx, pool, share) <= 0:
            return share
        waiting = tx.ledger.attempts.parked(share, 1, run.dag_id) if starts_with_it or is_shared_out else []
        if waiting and waiting[0].priority <= run.priority:
            return share
    return None


def _room(tx: Transaction, pool: Pool, share: str) -> int:
    stopping = sum(stray.pool == share for stray in tx.ledger.stopping_strays())
    return pool.slots - stopping - len(tx.ledger.attempts.holding(share, pool.slots))


def _wake_run(tx: Transaction, dag_id: int, share: str) -> None:
    if run := tx.ledger.runs.first_parked(dag_id, share):
        tx.ledger.runs.save(run).parked = False
        if run.priority is not Priority.DEFERRED:
            tx.ledger.dag_queue.join(dag_id, run.priority, tx.ledger.counters.start)
