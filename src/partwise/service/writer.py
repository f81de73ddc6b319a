"""How an operation gets its transaction: from the engine itself, or from a scheduler's inbox."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from partwise.engine.transaction import Transaction

Result = TypeVar("Result")


class Writer(Protocol):
    def __call__(self, operation: Callable[[Transaction], Result], /) -> Result:
        """Run an operation in a transaction, and return once that is durable."""
