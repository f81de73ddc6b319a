"""Does what has come due, a bounded amount in each transaction and each Dag in its turn."""

from partwise.catalog.specs import DagSpec
from partwise.engine import backfill, clock, replay, watermarks
from partwise.engine.decisions import decide
from partwise.engine.dispatch import release
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.ledger import queries
from partwise.ledger.records import WAITING, DagState
from partwise.partitions.instants import MINUTE

_DAGS_PER_STEP = 50
_ROWS_PER_STEP = 2_000


def fire_due(work: Work) -> None:
    for partition in work.partitions.select(queries.PARTITIONS_DUE, now=work.now, limit=watermarks.STEP):
        dag = work.registry.dag_by_id(partition.dag_id)
        if dag is None or (partition.state == WAITING and replay.is_rebuilding(work.state_of(dag))):
            partition.due_at = None  # the replay decides it, now or when the Dag comes back
        elif dag.error or work.state_of(dag).replay:
            partition.due_at = work.now + (MINUTE if dag.error else MINUTE // 60)
        else:
            decide(Tally(work, dag, partition))
        work.partitions.save(partition)
    budget = work.tx.changed_rows + _ROWS_PER_STEP
    for state in work.dag_states.select(queries.DAGS_DUE, now=work.now, limit=_DAGS_PER_STEP):
        _step_dag(work, work.registry.dag_by_id(state.id), state)
        work.flush()
        if work.tx.changed_rows >= budget:
            break
    for each in work.backfills.select(queries.BACKFILLS_DUE, now=work.now, limit=1):
        backfill.step(work, each)


def _step_dag(work: Work, dag: DagSpec | None, state: DagState) -> None:
    if dag is None or dag.error:
        state.due_at = None if dag is None else work.now + MINUTE
    else:
        if state.replay:
            replay.step(work, dag, state)
            if state.replay is None:
                release(work, state)
        if state.replay is None:
            watermarks.sweep(work, dag)
            clock.step(work, dag, state)
        set_due(work, state)
    work.dag_states.save(state)


def set_due(work: Work, state: DagState) -> None:
    """Unfinished work is due now, which is behind the Dags that have been waiting for their turn."""
    busy = state.replay is not None or watermarks.needs_sweep(state)
    state.due_at = work.now if busy else None if state.tick_at is None else max(state.tick_at, work.now)


def hurry_reruns(work: Work) -> bool:
    """Start the pending re-runs of the Dag furthest upstream, so that those below run once. False if there is none."""
    pending = [each for each in work.partitions.select(queries.RERUNS_PENDING) if each.state != WAITING]
    for name in work.registry.graph.order:
        dag, dag_id = work.registry.graph.dags[name], work.registry.dag_ids[name]
        if dag.error is None and (own := [partition for partition in pending if partition.dag_id == dag_id]):
            for partition in own:
                partition.rerun_at = work.now
                decide(Tally(work, dag, partition))
            return True
    return False
