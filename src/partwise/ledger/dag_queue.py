"""The Dags that may have a task to start, in the order in which they get a worker. Each priority has its queue."""

from partwise.ledger.clauses import deleting, updating, upserting
from partwise.ledger.schema import dag_queue
from partwise.ledger.sql import Sql
from partwise.planning.states import Priority

_JOIN = upserting(dag_queue, replace=False)
_MOVE = updating(dag_queue, ["dag_id", "priority"], ["place"])
_DELETE = deleting(dag_queue, "dag_id", "priority")


class DagQueue:
    """A Dag's `place` is the number of turns that had been taken when it joined, so the lowest has waited longest."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._known: set[tuple[int, Priority]] = set()  # to be in the table

    def join(self, dag_id: int, priority: Priority, place: int) -> None:
        """One that is in the queue already keeps its place."""
        if (dag_id, priority) not in self._known:
            self._known.add((dag_id, priority))
            self._sql.change(_JOIN, dag_id=dag_id, priority=priority, place=place)

    def move(self, dag_id: int, priority: Priority, place: int) -> None:
        self._sql.change(_MOVE, of_dag_id=dag_id, of_priority=priority, place=place)
        self._known.add((dag_id, priority))

    def leave(self, dag_id: int, priority: Priority) -> None:
        self._sql.change(_DELETE, dag_id=dag_id, priority=priority)
        self._known.discard((dag_id, priority))
