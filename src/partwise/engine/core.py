"""The engine: a database, a clock, and the definitions last read from the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from partwise.engine.registry import Registry, read_registry
from partwise.engine.work import Timekeeping, Work
from partwise.ledger.database import Database
from partwise.ledger.statements import Transaction

Result = TypeVar("Result")

# Importing users' modules changes `sys.modules` for the whole process.
IMPORTING = threading.RLock()


def wall_clock() -> int:
    return time.time_ns() // 1000


class Engine:
    def __init__(self, database: Database, clock: Callable[[], int] = wall_clock) -> None:
        self.database = database
        self.clock = clock
        self.timekeeping = Timekeeping(fires=False)
        self.registry = Registry()  # may lag behind another process's deploy; a `Work` never does

    @contextmanager
    def write(self) -> Iterator[Work]:
        with self.database.write() as tx:
            work = self._begin(tx)
            yield work
            work.finish()
        self._adopt(work.registry)

    @contextmanager
    def read(self) -> Iterator[Work]:
        with self.database.read() as tx:
            yield self._begin(tx)

    def transact(self, operation: Callable[[Work], Result], /) -> Result:
        with self.write() as work:
            return operation(work)

    def look(self, view: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Result:
        with self.read() as work:
            return view(work, *arguments, **keywords)

    def refresh(self) -> Registry:
        with self.read() as work:
            return work.registry

    def _begin(self, tx: Transaction) -> Work:
        work = Work(tx, self.clock(), self.timekeeping, self.registry)
        if work.registry.version != work.counters.catalog:
            with IMPORTING:
                known = self.registry.version == work.counters.catalog
                work.registry = self.registry if known else read_registry(tx, work.counters.catalog)
                self._adopt(work.registry)
        return work

    def _adopt(self, registry: Registry) -> None:
        if registry.version > self.registry.version:
            self.registry = registry
