"""Connections and transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from partwise.errors import InvalidValue, Unavailable
from partwise.ledger.dialects.base import Backend
from partwise.ledger.dialects.postgresql import PostgreSQL
from partwise.ledger.dialects.sqlite import SQLite
from partwise.ledger.migrate import bring_up_to_date, is_up_to_date
from partwise.ledger.transaction import Ledger

_IDLE_READERS = 4


class Database:
    """May be shared between threads. One of them writes at a time, and readers never wait for it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._writing = threading.RLock()
        self._writer: Any = None
        self._readers: list[Any] = []
        self._owner: int | None = None
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @classmethod
    def in_memory(cls) -> "Database":
        return cls(SQLite(None))

    @classmethod
    def at(cls, location: str | Path) -> "Database":
        """Open a database by its URL, or a SQLite file by its path. It is created or migrated if need be."""
        if isinstance(location, Path):
            return cls._in_file(location)
        examples = "Write postgresql://user@host/name or sqlite:///path/to/file.db."
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            raise InvalidValue(f"--db is not a database URL. {examples}") from None
        if url.get_backend_name() in ("postgresql", "postgres"):
            return cls(PostgreSQL(url))
        if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
            return cls._in_file(Path(url.database))
        raise InvalidValue(f"--db {url.render_as_string()} is not supported. {examples}")

    @classmethod
    def _in_file(cls, path: Path) -> "Database":
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidValue(
                f"Cannot keep state in {path.parent}: {error.strerror}. Choose another --home."
            ) from None
        return cls(SQLite(path.resolve()))

    @contextmanager
    def write(self) -> Iterator[Ledger]:
        """Durable once the block has ended."""
        with self._writing, self._outages(), self._backend.writer_lock():
            connection = self._writer_connection()
            try:
                cursor = connection.cursor()
                cursor.execute(self._backend.begin_write)
                yield Ledger(self._backend.sql(cursor, self._backend.dialect), self._backend.outages)
                connection.commit()
            except BaseException:
                if not _rolled_back(connection):
                    self._writer = None
                raise

    @contextmanager
    def read(self) -> Iterator[Ledger]:
        """Sees one moment of the database."""
        with self._outages(), self._reader() as cursor:
            cursor.execute(self._backend.begin_read)
            yield Ledger(self._backend.sql(cursor, self._backend.dialect), self._backend.outages)

    def announce(self, owner: int) -> None:
        """Count as a live scheduler until this process ends."""
        with self._writing, self._outages(), self._backend.writer_lock():
            self._backend.announce(owner, self._writer_connection())
            self._owner = owner

    def schedulers(self) -> set[int]:
        with self._outages(), self._reader() as cursor:
            return self._backend.present(cursor)

    def close(self) -> None:
        with self._writing, suppress(OSError), self._backend.writer_lock():
            for connection in filter(None, [*self._readers, self._writer]):
                connection.close()
            self._readers, self._writer = [], None
        self._backend.close()

    def _prepare(self) -> None:
        with self._outages(), self._backend.writer_lock():
            connection = self._writer_connection()
            if not is_up_to_date(connection):
                with self._backend.migrating(connection) as engine:
                    bring_up_to_date(engine, self._backend.begin_write)

    def _writer_connection(self) -> Any:
        if self._writer is None:
            connection = self._backend.connect(writer=True)
            if self._owner is not None:
                self._backend.announce(self._owner, connection)
            self._writer = connection
        return self._writer

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        shared = self._backend.has_one_connection
        try:
            connection = self._writer if shared else self._readers.pop()
        except IndexError:
            connection = self._backend.connect(writer=False)
        try:
            yield connection.cursor()
        finally:
            if not _rolled_back(connection):
                self._readers = []  # what broke one connection has most likely broken the others
            elif not shared and len(self._readers) < _IDLE_READERS:
                self._readers.append(connection)
            elif not shared:
                connection.close()

    @contextmanager
    def _outages(self) -> Iterator[None]:
        outages: tuple[type[Exception], ...] = (*self._backend.outages, OperationalError)
        try:
            yield
        except outages as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise Unavailable(f"The database cannot be used now: {cause}") from error


def _rolled_back(connection: Any) -> bool:
    try:
        connection.rollback()
    except Exception:
        connection.close()
        return False
    return True
