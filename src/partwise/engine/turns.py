"""The line of Dags that may have a run to start. There is one for each priority."""

from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import HELD


def join(work: Work, dag_id: int, priority: int) -> None:
    """Put a Dag in line for a worker, unless it is there already."""
    if (dag_id, priority) not in work.turns:
        work.turns.add((dag_id, priority))
        if work.tx.value(queries.HAS_TURN, dag_id=dag_id, priority=priority) is None:
            work.new_rows(schema.turns).append((dag_id, priority, work.counters.start))


def priorities_queued(work: Work, dag_id: int) -> set[int]:
    """The priorities at which a Dag has a run queued."""
    return set(work.rows(queries.PRIORITIES_QUEUED, dag_id=dag_id)[0]) - {None}


def rejoin(work: Work, dag_id: int) -> bool:
    """Put a Dag in each line for which it has a run queued. Returns whether it also has a held run."""
    queued = priorities_queued(work, dag_id)
    for priority in queued - {HELD}:
        join(work, dag_id, priority)
    return HELD in queued


def go_to_back(work: Work, dag_id: int, priority: int) -> None:
    work.tx.change(queries.MOVE_TURN, of_dag_id=dag_id, of_priority=priority, turn=work.counters.start)
    work.turns.add((dag_id, priority))


def leave(work: Work, dag_id: int, priority: int) -> None:
    work.tx.change(queries.DELETE_TURN, dag_id=dag_id, priority=priority)
    work.turns.discard((dag_id, priority))
