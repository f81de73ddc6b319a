"""Keeps track of strays, and holds back the attempts that must wait for one. `planning.strays` has the rules."""

from partwise.engine.pools import give_up_slot, pass_slot_on, put_in_line
from partwise.engine.transaction import Transaction
from partwise.ledger.attempts import Attempt
from partwise.ledger.runs import Run
from partwise.ledger.strays import Stray
from partwise.partitions.instants import NEVER
from partwise.planning.states import AttemptState
from partwise.planning.strays import REMOTE, StrayState, Work


def add_stray(tx: Transaction, attempt: Attempt, state: StrayState) -> None:
    """Take a running attempt away from its worker. Call it before the attempt ends, which frees the pool's slot."""
    run = tx.ledger.runs[attempt.run_id]
    stray = Stray(
        id=attempt.id,
        run_id=run.id,
        dag_id=run.dag_id,
        partition_keys=run.keys,
        task=attempt.task,
        token=attempt.token or "",
        owner=attempt.owner or REMOTE,
        pool=attempt.pool,
        started_at=attempt.started_at or tx.now,
        lease_ends_at=attempt.due_at,
        state=state,
    )
    tx.ledger.counters.revocations += 1
    set_state(tx, stray, state)


def find_stray(tx: Transaction, attempt_id: int, token: str) -> Stray | None:
    stray = tx.ledger.strays.find(attempt_id)
    return stray if stray and stray.token == token else None


def set_state(tx: Transaction, stray: Stray, state: StrayState) -> None:
    tx.ledger.strays.save(stray).state = state
    _count_stopping(tx)


def strays_in_the_way(tx: Transaction, run: Run) -> list[Stray]:
    """Return the strays whose end the run's tasks wait for."""
    return [stray for stray in tx.ledger.stopping_strays() if stray.work.collides_with(Work(run.dag_id, run.keys))]


def hold_back(tx: Transaction, attempt: Attempt) -> None:
    """Take an attempt out of line until its Dag is resumed, or one of the Dag's strays is gone."""
    tx.ledger.attempts.save(attempt).due_at = NEVER
    give_up_slot(tx, attempt)


def give_up_stray(tx: Transaction, stray: Stray) -> None:
    """Stop waiting for a stray that nobody answers for. It is remembered, in case it is heard from again."""
    if tx.ledger.runs.find(stray.run_id) is None:  # pruned
        remove_stray(tx, stray)
    else:
        set_state(tx, stray, StrayState.LOST)
        _wake_followers(tx, stray)


def remove_stray(tx: Transaction, stray: Stray) -> None:
    """Forget a stray, and start what waited for it."""
    tx.ledger.strays.delete(stray)
    _count_stopping(tx)
    _wake_followers(tx, stray)


def _count_stopping(tx: Transaction) -> None:
    tx.ledger.counters.stopping = len(tx.ledger.strays.stopping())


def _wake_followers(tx: Transaction, stray: Stray) -> None:
    if stray.pool is not None:
        pass_slot_on(tx, stray.dag_id, stray.pool)
    for run in tx.ledger.runs.running(stray.dag_id):
        if stray.work.collides_with(Work(run.dag_id, run.keys)):
            for attempt in tx.ledger.attempts.of_run(run.id):
                if attempt.state is AttemptState.READY and attempt.due_at == NEVER and attempt.pool is None:
                    put_in_line(tx, attempt)
