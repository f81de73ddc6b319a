"""Attempts that run on other machines. A worker holds one for as long as it keeps renewing its lease."""

from partwise.engine.runs.dispatch import claim
from partwise.engine.runs.results import hear_from, running_attempt
from partwise.engine.runs.strays import find_stray
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict
from partwise.execution.wire import Assignment
from partwise.planning.states import AttemptState
from partwise.planning.strays import REMOTE


def are_deployed(tx: Transaction, definitions: str) -> bool:
    """Tell whether a worker has the definitions that are in force.

    `definitions` is the digest of the files that a worker was given.
    """
    return not tx.registry.definitions or definitions in tx.registry.contents


def lease_next(tx: Transaction, definitions: str, lease: int, *, is_last_free: bool = False) -> Assignment | None:
    if not are_deployed(tx, definitions):
        raise Conflict(
            "This worker has other definitions than those deployed, so it runs nothing. Give it the same files.",
            field="definitions",
        )
    for assignment in claim(tx, REMOTE, 1, keeps_one_free=is_last_free):
        tx.ledger.attempts.save(tx.ledger.attempts[assignment.attempt]).due_at = tx.now + lease
        return assignment
    return None


def renew_lease(tx: Transaction, attempt_id: int, token: str, lease: int, offset: int, printed: bytes) -> bool:
    """Extend an attempt's lease, and return whether the worker still holds it. Its output is kept either way.

    `printed` starts at the byte `offset` of the output, so that sending it twice stores it once.
    """
    if running_attempt(tx, attempt_id, token) is None and (stray := find_stray(tx, attempt_id, token)):
        tx.ledger.strays.save(stray).lease_ends_at = tx.now + lease
        hear_from(tx, stray)
    attempt = tx.ledger.attempts.find(attempt_id)
    if attempt is None or attempt.token != token:
        return False
    attempt.due_at = tx.now + lease
    tx.ledger.attempts.add_output(attempt, printed[max(0, attempt.output_size - offset) :])
    return attempt.state is AttemptState.RUNNING


def taken_away() -> Conflict:
    return Conflict("The attempt is no longer this worker's: it has ended, or its lease has. Stop it.", field="token")


def check_held(tx: Transaction, attempt_id: int, token: str) -> None:
    if running_attempt(tx, attempt_id, token) is None:
        raise taken_away()
