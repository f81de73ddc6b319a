"""SQLAlchemy Core statements, compiled once for each database and then run on the driver's own cursor.

Going through `Connection.execute` costs several times what SQLite takes to answer, and ingest runs a few per request.
"""

from collections.abc import Sequence
from functools import cache
from itertools import compress, repeat
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Dialect, Table, bindparam

Row = tuple[Any, ...]

_MANY_ROWS = 20


class _Compiled(NamedTuple):
    sql: str
    names: list[str]
    constants: dict[str, Any]


class Statement:
    def __init__(self, clause: ClauseElement) -> None:
        self._clause = clause
        self._compiled: dict[str, _Compiled] = {}

    def compiled(self, dialect: Dialect) -> _Compiled:
        if dialect.name not in self._compiled:
            result: Any = self._clause.compile(dialect=dialect)
            constants = {name: bind.value for bind, name in result.bind_names.items() if not bind.required}
            self._compiled[dialect.name] = _Compiled(str(result), list(result.positiontup), constants)
        return self._compiled[dialect.name]


@cache
def insert_into(table: Table, columns: tuple[bool, ...] | None = None) -> Statement:
    """Takes rows in the order of the table's columns: all of them, or those that are marked."""
    names = compress(table.columns.keys(), columns or repeat(True))
    return Statement(table.insert().values({name: bindparam(name) for name in names}))


class Transaction:
    """Each dialect has a subclass."""

    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self.changed_rows = 0

    @property
    def wrote(self) -> bool:
        return self.changed_rows > 0

    def rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        self._execute(statement, parameters)
        return self._cursor.fetchall()  # type: ignore[no-any-return]

    def value(self, statement: Statement, **parameters: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, **parameters)
        return rows[0][0] if rows else None

    def change(self, statement: Statement, **parameters: Any) -> int:
        """Run a write, and return how many rows it changed."""
        self._execute(statement, parameters)
        changed: int = self._cursor.rowcount
        self.changed_rows += changed
        return changed

    def change_many(self, statement: Statement, rows: Sequence[Row]) -> None:
        """Each row holds the parameters in the order in which the statement uses them."""
        sql = statement.compiled(self._dialect).sql
        if len(rows) == 1:
            self._cursor.execute(sql, rows[0])  # psycopg opens a pipeline for many, which costs more than one row does
        else:
            self._cursor.executemany(sql, rows)
        self.changed_rows += len(rows)

    def insert(self, table: Table, rows: Sequence[Row]) -> None:
        """Each row holds all the columns, in the table's order."""
        if len(rows) < _MANY_ROWS:
            self.change_many(insert_into(table), rows)
        else:
            self._insert_many(table, rows)
            self.changed_rows += len(rows)

    def _execute(self, statement: Statement, parameters: dict[str, Any]) -> None:
        sql, names, constants = statement.compiled(self._dialect)
        self._cursor.execute(sql, self._bind([parameters[n] if n in parameters else constants[n] for n in names]))

    def _bind(self, values: list[Any]) -> list[Any]:
        return values

    def _insert_many(self, table: Table, rows: Sequence[Row]) -> None:
        raise NotImplementedError
