"""What the scheduler asks of the place where tasks run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection

from partwise.engine.registry import Registry
from partwise.engine.timers import Agenda
from partwise.execution.wire import Assignment
from partwise.planning.dispatching import Capacity
from partwise.service.inbox import Write


class Executor(ABC):
    """The defaults are those of one whose workers come and claim their attempts themselves."""

    name: str

    @abstractmethod
    def wait(self, seconds: float, wake: int) -> None:
        """Attend to the workers until there is news, the descriptor `wake` can be read, or the time is up."""

    @abstractmethod
    def recent_capacities(self) -> Collection[Capacity]:
        """Return what the workers that are known to be alive can take."""

    def capacity(self) -> Capacity:
        """Return what the scheduler may claim for it now."""
        return Capacity(0)

    def use(self, registry: Registry, *, afresh: bool = False) -> None:
        """Get ready for these definitions. With `afresh`, a module that tasks import as they run has changed."""
        return

    def start(self, assignment: Assignment) -> None:
        raise NotImplementedError

    def follow(self, agenda: Agenda, still_mine: set[int] | None) -> None:
        """Hear what waits after a transaction. If `still_mine` is given, stop the attempts that are not in it."""
        return

    def held(self) -> set[int]:
        """Return the attempts that it was given, and whose reports are not stored yet."""
        return set()

    def next_report(self) -> float:
        """Return when it next has a report to store, by the monotonic clock."""
        return math.inf

    def writes(self, registry: Registry, *, all_output: bool = False) -> list[Write]:
        """Return what stores its workers' output and reports."""
        return []

    def close(self) -> None:
        """Stop the tasks that it runs, and wait for that."""
        return
