"""Decides what becomes of a partition now, and when to look at it again."""

from partwise.catalog.specs import NEXT_RUN
from partwise.engine import turns
from partwise.engine.outbox import note_overdue
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.ledger import queries
from partwise.ledger.records import (
    BACKFILL,
    CANCELLED,
    FAILED,
    HELD,
    LIVE,
    QUEUED,
    SKIPPED,
    SUCCESS,
    WAITING,
    Partition,
    Run,
)
from partwise.partitions.instants import NEVER
from partwise.planning.readiness import input_ready_at, overdue_at, ready_at


def decide(tally: Tally) -> None:
    partition, work = tally.partition, tally.work
    history, partition.history, partition.due_at = partition.history, False, None
    if partition.state == WAITING:
        _decide_waiting(tally, history=history)
    elif partition.rerun_at is not None and partition.state in (SUCCESS, FAILED):
        if not work.is_due(partition.rerun_at):
            partition.due_at = work.timekeeping.held(partition.rerun_at)
        elif not awaits_declared_keys(tally):
            queue_run(work, partition, "schedule" if tally.dag.cron else "late_data")
    tally.store()


def _decide_waiting(tally: Tally, *, history: bool) -> None:
    partition, work, dag = tally.partition, tally.work, tally.dag
    ready = ready_from(tally)
    date = work.now if partition.key == NEXT_RUN else partition.date
    if date is not None and not dag.covers(date):
        if partition.key != NEXT_RUN:
            _skip(partition)
    elif not work.is_due(ready):
        overdue = overdue_at(dag, tally.layouts, partition.opened_at)
        if work.is_due(overdue) and not partition.overdue:
            note_overdue(work, partition, has_data=any(progress.touched for progress in tally.progress.values()))
        partition.overdue = work.is_due(overdue) or (partition.overdue and overdue <= work.now)
        due = min(ready, NEVER if partition.overdue else overdue)
        partition.due_at = None if due == NEVER else work.timekeeping.held(due)
    elif history and not dag.catchup:
        _skip(partition)
    else:
        queue_run(work, partition, "ready")


def _skip(partition: Partition) -> None:
    partition.state, partition.overdue = SKIPPED, False


def ready_from(tally: Tally) -> int:
    """The instant from which the partition's inputs are ready, if nothing else arrives."""
    if tally.dag.condition is None or not tally.is_current:
        return NEVER
    return ready_at(tally.dag.condition, {asset: input_ready_from(tally, asset) for asset in tally.dag.inputs})


def input_ready_from(tally: Tally, asset: str) -> int:
    source = tally.dag.inputs[asset]
    return input_ready_at(source, tally.layouts[asset], tally.standing(asset), tally.partition.opened_at)


def coming_tick(tally: Tally) -> int | None:
    """When the clock will run a cron Dag's partition, if that is still to come."""
    spec, date = tally.dag.cron, tally.partition.date
    if spec is None or date is None:
        return None
    tick = spec.cron.shift(date, -spec.run_offset)
    return tick if tick > tally.work.now else None


def awaits_declared_keys(tally: Tally) -> bool:
    """A key that was declared after the run holds the re-run back until it has arrived."""
    return tally.is_current and any(
        source.declared_by and tally.progress[asset].declared and input_ready_from(tally, asset) == NEVER
        for asset, source in tally.dag.inputs.items()
    )


def note_late_data(tally: Tally) -> None:
    """Data has come for a partition that is no longer waiting."""
    partition, work = tally.partition, tally.work
    if not partition.pruned:
        partition.frozen = None
    if partition.state != QUEUED:
        _mark_stale(tally)
    elif (run := latest_run(work, partition)).priority == BACKFILL and run.backfill_id is None:
        if not partition.background:
            make_live(work, run)
    elif run.priority == BACKFILL:
        # A backfill may be withdrawn, so it must not stand in for a run that this data calls for.
        if run.state_before in (SUCCESS, FAILED):
            _mark_stale(tally)
        if partition.rerun_at is not None or (run.state_before in (WAITING, None) and ready_from(tally) <= work.now):
            make_live(work, run)


def _mark_stale(tally: Tally) -> None:
    partition = tally.partition
    if partition.first_started_at is None:
        return
    partition.stale = True
    if partition.rerun_at is None and partition.state != CANCELLED and not partition.pruned:
        partition.rerun_at = tally.dag.on_late.rerun_at(tally.work.now, partition.first_started_at)


def queue_run(work: Work, partition: Partition, cause: str, backfill_id: int | None = None) -> Run:
    """A backfill's run that takes the place of a pending re-run is live work."""
    yields = (
        partition.background and cause in ("ready", "late_data") if backfill_id is None else partition.rerun_at is None
    )
    partition.revision += 1
    run = Run(
        id=work.next_id("run"),
        dag_id=partition.dag_id,
        partition_id=partition.id,
        key=None if partition.key == NEXT_RUN else partition.key,
        revision=partition.revision,
        cause=cause,
        priority=BACKFILL if yields else LIVE,
        sort_at=_sort_at(partition),
        queued_at=work.now,
        backfill_id=backfill_id,
        state_before=partition.state,
    )
    _make_current(work, partition, run)
    return run


def hold_run(work: Work, partition: Partition, cause: str) -> Run:
    """A run that follows the partition's live one. It gets its revision when its turn comes."""
    if (live := latest_run(work, partition)).state == QUEUED and live.priority == BACKFILL:
        make_live(work, live)  # if it were withdrawn, nothing would end to release the held run
    run = Run(work.next_id("run"), partition.dag_id, None, partition.key, 0, cause, HELD, _sort_at(partition), work.now)
    return work.runs.save(run)


def held_runs(work: Work, partition: Partition) -> list[Run]:
    """Oldest first. The statement's own order is not that if a deploy has moved the partition in time."""
    held = work.runs.select(queries.QUEUED_OF_KEY, dag_id=partition.dag_id, priority=HELD, key=partition.key)
    return sorted(held, key=lambda run: run.id)


def release_held_run(work: Work, partition: Partition) -> None:
    """Queue the oldest run that was held behind the one that has ended."""
    for run in held_runs(work, partition)[:1]:
        partition.revision += 1
        run.partition_id, run.revision, run.priority = partition.id, partition.revision, LIVE
        run.state_before = partition.state
        _make_current(work, partition, run)


def _make_current(work: Work, partition: Partition, run: Run) -> None:
    partition.state, partition.overdue, partition.due_at, partition.rerun_at = QUEUED, False, None, None
    work.partitions.save(partition)
    _line_up(work, run)


def _sort_at(partition: Partition) -> int:
    return partition.opened_at if partition.date is None else partition.date


def queue_keyless_run(work: Work, dag_id: int, cause: str) -> Run:
    run = Run(work.next_id("run"), dag_id, None, None, 1, cause, LIVE, work.now, work.now)
    _line_up(work, run)
    return run


def latest_run(work: Work, partition: Partition) -> Run:
    return work.runs.select(queries.RUN_BY_REVISION, partition_id=partition.id, revision=partition.revision)[0]


def make_live(work: Work, run: Run) -> None:
    """For a queued run that the schedule now calls for, so that it no longer depends on its backfill."""
    run.priority = LIVE
    _line_up(work, run)


def _line_up(work: Work, run: Run) -> None:
    work.runs.save(run)
    turns.join(work, run.dag_id, run.priority)
