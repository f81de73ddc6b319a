"""Moves a run on when one of its attempts ends."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from partwise import limits
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.succession import pass_on_failure, pass_on_success
from partwise.engine.partitions.transitions import apply, wake_latest_readers
from partwise.engine.registry import Registry
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue, unknown
from partwise.execution.wire import Report
from partwise.ledger.attempts import Attempt
from partwise.ledger.events import Origin
from partwise.ledger.runs import Run
from partwise.planning.events import Event
from partwise.planning.happenings import DeferredRunEnded, RunEnded
from partwise.planning.states import AlertKind, AttemptState, Priority, RunState
from partwise.planning.task_order import next_steps

REMOTE = 0  # the owner of an attempt on another machine, which a lease guards instead of a scheduler


class Outcome:
    """A worker's report, with its events checked and placed before the transaction begins."""

    def __init__(self, report: Report, registry: Registry) -> None:
        self.report = report
        self.error = report.error
        events: dict[str | None, list[Event]] = defaultdict(list)
        try:
            for payload in () if report.error else report.events:
                writer = payload.get("written_by")
                events[None if writer is None else str(writer)].append(_event(payload, registry))
        except InvalidValue as error:
            self.error, events = f"The task's events were refused: {error}", {}
        # By the key of the partition that wrote them, if the run has several.
        self.events = {writer: Batch(own, registry) for writer, own in events.items()}


def _event(payload: dict[str, object], registry: Registry) -> Event:
    match payload:
        case {"dest_asset_key": {"name": str(asset)}, "partition_key": key, "extra": extra}:
            asset = registry.graph.former_names.get(asset, asset)
            if asset not in registry.asset_ids:
                raise unknown("asset", asset, registry.graph.assets)
            checked = None if key is None else limits.check_text(key)
            version = None if payload.get("version") is None else limits.check_label(payload["version"], "version")
            return Event(asset, checked, extra=limits.encode_extra(extra) if extra else None, version=version)
    raise InvalidValue("A payload must have dest_asset_key, partition_key and extra.")


def running_attempt(tx: Transaction, attempt_id: int, token: str) -> Attempt | None:
    """None if it has ended, or is no longer that of the worker with this token."""
    attempt = tx.ledger.attempts.find(attempt_id)
    return attempt if attempt and attempt.state is AttemptState.RUNNING and attempt.token == token else None


def finish(tx: Transaction, outcome: Outcome) -> Run | None:
    """Store an attempt's result and its events together, unless it is no longer this worker's.

    Returns the run if this ended it.
    """
    if (attempt := running_attempt(tx, outcome.report.attempt, outcome.report.token)) is None:
        return None
    run = tx.ledger.runs[attempt.run_id]
    if outcome.error:
        _end_attempt(tx, attempt, AttemptState.FAILED, outcome.error)
    else:
        attempt.result = outcome.report.result
        _end_attempt(tx, attempt, AttemptState.SUCCESS, None)
        emit(tx, run, outcome.events)
    advance_run(tx, run)
    return None if run.state is RunState.RUNNING else run


def emit(tx: Transaction, run: Run, events: Mapping[str | None, Batch]) -> None:
    """Store a run's events, each as that of the partition that wrote it. Those of a run with no key are source data."""
    rows = {row.key: row for row in tx.ledger.partitions.of_run(run.id)} if events and run.key is not None else {}
    for writer, batch in events.items():
        row = rows.get(writer) or rows.get(run.key)
        if row.life.shortfall if row else run.partial:
            batch.events = [event._replace(partial=True) for event in batch.events]
        ingest(tx, batch, Origin(tx.now, run.id, row.id if row else None), run.priority)


def advance_run(tx: Transaction, run: Run, attempts: Sequence[Attempt] | None = None) -> list[Attempt]:
    """Make the attempts that follow, and return them. If none can follow, end the run."""
    ledger = tx.ledger
    if attempts is None:
        attempts = ledger.attempts.of_run(run.id)
    if (dag := tx.registry.dag_by_id(run.dag_id)) is None:
        end_run(tx, run, RunState.FAILED, "The Dag was removed while this run was in flight.")
        return []
    following, outcome = next_steps(dag.tasks, attempts)
    made = []
    for task, number, delay in following:
        due = tx.now + min(delay, tx.timekeeping.longest_retry_delay)
        made.append(
            ledger.attempts.save(Attempt(ledger.counters.next_attempt(), run.id, task, number, run.priority, due))
        )
    if outcome is RunState.FAILED:
        last = {attempt.task: attempt for attempt in attempts}
        unsuccessful = (AttemptState.FAILED, AttemptState.INTERRUPTED)
        errors = (f"{task}: {each.error}" for task, each in last.items() if each.state in unsuccessful)
        end_run(tx, run, outcome, next(errors, "A task was removed while this run was in flight."))
    elif outcome:
        end_run(tx, run, outcome)
    return made


def end_run(tx: Transaction, run: Run, state: RunState, error: str | None = None) -> None:
    ledger = tx.ledger
    run.state, run.ended_at, run.error = state, tx.now, error
    ledger.runs.save(run)
    for attempt in ledger.attempts.of_run(run.id) if state is not RunState.SUCCESS else ():
        if attempt.state in (AttemptState.READY, AttemptState.RUNNING):
            ledger.counters.revocations += attempt.state is AttemptState.RUNNING
            _end_attempt(tx, attempt, AttemptState.CANCELLED, error)
    if state is RunState.FAILED:
        for key in run.keys if run.batch else (run.key,):
            tx.alert(AlertKind.FAILED, run.dag_id, key, run.id)
    ended = DeferredRunEnded() if run.priority is Priority.DEFERRED else RunEnded(state, run.version)
    for row in ledger.partitions.of_run(run.id):
        apply(partition := Partition(tx, row), ended)
        if state is RunState.SUCCESS:
            pass_on_success(partition, run)
        else:
            pass_on_failure(partition)
    wake_latest_readers(tx, run.dag_id)
    requeue_dag(tx, run.dag_id)


def requeue_dag(tx: Transaction, dag_id: int) -> None:
    """Put a Dag back in each queue for which it has a run. It leaves them while it may start none."""
    for priority in tx.ledger.runs.priorities_queued(dag_id):
        tx.ledger.dag_queue.join(dag_id, priority, tx.ledger.counters.start)


def is_orphan(attempt: Attempt, schedulers: Container[int], owner: int, held: Container[int], leases_by: int) -> bool:
    """Whether no worker has a running attempt: its lease ended, its scheduler is gone, or `owner` does not hold it."""
    if attempt.owner == REMOTE:
        return attempt.due_at < leases_by
    return attempt.id not in held if attempt.owner == owner else attempt.owner not in schedulers


def interrupt(tx: Transaction, attempts: Sequence[Attempt]) -> None:
    """Give these attempts' tasks another try, which uses up no retry."""
    for attempt in attempts:
        if attempt.state is AttemptState.RUNNING:
            tx.ledger.counters.revocations += 1
            reason = "Its worker was lost." if attempt.owner == REMOTE else "Its scheduler ended while it was running."
            _end_attempt(tx, attempt, AttemptState.INTERRUPTED, reason)
            advance_run(tx, tx.ledger.runs[attempt.run_id])


def keep_output(tx: Transaction, attempt_id: int, printed: bytes) -> None:
    if attempt := tx.ledger.attempts.find(attempt_id):
        tx.ledger.attempts.add_output(attempt, printed)


def _end_attempt(tx: Transaction, attempt: Attempt, state: AttemptState, error: str | None) -> None:
    attempt.state, attempt.ended_at = state, tx.now
    # An exception's message may hold what no database stores as text.
    attempt.error = error and error[:2000].replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    tx.ledger.attempts.save(attempt)
