"""Statements on PostgreSQL. Writes whose answer nobody needs go out together, with no wait for each."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Dialect, Table

from partwise.ledger.sql import Row, Sql


class PipelinedSql(Sql):
    """Holds writes back, and sends them with the next statement that has an answer, or at `send`."""

    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        super().__init__(cursor, dialect)
        self._unsent: list[tuple[str, Sequence[Any]]] = []

    def send(self) -> None:
        if self._unsent:
            self._after_unsent(*self._unsent.pop())

    def commit(self) -> None:
        self._after_unsent("COMMIT", ())

    def savepoint(self, verb: str) -> None:
        self._unsent.clear()
        super().savepoint(verb)

    def _fetch(self, sql: str, values: Sequence[Any]) -> list[Row]:
        return self._cursor.connection.rows_in(self._after_unsent(sql, values))  # type: ignore[no-any-return]

    def _count_changed(self, sql: str, values: Sequence[Any]) -> int:
        return int(self._after_unsent(sql, values).command_tuples)

    def _write(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._unsent += [(sql, row) for row in rows]

    def _insert_many(self, table: Table, rows: Sequence[Row]) -> None:
        self.send()  # a pipeline cannot hold a COPY
        names = ", ".join(f'"{column.name}"' for column in table.columns)
        with self._cursor.copy(f'COPY "{table.name}" ({names}) FROM STDIN') as copy:
            for row in rows:
                copy.write_row(row)

    def _after_unsent(self, sql: str, values: Sequence[Any]) -> Any:
        statements = [*self._unsent, (sql, values)]
        self._unsent = []
        return self._cursor.connection.run_together(statements)
