"""Starts a queued run, and notes what each of its partitions has by then."""

from partwise import limits
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.attempts.pools import stop_waiting
from partwise.engine.feeds.stored_rows import as_it_stands
from partwise.engine.partitions.keyless_runs import note_reads
from partwise.engine.partitions.opening import note_parents, recount_if_inputs_changed
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.ledger.runs import InBatch, Run
from partwise.planning.freshness import shortfall_of
from partwise.planning.happenings import Recheck, WorkerFree
from partwise.planning.states import BackfillState, RunState, State


def start_run(tx: Transaction, dag: DagSpec, run: Run, start_order: int, *, built_elsewhere: bool = False) -> bool:
    """Start a queued run. Return False if the lifecycle withdraws it instead."""
    ledger = tx.ledger
    for row in ledger.partitions.of_run(run.id):
        if (started := start_partition(Partition(tx, row), dag, built_elsewhere=built_elsewhere)) is None:
            return False
        run.generation = row.generation
        run.missing = started.missing or None
        run.partial = started.partial
        run.batch = [started] if dag.batch and run.key is not None else None
    run.state = RunState.RUNNING
    run.started_at = tx.now
    run.start_order = start_order
    run.last_event = ledger.counters.event
    run.version = dag.version
    ledger.runs.save(run)
    tx.report_run(run.id, is_end=False)
    stop_waiting(tx, run)
    wake_backfill(tx, run)
    return True


def wake_backfill(tx: Transaction, run: Run) -> None:
    """Wake a run's backfill, which rests while enough of its runs are queued."""
    if (
        run.backfill_id is not None
        and (backfill := tx.ledger.backfills[run.backfill_id]).state is BackfillState.PLANNING
    ):
        tx.ledger.backfills.save(backfill).due_at = tx.now


def start_partition(
    partition: Partition, dag: DagSpec, *, after_partial: bool = False, built_elsewhere: bool = False
) -> InBatch | None:
    """Start its queued run. None if the lifecycle takes the run back instead.

    `after_partial` says that its previous partition is in the same run, and is partial.
    """
    tx = partition.tx
    row = partition.row
    if dag.maps_keys and row.generation != partition.dag_state.generation:
        recount_if_inputs_changed(partition)  # no event feeds it under the present mappers, and its run must say so
        partition.save_progress()
    missing = partition.missing_by_asset(limits.STORED_MISSING) if dag.maps_keys else {}
    feeds = [partition.feed(source) for source in dag.looked_up]
    chosen = {feed: stored for feed in feeds if (stored := feed.chosen_at_start())}
    read_partial = [feed.source.name for feed, stored in chosen.items() if as_it_stands(tx, stored).event.partial]
    shortfall = shortfall_of(
        partition.inputs,
        lacks_members=bool(missing),
        reads_partial_latest=bool(read_partial),
        after_partial=after_partial,
    )
    apply(partition, WorkerFree(tx.ledger.counters.event, None if built_elsewhere else shortfall))
    if partition.life.state is not State.RUNNING:
        return None
    started = InBatch(partition.key, row.life.revision, {} if built_elsewhere else missing, bool(row.life.shortfall))
    for feed in feeds:
        if found := feed.start_reading(row, chosen.get(feed)):
            note_parents(partition, feed.source, found)
    if missing or row.frozen or row.doubts or row.life.revision > 1:
        _note_what_it_reads(partition, read_partial)
    if dag.runs_users_code:
        for asset in {source.asset for source in dag.asset_inputs if source.runs_users_code}:
            tx.ledger.custom_reads.copy_links(row.id, tx.registry.asset_ids[asset])
    if not dag.maps_keys and dag.asset_inputs and dag.outlets:
        note_reads(partition)
    if row.key == NEXT_RUN:
        tx.ledger.partitions.release_key(row)  # the events from now on are gathered for another run
    return started


def _note_what_it_reads(partition: Partition, read_partial: list[str]) -> None:
    """Record what a starting run goes without. `read_partial` has the inputs whose chosen event is partial."""
    row = partition.row
    inputs = partition.inputs
    row.frozen = None
    for name, counted in inputs.by_name.items():
        counted.progress.ran_without = 1 if name in read_partial else inputs.member_status(name).missing
        if counted.progress.has_versions and name in inputs.doubts and (failed := inputs.doubts[name].failed):
            partition.tx.ledger.versions.forget(row.id, partition.input_id(name), failed)  # it does not read those
    inputs.doubts = row.doubts or {}  # with its past again, which `Inputs.run_with_past` leaves out
    partition.forget_former_parents()
    apply(partition, Recheck())
