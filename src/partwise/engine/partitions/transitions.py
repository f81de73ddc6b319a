"""Tells the lifecycle what has happened to a partition, stores the new life, and carries out the effects."""

from collections.abc import Iterator
from typing import assert_never

from partwise.catalog.specs import NEXT_RUN
from partwise.engine.attempts.lines import line_up_for_run, requeue_those_waiting_for
from partwise.engine.attempts.pools import stop_waiting
from partwise.engine.attempts.transitions import set_priority
from partwise.engine.feeds.latest import runs_writing, wake_latest_readers
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.start_replay import count_again
from partwise.ledger.dag_states import Phase
from partwise.ledger.runs import Run
from partwise.planning import happenings as on
from partwise.planning.lifecycle import advance
from partwise.planning.states import AlertKind, BackfillState, Life, Priority, State
from partwise.planning.timekeeping import Timekeeping
from partwise.planning.timings import Came, after_step
from partwise.planning.writers import is_writing


def apply(partition: Partition, happening: on.Happening) -> Run | None:
    """Advance the partition's life, store it and carry out the effects. Returns the run that this added, if any."""
    tx = partition.tx
    row = partition.row
    before = partition.life
    if partition.members_changed and partition.dag and row.generation == partition.dag_state.generation:
        count_again(tx, partition.dag, live_after=tx.last_event_before)
    step = advance(before, happening, facts_of(partition))
    row.life = life = step.life
    if not before.has_ever_succeeded:
        _note_times(partition)
    row.run_id = row.run_id if life.has_live_run else None
    added = [run for effect in step.effects if (run := _carry_out(partition, effect))]
    # Without the Dag's mappers, the decision is left to a timer that has them.
    row.due_at = tx.now if row.spreading or partition.error else step.due_at
    if row.has_children and _told_to_children(life) != _told_to_children(before):
        tx.trust_changed[row.id] = None
    if life.trust is not before.trust or (before.has_live_run and not life.has_live_run):
        requeue_those_waiting_for(tx, row.dag_id)
    if partition.dag in tx.registry.graph.sharing_outlets and is_writing(life):
        tx.expected_writers[row.id] = None
    if isinstance(happening, (on.WorkerFree, on.RunEnded)) and not step.effects:  # these change no progress
        tx.ledger.partitions.save(row)
    else:
        partition.save_progress()
    return added[0] if added else None


def _note_times(partition: Partition) -> None:
    tx = partition.tx
    row = partition.row
    timing = row.timing
    if timing.ready_at is None and row.life.has_live_run and partition.is_current:
        timing = timing.with_data(Came(tx.registry.asset_ids[asset], tx.now) for asset in _done_without(partition))
    row.timing = after_step(timing, row.life, partition.deadline_for(row.life), tx.now)


def _done_without(partition: Partition) -> Iterator[str]:
    """Yield the assets for which a partition has stopped waiting, though some of their data has not come."""
    inputs = partition.inputs
    for name, source in partition.sources.items():
        if source.waits_for_keys and source.reads_an_asset:
            status = inputs.member_status(name)
            if status.received < status.required and inputs.input_ready_at(name) <= partition.tx.now:
                yield source.asset


def foresee(partition: Partition, happening: on.Happening) -> on.Step:
    """Return what a scheduler would decide for a partition now, and change nothing. Dry runs and `why` ask this."""
    facts = facts_of(partition)
    if not partition.tx.writes:
        facts = facts._replace(timekeeping=Timekeeping(fires=True))
    return advance(partition.life, happening, facts)


def _told_to_children(life: Life) -> tuple[object, ...]:
    return life.trust, life.rebuilding_since, life.shortfall, life.has_succeeded, life.has_live_run


def facts_of(partition: Partition) -> on.Facts:
    tx = partition.tx
    row = partition.row
    dag = partition.dag
    replay = partition.dag_state.replay
    deferred = tx.ledger.runs.deferred(row.id) if row.life.deferred else []
    counted = not (dag is None or partition.error or (replay and replay.phase is Phase.HISTORY))
    date = dag.date_that_counts(row.date, row.end_at) if dag and dag.cron else row.date
    run = _run_facts(tx.ledger.runs[row.run_id]) if row.run_id else None
    next_deferred = _run_facts(deferred[0]) if deferred else None
    paused = partition.dag_state.paused
    inputs = partition.inputs
    writing = runs_writing(tx, dag) if dag and not run else {}
    last_run = tx.ledger.counters.run
    return on.Facts(
        tx.now,
        tx.number,
        tx.timekeeping,
        dag,
        paused,
        counted,
        date,
        inputs,
        run,
        next_deferred,
        writing,
        last_run,
        partition.deadline_for,
    )


def _run_facts(run: Run) -> on.RunFacts:
    return on.RunFacts(run.id, run.cause, run.priority, run.forced)


def _carry_out(partition: Partition, effect: on.Effect) -> Run | None:
    tx = partition.tx
    row = partition.row
    match effect:
        case on.AddRun():
            return _add_run(partition, effect)
        case on.MoveRun(run_id, priority):
            _move_run(partition, tx.ledger.runs[run_id], priority)
        case on.WithdrawRun(run_id, not_ready):
            _withdraw_run(partition, tx.ledger.runs[run_id], not_ready=not_ready)
        case on.HurryParents():
            tx.held_live[row.id] = None
        case on.CountAsExcused():
            for progress in partition.inputs.by_name.values():
                progress.progress.ran_without = 0
        case on.AlertOverdue():
            kind = AlertKind.STILL_OVERDUE if _continues_outage(partition) else AlertKind.OVERDUE
            tx.alert(kind, row.dag_id, row.key)
        case on.AlertRecovered(run_id):
            tx.alert(AlertKind.RECOVERED, row.dag_id, tx.ledger.runs[run_id].key and row.key, run_id)
        case _:
            assert_never(effect)
    return None


def _add_run(partition: Partition, new: on.AddRun) -> Run:
    tx = partition.tx
    row = partition.row
    revision = None if new.priority is Priority.ON_HOLD else row.life.revision
    age = row.opened_at if row.date is None else row.date
    selection = None if new.backfill_id is None else tx.ledger.backfills[new.backfill_id].selection
    run = Run(
        id=tx.ledger.counters.next_run(),
        dag_id=row.dag_id,
        key=None if row.key == NEXT_RUN else row.key,
        revision=revision or 0,
        cause=new.cause,
        priority=new.priority,
        sort_at=-age if selection and selection.newest_first else age,
        queued_at=tx.now,
        forced=new.forced,
        backfill_id=new.backfill_id,
        conf=selection.params if selection else None,
    )
    tx.ledger.partitions.attach(row, tx.ledger.runs.save(run).id, revision)
    if revision:
        row.run_id = run.id
        line_up_for_run(tx, run.dag_id, run.priority)
    return run


def _move_run(partition: Partition, run: Run, priority: Priority) -> None:
    ledger = partition.tx.ledger
    row = partition.row
    is_deferred_or_released = Priority.ON_HOLD in (priority, run.priority)
    if is_deferred_or_released:
        revision = None if priority is Priority.ON_HOLD else row.life.revision
        run.revision = revision or 0
        row.run_id = run.id if revision else None
        ledger.runs.renumber(run, row.id, revision)
    stop_waiting(partition.tx, run)
    run.priority = priority
    ledger.runs.save(run)
    if is_deferred_or_released:
        wake_latest_readers(partition.tx, run.dag_id)
    if row.life.state is State.RUNNING:
        for attempt in ledger.attempts.of_run(run.id):
            if not attempt.life.has_ended:
                set_priority(partition.tx, attempt, priority)
    else:
        line_up_for_run(partition.tx, run.dag_id, priority)


def _withdraw_run(partition: Partition, run: Run, *, not_ready: bool) -> None:
    ledger = partition.tx.ledger
    stop_waiting(partition.tx, run)
    ledger.runs.delete(run)
    wake_latest_readers(partition.tx, run.dag_id)
    if run.backfill_id is not None:
        backfill = ledger.backfills.save(ledger.backfills[run.backfill_id])
        backfill.not_ready += not_ready
        if backfill.state is BackfillState.PLANNING:  # it may have rested because enough of its runs were queued
            backfill.due_at = partition.tx.now


def _continues_outage(partition: Partition) -> bool:
    """Tell whether a partition has no data at all, and the one before it, of the same value, is overdue."""
    tx = partition.tx
    row = partition.row
    if partition.dag is None or row.date is None or partition.inputs.has_data():
        return False
    key = tx.registry.graph.key_moved(partition.dag, partition.key, row.date, row.date - 1)
    before = key and tx.ledger.partitions.by_key(row.dag_id, key)
    return bool(before and before is not row and before.life.overdue)
