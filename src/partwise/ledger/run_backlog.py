"""The events that tasks have reported with their success, and that are still to be stored."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from partwise.ledger.clauses import deleting, matching
from partwise.ledger.schema.runs import run_backlog
from partwise.ledger.sql import Queries, Statement


class BacklogStep(NamedTuple):
    """Holds as many of one outlet's events as one transaction stores."""

    id: int
    dag_id: int
    run_id: int
    asset_id: int
    content: str


class BacklogOwner(NamedTuple):
    dag_id: int
    run_id: int
    asset_id: int


_FIRST = Statement(select(run_backlog).where(*matching(run_backlog, "dag_id")).order_by(run_backlog.c.id).limit(1))
_OWNERS = Statement(select(*run_backlog.c[BacklogOwner._fields]).distinct())
_DELETE = deleting(run_backlog, "id")


class RunBacklog(Queries):
    def add(self, steps: Sequence[BacklogStep]) -> None:
        self._sql.add(run_backlog, steps)

    def first(self, dag_id: int) -> BacklogStep | None:
        return next(iter(self._sql.records(BacklogStep, _FIRST, dag_id=dag_id)), None)

    def owners(self) -> list[BacklogOwner]:
        return self._sql.records(BacklogOwner, _OWNERS)

    def delete(self, step: BacklogStep) -> None:
        self._sql.change(_DELETE, id=step.id)
