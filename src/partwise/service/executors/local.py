"""Runs tasks in worker processes of the scheduler's own."""

import time
from collections.abc import Collection

from partwise.catalog.interpreters import projects_run_here
from partwise.catalog.projects import DEFAULT_PROJECT
from partwise.engine.core import Engine
from partwise.engine.registry import Registry
from partwise.engine.runs.inputs import InputPages
from partwise.engine.timers import Agenda
from partwise.execution.supervisor import Supervisor
from partwise.execution.wire import Assignment
from partwise.planning.dispatching import Capacity
from partwise.service.executors.base import Executor
from partwise.service.executors.results import Results
from partwise.service.inbox import Write

_GATHERING_SECONDS = 0.003


class LocalExecutor(Executor):
    """Serves the projects that have a Python here. With `queues` as None, it serves all of their queues."""

    name = "local"

    def __init__(self, engine: Engine, size: int, queues: Collection[str] | None = None) -> None:
        self._workers = Supervisor(size, InputPages(engine))
        self._results = Results(self._workers)
        self._queues = None if queues is None else frozenset(queues)
        self._projects = projects_run_here()
        self._started_at = 0.0  # the last task, by the monotonic clock
        self._registry: Registry | None = None  # the one whose definitions the workers have

    def wait(self, seconds: float, wake: int) -> None:
        self._workers.wake_on(wake)
        is_woken = self._workers.wait(seconds)
        # Short tasks that start together end together. If they share a commit, so do the next ones.
        while self._workers.reports and self._workers.busy and not is_woken:
            if (left := self._started_at + _GATHERING_SECONDS - time.monotonic()) <= 0:
                return
            is_woken = self._workers.wait(left)

    def recent_capacities(self) -> list[Capacity]:
        return [self.capacity()]

    def capacity(self) -> Capacity:
        workers = self._workers
        runs_backfill = any(assignment.is_backfill for assignment in workers.running)
        return Capacity(max(0, workers.free), self._queues, workers.size > 1, runs_backfill, self._projects)

    def use(self, registry: Registry, *, afresh: bool = False) -> None:
        if afresh:
            self._workers.use(registry.definitions_of(self._projects - {DEFAULT_PROJECT}))
        if afresh or registry is not self._registry:
            self._workers.use(registry.definitions_of(self._projects))
            self._registry = registry

    def start(self, assignment: Assignment) -> None:
        self._workers.start(assignment)
        self._started_at = time.monotonic()

    def follow(self, agenda: Agenda, still_mine: set[int] | None) -> None:
        if still_mine is not None:
            self._workers.keep_only(still_mine)

    def held(self) -> set[int]:
        running = {assignment.attempt for assignment in self._workers.running}
        return running | {report.attempt for report in self._workers.reports}

    def next_report(self) -> float:
        return self._results.next_report

    def writes(self, registry: Registry, *, all_output: bool = False) -> list[Write]:
        return self._results.writes(registry, all_output=all_output)

    def close(self) -> None:
        self._workers.close()
