"""SQLAlchemy Core statements, compiled once for each database and then run on the driver's own cursor.

Going through `Connection.execute` costs several times what SQLite takes to answer, and ingest runs a few per request.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Dialect

Row = tuple[Any, ...]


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


class Transaction:
    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self._has_arrays = dialect.name == "postgresql"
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

    def _execute(self, statement: Statement, parameters: dict[str, Any]) -> None:
        sql, names, constants = statement.compiled(self._dialect)
        values = [parameters[name] if name in parameters else constants[name] for name in names]
        if not self._has_arrays:
            values = [json.dumps(value) if type(value) is list else value for value in values]
        self._cursor.execute(sql, values)
