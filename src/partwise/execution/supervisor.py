"""A pool of warm workers. A task that crashes, hangs or floods its output costs its own worker and nothing else."""

import selectors
import time
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from partwise import limits
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.execution.process import WorkerProcess
from partwise.partitions.instants import SECOND
from partwise.settings import positive_number


class Supervisor:
    """Driven by one thread, which calls `wait` and then takes what gathered in `reports` and `output`."""

    def __init__(self, size: int, answer: Callable[[wire.PageRequest], wire.Page]) -> None:
        self.reports: list[wire.Report] = []
        self.output: dict[int, bytearray] = {}  # by attempt
        self._size = size
        self._answer = answer
        self._folder = Path.cwd()
        self._import_seconds = 2 * positive_number("PARTWISE_IMPORT_TIMEOUT", 30)
        self._output_limit = int(positive_number("PARTWISE_OUTPUT_LIMIT_MB", limits.OUTPUT_BYTES >> 20) * (1 << 20))
        self._definitions: list[wire.Definitions] = []
        self._idle: list[WorkerProcess] = []
        self._busy: dict[int, WorkerProcess] = {}
        self._selector = selectors.DefaultSelector()

    @property
    def free(self) -> int:
        return self._size - len(self._busy)

    @property
    def busy(self) -> int:
        return len(self._busy)

    @property
    def running(self) -> list[wire.Assignment]:
        return [worker.assignment for worker in self._busy.values() if worker.assignment]

    def wake_on(self, descriptor: int) -> None:
        """Make `wait` return when this descriptor can be read."""
        self._selector.register(descriptor, selectors.EVENT_READ)

    def use(self, definitions: list[wire.Definitions]) -> None:
        """Replace the workers if the definitions differ. A busy one finishes its attempt first."""
        if definitions == self._definitions:
            return
        self._definitions = definitions
        for worker in list(self._idle):
            self._retire(worker)
        for worker in self._busy.values():
            worker.outdated = True
        self._idle = [self._spawn() for _ in range(self.free if definitions else 0)]

    def start(self, assignment: wire.Assignment) -> None:
        worker = self._idle.pop() if self._idle else self._spawn()
        worker.assignment, worker.started, worker.printed = assignment, False, 0
        worker.deadline = time.monotonic() + self._import_seconds
        self._busy[assignment.attempt] = worker
        self._send(worker, wire.encode(assignment))

    def keep_only(self, attempts: Container[int]) -> None:
        """End the attempts that the ledger no longer counts as running here."""
        for worker in [worker for attempt, worker in self._busy.items() if attempt not in attempts]:
            self._replace(worker)

    def wait(self, seconds: float) -> None:
        now = time.monotonic()
        deadlines = [worker.deadline for worker in self._busy.values()]
        for key, events in self._selector.select(max(0.0, min([now + seconds, *deadlines]) - now)):
            if (worker := key.data) and self._selector.get_map().get(key.fd, key).data is worker:
                self._attend(worker, key.fd, events)
        self._enforce_deadlines()

    def close(self) -> None:
        for worker in [*self._idle, *self._busy.values()]:
            self._retire(worker)
        self._selector.close()

    def _spawn(self) -> WorkerProcess:
        worker = WorkerProcess(self._definitions, self._folder)
        self._selector.register(worker.channel, selectors.EVENT_READ | selectors.EVENT_WRITE, worker)
        self._selector.register(worker.output, selectors.EVENT_READ, worker)
        return worker

    def _send(self, worker: WorkerProcess, data: bytes) -> None:
        worker.send(data)
        writing = selectors.EVENT_WRITE if worker.unsent else 0
        self._selector.modify(worker.channel, selectors.EVENT_READ | writing, worker)

    def _attend(self, worker: WorkerProcess, descriptor: int, events: int) -> None:
        if worker.channel.fileno() < 0:
            return  # retired earlier in this round
        if descriptor == worker.output:
            if not self._collect(worker):
                with suppress(KeyError):
                    self._selector.unregister(worker.output)
                worker.outdated = True
            if worker.printed > self._output_limit:
                self._fail(
                    worker,
                    f"The task printed more than {self._output_limit / (1 << 20):g} MiB and was stopped. "
                    "Print less, or raise PARTWISE_OUTPUT_LIMIT_MB.",
                )
            return
        if events & selectors.EVENT_WRITE:
            self._send(worker, b"")
        if events & selectors.EVENT_READ:
            self._listen(worker)

    def _listen(self, worker: WorkerProcess) -> None:
        try:
            messages = worker.receive()
        except InvalidValue as error:
            self._fail(worker, f"The task's process sent something unexpected. {error}")
            return
        if messages is None:
            self._fail(worker, None)
        for message in messages or ():
            if isinstance(message, wire.PageRequest):
                self._send(worker, wire.encode(self._answer(message)))
            elif isinstance(message, wire.Started) and worker.assignment:
                timeout, worker.started = worker.assignment.timeout, True
                worker.deadline = float("inf") if timeout is None else time.monotonic() + timeout / SECOND
            elif isinstance(message, wire.Report) and worker.assignment:
                self._finish(worker, message)

    def _finish(self, worker: WorkerProcess, report: wire.Report) -> None:
        self.reports.append(report)
        if report.spent or worker.outdated:
            self._replace(worker)
        else:
            self._collect(worker)
            del self._busy[report.attempt]
            worker.assignment = None
            self._idle.append(worker)

    def _collect(self, worker: WorkerProcess) -> bool:
        """Keep what a worker printed. False once its output is closed."""
        printed = worker.read_output()
        if printed and worker.assignment:
            room = max(0, self._output_limit - worker.printed)
            self.output.setdefault(worker.assignment.attempt, bytearray()).extend(printed[:room])
            worker.printed += len(printed)
        return printed is not None

    def _enforce_deadlines(self) -> None:
        now = time.monotonic()
        for worker in list(self._busy.values()):
            if now >= worker.deadline:
                self._listen(worker)  # it may have ended in time while this thread was busy
            if worker.assignment and now >= worker.deadline:
                self._fail(worker, _timeout_message(worker, self._import_seconds))

    def _fail(self, worker: WorkerProcess, reason: str | None) -> None:
        if (assignment := worker.assignment) is None:
            self._retire(worker)  # not replaced until needed, in case it dies whenever it starts
            return
        ending = self._replace(worker)
        error = reason or f"The task's process {ending}."
        self.output.setdefault(assignment.attempt, bytearray()).extend(f"\n{error}\n".encode())
        self.reports.append(wire.Report(assignment.attempt, assignment.token, error))

    def _replace(self, worker: WorkerProcess) -> str:
        ending = self._retire(worker)
        self._idle.insert(0, self._spawn())
        return ending

    def _retire(self, worker: WorkerProcess) -> str:
        ending = worker.kill()
        self._collect(worker)
        for watched in (worker.channel, worker.output):
            with suppress(KeyError):
                self._selector.unregister(watched)
        worker.close()
        if worker.assignment:
            del self._busy[worker.assignment.attempt]
            worker.assignment = None
        elif worker in self._idle:
            self._idle.remove(worker)
        return ending


def _timeout_message(worker: WorkerProcess, import_seconds: float) -> str:
    if worker.started and worker.assignment:
        limit = timedelta(microseconds=worker.assignment.timeout or 0)
        return f"The task ran past its execution_timeout of {limit} and was stopped."
    return f"The worker did not import the definitions in {import_seconds:g} s. Raise PARTWISE_IMPORT_TIMEOUT."
