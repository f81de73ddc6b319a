"""One of a remote worker's places for a task: claims an attempt, runs it in a warm process, and reports."""

import base64
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog

from partwise.errors import Conflict, InvalidValue, TooLarge, Unavailable
from partwise.execution import wire
from partwise.execution.supervisor import Supervisor
from partwise.remote.servers import Servers

log = structlog.get_logger()

_TICK_SECONDS = 0.25
_HEARTBEAT_SECONDS = 3.0  # also how soon a cancelled task is stopped
_OUTPUT_SECONDS = 1.0
_MOST_OUTPUT_BYTES = 512 << 10  # in one heartbeat; in base64 it fits nginx's default limit of 1 MB
_LEAST_OUTPUT_BYTES = 1 << 10


class Slot:
    """`wanted` gives the fields of a claim, or None once the worker is stopping."""

    def __init__(self, servers: Servers, wanted: Callable[[], dict[str, Any] | None]) -> None:
        self._servers = servers
        self._wanted = wanted
        self._claimed: dict[str, Any] | None = None  # the answer to the claim that went with the last report
        self._workers = Supervisor(1, self._page)
        self._imported: list[str] = []
        self._sent: Counter[int] = Counter()  # bytes of output, by attempt
        self._portion = _MOST_OUTPUT_BYTES
        self._driving = threading.Lock()  # the supervisor

    def run_next(self, root: str) -> bool:
        """Returns False if nothing is ready, or wanted."""
        with self._driving:
            reply, self._claimed = self._claimed, None
            if reply is None and (claim := self._claim()):
                reply = self._servers.ask("claim", **claim)
            return reply is not None and self._run_claimed(reply, root)

    def _claim(self) -> dict[str, Any] | None:
        return (wanted := self._wanted()) and wanted | {"imported": self._imported}

    def _run_claimed(self, reply: dict[str, Any], root: str) -> bool:
        if reply["version"] != wire.VERSION:
            raise wire.unknown_version(reply["version"])
        if reply["definitions"] is not None:
            in_force = [replace(wire.from_fields(wire.Definitions, each), root=root) for each in reply["definitions"]]
            self._workers.use(in_force)
            self._imported = [each.digest for each in in_force]
        if reply["assignment"] is None:
            return False
        assignment = wire.from_fields(wire.Assignment, reply["assignment"])
        about = {"dag": assignment.dag, "key": assignment.partition_key, "task": assignment.task, "run": assignment.run}
        try:
            error = self._run(assignment, reply["lease_seconds"])
            log.info("task failed" if error else "task succeeded", **about)
        except Conflict:
            log.warning("task dropped: it was cancelled, or its lease had ended", **about)
        finally:
            self._workers.keep_only(())
            self._workers.reports.clear()
            if any(each is assignment for each in self._workers.running):
                threading.Thread(target=self._see_out, args=[assignment], daemon=True).start()
            else:
                self._forget(assignment)
        return True

    def _see_out(self, assignment: wire.Assignment) -> None:
        """Send what a task prints while it is being stopped. The slot may take the next one meanwhile."""
        is_running = True
        while is_running:
            time.sleep(_TICK_SECONDS)
            with self._driving, suppress(InvalidValue, Unavailable):
                self._workers.wait(0)
                is_running = any(each is assignment for each in self._workers.running)
                while printed := self._workers.output.get(assignment.attempt):
                    with suppress(Conflict):
                        self._heartbeat(_held(assignment), printed)
        with self._driving:
            self._forget(assignment)

    def _forget(self, assignment: wire.Assignment) -> None:
        self._workers.output.pop(assignment.attempt, None)
        del self._sent[assignment.attempt]

    def _run(self, assignment: wire.Assignment, lease_seconds: float) -> str | None:
        """While no server answers the task goes on, since a restart of the servers must not cost hours of work."""
        workers, held, renewed = self._workers, _held(assignment), time.monotonic()
        workers.wait(0)  # notices a process that died while it was idle
        workers.start(assignment)
        while True:
            if not workers.reports:
                workers.wait(_TICK_SECONDS)
            printed = workers.output.get(assignment.attempt, bytearray())
            waited = time.monotonic() - renewed
            try:
                if waited > min(lease_seconds / 3, _HEARTBEAT_SECONDS) or (
                    printed and (workers.reports or waited > _OUTPUT_SECONDS or len(printed) >= self._portion)
                ):
                    self._heartbeat(held, printed)
                    renewed = time.monotonic()
                elif workers.reports:
                    return self._report(held, workers.reports[0])
            except Unavailable:
                time.sleep(_TICK_SECONDS)

    def _heartbeat(self, held: dict[str, Any], printed: bytearray) -> None:
        """Renew the lease, and take from `printed` what the server has stored."""
        attempt, chunk = held["attempt"], printed[: self._portion]
        try:
            self._servers.ask("heartbeat", **held, offset=self._sent[attempt], output=base64.b64encode(chunk).decode())
        except TooLarge:  # for a proxy
            if len(chunk) <= _LEAST_OUTPUT_BYTES:
                raise
            self._portion = len(chunk) // 2
        except Conflict:  # the attempt is over, but its output was kept
            self._mark_sent(attempt, printed, len(chunk))
            raise
        else:
            self._mark_sent(attempt, printed, len(chunk))

    def _mark_sent(self, attempt: int, printed: bytearray, size: int) -> None:
        self._sent[attempt] += size
        del printed[:size]

    def _report(self, held: dict[str, Any], report: wire.Report) -> str | None:
        try:
            reply = self._servers.ask(
                "report",
                **held,
                error=report.error and report.error[:2000],
                events=report.events,
                result=report.result,
                interrupted=report.interrupted,
                next=self._claim(),
            )
        except InvalidValue as refusal:
            if isinstance(refusal, Conflict) or not (report.events or report.result):
                raise
            error = f"The server refused the task's result and events: {refusal}"
            return self._report(held, wire.Report(report.attempt, report.token, error))
        self._claimed = reply.get("next")
        return report.error

    def _page(self, request: wire.PageRequest) -> wire.Page:
        try:
            return wire.from_fields(wire.Page, self._servers.ask("events", **vars(request)))
        except (InvalidValue, Unavailable) as error:
            return wire.Page(0, [], str(error), may_pass=isinstance(error, Unavailable))


def _held(assignment: wire.Assignment) -> dict[str, Any]:
    return {"attempt": assignment.attempt, "token": assignment.token}
