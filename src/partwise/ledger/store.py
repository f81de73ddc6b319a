"""Records that one transaction has read or made. Each row is one object, and only changed columns are written."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from itertools import compress
from operator import attrgetter, ne
from typing import Any, Generic, Protocol, TypeVar

from sqlalchemy import Boolean, Table, bindparam, select

from partwise.jsontext import to_json
from partwise.ledger import records, schema
from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.statements import Row, Statement, Transaction


class _Record(Protocol):
    id: int


Record = TypeVar("Record", bound=_Record)


class Mapping(Generic[Record]):
    def __init__(self, table: Table, kind: Callable[..., Record], *json_columns: str) -> None:
        names = [each.name for each in fields(kind)]  # type: ignore[arg-type]
        assert names == table.columns.keys()
        self.table = table
        self.by_id = Statement(select(table).where(table.c.id == bindparam("id")))
        self.by_ids = Statement(select(table).where(OneOf(table.c.id, "ids")))
        self.update = cache(self._update)
        self._kind = kind
        self._values = attrgetter(*names)
        self._json = [names.index(name) for name in json_columns]
        self._flags = [place for place, column in enumerate(table.columns) if isinstance(column.type, Boolean)]

    def record(self, row: Row) -> Record:
        values = list(row)
        for place in self._json:
            if values[place] is not None:
                values[place] = json.loads(values[place])
        for place in self._flags:
            values[place] = bool(values[place])
        return self._kind(*values)

    def row(self, record: Record) -> Row:
        values = list(self._values(record))
        for place in self._json:
            if values[place] is not None:
                values[place] = to_json(values[place])
        return tuple(values)

    def _update(self, differs: tuple[bool, ...]) -> Statement:
        names = compress(self.table.columns.keys(), differs)
        update = self.table.update().where(self.table.c.id == bindparam("row_id"))
        return Statement(update.values({name: bindparam(f"new_{name}") for name in names}))


COUNTERS = Mapping(schema.counters, records.Counters)
DAG_STATES = Mapping(schema.dag_states, records.DagState, "feeds", "replay")
PARTITIONS = Mapping(schema.partitions, records.Partition, "frozen", "progress")
RUNS = Mapping(schema.runs, records.Run, "missing")
ATTEMPTS = Mapping(schema.attempts, records.Attempt, "result")
WATCHERS = Mapping(schema.watchers, records.WatcherState, "cursor")
DESTINATIONS = Mapping(schema.destinations, records.Destination)
BACKFILLS = Mapping(schema.backfills, records.Backfill, "selection", "cursor")


class Store(Generic[Record]):
    def __init__(self, tx: Transaction, mapping: Mapping[Record]) -> None:
        self._tx = tx
        self._mapping = mapping
        self._records: dict[int, Record] = {}
        self._stored: dict[int, Row] = {}
        self._changed: dict[int, Record] = {}

    def find(self, record_id: int) -> Record | None:
        """The id may be any number that a user typed."""
        if record_id not in self._records and 0 < record_id < 2**63:
            self._adopt(self._tx.rows(self._mapping.by_id, id=record_id))
        return self._records.get(record_id)

    def __getitem__(self, record_id: int) -> Record:
        found = self._records.get(record_id) or self.find(record_id)
        assert found is not None, f"{self._mapping.table.name} has no row {record_id}"
        return found

    def preload(self, ids: Iterable[int]) -> None:
        if len(absent := [each for each in ids if each not in self._records]) > 1:
            self._adopt(self._tx.rows(self._mapping.by_ids, ids=absent))

    def select(self, statement: Statement, **parameters: Any) -> list[Record]:
        """The statement sees this transaction's own changes."""
        self.flush()
        return self._adopt(self._tx.rows(statement, **parameters))

    def save(self, record: Record) -> Record:
        """Add a new record, or note that a known one changed."""
        self._records[record.id] = self._changed[record.id] = record
        return record

    def forget(self, record: Record) -> None:
        """For a row that is being deleted."""
        for known in (self._records, self._stored, self._changed):
            known.pop(record.id, None)

    def flush(self) -> None:
        if not self._changed:
            return
        inserts: list[Row] = []
        updates: dict[tuple[bool, ...], list[Row]] = defaultdict(list)
        for record_id, record in self._changed.items():
            row, old = self._mapping.row(record), self._stored.get(record_id)
            self._stored[record_id] = row
            if old is None:
                inserts.append(row)
            elif row != old:
                differs = tuple(map(ne, row, old))
                updates[differs].append((*compress(row, differs), record_id))
        self._changed.clear()
        # Updates go first: a run that ended makes room, under the unique index, for the next one of its partition.
        for differs, rows in updates.items():
            self._tx.change_many(self._mapping.update(differs), rows)
        if inserts:
            self._tx.insert(self._mapping.table, inserts)

    def _adopt(self, rows: list[Row]) -> list[Record]:
        for row in rows:
            if row[0] not in self._records:
                self._records[row[0]] = self._mapping.record(row)
                self._stored[row[0]] = row
        return [self._records[row[0]] for row in rows]
