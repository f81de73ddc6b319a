"""Runs attempts in workers. A task that crashes, hangs or floods its output costs its own worker and nothing else."""

import selectors
import socket
import time
from collections import Counter
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import timedelta

from partwise import limits
from partwise.authoring.stopping import StopReason
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.execution.idle_workers import IdleWorkers
from partwise.execution.process import NO_DEADLINE, WorkerProcess
from partwise.execution.settings import WorkerSettings
from partwise.partitions.instants import SECOND
from partwise.secrets.known import known_secrets
from partwise.secrets.masking import Masker

_IDLE_PER_PLACE = 4
_MOST_FALSE_STARTS = 3


class Supervisor:
    """Hands attempts to workers. One thread calls `wait`, and then takes what gathered in `reports` and `output`."""

    def __init__(self, size: int, answer: Callable[[wire.PageRequest], wire.Page]) -> None:
        self.size = size
        self.reports: list[wire.Report] = []
        self.output: dict[int, bytearray] = {}  # by attempt
        self._answer = answer
        self._settings = WorkerSettings.read()
        self._own_secrets = known_secrets.values()
        self._selector = selectors.DefaultSelector()
        self._idle_workers = IdleWorkers(_IDLE_PER_PLACE * size, self._watch, self._dismiss)
        self._workers: set[WorkerProcess] = set()  # all that have not ended
        self._busy: dict[int, WorkerProcess] = {}  # by attempt, with those that are stopping
        self._in_line: list[wire.Assignment] = []  # for another worker, after a false start
        self._false_starts: Counter[int] = Counter()  # by attempt

    @property
    def free(self) -> int:
        """Count the free places for tasks. A worker that is stopping takes no place."""
        return self.size - sum(not worker.is_stopping for worker in self._busy.values())

    @property
    def busy(self) -> int:
        return len(self._busy) + len(self._in_line)

    @property
    def running(self) -> list[wire.Assignment]:
        return [*(worker.assignment for worker in self._busy.values() if worker.assignment), *self._in_line]

    def wake_on(self, descriptor: int) -> None:
        """Make `wait` return when this descriptor can be read."""
        if descriptor not in self._selector.get_map():
            self._selector.register(descriptor, selectors.EVENT_READ)

    def use(self, definitions: list[wire.Definitions]) -> None:
        """Replace the workers whose definitions differ. A busy one finishes its attempt first."""
        if definitions is not self._idle_workers.definitions:
            self._idle_workers.use(definitions)

    def start(self, assignment: wire.Assignment) -> None:
        # A job's call that was given up may still be under way here when the next is claimed.
        if self.free <= 0 or assignment.attempt in self._busy:
            self._in_line.append(assignment)
            return
        if not any(known.digest == assignment.definitions for known in self._idle_workers.definitions):
            self.reports.append(wire.Report.on(assignment, "A deploy has removed its code."))
            return
        worker = self._idle_workers.take(assignment)
        is_ready = worker.dag is not None or worker.starter.is_warm
        worker.deadline = time.monotonic() + (
            limits.WORKER_SILENCE_SECONDS if is_ready else self._settings.import_seconds
        )
        worker.assignment = assignment
        worker.started = False
        worker.printed = 0
        worker.is_expected_soon = is_ready
        worker.masker = Masker(self._own_secrets)
        self._busy[assignment.attempt] = worker
        self._send(worker, wire.encode(assignment))
        if worker.dag is None:
            worker.dag = assignment.dag
            self._idle_workers.refill(assignment.definitions)

    def keep_only(self, attempts: Container[int], reason: StopReason = StopReason.CANCELLED) -> None:
        """Stop the attempts that the ledger no longer counts as running here. Each is reported once it has ended."""
        self.reports += [_interruption(waiting) for waiting in self._in_line if waiting.attempt not in attempts]
        self._in_line = [assignment for assignment in self._in_line if assignment.attempt in attempts]
        for attempt, worker in self._busy.items():
            if attempt not in attempts:
                self._stop(worker, None, reason)
                worker.failure = None

    def wait(self, seconds: float) -> bool:
        """Attend to the workers until there is news. Return whether a descriptor from `wake_on` can be read."""
        now = time.monotonic()
        deadlines = [worker.deadline for worker in self._workers]
        ready = self._selector.select(max(0.0, min([now + seconds, *deadlines]) - now))
        for key, events in ready:
            if (worker := key.data) and worker in self._workers:
                self._attend(worker, key.fd, events)
        self._enforce_deadlines()
        in_line = self._in_line
        self._in_line = []
        for assignment in in_line:
            self.start(assignment)
        return any(key.data is None for key, _ in ready)

    def close(self) -> None:
        """Stop the running tasks, and wait for that."""
        self._idle_workers.use([])
        self.keep_only((), StopReason.SHUT_DOWN)
        for key in [key for key in self._selector.get_map().values() if key.data is None]:
            self._selector.unregister(key.fd)
        while self._workers:
            self.wait(limits.WORKER_SILENCE_SECONDS)
        self._selector.close()

    # Listening

    def _watch(self, worker: WorkerProcess) -> None:
        self._workers.add(worker)
        for watched in (worker.channel, worker.output, worker.lifeline):
            self._selector.register(watched, selectors.EVENT_READ, worker)

    def _unwatch(self, watched: socket.socket | int) -> None:
        with suppress(KeyError):
            self._selector.unregister(watched)

    def _send(self, worker: WorkerProcess, data: bytes) -> None:
        worker.send(data)
        writing = selectors.EVENT_WRITE if worker.unsent else 0
        with suppress(KeyError):  # it has closed its end
            self._selector.modify(worker.channel, selectors.EVENT_READ | writing, worker)

    def _attend(self, worker: WorkerProcess, descriptor: int, events: int) -> None:
        if descriptor == worker.lifeline.fileno():
            if worker.has_ended():
                self._bury(worker)
        elif descriptor == worker.output:
            self._collect(worker)
        elif events & selectors.EVENT_READ:
            self._listen(worker)
        else:
            self._send(worker, b"")

    def _listen(self, worker: WorkerProcess) -> None:
        try:
            messages = worker.receive()
        except InvalidValue as error:
            self._stop(worker, f"The task's process sent something unexpected. {error}")
            return
        if messages is None:
            self._unwatch(worker.channel)
        for message in messages or ():
            if isinstance(message, wire.PageRequest):
                self._send(worker, wire.encode(self._answer(message)))
            elif isinstance(message, wire.Started) and worker.assignment:
                self._note_start(worker, worker.assignment, message.secrets)
            elif isinstance(message, wire.SecretsRead):
                worker.masker.add(message.secrets)
            elif isinstance(message, wire.Report) and worker.is_stopping:
                worker.kill()  # its task has caught the signal, and ended
            elif isinstance(message, wire.Report) and worker.assignment:
                worker.is_spent |= message.spent
                self._release(worker, message)
                worker.is_spent |= worker.is_stopping  # its last output may have been too much
                self._idle_workers.keep(worker)

    def _note_start(self, worker: WorkerProcess, assignment: wire.Assignment, secrets: list[str]) -> None:
        worker.started = True
        timeout = assignment.timeout
        worker.masker.add(secrets)
        self._keep_output(assignment, worker.masker.feed(b""))
        if not worker.is_stopping:
            worker.deadline = NO_DEADLINE if timeout is None else time.monotonic() + timeout / SECOND

    def _collect(self, worker: WorkerProcess) -> None:
        """Keep what a worker printed, without its secrets."""
        if (printed := worker.read_output()) is None:
            self._unwatch(worker.output)
            worker.is_spent = True
        if not (printed and (assignment := worker.assignment)):
            return
        room = max(0, self._settings.output_bytes - worker.printed)
        limit = self._settings.output_bytes / (1 << 20)
        worker.printed += len(printed)
        # Output may overtake the messages that name the task's secrets.
        worker.masker.add(worker.secrets_under_way())
        self._keep_output(assignment, worker.masker.feed(printed[:room], hold=not worker.started))
        if len(printed) > room:
            advice = "Print less, or raise PARTWISE_OUTPUT_LIMIT_MB."
            self._stop(worker, f"The task printed more than {limit:g} MiB and was stopped. {advice}")

    def _keep_output(self, assignment: wire.Assignment, printed: bytes) -> None:
        if printed:
            self.output.setdefault(assignment.attempt, bytearray()).extend(printed)

    # Ending

    def _enforce_deadlines(self) -> None:
        now = time.monotonic()
        for worker in [worker for worker in self._workers if worker.deadline <= now]:
            self._listen(worker)  # it may have answered in time while this thread was busy
            if worker.deadline > now:
                continue
            if worker.started and worker.assignment and not worker.is_stopping:
                self._stop(worker, _timeout_message(worker.assignment), StopReason.TIMED_OUT)
                continue
            if worker.assignment and not (worker.is_stopping or worker.is_expected_soon):
                seconds = self._settings.import_seconds
                worker.is_stopping = True
                worker.failure = (
                    f"The worker did not import the definitions in {seconds:g} s. Raise PARTWISE_IMPORT_TIMEOUT."
                )
            worker.kill_with_reaper()
            if not worker.was_forked:
                self._idle_workers.replace_starter(worker.starter)
            self._bury(worker)

    def _stop(self, worker: WorkerProcess, failure: str | None, reason: StopReason = StopReason.CANCELLED) -> None:
        """Stop a worker. A failure is reported once the worker has ended, so that no retry starts beside it."""
        if not worker.is_stopping:
            worker.is_stopping = True
            worker.failure = failure
            worker.deadline = time.monotonic() + self._settings.grace_seconds + limits.WORKER_SILENCE_SECONDS
            self._send(worker, wire.encode(wire.Stop(reason)))
            worker.terminate()
            self._idle_workers.forget(worker)

    def _dismiss(self, worker: WorkerProcess) -> None:
        worker.deadline = time.monotonic() + limits.WORKER_SILENCE_SECONDS
        worker.kill()

    def _bury(self, worker: WorkerProcess) -> None:
        self._listen(worker)  # its report may be the last thing that it did
        self._workers.remove(worker)
        self._idle_workers.forget(worker)
        if (assignment := worker.assignment) is not None:
            false_starts = self._false_starts[assignment.attempt] + 1
            if not (worker.started or worker.is_stopping) and false_starts < _MOST_FALSE_STARTS:
                self._release(worker, None)
                self._false_starts[assignment.attempt] = false_starts
                self._in_line.append(assignment)
            elif worker.is_stopping and worker.failure is None:
                self._release(worker, _interruption(assignment))
            else:
                self._release(worker, _last_report(worker, assignment), is_own=True)
        for watched in (worker.channel, worker.output, worker.lifeline):
            self._unwatch(watched)
        worker.close()

    def _release(self, worker: WorkerProcess, report: wire.Report | None, *, is_own: bool = False) -> None:
        """Take the attempt from a worker. An error that the supervisor has found ends the attempt's output too."""
        assignment = worker.assignment
        assert assignment is not None
        self._collect(worker)
        self._keep_output(assignment, worker.masker.rest())
        if report:
            report.error = report.error and worker.masker.text(report.error)
            self._keep_output(assignment, f"\n{report.error}\n".encode() if is_own else b"")
            self.reports.append(report)
        del self._busy[assignment.attempt], self._false_starts[assignment.attempt]
        worker.assignment = None
        worker.deadline = NO_DEADLINE


def _timeout_message(assignment: wire.Assignment) -> str:
    limit = timedelta(microseconds=assignment.timeout or 0)
    if assignment.call:
        return f"The job's {assignment.call} took longer than {limit} and was stopped. It must not wait for the job."
    return f"The task ran past its execution_timeout of {limit} and was stopped."


def _interruption(assignment: wire.Assignment) -> wire.Report:
    """Report the end of an attempt that was taken away. The ledger keeps the reason only if it still counts on it."""
    return wire.Report.on(assignment, "Its scheduler or its worker shut down.", interrupted=True)


def _last_report(worker: WorkerProcess, assignment: wire.Assignment) -> wire.Report:
    """Return what to report for a worker that ended with no report of its own."""
    if worker.is_stopping:
        return wire.Report.on(assignment, worker.failure)
    if worker.was_stopped:
        return wire.Report.on(assignment, "Its worker was stopped.", interrupted=True)
    return wire.Report.on(assignment, f"The task's process {worker.describe_ending()}.")
