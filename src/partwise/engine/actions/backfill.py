"""Runs a range of a Dag's partitions, behind live work. It queues a few hundred at a time, and survives a restart."""

from partwise.catalog.specs import DagSpec
from partwise.engine.actions.backfill_selection import sort_out
from partwise.engine.actions.backfill_targets import STEP, next_targets
from partwise.engine.attempts.lines import requeue_dag
from partwise.engine.attempts.pools import stop_waiting
from partwise.engine.partitions.opening import drop_partition, has_records, open_partition
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.mark_success import succeed_without_tasks
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, NotFound
from partwise.jsontext import Json
from partwise.ledger.backfills import Backfill, Selection
from partwise.ledger.runs import Run
from partwise.partitions.instants import SECOND
from partwise.planning.existence import Openers, should_exist
from partwise.planning.happenings import BackfillCancelled, DeferredRunEnded, RunAsked
from partwise.planning.states import BackfillState, Priority, RunCause, State, Which
from partwise.secrets.masking import masked_json

_MOST_TOTALLED = 20_000


def count_partitions(tx: Transaction, dag_name: str, selection: Selection) -> int | None:
    """Count the partitions that a backfill is going to run. Return None if there are too many to look at."""
    dag = tx.registry.graph.dag(dag_name)
    cursor = None
    total = 0
    seen = 0
    in_line: set[str] = set()
    while seen < _MOST_TOTALLED:
        partitions, cursor = next_targets(tx, dag, selection, cursor)
        total = total + len(sort_out(partitions, selection, in_line)[0])
        seen = seen + STEP
        if cursor is None:
            return total
    return None


def start_backfill(tx: Transaction, actor: str, dag_name: str, selection: Selection) -> Backfill:
    backfill = Backfill(tx.ledger.counters.next_other(), tx.registry.dag_ids[dag_name], selection, tx.now, tx.now)
    ends = {} if selection.keys else {"first": selection.first, "last": selection.last}
    detail: Json = {"keys": (selection.keys or [])[:20], "which": selection.which, "force": selection.force, **ends}
    detail |= {option: True for option in ("newest_first", "mark_success") if getattr(selection, option)}
    detail |= {"params": masked_json(selection.params)} if selection.params else {}
    tx.audit(actor, "backfill", dag_name, None, backfill=backfill.id, **detail)
    step_backfill(tx, tx.ledger.backfills.save(backfill))
    return backfill


def step_backfill(tx: Transaction, backfill: Backfill) -> None:
    dag = tx.registry.dag_by_id(backfill.dag_id)
    backfill.due_at = None
    if dag is None:
        backfill.state = BackfillState.CANCELLED
    elif dag.error or tx.state_of(dag).is_counting or (backfill.selection.mark_success and tx.state_of(dag).replay):
        backfill.due_at = tx.now + SECOND
    # With enough runs queued it rests, and is due again when one of them starts.
    elif tx.ledger.runs.queued_count_of_backfill(backfill.id) < STEP:
        partitions, backfill.cursor = next_targets(tx, dag, backfill.selection, backfill.cursor)
        wanted, lacking = sort_out(partitions, backfill.selection, set())
        for partition in wanted:
            if backfill.selection.mark_success:
                _mark(tx, dag, partition.key, backfill)
            else:
                _queue(open_partition(partition), backfill)
        backfill.not_ready += lacking
        if backfill.cursor is None:
            backfill.state = BackfillState.PLANNED
            backfill.due_at = None  # a mark has made it due, as any run of its own does that starts
            requeue_dag(tx, backfill.dag_id)
        else:
            backfill.due_at = tx.now
    tx.ledger.backfills.save(backfill)


def _queue(partition: Partition, backfill: Backfill) -> None:
    """Queue one partition of a backfill. A backfill of failed runs that has no params keeps theirs."""
    selection = backfill.selection
    failed = partition.latest_run() if selection.which is Which.FAILED and not selection.params else None
    run = apply(partition, RunAsked(RunCause.BACKFILL, selection.force, backfill.id))
    if run and failed:
        partition.tx.ledger.runs.save(run).conf = failed.conf


def _mark(tx: Transaction, dag: DagSpec, key: str, backfill: Backfill) -> None:
    """Mark one partition of a backfill as a success.

    With `depends_on_past`, this replaces a real run that the mark before it has queued.
    """
    partition = open_partition(Partition.of(tx, dag, key))
    if partition.row.run_id:
        run = tx.ledger.runs[partition.row.run_id]
        run.cause = RunCause.BACKFILL
        run.forced = True
        run.backfill_id = backfill.id
    else:
        asked = apply(partition, RunAsked(RunCause.BACKFILL, forced=True, backfill_id=backfill.id))
        assert asked is not None
        run = asked
    succeed_without_tasks(tx, dag, run, built_elsewhere=True)


def cancel_backfill(tx: Transaction, actor: str, backfill_id: int) -> Backfill:
    """Withdraw the runs that have not started, and leave their partitions as they were."""
    backfill = find_backfill(tx, backfill_id)
    queued = tx.ledger.runs.queued_by_backfill(backfill.id)
    if backfill.state is not BackfillState.PLANNING and not queued:
        raise Conflict(f"Backfill {backfill.id} has nothing left to start.", field="backfill")
    meant = _partitions_listed(tx, backfill) + backfill.selection.withdrawn
    if backfill.state is BackfillState.PLANNING:
        meant = max(meant, backfill.selection.total or 0)
    backfill.state = BackfillState.CANCELLED
    backfill.due_at = None
    for run in queued:
        if run.priority is not Priority.LIVE:  # those have become live work
            _withdraw(tx, run)
    backfill.selection = backfill.selection._replace(withdrawn=meant - _partitions_listed(tx, backfill))
    requeue_dag(tx, backfill.dag_id)  # it starts no run while it is being marked
    tx.audit(actor, "cancel", tx.registry.dag_names[backfill.dag_id], backfill=backfill.id)
    return tx.ledger.backfills.save(backfill)


def find_backfill(tx: Transaction, backfill_id: int) -> Backfill:
    if (backfill := tx.ledger.backfills.find(backfill_id)) is None:
        raise NotFound(f"There is no backfill {backfill_id}.", field="backfill")
    return backfill


def _partitions_listed(tx: Transaction, backfill: Backfill) -> int:
    return sum(tx.ledger.runs.counts_of_backfill(backfill.id).values())


def _withdraw(tx: Transaction, run: Run) -> None:
    stop_waiting(tx, run)
    for partition in [Partition(tx, row) for row in tx.ledger.partitions.of_run(run.id)]:
        life = partition.life
        if State.WAITING in (life.state, life.state_before) and not _open_anyway(partition, run):
            tx.ledger.runs.delete(run)
            drop_partition(partition)
        elif run.priority is Priority.ON_HOLD:
            tx.ledger.runs.delete(run)
            apply(partition, DeferredRunEnded())
        else:
            apply(partition, BackfillCancelled())


def _open_anyway(partition: Partition, run: Run) -> bool:
    """Tell whether a partition would be open by now without this run."""
    if partition.dag is None or not partition.is_current:
        return True
    openers = Openers(
        has_records(partition, beyond_runs=1), _has_clock_opened(partition, run), _has_watermark_opened(partition)
    )
    return should_exist(partition.dag, partition.inputs, openers)


def _has_clock_opened(partition: Partition, run: Run) -> bool:
    row = partition.row
    if partition.dag and partition.dag.clock:
        # A tick leaves a partition waiting only for its past. It came before the backfill, or has made that live work.
        return partition.dag.runs_in_order and (row.opened_at < run.queued_at or row.life.priority is Priority.LIVE)
    since = partition.dag_state.clock_since
    if (
        since is None
        or not (partition.dag and partition.dag.opens_by_clock)
        or row.start_at is None
        or row.end_at is None
    ):
        return False
    return since < row.end_at and row.start_at <= partition.tx.now


def _has_watermark_opened(partition: Partition) -> bool:
    row = partition.row
    if row.start_at is None or row.end_at is None:
        return False
    return any(
        applied.has_opened(*matcher.window_bounds(row.start_at, row.end_at))
        for name, applied in partition.dag_state.watermarks.items()
        if (matcher := partition.sources[name].matcher)
    )
