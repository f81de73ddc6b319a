"""The causes that lie in a partition's own state, and not in its inputs."""

from typing import NamedTuple

from partwise.catalog.inputs import PAST
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.actions.controls import why_force_is_needed
from partwise.engine.actions.selections import coming_tick
from partwise.engine.partitions.lookups import previous_row
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import facts_of
from partwise.engine.runs.strays import strays_in_the_way
from partwise.partitions.instants import SECOND, iso
from partwise.partitions.policies import MarkStale
from partwise.planning.freshness import hold_on, reruns_by_itself
from partwise.planning.states import Life, State, Trust
from partwise.views.commands import command
from partwise.views.why.causes import Kind
from partwise.views.why.pools import pool_waits


class Reason(NamedTuple):
    kind: Kind
    message: str
    commands: tuple[str, ...] = ()
    dag: str | None = None  # as in a `Cause`


def subject_of(partition: Partition) -> str:
    return f"{partition.tx.registry.dag_names[partition.row.dag_id]} {partition.key}"


def run_command(partition: Partition) -> str:
    """The command that gives it a run, with force if nothing less would."""
    name = partition.tx.registry.dag_names[partition.row.dag_id]
    if why_force_is_needed(partition):
        return command("trigger", name, partition.key, "--force")
    return command("rerun" if partition.life.revision else "trigger", name, partition.key)


def is_held_by_pause(partition: Partition) -> bool:
    life = partition.life
    would_run = life.state is State.WAITING or life.has_live_run or life.trust is Trust.REBUILDING
    return partition.dag is not None and partition.dag_state.paused and would_run


def awaited_run(partition: Partition, run_id: int) -> Reason:
    """The reason for a partition that waits for a run that writes one of its `.latest()` inputs."""
    run = partition.tx.ledger.runs[run_id]
    writer = partition.tx.registry.dag_names[run.dag_id]
    message = f"{subject_of(partition)} waits for run {run.id} of {writer}, which was in progress when it became ready."
    return Reason(Kind(run.state.value), message, (f"partwise logs {run.id} --follow",))


def retracted_write(writer: Partition, asset: str, key: str) -> Reason:
    """Word the reason for a key that was retracted, and that one of its several writers has not written since."""
    message = f"{asset} {key} was retracted after {subject_of(writer)} wrote its part."
    return Reason(Kind.NOT_EMITTED, message, (run_command(writer),) if writer.dag else ())


def too_few_members(partition: Partition, name: str) -> Reason:
    """The reason for an input that has all its members and is not ready, as in a week with a holiday."""
    source, count = partition.sources[name], partition.inputs.standing(name).required
    message = (
        f"{subject_of(partition)} waits for {source.policy} of {source}, which has only {count:,} here. "
        "Add `WaitForAll() |` to the wait policy."
    )
    return Reason(Kind.NOT_RUN, message, (run_command(partition),))


def own_reason(partition: Partition) -> Reason | None:
    dag, life, subject = partition.dag, partition.life, subject_of(partition)
    if dag is None:
        is_out_of_date = life.trust is not Trust.CURRENT
        return Reason(Kind.MARKED, f"{subject} is out of date, and its Dag was removed.") if is_out_of_date else None
    if partition.error:
        return Reason(Kind.BROKEN, partition.error)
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
            return None if partition.dag_state.paused else _of_queued(partition, dag)
        case State.RUNNING:
            run = partition.row.run_id
            return Reason(Kind.RUNNING, f"{subject} is running, as run {run}.", (f"partwise logs {run} --follow",))
        case State.FAILED:
            return _of_failed(partition)
        case State.SUCCESS:
            return _of_success(partition, dag)
    if life.deferred:
        return None
    if life.state is State.CANCELLED:
        return Reason(Kind.CANCELLED, f"{subject} was cancelled.", (run_command(partition),))
    because = "it was complete before the Dag was deployed, or is outside the Dag's dates"
    because = f"a newer partition overtook it, {because}" if dag.latest_only else because
    because = "some of its events were pruned" if life.pruned else because
    because = _what_expired(partition) or because
    return Reason(Kind.SKIPPED, f"{subject} was skipped: {because}.", (run_command(partition),))


def _awaited_stray(partition: Partition) -> Reason | None:
    """Give the reason for a partition whose run waits until a task of an earlier attempt has stopped."""
    tx, run_id = partition.tx, partition.row.run_id
    if run_id is None or not (strays := strays_in_the_way(tx, tx.ledger.runs[run_id])):
        return None
    stray = strays[0]
    message = (
        f"{subject_of(partition)} waits until the task {stray.task} of run {stray.run_id} has stopped, "
        "or its lease has run out."
    )
    return Reason(Kind.RUNNING, message, (f"partwise logs {stray.run_id}",))


def _of_waiting(partition: Partition, dag: DagSpec) -> Reason | None:
    subject = subject_of(partition)
    if partition.dag_state.replay:
        doing = "has changed, and its progress is being worked out again"
        doing = doing if partition.dag_state.is_counting else "is catching up with its events, in steps"
        return Reason(Kind.REPLAYING, f"Dag {dag.name!r} {doing}.")
    if (tick := coming_tick(partition)) and _clock_will_run(partition, tick):
        return Reason(Kind.SCHEDULED, f"{subject} runs at {iso(tick)}.")
    if not dag.maps_keys and partition.key != NEXT_RUN:
        return Reason(Kind.NOT_RUN, f"{subject} has never run.", (run_command(partition),))
    if expired := _what_expired(partition):
        return Reason(Kind.NOT_RUN, f"{subject} runs only by force: {expired}.", (run_command(partition),))
    inputs, now = partition.inputs, partition.tx.now
    if dag.past and inputs.awaited(now) == {PAST} and not inputs.awaits_past():
        return Reason(Kind.SCHEDULED, f"{subject} has no data to wait for, and runs at {iso(inputs.ready_at())}.")
    if inputs.ready_at() > now or hold_on(partition.life, facts_of(partition)):
        return None
    if partition.is_open:
        return Reason(Kind.QUEUED, f"{subject} is ready, and starts once a scheduler sees it.")
    because = "has no data, and the watermark has not opened it"
    if not any(each.layout.has_members for each in inputs.each.values() if not each.source.is_looked_up):
        because = (
            "has no members, so it is excused for its readers" if dag.asset_inputs and not dag.past else "has never run"
        )
    return Reason(Kind.NOT_RUN, f"{subject} {because}.", (run_command(partition),))


def _what_expired(partition: Partition) -> str | None:
    assets = dict.fromkeys(map(partition.asset_of, partition.inputs.expired()))
    return f"data that it reads of {', '.join(assets)} has expired" if assets else None


def _clock_will_run(partition: Partition, tick: int) -> bool:
    """It does not if the partition is outside the Dag's dates, or ended before the clock started."""
    next_tick = partition.dag_state.tick_at
    return next_tick is not None and next_tick <= tick and not facts_of(partition).outside_dates


def _of_queued(partition: Partition, dag: DagSpec) -> Reason:
    at_limit = partition.tx.ledger.runs.running_count(partition.row.dag_id) >= dag.max_active_runs
    because = f"the Dag is at its max_active_runs of {dag.max_active_runs}" if at_limit else "it waits for a worker"
    return Reason(Kind.QUEUED, f"{subject_of(partition)} is queued: {because}.")


def _of_failed(partition: Partition) -> Reason:
    subject, again = subject_of(partition), () if partition.life.deferred else (run_command(partition),)
    if (run := partition.latest_run()) is None:  # release 0.1 could prune it
        return Reason(Kind.FAILED, f"{subject} failed.", again)
    return Reason(Kind.FAILED, f"{subject} failed in run {run.id}: {run.error}", (f"partwise logs {run.id}", *again))


def _of_success(partition: Partition, dag: DagSpec) -> Reason | None:
    life, subject, facts = partition.life, subject_of(partition), facts_of(partition)
    if life.wants_rerun:
        if life.rerun_at is None or partition.dag_state.paused or hold_on(life, facts):
            return None
        if partition.inputs.awaits_declared_keys():
            return None
        at = life.rerun_at - life.rerun_at % SECOND
        return Reason(Kind.RERUN_PENDING, f"{subject} {_what_changed(life)}, and runs again at {iso(at)}.")
    if not life.late or (reruns_by_itself(life, facts) and life.trust is not Trust.MARKED):
        return None
    if tick := coming_tick(partition):
        return Reason(Kind.SCHEDULED, f"{subject} ran before its time, and runs again at {iso(tick)}.")
    message = f"{subject} {_what_changed(life)}, and is only marked: {_why_only_marked(partition, dag)}."
    return Reason(Kind.MARKED, message, (run_command(partition),))


def _what_changed(life: Life) -> str:
    return "was built on something that was taken back" if life.must_be_ready else "got late data"


def _why_only_marked(partition: Partition, dag: DagSpec) -> str:
    if partition.life.pruned:
        return "its events were pruned"
    if expired := _what_expired(partition):
        return expired
    if not partition.is_current:
        return "the Dag's inputs have changed since"
    if isinstance(dag.on_late, MarkStale):
        return "its Dag has on_late=MarkStale()"
    if not reruns_by_itself(partition.life, facts_of(partition)):
        return "it is past the `within` of its Rerun"
    previous = previous_row(partition.tx, dag, partition.key)
    if previous and previous.life.has_started and previous.life.built_by is None:
        return f"it ran without {previous.key}, and runs again when that succeeds"
    retracted = "what it wrote was retracted, " if dag.past else ""
    return f"{retracted}its re-run was cancelled, or the data came for an input or a policy that the Dag no longer has"
