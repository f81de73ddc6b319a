"""The warnings in a Dag's status: a count and the latest example of each kind, so that they cannot fill the ledger."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from partwise.ledger.clauses import deleting, updating
from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.schema.definitions import warnings
from partwise.ledger.sql import Queries, Statement


class WarningRow(NamedTuple):
    dag_id: int
    asset: str
    code: str
    times: int
    key: str | None
    message: str
    last_at: int


_ALL = Statement(select(warnings).order_by(warnings.c.asset, warnings.c.code))
_COUNT = updating(
    warnings, ["dag_id", "asset", "code"], ["key", "message", "last_at"], count=warnings.c["count"] + bindparam("times")
)
_DELETE = Statement(warnings.delete().where(OneOf(warnings.c.dag_id, "dag_ids")))
_DELETE_KIND = deleting(warnings, "dag_id", "code")


class Warnings(Queries):
    def all(self) -> list[WarningRow]:
        return self._sql.records(WarningRow, _ALL)

    def add(self, new: WarningRow) -> None:
        """Store a warning, or add to its count if the Dag has one of this kind."""
        if not self._sql.change(_COUNT, of_dag_id=new.dag_id, of_asset=new.asset, of_code=new.code, **new._asdict()):
            self._sql.add(warnings, [new])

    def reword(self, warning: WarningRow, message: str) -> None:
        """Replace a warning's message, and keep its count."""
        self.add(warning._replace(times=0, message=message))

    def clear(self, dag_ids: list[int]) -> None:
        self._sql.change(_DELETE, dag_ids=dag_ids)

    def clear_kind(self, dag_id: int, code: str) -> None:
        self._sql.change(_DELETE_KIND, dag_id=dag_id, code=code)
