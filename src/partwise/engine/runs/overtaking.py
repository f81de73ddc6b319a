"""`latest_only`: skips the queued first runs that a newer one has overtaken."""

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.pools import stop_waiting
from partwise.engine.transaction import Transaction
from partwise.ledger.runs import Run
from partwise.planning.happenings import Overtaken
from partwise.planning.states import Priority


def skip_overtaken(tx: Transaction, dag: DagSpec) -> bool:
    """Each value keeps its own newest, and a run that someone asked for stays. Returns whether any may start yet."""
    ledger, state, most = tx.ledger, tx.state_of(dag), 2 * limits.PARTITIONS_IN_A_STEP
    queued = ledger.runs.next_queued(state.id, Priority.LIVE, most)
    first_runs = sorted((run for run in queued if run.cause.is_automatic and run.revision == 1), key=_age)
    newest = set({_value(tx, dag, run): run.id for run in first_runs}.values())
    overtaken = [run for run in first_runs if run.id not in newest]
    for run in overtaken:
        _skip(tx, run)
    is_behind = tx.timekeeping.fires and dag.clock and (state.owed_ticks or (state.tick_at or tx.now + 1) <= tx.now)
    if is_behind or (overtaken and len(queued) == most):
        ledger.dag_states.save(state).due_at = tx.now  # its timer puts it back in the queue
        return False
    return True


def _age(run: Run) -> tuple[int, int]:
    return run.sort_at, run.id


def _value(tx: Transaction, dag: DagSpec, run: Run) -> str:
    """A run's key without its time. Keys that have no time all compete."""
    date = next((row.date for row in tx.ledger.partitions.of_run(run.id)), None)
    if run.key is None or date is None:
        return ""
    if period := dag.own_period or dag.text_period:
        return period.split(run.key)[0]
    time = tx.registry.graph.time_part(dag, date)
    return run.key.replace(time, "") if time and time in run.key else ""


def _skip(tx: Transaction, run: Run) -> None:
    if rows := tx.ledger.partitions.of_run(run.id):
        apply(Partition(tx, rows[0]), Overtaken())
    else:
        stop_waiting(tx, run)
        tx.ledger.runs.delete(run)
