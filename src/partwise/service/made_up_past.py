"""Plays a made-up past into a ledger, for the demo. The engine is real, and its clock and its workers are not."""

import heapq
from collections.abc import Callable
from itertools import count

from partwise.engine.attempts.transitions import release_due
from partwise.engine.core import Engine
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.engine.timers import agenda_of, fire_due
from partwise.execution.wire import Assignment, Report
from partwise.partitions.instants import NEVER
from partwise.planning.dispatching import Capacity
from partwise.planning.timekeeping import Timekeeping

_WORKERS = 2

Pretence = Callable[[Assignment], tuple[int, str | None]]  # how long an attempt takes, and its error if it fails


class MadeUpPast:
    """Takes actions with their times, and then plays them in order. No task is run: `pretend` says how each went."""

    def __init__(self, engine: Engine, pretend: Pretence) -> None:
        self.present = engine.clock()
        self._engine = engine
        self._pretend = pretend
        self._now = self.present
        self._actions: list[tuple[int, int, Callable[[], object]]] = []
        self._running: list[tuple[int, int, Report]] = []
        self._order = count()

    def at(self, time: int, action: Callable[[], object]) -> None:
        """Plan an action. One whose time is still to come is never taken."""
        heapq.heappush(self._actions, (time, next(self._order), action))

    def play(self) -> None:
        """Play all up to the present. What would still be running then ends there."""
        real_clock = self._engine.clock
        self._engine.clock = lambda: self._now
        self._engine.timekeeping = Timekeeping(fires=True)
        due = NEVER
        while (time := min(due, self._actions[0][0] if self._actions else NEVER)) <= self.present:
            self._now = time
            if due > time:
                heapq.heappop(self._actions)[2]()
            due = max(time, self._step())
        self._engine.clock = real_clock

    def _step(self) -> int:
        """Do what the scheduler and its workers would do now, and return when they next have something to do."""
        with self._engine.write() as tx:
            while self._running and self._running[0][0] <= self._now:
                finish(tx, Outcome(heapq.heappop(self._running)[2], tx.registry))
            fire_due(tx)
            release_due(tx)
            for assignment in claim(tx, Claimant(0), Capacity(_WORKERS - len(self._running))):
                self._start(assignment)
            agenda = agenda_of(tx)
        return min(agenda.timers, agenda.delayed, self._running[0][0] if self._running else NEVER)

    def _start(self, assignment: Assignment) -> None:
        length, error = self._pretend(assignment)
        report = Report.on(assignment, error)
        report.events = [
            {"dest_asset_key": {"name": outlet}, "partition_key": assignment.partition_key, "extra": {}}
            for outlet in assignment.outlets
        ]
        heapq.heappush(self._running, (min(self._now + length, self.present), next(self._order), report))
