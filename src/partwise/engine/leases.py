"""Attempts that run on other machines. A worker holds one for as long as it keeps renewing its lease."""

from partwise.engine.dispatch import claim
from partwise.engine.runs import REMOTE, keep_output, running_attempt
from partwise.engine.work import Work
from partwise.errors import Conflict
from partwise.execution.wire import Assignment
from partwise.ledger.records import RUNNING


def lease_next(work: Work, definitions: str, lease: int) -> Assignment | None:
    """`definitions` is the digest of the files that the worker was given."""
    if work.registry.definitions and definitions not in work.registry.contents:
        raise Conflict(
            "This worker has other definitions than those deployed, so it runs nothing. Give it the same files.",
            field="definitions",
        )
    for assignment in claim(work, REMOTE, 1):
        work.next_id("start")  # tells every server to call another worker, if more is ready
        work.attempts.save(work.attempts[assignment.attempt]).due_at = work.now + lease
        return assignment
    return None


def renew(work: Work, attempt_id: int, token: str, lease: int, offset: int, printed: bytes) -> bool:
    """Returns whether the worker still holds the attempt. Its output is kept either way.

    `printed` starts at the byte `offset` of the output, so that sending it twice stores it once.
    """
    attempt = work.attempts.find(attempt_id)
    if attempt is None or attempt.token != token:
        return False
    attempt.due_at = work.now + lease
    keep_output(work, attempt.id, printed[max(0, attempt.output_size - offset) :])
    return attempt.state == RUNNING


def taken_away() -> Conflict:
    return Conflict("The attempt is no longer this worker's: it has ended, or its lease has. Drop it.", field="token")


def check_held(work: Work, attempt_id: int, token: str) -> None:
    if running_attempt(work, attempt_id, token) is None:
        raise taken_away()
