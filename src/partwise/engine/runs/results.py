"""Moves a run on when one of its attempts ends."""

import json
from collections.abc import Mapping, Sequence

from partwise.catalog.specs import DagSpec
from partwise.engine.attempts.lines import line_up_for_attempt, line_up_for_run, requeue_dag, requeue_those_waiting_for
from partwise.engine.attempts.pools import stop_waiting
from partwise.engine.attempts.strays import find_stray, set_state
from partwise.engine.attempts.transitions import remove_stray, tell_attempt
from partwise.engine.feeds.latest import wake_latest_readers
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.partitions.depends_on_past import pass_on_failure, pass_on_success, pass_on_write
from partwise.engine.partitions.keyless_runs import make_up_for_earlier_runs
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.start_replay import compare_readings
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.checks import record_checks
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.overlaps import forget_versions, mark_overwritten, replacements_of
from partwise.engine.transaction import Transaction
from partwise.execution.wire import Report
from partwise.ledger.attempts import Attempt
from partwise.ledger.events import Origin
from partwise.ledger.run_backlog import BacklogStep
from partwise.ledger.runs import Run
from partwise.ledger.strays import Stray
from partwise.planning import attempt_life as on
from partwise.planning.happenings import DeferredRunEnded, RunEnded
from partwise.planning.states import AlertKind, AttemptState, Priority, RunCause, RunState
from partwise.planning.strays import REMOTE, StrayState
from partwise.planning.task_order import NextAttempt, after_attempt, from_attempts


def working_attempt(tx: Transaction, attempt_id: int, token: str) -> Attempt | None:
    """Return an attempt that is on a worker, or None if it is no longer that of the worker with this token."""
    attempt = tx.ledger.attempts.find(attempt_id)
    return attempt if attempt and attempt.life.stage is on.Stage.WORKING and attempt.life.token == token else None


def attempt_awaiting(tx: Transaction, report: Report) -> Attempt | None:
    """Return the attempt that takes a report.

    A job takes its answer even from a worker that was given up, so that a handle is not lost and started again.
    """
    attempt = tx.ledger.attempts.find(report.attempt)
    if attempt is None or attempt.life.token != report.token:
        return None
    if attempt.life.call is None or report.interrupted:
        return attempt if attempt.life.stage is on.Stage.WORKING else None
    return attempt if attempt.life.call == report.call else None


def preload_attempts(tx: Transaction, ids: Sequence[int]) -> None:
    """Read what finishing these attempts needs, in three statements however many they are."""
    tx.ledger.attempts.preload(ids)
    run_ids = {attempt.run_id for attempt in map(tx.ledger.attempts.find, ids) if attempt}
    tx.ledger.runs.preload(run_ids)
    tx.ledger.partitions.preload_runs(run_ids)


def finish(tx: Transaction, outcome: Outcome) -> None:
    """Store an attempt's result and its events together, unless it is no longer this worker's.

    Either way, the report shows that the task's process has ended.
    """
    report = outcome.report
    if (attempt := attempt_awaiting(tx, report)) is None:
        if stray := find_stray(tx, report.attempt, report.token):
            _end_stray(tx, stray)
        return
    run = tx.ledger.runs[attempt.run_id]
    had_ended = attempt.life.has_ended
    error = _storable(outcome.error) if outcome.error else _refusal_of_events(tx, run, outcome)
    if error and report.interrupted:
        tell_attempt(tx, attempt, on.Interrupted(error))
    else:
        if not report.error:
            _keep_result(tx, attempt, report)
        tell_attempt(tx, attempt, on.Reported(error or None, report.job_has_ended))
    if had_ended or not attempt.life.has_ended:
        return
    record_checks(tx, run, attempt, report.checks)
    if attempt.state is AttemptState.SUCCESS:
        emit(tx, run, outcome.batches)
        _add_to_backlog(tx, run, outcome.steps)
    advance_run(tx, run, attempt)


def _add_to_backlog(tx: Transaction, run: Run, steps: Sequence[tuple[str, str]]) -> None:
    """Keep the events that one transaction cannot store, for `runs.backlog`."""
    if steps:
        counters = tx.ledger.counters
        counters.backlog += len(steps)
        tx.ledger.run_backlog.add(
            [
                BacklogStep(counters.next_other(), run.dag_id, run.id, tx.registry.outlet_id(asset), content)
                for asset, content in steps
            ]
        )
        tx.ledger.dag_states.save(tx.ledger.dag_states[run.dag_id]).due_at = tx.now


def _refusal_of_events(tx: Transaction, run: Run, outcome: Outcome) -> str | None:
    """Return the error for a task that reports an event of another project's asset.

    The outlets that its run started with pass, since a deploy may have moved them since.
    """
    registry = tx.registry
    own = registry.project_of_dag(run.dag_id)
    for asset in (outlet.asset for outlet in outcome.outlets):
        project = registry.asset_projects.get(registry.graph.former_names.get(asset, asset), own)
        if project != own and not ((code := registry.code_of(run)) and asset in code.dag.outlets):
            return f"The task's events were refused: the asset {asset!r} belongs to the project {project!r}."
    return None


def _keep_result(tx: Transaction, attempt: Attempt, report: Report) -> None:
    code = tx.registry.code_of(tx.ledger.runs[attempt.run_id])
    is_read = code is not None and attempt.task in code.dag.task_order.read
    attempt.result = json.dumps(report.result) if is_read or report.result is not None else None
    attempt.outlets = json.dumps(report.outlets_so_far) if report.outlets_so_far else None


def _storable(error: str) -> str:
    """Cut an exception's message short, and escape what no database stores as text."""
    return error[:2000].replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def emit(tx: Transaction, run: Run, events: Mapping[str | None, Batch]) -> None:
    """Store a run's events, each as that of the partition that wrote it, or of the row that gathered the run's input.

    Those of a run that has neither are source data.
    """
    rows = {row.key: row for row in tx.ledger.partitions.of_run(run.id)} if events else {}
    for writer, batch in events.items():
        row = rows.get(writer) or rows.get(run.key)
        if row and row.life.shortfall:
            batch.events = [event._replace(partial=True) for event in batch.events]
        ingest(tx, batch, Origin(tx.now, run.id, row.id if row else None), run.priority)
        if row:
            pass_on_write(tx, row, run)


def begin_tasks(tx: Transaction, dag: DagSpec, run: Run, kept: Sequence[Attempt], queue: str) -> Attempt | None:
    """Create the first attempts of a run that has just started. Return one for this queue, and line up the others."""
    run.tasks, following = from_attempts(dag, kept)
    made = [_new_attempt(tx, dag, run, planned) for planned in following]
    first = next((attempt for attempt in made if attempt.queue == queue), None)
    for attempt in made:
        if attempt is not first:
            line_up_for_attempt(tx, attempt)
    _end_if_done(tx, dag, run)
    return first


def advance_run(tx: Transaction, run: Run, ended: Attempt | None = None) -> None:
    """Make the attempts that follow one that has `ended`, or any. If none can follow, end the run.

    A run does not move on while some of its events are still to be stored.
    """
    if tx.ledger.has_backlog(run.id):
        return
    attempts = tx.ledger.attempts
    if code := tx.registry.code_of(run):
        dag = code.dag
        if not (ended and run.tasks and run.tasks.order == dag.task_order.digest and ended.task in dag.tasks):
            run.tasks, following = from_attempts(dag, attempts.of_run(run.id))
        else:
            tries = [ended] if ended.number == 1 else attempts.of_task(run.id, ended.task)
            following = after_attempt(dag, run.tasks, ended.task, [tried.state for tried in tries])
        for attempt in (_new_attempt(tx, dag, run, planned) for planned in following):
            if attempt.life.stage is on.Stage.IN_LINE:
                line_up_for_attempt(tx, attempt)
        _end_if_done(tx, dag, run)
    if run.state is RunState.RUNNING and tx.registry.dag_by_id(run.dag_id) is None:
        end_run(tx, run, RunState.FAILED, "The Dag was removed while this run was in flight.")
    if run.state is not RunState.RUNNING:
        tx.ended_runs.append(run)


def _new_attempt(tx: Transaction, dag: DagSpec, run: Run, wanted: NextAttempt) -> Attempt:
    task, number, delay = wanted
    life = on.new_life(tx.now, min(delay, tx.timekeeping.longest_retry_delay))
    queue = dag.tasks[task].queue
    new = Attempt(tx.ledger.counters.next_attempt(), run.id, run.dag_id, task, number, queue, run.priority, life)
    return tx.ledger.attempts.save(new)


def _end_if_done(tx: Transaction, dag: DagSpec, run: Run) -> None:
    assert run.tasks is not None
    tx.ledger.runs.save(run)
    outcome = run.tasks.outcome(dag.task_order)
    if outcome is RunState.FAILED:
        last = {attempt.task: attempt for attempt in tx.ledger.attempts.of_run(run.id)}
        unsuccessful = (AttemptState.FAILED, AttemptState.INTERRUPTED)
        errors = (f"{task}: {attempt.life.error}" for task, attempt in last.items() if attempt.state in unsuccessful)
        end_run(tx, run, outcome, next(errors, "A task was removed while this run was in flight."))
    elif outcome is RunState.SUCCESS:
        end_run(tx, run, outcome)


def end_run(tx: Transaction, run: Run, state: RunState, error: str | None = None) -> None:
    ledger = tx.ledger
    run.state = state
    run.ended_at = tx.now
    run.error = error
    run.tasks = None
    run.end_order = ledger.counters.start
    stop_waiting(tx, ledger.runs.save(run))
    tx.report_run(run.id, is_end=True)
    if state is not RunState.SUCCESS:
        for attempt in ledger.attempts.of_run(run.id):
            if not attempt.life.has_ended:
                tell_attempt(tx, attempt, on.Cancelled(error and _storable(error)))
    if state is RunState.FAILED:
        for key in run.keys if run.batch else (run.key,):
            tx.alert(AlertKind.FAILED, run.dag_id, key, run.id)
    ended = DeferredRunEnded() if run.priority is Priority.ON_HOLD else RunEnded(state, run.version)
    for row in ledger.partitions.of_run(run.id):
        apply(partition := Partition(tx, row, in_any_case=True), ended)
        if state is not RunState.SUCCESS:
            pass_on_failure(partition)
        elif row.key is None:
            make_up_for_earlier_runs(partition)
        else:
            pass_on_success(partition, run)
    if state is RunState.SUCCESS and tx.registry.read_otherwise_since(run.dag_id, run.start_order):
        compare_readings(tx, run.dag_id)
    wake_latest_readers(tx, run.dag_id)
    requeue_dag(tx, run.dag_id)
    requeue_those_waiting_for(tx, run.dag_id)


def queue_keyless_run(tx: Transaction, dag_id: int, cause: RunCause, at: int) -> Run:
    run = Run(tx.ledger.counters.next_run(), dag_id, None, 1, cause, Priority.LIVE, at, tx.now)
    line_up_for_run(tx, dag_id, run.priority)
    return tx.ledger.runs.save(run)


def interrupt(tx: Transaction, attempts: Sequence[Attempt]) -> None:
    """Give these attempts' tasks another try, which uses up no retry."""
    for attempt in attempts:
        life = attempt.life
        if life.stage is on.Stage.WORKING:
            reason = "Its worker was lost." if life.owner == REMOTE else "Its scheduler ended while it was running."
            tell_attempt(tx, attempt, on.Interrupted(reason, is_lost=True))
            if attempt.life.has_ended and not life.has_ended:
                advance_run(tx, tx.ledger.runs[attempt.run_id], attempt)


def hear_from(tx: Transaction, stray: Stray) -> None:
    """Note a sign of life from a stray. If it was lost, wait for it again, and rebuild what it may have overwritten."""
    if stray.state is not StrayState.LOST:
        return
    replacements = replacements_of(tx, stray)
    set_state(tx, stray, StrayState.OVERLAPPING if replacements else StrayState.STOPPING)
    forget_versions(tx, replacements)
    for run, row in replacements:
        if row:
            mark_overwritten(tx, row)
        else:
            _repeat(tx, run)
    if replacements and (attempt := tx.ledger.attempts.find(stray.id)):
        tell_attempt(tx, attempt, on.RanOn())


def _end_stray(tx: Transaction, stray: Stray) -> None:
    hear_from(tx, stray)
    if stray.state is StrayState.OVERLAPPING:  # its replacement may have emitted a version while it stopped
        forget_versions(tx, replacements_of(tx, stray))
    remove_stray(tx, stray)


def _repeat(tx: Transaction, run: Run) -> None:
    """Queue a run again that has no partition to be made stale. If it still runs, cancel it, so that only one does."""
    if run.state is RunState.CANCELLED or tx.registry.dag_by_id(run.dag_id) is None:
        return
    again = queue_keyless_run(tx, run.dag_id, RunCause.RERUN, run.sort_at)
    again.conf = run.conf
    if run.state is RunState.RUNNING:
        reason = f"A task that was given up ran on beside it, so run {again.id} repeats it."
        end_run(tx, run, RunState.CANCELLED, reason)


def keep_output(tx: Transaction, attempt_id: int, printed: bytes) -> None:
    if attempt := tx.ledger.attempts.find(attempt_id):
        tx.ledger.attempts.add_output(attempt, printed)
