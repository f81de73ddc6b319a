"""The outbox of alerts, and each destination's place in it."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam

from partwise.ledger.clauses import page_by_id, selecting
from partwise.ledger.paging import Paging
from partwise.ledger.schema import destinations, outbox
from partwise.ledger.sql import Sql, Statement
from partwise.ledger.store import Mapping, Store
from partwise.planning.states import AlertKind


class Alert(NamedTuple):
    id: int
    at: int
    kind: AlertKind
    dag_id: int
    key: str | None
    run_id: int | None


@dataclass(slots=True)
class Destination:
    id: int
    name: str
    sent_through: int  # its place in the outbox
    busy_until: int = 0  # a scheduler is sending to it, or it failed and is left alone for a while
    failures: int = 0


_MAPPING = Mapping(destinations, Destination)
_BY_NAME = selecting(destinations, "name")
_DELETE_OLD = Statement(outbox.delete().where(outbox.c.at < bindparam("cutoff")))


class Outbox:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, alert: Alert) -> None:
        self._sql.add(outbox, [alert])

    def page(self, paging: Paging) -> list[Alert]:
        stored = map(Alert._make, page_by_id(self._sql, outbox, paging))
        return [alert._replace(kind=AlertKind(alert.kind)) for alert in stored]

    def delete_before(self, cutoff: int) -> None:
        self._sql.change(_DELETE_OLD, cutoff=cutoff)


class Destinations(Store[Destination]):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql, _MAPPING)

    def by_name(self, name: str) -> Destination | None:
        return next(iter(self._select(_BY_NAME, name=name)), None)
