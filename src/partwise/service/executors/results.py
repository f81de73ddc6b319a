"""Turns what the local workers print and report into writes for the scheduler's transactions."""

import math
import time
from dataclasses import replace
from functools import partial

import structlog

from partwise.engine.registry import Registry
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish, keep_output
from partwise.errors import MapperBusy, Unavailable
from partwise.execution.supervisor import Supervisor
from partwise.execution.wire import Report
from partwise.service.inbox import Write

log = structlog.get_logger()

_OUTPUT_SECONDS = 0.2
_OUTPUT_BYTES = 1 << 20


class Results:
    """Stores workers' output and reports. The supervisor keeps each until then, so a database outage loses none."""

    def __init__(self, workers: Supervisor) -> None:
        self._workers = workers
        self._next_output = 0.0
        self._put_off: dict[int, float] = {}  # by attempt: until when its report waits for a custom mapper

    @property
    def next_report(self) -> float:
        """Return when there is next a report to store, by the monotonic clock."""
        return min((self._put_off.get(report.attempt, 0.0) for report in self._workers.reports), default=math.inf)

    def writes(self, registry: Registry, *, all_output: bool = False) -> list[Write]:
        """Return the writes that store the workers' output and reports.

        Output gathers for a moment, unless there is much of it or a report is stored.
        """
        workers = self._workers
        clock = time.monotonic()
        writes = []
        plenty = sum(map(len, workers.output.values())) > _OUTPUT_BYTES
        if all_output or plenty or clock >= self.next_report or clock >= self._next_output:
            self._next_output = clock + _OUTPUT_SECONDS
            for attempt, printed in workers.output.items():
                store = partial(keep_output, attempt_id=attempt, printed=bytes(printed))
                kept = partial(self._output_kept, attempt, len(printed))
                writes.append(Write(store, kept, partial(self._output_lost, attempt, len(printed))))
        for report in (report for report in workers.reports if clock >= self._put_off.get(report.attempt, 0.0)):
            store_report = partial(finish, outcome=Outcome(report, registry))
            stored = partial(self._reported, report)
            refused = partial(self._refused, report)
            writes.append(Write(store_report, stored, refused, report.attempt))
        return writes

    def _output_kept(self, attempt: int, size: int, _: None = None) -> None:
        del self._workers.output[attempt][:size]
        if not self._workers.output[attempt]:
            del self._workers.output[attempt]

    def _output_lost(self, attempt: int, size: int, error: Exception) -> None:
        if not isinstance(error, Unavailable):
            log.error("output could not be stored", attempt=attempt, exc_info=error)
            self._output_kept(attempt, size)

    def _reported(self, report: Report, _: None) -> None:
        self._workers.reports.remove(report)
        self._put_off.pop(report.attempt, None)

    def _refused(self, report: Report, error: Exception) -> None:
        if isinstance(error, MapperBusy):
            self._put_off[report.attempt] = time.monotonic() + error.retry_seconds
        elif not isinstance(error, Unavailable):
            log.error("a result could not be stored", attempt=report.attempt, exc_info=error)
            self._workers.reports.remove(report)
            if report.error is None:
                self._workers.reports.append(replace(report, error=f"The result could not be stored: {error}"))
