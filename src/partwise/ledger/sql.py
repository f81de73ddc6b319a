"""SQLAlchemy Core statements, compiled once for each database and then run on the driver's own cursor.

Going through `Connection.execute` costs several times what SQLite takes to answer, and ingest runs a few per request.

Writes are gathered, so that they go out in batches. Nobody has to flush: before a statement runs, all that is pending
for the tables that it names is written.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import compress, repeat, starmap
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ClauseElement, Dialect, Table, bindparam
from sqlalchemy.sql.util import find_tables

Row = tuple[Any, ...]
_Record = TypeVar("_Record")

_MANY_ROWS = 20


class _Compiled(NamedTuple):
    sql: str
    names: list[str]
    constants: dict[str, Any]
    tables: set[Any]


class Statement:
    """A statement that is compiled on first use. Give `table` if it is text, whose tables cannot be seen."""

    def __init__(self, clause: ClauseElement, table: Table | None = None) -> None:
        self._clause = clause
        self._table = table
        self._compiled: dict[str, _Compiled] = {}

    def compiled(self, dialect: Dialect) -> _Compiled:
        if dialect.name not in self._compiled:
            result: Any = self._clause.compile(dialect=dialect)
            constants = {name: bind.value for bind, name in result.bind_names.items() if not bind.required}
            tables = {self._table, *find_tables(self._clause, check_columns=True, include_crud=True)} - {None}
            self._compiled[dialect.name] = _Compiled(str(result), list(result.positiontup), constants, tables)
        return self._compiled[dialect.name]


@cache
def insert_into(table: Table, columns: tuple[bool, ...] | None = None) -> Statement:
    """Build an insert that takes rows in the order of the table's columns: all of them, or those that are marked."""
    names = compress(table.columns.keys(), columns or repeat(True))
    return Statement(table.insert().values({name: bindparam(name) for name in names}))


class Sql:
    """The cursor of one transaction. Each dialect has a subclass."""

    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        self.changed_rows = 0
        self.pending: dict[Table, Callable[[], None]] = {}  # by table: what writes its gathered changes
        self._cursor = cursor
        self._dialect = dialect
        self._new_rows: dict[Table, list[Row]] = {}

    def rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        return self._fetch(*self._with_values(self._prepare(statement), parameters))

    def written_rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        """Run a query without first writing pending changes.

        The caller must hold every row that those could concern.
        """
        return self._fetch(*self._with_values(statement.compiled(self._dialect), parameters))

    def value(self, statement: Statement, **parameters: Any) -> Any:
        """Return the first column of the first row, or None."""
        rows = self.rows(statement, **parameters)
        return rows[0][0] if rows else None

    def number(self, statement: Statement, **parameters: Any) -> int | None:
        """Return the `value` of a query that selects a number."""
        return self.value(statement, **parameters)  # type: ignore[no-any-return]

    def column(self, statement: Statement, **parameters: Any) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.rows(statement, **parameters)]

    def records(self, kind: Callable[..., _Record], statement: Statement, **parameters: Any) -> list[_Record]:
        """Return each row as a record whose fields are the query's columns."""
        return list(starmap(kind, self.rows(statement, **parameters)))

    def change(self, statement: Statement, **parameters: Any) -> int:
        """Run a write, and return how many rows it changed."""
        changed = self._count_changed(*self._with_values(self._prepare(statement), parameters))
        self.changed_rows += changed
        return changed

    def change_many(self, statement: Statement, rows: Sequence[Row]) -> None:
        """Run a statement once for each row.

        Each row holds the parameters in the order in which the statement uses them.
        """
        sql = self._prepare(statement).sql
        if rows:
            self._write(sql, rows)
        self.changed_rows += len(rows)

    def change_alike(self, statement: Statement, values: Row, ids: list[int]) -> None:
        """Give several rows the same values. The list of their ids is the statement's last parameter."""
        self._write(self._prepare(statement).sql, [self._bind([*values, ids])])
        self.changed_rows += len(ids)

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        """Insert rows into a table. Each row holds all the columns, in the table's order."""
        if len(rows) < _MANY_ROWS:
            self.change_many(insert_into(table), rows)
        else:
            self._insert_many(table, rows)
            self.changed_rows += len(rows)

    def add(self, table: Table, rows: Sequence[Row]) -> None:
        """Insert rows later, in one statement with the table's other new rows."""
        if table in self._new_rows:
            self._new_rows[table] += rows
        elif rows:
            self._new_rows[table] = list(rows)
            self.pending[table] = partial(self._insert_gathered, table)

    def flush(self) -> None:
        while self.pending:
            self.pending.popitem()[1]()

    def send(self) -> None:
        """Have the database carry out all writes so far, so that any error of theirs is raised now."""

    def commit(self) -> None:
        self._cursor.connection.commit()

    def go_on_as(self, fresh: "Sql") -> None:
        """Take over the cursor of the next transaction, after a commit."""
        self._cursor = fresh._cursor
        self.changed_rows = 0

    def savepoint(self, verb: str) -> None:
        """Make, release or roll back to the savepoint.

        `verb` is SAVEPOINT, RELEASE or ROLLBACK TO. What is pending now is dropped.
        """
        self.pending.clear()
        self._new_rows.clear()
        self._cursor.execute(f"{verb} step")

    def _insert_gathered(self, table: Table) -> None:
        self.insert(table, self._new_rows.pop(table))

    def _prepare(self, statement: Statement) -> _Compiled:
        compiled = statement.compiled(self._dialect)
        if not compiled.tables.isdisjoint(self.pending):
            for table in compiled.tables.intersection(self.pending):
                self.pending.pop(table)()
        return compiled

    def _with_values(self, compiled: _Compiled, parameters: dict[str, Any]) -> tuple[str, list[Any]]:
        sql, names, constants, _ = compiled
        return sql, self._bind([parameters[name] if name in parameters else constants[name] for name in names])

    def _fetch(self, sql: str, values: Sequence[Any]) -> list[Row]:
        return self._cursor.execute(sql, values).fetchall()  # type: ignore[no-any-return]

    def _count_changed(self, sql: str, values: Sequence[Any]) -> int:
        return self._cursor.execute(sql, values).rowcount  # type: ignore[no-any-return]

    def _write(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._cursor.executemany(sql, rows)

    def _bind(self, values: list[Any]) -> list[Any]:
        return values

    def _insert_many(self, table: Table, rows: Sequence[Row]) -> None:
        raise NotImplementedError


class Queries:
    """The base of each class that holds the queries of one subject. One object serves one transaction."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
