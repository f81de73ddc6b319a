"""All that differs between SQLite and PostgreSQL.

Both run one writing transaction at a time. Ids therefore commit in order, and no decision races another.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import URL, Boolean, Column, ColumnElement, Dialect, Engine, and_, bindparam, create_engine
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.pool import NullPool, StaticPool
from sqlalchemy.types import NullType

from partwise.errors import InvalidValue


class OneOf(ColumnElement[bool]):
    """`column IN (...)` for a list of any length, as one parameter, so that the statement is compiled once."""

    inherit_cache = False
    type = Boolean()
    _is_implicitly_boolean = True

    def __init__(self, column: ColumnElement[Any], name: str) -> None:
        self.column = column
        self.values = bindparam(name, type_=NullType())


@compiles(OneOf, "sqlite")
def _one_of_in_sqlite(element: OneOf, compiler: Any, **options: Any) -> str:
    column, values = compiler.process(element.column, **options), compiler.process(element.values, **options)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(OneOf, "postgresql")
def _one_of_in_postgresql(element: OneOf, compiler: Any, **options: Any) -> str:
    return f"{compiler.process(element.column, **options)} = ANY({compiler.process(element.values, **options)})"


class OneOfKeys(OneOf):
    """`OneOf` for the second column of a unique index, whose first column equals the parameter of its name."""

    inherit_cache = False

    def __init__(self, first: Column[Any], column: Column[Any], name: str) -> None:
        super().__init__(column, name)
        self.table = column.table
        self.scope = and_(first == bindparam(first.name), column.is_not(None))


@compiles(OneOfKeys, "sqlite")
def _one_of_keys_in_sqlite(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    return f"{compiler.process(element.scope, **options)} AND {_one_of_in_sqlite(element, compiler, **options)}"


@compiles(OneOfKeys, "postgresql")
def _one_of_keys_in_postgresql(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    # With ANY on the second column, a plan made while the table was small reads all the rows that match the first.
    scope, column, values = (
        compiler.process(part, **options) for part in (element.scope, element.column, element.values)
    )
    lookup = f"SELECT id FROM {element.table.name} WHERE {scope} AND {column} = wanted"
    return f"id = ANY(ARRAY(SELECT ({lookup}) FROM unnest({values}::text[]) AS wanted))"


class Backend:
    begin_write: ClassVar[str]
    begin_read: ClassVar[str]
    dialect: Dialect
    outages: tuple[type[Exception], ...]  # errors that say "not now", as opposed to a mistake in a statement
    has_one_connection = False

    def connect(self, *, writer: bool) -> Any:
        raise NotImplementedError

    def engine(self, connection: Any) -> Engine:
        """A SQLAlchemy engine around an open connection, for creating and migrating tables."""
        raise NotImplementedError

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        yield

    def announce(self, owner: int, connection: Any) -> None:
        """Show that a scheduler is alive, in a way that ends with its process."""

    def present(self, cursor: Any) -> set[int]:
        """The schedulers that are alive."""
        return set()

    def close(self) -> None:
        pass


class SQLite(Backend):
    begin_write = "BEGIN IMMEDIATE"
    begin_read = "BEGIN"

    def __init__(self, path: Path | None) -> None:
        self.dialect = sqlite.dialect()
        self.outages = (sqlite3.OperationalError, OSError)
        self.has_one_connection = path is None
        self._path = path
        self._lock: int | None = None
        self._presence: int | None = None

    def connect(self, *, writer: bool) -> Any:
        connection = sqlite3.connect(
            self._path or ":memory:", isolation_level=None, check_same_thread=False, timeout=30, cached_statements=512
        )
        try:
            if writer:
                # FULL syncs the log at each commit, which is what lets an acknowledged event survive a power cut.
                for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-32768"):
                    connection.execute(f"PRAGMA {pragma}")
            else:
                connection.execute("PRAGMA query_only=ON")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise InvalidValue(f"{self._path} is not a Partwise database ({error}). Choose another --home.") from None
        return connection

    def engine(self, connection: Any) -> Engine:
        return create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool, pool_reset_on_return=None)

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        # Builds before 3.51.3 can lose a commit that races another connection's checkpoint. Checkpoints happen inside
        # COMMIT, so a lock held through it keeps the two apart.
        if self._path is None:
            yield
            return
        if self._lock is None:
            self._lock = os.open(f"{self._path}.lock", os.O_CREAT | os.O_RDWR, 0o666)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def announce(self, owner: int, connection: Any) -> None:
        if self._path is None or self._presence is not None:
            return
        folder = Path(f"{self._path}.schedulers")
        folder.mkdir(exist_ok=True)
        # Locked before it gets its name, so that nobody takes it for a dead scheduler's.
        self._presence = os.open(folder / f"{owner}.new", os.O_CREAT | os.O_RDWR, 0o666)
        fcntl.flock(self._presence, fcntl.LOCK_EX)
        (folder / f"{owner}.new").rename(folder / f"{owner}.alive")

    def present(self, cursor: Any) -> set[int]:
        alive = set()
        for mark in Path(f"{self._path}.schedulers").glob("*.alive"):
            with suppress(FileNotFoundError), mark.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    alive.add(int(mark.stem))
                else:
                    mark.unlink()
        return alive

    def close(self) -> None:
        for descriptor in (self._lock, self._presence):
            if descriptor is not None:
                os.close(descriptor)
        self._lock = self._presence = None


# A database whose machine has vanished must become an error, not a wait without end.
_PATIENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_WRITER_LOCK, _PRESENCE_LOCKS = 0x70617274, 0x77697365


class PostgreSQL(Backend):
    begin_write = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITER_LOCK}, 0)"
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: URL) -> None:
        try:
            import psycopg
        except ImportError:
            raise InvalidValue("PostgreSQL needs the postgres extra: install Partwise as '.[postgres]'.") from None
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

    def engine(self, connection: Any) -> Engine:
        return create_engine(self._url, poolclass=NullPool)

    def announce(self, owner: int, connection: Any) -> None:
        connection.execute(f"SELECT pg_advisory_lock({_PRESENCE_LOCKS}, {owner:d})")

    def present(self, cursor: Any) -> set[int]:
        cursor.execute(
            f"SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = {_PRESENCE_LOCKS} "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        return {owner for (owner,) in cursor.fetchall()}
