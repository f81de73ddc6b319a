"""Queues the operations that other threads want done in the scheduler's next transaction."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from partwise import limits
from partwise.engine.ingest.events import Batch, ingest_together
from partwise.engine.runs.results import preload_attempts
from partwise.engine.transaction import Transaction
from partwise.errors import Overloaded, Unavailable

Result = TypeVar("Result")

_MOST_WAITING = 10 * limits.REQUEST_EVENTS
_SHUTTING_DOWN = "The server is shutting down. Send the request again."


class Write(NamedTuple):
    operation: Callable[[Transaction], Any] | Batch  # a batch is ingested, and its result is the receipt
    succeed: Callable[[Any], None]  # called once the transaction is durable
    fail: Callable[[Exception], None]
    ends_attempt: int | None = None

    @property
    def is_batch(self) -> bool:
        return isinstance(self.operation, Batch)

    @property
    def is_routine(self) -> bool:
        """Tell whether the write only stores events or a report. See `Database.write`."""
        return self.is_batch or self.ends_attempt is not None

    @property
    def weight(self) -> int:
        """Return the write's size, in events."""
        return max(1, len(self.operation.events)) if isinstance(self.operation, Batch) else 1

    @property
    def work(self) -> int:
        """Return the work that the write will take, as far as that is known beforehand."""
        return self.operation.work if isinstance(self.operation, Batch) else limits.PARTITION_WORK


def ignore(_: object) -> None:
    """Discard a write's result or error, where nobody needs it."""


def perform(tx: Transaction, writes: list[Write]) -> list[Any]:
    """Do these writes, and return the result of each.

    Batches that follow one another share their statements, and reports their queries.
    """
    if len(ending := [write.ends_attempt for write in writes if write.ends_attempt]) > 1:
        preload_attempts(tx, ending)
    results: list[Any] = []
    for are_batches, group in groupby(writes, lambda write: write.is_batch):
        operations: list[Any] = [write.operation for write in group]
        results += ingest_together(tx, operations) if are_batches else [operation(tx) for operation in operations]
    return results


class Inbox:
    def __init__(self) -> None:
        self.descriptor, self._signal = os.pipe()  # readable while there may be something to take
        os.set_blocking(self.descriptor, False)
        os.set_blocking(self._signal, False)
        self._writes: deque[Write] = deque()
        self._weight = 0
        self._lock = threading.Lock()
        self._closed = False

    def __bool__(self) -> bool:
        return bool(self._writes)

    def put(self, write: Write) -> None:
        with self._lock:
            if self._closed:
                raise Unavailable(_SHUTTING_DOWN)
            if self._weight + write.weight > _MOST_WAITING:
                raise Overloaded("The server has too many events waiting to be stored. Send the request again shortly.")
            self._writes.append(write)
            self._weight += write.weight
            first = len(self._writes) == 1
        if first:
            self.wake()

    def submit(self, operation: Callable[[Transaction], Any] | Batch, ends_attempt: int | None = None) -> Future[Any]:
        """Queue an operation. Its future is settled once the transaction is durable, and cannot be cancelled."""
        done: Future[Any] = Future()
        done.set_running_or_notify_cancel()
        self.put(Write(operation, done.set_result, done.set_exception, ends_attempt))
        return done

    def write(self, operation: Callable[[Transaction], Result], /) -> Result:
        done: Future[Result] = self.submit(operation)
        return done.result()

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._signal, b"!")

    def stop_waking(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 4096)

    def take(self) -> list[Write]:
        """Take the writes for one transaction: the first, and as many more as there is room for."""
        with self._lock:
            if not self._writes:
                return []
            first = self._pop()
        return [first, *self.take_more([first])]

    def take_more(self, taken: list[Write], *, only_routine: bool = False) -> list[Write]:
        """Take the next writes, as many as there is room for in a transaction beside those that are `taken`."""
        more = []
        room = limits.WORK_AT_ONCE - sum(write.work for write in taken)
        with self._lock:
            while self._writes and self._writes[0].work <= room and (self._writes[0].is_routine or not only_routine):
                more.append(write := self._pop())
                room -= write.work
        return more

    def turn_away(self, error: Exception) -> None:
        """Fail all that wait."""
        with self._lock:
            waiting = self._writes
            self._writes = deque()
            self._weight = 0
        for write in waiting:
            write.fail(error)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.turn_away(Unavailable(_SHUTTING_DOWN))

    def _pop(self) -> Write:
        write = self._writes.popleft()
        self._weight -= write.weight
        return write
