"""What a kind of database must provide."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

from sqlalchemy import Dialect, Engine

from partwise.ledger.sql import Sql


class Backend:
    begin_write: ClassVar[str]
    begin_read: ClassVar[str]
    sql: ClassVar[type[Sql]]
    dialect: Dialect
    outages: tuple[type[Exception], ...]  # errors that say "not now", as opposed to a mistake in a statement
    has_one_connection = False

    def connect(self, *, writer: bool) -> Any:
        raise NotImplementedError

    def migrating(self, connection: Any) -> AbstractContextManager[Engine]:
        """A SQLAlchemy engine beside an open connection, for creating and migrating tables."""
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
