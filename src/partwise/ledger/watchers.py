"""Where each watcher has got to."""

from dataclasses import dataclass

from partwise.jsontext import Json
from partwise.ledger import schema
from partwise.ledger.clauses import selecting
from partwise.ledger.sql import Sql
from partwise.ledger.store import JSON, Mapping, Store


@dataclass(slots=True)
class WatcherState:
    id: int
    name: str
    polled_at: int | None = None
    failing_since: int | None = None
    error: str | None = None
    warned_at: int | None = None
    warning: str | None = None
    cursor: Json | None = None


_MAPPING = Mapping(schema.watchers, WatcherState, cursor=JSON)
_BY_NAME = selecting(schema.watchers, "name")


class Watchers(Store[WatcherState]):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql, _MAPPING)

    def by_name(self, name: str) -> WatcherState:
        """A watcher that has never polled has no row yet, and the id 0."""
        return next(iter(self._select(_BY_NAME, name=name)), WatcherState(0, name))
