"""PostgreSQL, through psycopg."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sqlalchemy import URL, Engine, Table, create_engine
from sqlalchemy.pool import NullPool

from partwise.errors import InvalidValue, needs_extra
from partwise.ledger.dialects.base import Backend
from partwise.ledger.sql import Row, Sql

# A database whose machine has vanished must become an error, not a wait without end.
_PATIENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_WRITER_LOCK, _PRESENCE_LOCKS = 0x70617274, 0x77697365


class _Sql(Sql):
    def _insert_many(self, table: Table, rows: Sequence[Row]) -> None:
        names = ", ".join(f'"{column.name}"' for column in table.columns)
        with self._cursor.copy(f'COPY "{table.name}" ({names}) FROM STDIN') as copy:
            for row in rows:
                copy.write_row(row)


class PostgreSQL(Backend):
    begin_write = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITER_LOCK}, 0)"
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    sql = _Sql

    def __init__(self, url: URL) -> None:
        try:
            import psycopg
        except ImportError:
            raise InvalidValue(needs_extra("PostgreSQL", "postgres")) from None
        from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

        self._driver = psycopg
        self._url = url.set(drivername="postgresql+psycopg")
        self.dialect = PGDialect_psycopg(paramstyle="format")  # type: ignore[no-untyped-call]
        self.outages = (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.errors.ReadOnlySqlTransaction,
            OSError,
        )

    def connect(self, *, writer: bool) -> Any:
        given = self._url.translate_connect_args(username="user", database="dbname") | dict(self._url.query)
        options: dict[str, Any] = {"application_name": "partwise", **_PATIENCE, **given}
        connection = self._driver.connect(autocommit=True, client_encoding="utf8", **options)
        # Every statement has an index. A plan made while a table was empty must not scan it once it is large.
        connection.execute("SET enable_seqscan = off; SET jit = off")
        if writer:
            # A frozen server must not hold the writers' lock for ever.
            connection.execute("SET idle_in_transaction_session_timeout = '60s'")
            # Nor may one whose machine has vanished go on counting as alive.
            connection.execute(
                "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
            )
            if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
                connection.execute("SET synchronous_commit = on")
        return connection

    def migrating(self, connection: Any) -> AbstractContextManager[Engine]:
        return nullcontext(create_engine(self._url, poolclass=NullPool))

    def announce(self, owner: int, connection: Any) -> None:
        connection.execute(f"SELECT pg_advisory_lock({_PRESENCE_LOCKS}, {owner:d})")

    def present(self, cursor: Any) -> set[int]:
        cursor.execute(
            f"SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = {_PRESENCE_LOCKS} "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        return {owner for (owner,) in cursor.fetchall()}
