"""Does one Dag's work so that its failure touches no other Dag."""

from collections.abc import Callable

from partwise.engine.partitions.doubt import spread
from partwise.engine.transaction import Transaction
from partwise.errors import MapperBusy, MapperFailed, printable
from partwise.partitions.instants import MINUTE, SECOND
from partwise.secrets.masking import masked


def run_in_savepoint(tx: Transaction, dag_id: int, work: Callable[[], None]) -> int | None:
    """Do one Dag's work in a savepoint.

    If it raises, undo it, put the Dag's timers off, and return until when. Return None if all went well.

    After an error, which the Dag shows, that is a minute. For a mapper that is only busy, it is a moment.
    """

    def work_and_spread() -> None:
        work()
        spread(tx)

    spread(tx)
    ended_before = len(tx.ended_runs)
    error = tx.ledger.try_in_savepoint(work_and_spread)
    state = tx.ledger.dag_states.save(tx.ledger.dag_states[dag_id])
    if error is None:
        state.timer_error = None
        return None
    del tx.ended_runs[ended_before:]
    tx.trust_changed.clear()
    tx.held_live.clear()
    tx.expected_writers.clear()
    if isinstance(error, MapperBusy):
        state.due_at = retry_time(tx, error)
    else:
        cause = str(error) if isinstance(error, MapperFailed) else f"{type(error).__name__}: {error}"
        state.due_at = tx.now + MINUTE
        state.timer_error = printable(masked(cause))
    if isinstance(error, MapperFailed):
        error.forget()
    tx.ledger.partitions.postpone(dag_id, state.due_at)
    return state.due_at


def retry_time(tx: Transaction, busy: MapperBusy) -> int:
    """Return when to ask a mapper again.

    The transaction notes it, so that nobody takes the engine for idle meanwhile.
    """
    at = tx.now + int(busy.retry_seconds * SECOND)
    tx.mappers_busy_until = max(tx.mappers_busy_until, at)
    return at
