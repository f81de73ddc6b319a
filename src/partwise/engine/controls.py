"""What an operator can do to a Dag, a partition or a run. Each is written to the audit trail."""

from partwise import limits
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.decisions import hold_run, latest_run, queue_keyless_run, queue_run, ready_from
from partwise.engine.dispatch import release
from partwise.engine.replay import is_rebuilding
from partwise.engine.runs import end_run
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import Conflict, InvalidValue, NotFound
from partwise.ledger.records import CANCELLED, QUEUED, RUNNING, SKIPPED, WAITING, Partition, Run


def trigger(work: Work, actor: str, dag_name: str, key: str | None, *, force: bool = False, hold: bool = False) -> Run:
    """With `hold`, a partition that is queued or running is not refused: the new run follows the live one."""
    dag = work.registry.graph.dag(dag_name)
    if key is None and dag.cron and dag.cron.format:
        key, _ = dag.cron.partition_of(next(dag.cron.cron.before(work.now + 1)))
    if key is None and dag.maps_keys:
        raise InvalidValue(f"Dag {dag.name!r} runs one partition at a time. Give the partition's key.", field="key")
    if key is None:
        run = queue_keyless_run(work, work.registry.dag_ids[dag.name], "trigger")
    elif (tally := tally_to_change(work, dag, key)).partition.state in (QUEUED, RUNNING) and hold:
        run = hold_run(work, tally.partition, "trigger")
    else:
        _refuse_if_live(tally)
        if dag.maps_keys and not force and not is_runnable(tally):
            _refuse_if_pruned(tally)
            raise Conflict(
                f"The partition {key!r} of Dag {dag.name!r} is still waiting for {_awaited(tally)}. "
                "To run it with what it has, use force (--force).",
                field="force",
            )
        run = queue_run(work, tally.open().partition, "trigger")
        tally.store()
    work.audit(actor, "trigger", dag.name, key, run=run.id, force=force)
    return run


def is_runnable(tally: Tally) -> bool:
    """Whether a run by hand needs no force: its inputs are ready, or it has run before and has its events."""
    if tally.partition.pruned and tally.dag.maps_keys:
        return False
    return tally.partition.revision > 0 or not tally.dag.maps_keys or ready_from(tally) <= tally.work.now


def rerun(work: Work, actor: str, dag_name: str, key: str) -> Run:
    tally = tally_to_change(work, work.registry.graph.dag(dag_name), key)
    _refuse_if_live(tally)
    _refuse_if_pruned(tally)
    if not tally.is_open or not is_runnable(tally):
        raise Conflict(
            f"The partition {key!r} of Dag {dag_name!r} has not run yet. Trigger it, with force if it waits.",
            field="key",
        )
    run = queue_run(work, tally.partition, "rerun")
    work.audit(actor, "rerun", dag_name, key, run=run.id)
    return run


def cancel_run(work: Work, actor: str, run_id: int) -> Run:
    run = find_run(work, run_id)
    if run.state not in (QUEUED, RUNNING):
        raise Conflict(f"Run {run.id} has already ended as {run.state}, so there is nothing to cancel.", field="run")
    if run.partition_id is not None and (partition := work.partitions[run.partition_id]).key == NEXT_RUN:
        work.close_next_run(partition)
    end_run(work, run, CANCELLED, f"Cancelled by {actor}.")
    work.audit(actor, "cancel", work.registry.dag_names[run.dag_id], run.key, run=run.id)
    return run


def cancel_partition(work: Work, actor: str, dag_name: str, key: str) -> Partition:
    """Cancel its run, or its pending re-run, or give up waiting for it."""
    partition = find_partition(work, dag_name, key)
    if partition.state in (QUEUED, RUNNING):
        cancel_run(work, actor, latest_run(work, partition).id)
        return partition
    if partition.state != WAITING and partition.rerun_at is None:
        raise Conflict(f"The partition {key!r} is {partition.state}, so there is nothing to cancel.", field="key")
    if partition.state == WAITING:
        partition.state, partition.overdue = CANCELLED, False
        if dag := work.registry.dag_by_id(partition.dag_id):
            Tally(work, dag, partition).store()
    if key == NEXT_RUN:
        work.close_next_run(partition)
    partition.due_at = partition.rerun_at = None
    work.audit(actor, "cancel", dag_name, key)
    return work.partitions.save(partition)


def set_paused(work: Work, actor: str, dag_name: str, *, paused: bool) -> None:
    state = work.state_of(work.registry.graph.dag(dag_name))
    work.dag_states.save(state).paused = paused
    if not paused:
        release(work, state)
    work.audit(actor, "pause" if paused else "resume", dag_name)


def find_run(work: Work, run_id: int) -> Run:
    if (run := work.runs.find(run_id)) is None:
        raise NotFound(f"There is no run {run_id}. List them with `partwise runs`.", field="run")
    return run


def find_partition(work: Work, dag_name: str, key: str) -> Partition:
    if (partition := work.find_partition(work.registry.id_of(dag_name), limits.check_text(key))) is None:
        raise NotFound(
            f"Dag {dag_name!r} has no partition {key!r}. List them with `partwise status {dag_name}`.", field="key"
        )
    return partition


def tally_to_change(work: Work, dag: DagSpec, key: str) -> Tally:
    if dag.error:
        raise Conflict(dag.error, field="dag")
    if is_rebuilding(work.state_of(dag)):
        raise Conflict(
            f"Dag {dag.name!r} has changed, and its progress is being worked out again. Try again when "
            "`partwise status` no longer shows it as replaying.",
            field="dag",
        )
    if limits.check_text(key) == NEXT_RUN:
        raise InvalidValue(f"{NEXT_RUN!r} is not a partition's key. Leave the key out.", field="key")
    tally = Tally.of(work, dag, key)
    if not tally.is_open:
        try:
            dag.check_key(key)
        except InvalidValue as error:
            raise InvalidValue(f"Dag {dag.name!r} cannot have the partition {key!r}. {error}", field="key") from None
    return tally


def _refuse_if_pruned(tally: Tally) -> None:
    if tally.partition.pruned and tally.dag.maps_keys:
        raise Conflict(
            f"The events behind {tally.partition.key!r} were pruned, so its tasks would not see them. "
            "To run it all the same, trigger it with force (--force).",
            field="force",
        )


def _refuse_if_live(tally: Tally) -> None:
    partition = tally.partition
    if partition.state in (QUEUED, RUNNING):
        run = latest_run(tally.work, partition)
        raise Conflict(
            f"The partition {partition.key!r} is already {partition.state}, as run {run.id}. Wait, or cancel it.",
            field="key",
        )


def _awaited(tally: Tally) -> str:
    missing = tally.missing(4)
    if not missing:
        return "its keys to be declared" if tally.partition.state != SKIPPED else "data"
    asset, keys = next(iter(missing.items()))
    return f"{', '.join(keys[:3])}{', …' if len(keys) > 3 else ''} of {asset!r}"
