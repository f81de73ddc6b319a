"""The Dags that may have a run to start, in the order in which they get a worker. Each priority has its queue."""

from sqlalchemy import select

from partwise.ledger.clauses import deleting, matching, updating
from partwise.ledger.counters import Counters
from partwise.ledger.schema import dag_queue
from partwise.ledger.sql import Sql, Statement
from partwise.planning.states import Priority

_PLACE = Statement(select(dag_queue.c.place).where(*matching(dag_queue, "dag_id", "priority")))
_MOVE = updating(dag_queue, ["dag_id", "priority"], ["place"])
_DELETE = deleting(dag_queue, "dag_id", "priority")


class DagQueue:
    def __init__(self, sql: Sql, counters: Counters) -> None:
        self._sql = sql
        self._counters = counters
        self._known: set[tuple[int, Priority]] = set()  # to be in the table

    def join(self, dag_id: int, priority: Priority) -> None:
        """Put a Dag at the back, unless it is in the queue already."""
        if (dag_id, priority) not in self._known:
            self._known.add((dag_id, priority))
            if self._sql.value(_PLACE, dag_id=dag_id, priority=priority.value) is None:
                self._sql.add(dag_queue, [(dag_id, priority.value, self._counters.start)])

    def move_to_back(self, dag_id: int, priority: Priority) -> None:
        self._sql.change(_MOVE, of_dag_id=dag_id, of_priority=priority.value, place=self._counters.start)
        self._known.add((dag_id, priority))

    def leave(self, dag_id: int, priority: Priority) -> None:
        self._sql.change(_DELETE, dag_id=dag_id, priority=priority.value)
        self._known.discard((dag_id, priority))
