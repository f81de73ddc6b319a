"""SQLite, in a file or in memory."""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import compress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, Table, create_engine
from sqlalchemy.dialects import sqlite
from sqlalchemy.pool import StaticPool

from partwise import limits
from partwise.errors import InvalidValue, Unavailable
from partwise.ledger.dialects.base import Backend
from partwise.ledger.dialects.file_lock import FileLock
from partwise.ledger.dialects.private_files import FILE_MODE, FOLDER_MODE
from partwise.ledger.sql import Row, Sql, insert_into

# FULL syncs the log at each commit, which is what lets an acknowledged event survive a power cut. On macOS a sync
# reaches the disk only with fullfsync.
_WRITER_PRAGMAS = ["journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "cache_size=-32768"]


class _Sql(Sql):
    def _bind(self, values: list[Any]) -> list[Any]:
        if list not in map(type, values):
            return values
        return [json.dumps(value) if type(value) is list else value for value in values]

    def _insert_many(self, table: Table, rows: Sequence[Row]) -> None:
        # The driver takes several times as long to bind None as a number, and most columns of an event are empty.
        columns = list(zip(*rows, strict=True))
        filled = tuple(column[0] is not None or column.count(None) < len(rows) for column in columns)
        sql = insert_into(table, filled).compiled(self._dialect).sql
        self._cursor.executemany(sql, zip(*compress(columns, filled), strict=True))


class SQLite(Backend):
    begin_write = "BEGIN IMMEDIATE"
    begin_read = "BEGIN"
    sql = _Sql

    def __init__(self, path: Path | None) -> None:
        self.dialect = sqlite.dialect()
        self.outages = (sqlite3.OperationalError, OSError)
        self.has_one_connection = path is None
        self._path = path
        self._lock: FileLock | None = None
        self._presence: int | None = None

    def connect(self, *, writer: bool) -> Any:
        connection = sqlite3.connect(
            self._path or ":memory:",
            isolation_level=None,
            check_same_thread=False,
            timeout=limits.WRITER_WAIT_SECONDS,
            cached_statements=512,
        )
        try:
            for pragma in _WRITER_PRAGMAS if writer else ["query_only=ON"]:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise InvalidValue(f"{self._path} is not a Partwise database ({error}). Choose another --home.") from None
        return connection

    @contextmanager
    def migrating(self, connection: Any) -> Iterator[Engine]:
        # A migration rebuilds tables. With foreign keys on, dropping the old one counts as deleting its rows.
        connection.execute("PRAGMA foreign_keys=OFF")
        yield create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool, pool_reset_on_return=None)
        connection.execute("PRAGMA foreign_keys=ON")

    def writer_lock(self) -> AbstractContextManager[None]:
        # Builds before 3.51.3 can lose a commit that races another connection's checkpoint. Checkpoints happen inside
        # COMMIT, so a lock held through it keeps the two apart.
        if self._path is None:
            return nullcontext()
        self._lock = self._lock or FileLock(Path(f"{self._path}.lock"))
        return self._lock.held()

    def erase_deleted(self, connection: Any) -> None:
        connection.execute("VACUUM")
        is_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_blocked:
            raise Unavailable("Another process is still reading the old pages of the database.")

    def announce(self, owner: int, connection: Any) -> None:
        if self._path is None or self._presence is not None:
            return
        folder = Path(f"{self._path}.schedulers")
        folder.mkdir(FOLDER_MODE, exist_ok=True)
        # Locked before it gets its name, so that nobody takes it for a dead scheduler's.
        self._presence = os.open(folder / f"{owner}.new", os.O_CREAT | os.O_RDWR, FILE_MODE)
        fcntl.flock(self._presence, fcntl.LOCK_EX)
        (folder / f"{owner}.new").rename(folder / f"{owner}.alive")

    def renew_presence(self, connection: Any) -> None:
        if self._presence is not None:
            os.utime(self._presence)

    def present(self, cursor: Any, silence: float) -> set[int]:
        alive = set()
        for mark in Path(f"{self._path}.schedulers").glob("*.alive"):
            with suppress(FileNotFoundError), mark.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    if time.time() - mark.stat().st_mtime < silence:
                        alive.add(int(mark.stem))
                else:
                    mark.unlink()
        return alive

    def close(self) -> None:
        if self._lock is not None:
            self._lock.close()
        if self._presence is not None:
            os.close(self._presence)
        self._lock = self._presence = None
