"""Moves a run on when one of its attempts ends."""

from collections.abc import Container, Sequence

from partwise import limits
from partwise.engine import turns
from partwise.engine.decisions import decide, release_held_run
from partwise.engine.ingest import Batch, ingest
from partwise.engine.outbox import note_run_end
from partwise.engine.registry import Registry
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import InvalidValue, unknown
from partwise.execution.wire import Report
from partwise.ledger import queries, schema
from partwise.ledger.records import CANCELLED, FAILED, INTERRUPTED, READY, RUNNING, SUCCESS, Attempt, Run
from partwise.planning.events import Event
from partwise.planning.task_order import next_steps

REMOTE = 0  # the owner of an attempt on another machine, which a lease guards instead of a scheduler

_CHUNK = 1 << 18


class Outcome:
    """A worker's report, with its events checked and placed before the transaction begins."""

    def __init__(self, report: Report, registry: Registry) -> None:
        self.report = report
        self.error = report.error
        try:
            events = [] if report.error else [_event(payload, registry) for payload in report.events]
        except InvalidValue as error:
            self.error, events = f"The task's events were refused: {error}", []
        self.batch = Batch(events, registry)


def _event(payload: dict[str, object], registry: Registry) -> Event:
    match payload:
        case {"dest_asset_key": {"name": str(asset)}, "partition_key": key, "extra": extra}:
            if asset not in registry.asset_ids:
                raise unknown("asset", asset, registry.graph.assets)
            checked = None if key is None else limits.check_text(key)
            return Event(asset, checked, extra=limits.encode_extra(extra) if extra else None)
    raise InvalidValue("A payload must have dest_asset_key, partition_key and extra.")


def running_attempt(work: Work, attempt_id: int, token: str) -> Attempt | None:
    """None if it has ended, or is no longer that of the worker with this token."""
    attempt = work.attempts.find(attempt_id)
    return attempt if attempt and attempt.state == RUNNING and attempt.token == token else None


def finish(work: Work, outcome: Outcome) -> Run | None:
    """Store an attempt's result and its events together, unless it is no longer this worker's.

    Returns the run if this ended it.
    """
    if (attempt := running_attempt(work, outcome.report.attempt, outcome.report.token)) is None:
        return None
    run = work.runs[attempt.run_id]
    _end_attempt(work, attempt, FAILED if outcome.error else SUCCESS, outcome.error)
    if not outcome.error:
        attempt.result = outcome.report.result
        if outcome.batch.events:
            ingest(work, outcome.batch, run=run)
    work.attempts.save(attempt)
    advance_run(work, run)
    return None if run.state == RUNNING else run


def advance_run(work: Work, run: Run, attempts: Sequence[Attempt] | None = None) -> list[Attempt]:
    """Make the attempts that follow, and return them. If none can follow, end the run."""
    if attempts is None:
        attempts = work.attempts.select(queries.ATTEMPTS_OF_RUN, run_id=run.id)
    if (dag := work.registry.dag_by_id(run.dag_id)) is None:
        end_run(work, run, FAILED, "The Dag was removed while this run was in flight.")
        return []
    following, outcome = next_steps(dag.tasks, attempts)
    made = []
    for task, number, delay in following:
        due = work.now + min(delay, work.timekeeping.longest_retry_delay)
        made.append(work.attempts.save(Attempt(work.next_id("attempt"), run.id, task, number, run.priority, due)))
    if outcome == FAILED:
        last = {attempt.task: attempt for attempt in attempts}
        errors = (f"{task}: {each.error}" for task, each in last.items() if each.state in (FAILED, INTERRUPTED))
        end_run(work, run, FAILED, next(errors, "A task was removed while this run was in flight."))
    elif outcome:
        end_run(work, run, SUCCESS)
    return made


def end_run(work: Work, run: Run, state: str, error: str | None = None) -> None:
    run.state, run.ended_at, run.error = state, work.now, error
    work.runs.save(run)
    for attempt in work.attempts.select(queries.ATTEMPTS_OF_RUN, run_id=run.id) if state != SUCCESS else ():
        if attempt.state in (READY, RUNNING):
            work.counters.revocations += attempt.state == RUNNING
            _end_attempt(work, attempt, CANCELLED, error)
    partition = None if run.partition_id is None else work.partitions.save(work.partitions[run.partition_id])
    note_run_end(work, run, partition)
    if partition is not None:
        partition.state = state
        if state == SUCCESS:
            partition.partial = run.partial
        elif state == CANCELLED:
            partition.rerun_at = None
    holds_runs = turns.rejoin(work, run.dag_id)
    if partition is not None:
        if holds_runs:
            release_held_run(work, partition)
        if partition.rerun_at is not None and (dag := work.registry.dag_by_id(run.dag_id)):
            decide(Tally(work, dag, partition))


def is_orphan(attempt: Attempt, schedulers: Container[int], owner: int, held: Container[int], leases_by: int) -> bool:
    """Whether no worker has a running attempt: its lease ended, its scheduler is gone, or `owner` does not hold it."""
    if attempt.owner == REMOTE:
        return attempt.due_at < leases_by
    return attempt.id not in held if attempt.owner == owner else attempt.owner not in schedulers


def interrupt(work: Work, attempts: Sequence[Attempt]) -> None:
    """Give these attempts' tasks another try, which uses up no retry."""
    for attempt in attempts:
        if attempt.state == RUNNING:
            work.counters.revocations += 1
            reason = "Its worker was lost." if attempt.owner == REMOTE else "Its scheduler ended while it was running."
            _end_attempt(work, attempt, INTERRUPTED, reason)
            advance_run(work, work.runs[attempt.run_id])


def keep_output(work: Work, attempt_id: int, printed: bytes) -> None:
    if (attempt := work.attempts.find(attempt_id)) is None:
        return
    for position in range(0, len(printed), _CHUNK):
        chunk = printed[position : position + _CHUNK]
        attempt.output_size += len(chunk)
        work.new_rows(schema.output).append((attempt_id, attempt.output_size, chunk))
    work.attempts.save(attempt)


def _end_attempt(work: Work, attempt: Attempt, state: str, error: str | None) -> None:
    attempt.state, attempt.ended_at = state, work.now
    # An exception's message may hold what no database stores as text.
    attempt.error = error and error[:2000].replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    work.attempts.save(attempt)
