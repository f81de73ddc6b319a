"""The causes that lie in a partition's own state, and not in its inputs."""

from typing import NamedTuple

from partwise.catalog.specs import DagSpec
from partwise.engine.actions.backfill_selection import coming_tick
from partwise.engine.actions.controls import why_force_is_needed
from partwise.engine.attempts.strays import strays_in_the_way
from partwise.engine.feeds.past import previous_row
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import facts_of, foresee
from partwise.engine.runs.dispatch import blocker_of
from partwise.engine.runs.on_change import wait_for_upstream
from partwise.partitions.instants import SECOND, iso
from partwise.planning.dispatching import Line
from partwise.planning.happenings import Recheck
from partwise.planning.reasons import Awaited, Blocker, Hold, NoRun, Unsettled, Waiting
from partwise.planning.states import State, Trust
from partwise.views.commands import command
from partwise.views.privacy import private
from partwise.views.runs import error_of
from partwise.views.why.causes import Kind
from partwise.views.why.pools import pool_waits
from partwise.views.why.workers import running_note, stray_wait, worker_wait

_NO_RUN = {
    NoRun.OUTSIDE_DATES: "it is outside the Dag's dates",
    NoRun.HISTORY: "it was complete before the Dag was deployed",
    NoRun.OVERTAKEN: "a newer partition overtook it",
    NoRun.PRUNED: "some of its events were pruned",
    NoRun.EXPIRED: "data that it reads had expired",
    NoRun.DAG_REMOVED: "its Dag was removed at the time",
    NoRun.INPUTS_REPLACED: "the Dag's inputs have changed since",
    NoRun.CANCELLED: "its re-run was cancelled",
    NoRun.MARK_STALE: "its Dag has on_late=MarkStale()",
    NoRun.PAST_WITHIN: "it is past the `within` of its Rerun",
    NoRun.FORMER_INPUT: "the data came for an input that the Dag no longer has",
    NoRun.PAST_WROTE: "it ran without its previous partition, and runs again when that succeeds",
    NoRun.OUTPUT_RETRACTED: "what it wrote was retracted",
    NoRun.EARLY_TICK: "it ran while the clock was ahead",
}


class Reason(NamedTuple):
    kind: Kind
    message: str
    commands: tuple[str, ...] = ()
    dag: str | None = None  # as in a `Cause`


def subject_of(partition: Partition) -> str:
    return f"{partition.tx.registry.dag_names[partition.row.dag_id]} {partition.key}"


def run_command(partition: Partition) -> str:
    """Return the command that gives a partition a run, with force if nothing less would."""
    name = partition.tx.registry.dag_names[partition.row.dag_id]
    if why_force_is_needed(partition):
        return command("trigger", name, partition.key, "--force")
    return command("rerun" if partition.life.revision else "trigger", name, partition.key)


def is_held_by_pause(partition: Partition) -> bool:
    life = partition.life
    would_run = life.state is State.WAITING or life.has_live_run or life.trust is Trust.REBUILDING
    return partition.dag is not None and partition.dag_state.paused and would_run


def awaited_run(partition: Partition, run_id: int) -> Reason:
    """Return the reason for a partition that waits for a run that writes one of its `.latest()` inputs."""
    run = partition.tx.ledger.runs[run_id]
    writer = partition.tx.registry.dag_names[run.dag_id]
    message = f"{subject_of(partition)} waits for run {run.id} of {writer}, which was in progress when it became ready."
    return Reason(Kind(run.state.value), message, (f"partwise logs {run.id} --follow",))


def retracted_write(writer: Partition, asset: str, key: str) -> Reason:
    """Word the reason for a key that was retracted, and that one of its several writers has not written since."""
    message = f"{asset} {key} was retracted after {subject_of(writer)} wrote its part."
    return Reason(Kind.NOT_EMITTED, message, (run_command(writer),) if writer.dag else ())


def too_few_members(partition: Partition, name: str) -> Reason:
    """Return the reason for an input that has all its members and is not ready, as in a week with a holiday."""
    source = partition.sources[name]
    count = partition.inputs.member_status(name).required
    message = (
        f"{subject_of(partition)} waits for {source.policy} of {source}, which has only {count:,} here. "
        "Add `WaitForAll() |` to the wait policy."
    )
    return Reason(Kind.NOT_RUN, message, (run_command(partition),))


def own_reason(partition: Partition) -> Reason | None:
    dag = partition.dag
    life = partition.life
    subject = subject_of(partition)
    if dag is None:
        is_out_of_date = life.trust is not Trust.CURRENT
        return Reason(Kind.MARKED, f"{subject} is out of date, and its Dag was removed.") if is_out_of_date else None
    if partition.error:
        return Reason(Kind.BROKEN, private(partition.tx, dag.project, partition.error))
    if stopping := _awaited_stray(partition):
        return stopping
    if (
        partition.row.run_id
        and dag.pools
        and (pools := pool_waits(partition.tx, partition.tx.ledger.runs[partition.row.run_id]))
    ):
        return Reason(Kind.POOL, f"{subject} waits for {pools}.")
    match life.state:
        case State.WAITING:
            return _of_waiting(partition, dag)
        case State.QUEUED:
            return _of_queued(partition, dag)
        case State.RUNNING:
            run = partition.row.run_id
            note = running_note(partition.tx, partition.tx.ledger.runs[run or 0])
            return Reason(
                Kind.RUNNING, f"{subject} is running, as run {run}.{note}", (f"partwise logs {run} --follow",)
            )
        case State.FAILED:
            return _of_failed(partition)
        case State.SUCCESS:
            return _of_success(partition)
    if life.deferred:
        return None
    if life.state is State.CANCELLED:
        return Reason(Kind.CANCELLED, f"{subject} was cancelled.", (run_command(partition),))
    return _skipped(partition, life.no_run)


def _awaited_stray(partition: Partition) -> Reason | None:
    """Give the reason for a partition whose run waits until a task of an earlier attempt has stopped."""
    tx = partition.tx
    run_id = partition.row.run_id
    if run_id is None or not (strays := strays_in_the_way(tx, tx.ledger.runs[run_id])):
        return None
    stray = strays[0]
    message = f"{subject_of(partition)} waits until {stray_wait(tx, stray)}."
    return Reason(Kind.RUNNING, message, (f"partwise logs {stray.run_id}",))


def _of_waiting(partition: Partition, dag: DagSpec) -> Reason | None:
    subject = subject_of(partition)
    if partition.dag_state.replay:
        return _replaying(partition, dag)
    if (tick := coming_tick(partition)) and _clock_will_run(partition, tick):
        return Reason(Kind.SCHEDULED, f"{subject} runs at {iso(tick)}.")
    step = foresee(partition, Recheck())
    if step.life.state is State.SKIPPED:
        return _skipped(partition, step.life.no_run)
    match step.waiting:
        case None:
            return _of_ready(partition, dag)
        case Waiting(Awaited.START_DATE, until):
            return Reason(Kind.SCHEDULED, f"{subject} waits for the Dag's start_date, {iso(until)}.")
        case Waiting(Awaited.LATER_END_DATE):
            return Reason(Kind.NOT_RUN, f"Dag {dag.name!r} is past its end_date.", (command("trigger", dag.name),))
        case Waiting(Awaited.TICK_OR_TRIGGER):
            return Reason(Kind.NOT_RUN, f"{subject} has never run.", (run_command(partition),))
        case Waiting(Awaited.END_OF_PERIOD, until):
            return Reason(Kind.SCHEDULED, f"{subject} has no data to wait for, and runs at {iso(until)}.")
        case Waiting(Hold.EXPIRED):
            because = _in_words(partition, NoRun.EXPIRED)
            return Reason(Kind.NOT_RUN, f"{subject} runs only by force: {because}.", (run_command(partition),))
    return None  # the cause lies in its inputs


def _of_ready(partition: Partition, dag: DagSpec) -> Reason:
    subject = subject_of(partition)
    if partition.is_open:
        return Reason(Kind.QUEUED, f"{subject} is ready, and starts once a scheduler sees it.")
    own_inputs = [progress for progress in partition.inputs.by_name.values() if progress.source.opens_partitions]
    if any(progress.layout.has_members for progress in own_inputs):
        because = "has no data, and the watermark has not opened it"
    elif dag.asset_inputs and not dag.runs_in_order:
        because = "has no members, so it is excused for its readers"
    else:
        because = "has never run"
    return Reason(Kind.NOT_RUN, f"{subject} {because}.", (run_command(partition),))


def _skipped(partition: Partition, because: NoRun | None) -> Reason:
    kind, outcome = (Kind.SKIPPED, "was skipped") if partition.is_open else (Kind.NOT_RUN, "gets no run")
    return Reason(
        kind, f"{subject_of(partition)} {outcome}: {_in_words(partition, because)}.", (run_command(partition),)
    )


def _replaying(partition: Partition, dag: DagSpec) -> Reason:
    if partition.dag_state.is_counting:
        return Reason(Kind.REPLAYING, f"Dag {dag.name!r} has changed, and its progress is being worked out again.")
    return Reason(Kind.REPLAYING, f"Dag {dag.name!r} is catching up with its events, in steps.")


def _clock_will_run(partition: Partition, tick: int) -> bool:
    """Tell whether the clock gets to a tick. It does not for a partition that ended before the clock started."""
    next_tick = partition.dag_state.tick_at
    return next_tick is not None and next_tick <= tick and not facts_of(partition).outside_dates


_UNSETTLED = {
    Unsettled.NEVER_WROTE: "which has written nothing yet",
    Unsettled.AT_WORK: "which has work in hand",
    Unsettled.NOT_SUCCEEDED: "whose latest run has not succeeded",
    Unsettled.FAILED_PARTITION: "which has a partition that failed or waits for one that did",
}


def _of_queued(partition: Partition, dag: DagSpec) -> Reason | None:
    match blocker_of(partition.tx, dag):
        case Blocker.PAUSED:
            return None  # which is said once for the whole Dag
        case Blocker.REPLAYING:
            return _replaying(partition, dag)
        case Blocker.BEING_MARKED:
            because = "a backfill is marking the partitions before it"
        case Blocker.BACKLOG:
            because = "the many events of a watcher's poll or of a task are still being stored"
        case Blocker.UPSTREAM:
            wait = wait_for_upstream(partition.tx, dag)
            assert wait is not None
            because = f"it waits for Dag {wait.dag!r}, {_UNSETTLED[wait.because]}"
        case Blocker.MAX_ACTIVE_RUNS:
            because = f"the Dag is at its max_active_runs of {dag.max_active_runs}"
        case None:
            priority = partition.tx.ledger.runs[partition.row.run_id or 0].priority
            lines = [Line(queue, priority) for queue in dag.task_order.first_queues]
            because = f"it waits for {worker_wait(partition.tx, lines)}"
    return Reason(Kind.QUEUED, f"{subject_of(partition)} is queued: {because}.")


def _of_failed(partition: Partition) -> Reason:
    subject = subject_of(partition)
    again = () if partition.life.deferred else (run_command(partition),)
    if (run := partition.latest_run()) is None:
        return Reason(Kind.FAILED, f"{subject} failed.", again)
    message = f"{subject} failed in run {run.id}: {error_of(partition.tx, run)}"
    return Reason(Kind.FAILED, message, (f"partwise logs {run.id}", *again))


def _of_success(partition: Partition) -> Reason | None:
    life = partition.life
    subject = subject_of(partition)
    what_changed = "was built on something that was taken back" if life.must_be_ready else "got late data"
    if life.wants_rerun:
        what_changed = what_changed if life.late else "has reached a time in its schedule"
        waiting = foresee(partition, Recheck()).waiting
        if life.rerun_at is None or partition.dag_state.paused or (waiting and waiting.on is not Awaited.RERUN_DELAY):
            return None
        at = life.rerun_at - life.rerun_at % SECOND
        return Reason(Kind.RERUN_PENDING, f"{subject} {what_changed}, and runs again at {iso(at)}.")
    if not life.late or life.trust is not Trust.MARKED:
        return None
    if life.no_run is NoRun.EARLY_TICK and (tick := coming_tick(partition)):
        return Reason(Kind.SCHEDULED, f"{subject} ran before its time, and runs again at {iso(tick)}.")
    message = f"{subject} {what_changed}, and is only marked: {_in_words(partition, life.no_run)}."
    return Reason(Kind.MARKED, message, (run_command(partition),))


def _in_words(partition: Partition, because: NoRun | None) -> str:
    if because is NoRun.EXPIRED and (expired := partition.inputs.expired()):
        return f"data that it reads of {', '.join(dict.fromkeys(map(partition.asset_of, expired)))} has expired"
    dag = partition.dag
    if because is NoRun.PAST_WROTE and dag and (previous := previous_row(partition.tx, dag, partition.key)):
        return f"it ran without {previous.key}, and runs again when that succeeds"
    return _NO_RUN[because] if because else "the reason is not on record"
