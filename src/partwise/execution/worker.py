"""A worker process. It runs one attempt after another, all of one Dag, so that no Dag sees what another left behind."""

import faulthandler
import logging
import os
import resource
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from partwise import limits
from partwise.authoring.dags import DAG
from partwise.authoring.stopping import StopReason, TaskStopped
from partwise.catalog.documents import dags_among
from partwise.catalog.sources import Sources
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.execution.reaper import has_children
from partwise.execution.runner import run_attempt
from partwise.execution.settings import WorkerSettings
from partwise.secrets.known import current_environment, known_secrets
from partwise.secrets.recognizing import secrets_in

_READ_SIZE = 1 << 18
_ASK_AGAIN_SECONDS = 0.25
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Imported:
    """The Dags of one version of the sources."""

    def __init__(self, definitions: wire.Definitions) -> None:
        self.digest = definitions.digest
        self.sources = Sources(definitions.root, definitions.texts)
        self._files = definitions.files
        self.dags: dict[str, DAG] = {}
        with self.sources.active(), _silenced():
            self.import_files()

    def import_files(self) -> None:
        for file in self._files:
            try:
                self.sources.import_file(file)
            except (Exception, SystemExit):
                traceback.print_exc()
        created = [created for file in self._files for created in self.sources.created.get(file, ())]
        self.dags = {dag.dag_id: dag for dag in dags_among(created)}


class _Incoming:
    """The supervisor's messages. A signal handler can look ahead among them, which a buffered file would not allow."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._received = bytearray()
        self._stop: wire.Stop | None = None

    def next_message(self) -> wire.Message | None:
        """Wait for the next message other than a `Stop`. None once the supervisor has gone."""
        while True:
            while (end := self._received.find(b"\n")) < 0:
                if not (chunk := self._channel.recv(_READ_SIZE)):
                    return None
                self._received += chunk
            message = wire.decode(self._received[:end])
            self._stop = message if isinstance(message, wire.Stop) else self._stop
            del self._received[: end + 1]
            if message is not self._stop:
                return message

    def stop_reason(self) -> str:
        """Return why the supervisor has sent SIGTERM. If it has not said, the signal came from outside."""
        unread = bytes(self._received)
        with suppress(OSError):
            unread += self._channel.recv(_READ_SIZE, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        said = (reason for reason in StopReason if wire.encode(wire.Stop(reason)) in unread)
        return self._stop.reason if self._stop else next(said, StopReason.SHUT_DOWN)


class Worker:
    def __init__(self, channel: socket.socket, imported: Sequence[Imported], settings: WorkerSettings) -> None:
        self._channel = channel
        self._incoming = _Incoming(channel)
        self._asking = threading.Lock()
        self._imported: dict[str | None, Imported] = {source_set.digest: source_set for source_set in imported}
        self._settings = settings
        self._pid = os.getpid()
        self._folder = Path.cwd()
        self._environment = current_environment()

    def serve(self) -> None:
        while message := self._incoming.next_message():
            if isinstance(message, wire.Assignment):
                self._channel.sendall(wire.encode(self._run(message)))

    def _run(self, assignment: wire.Assignment) -> wire.Report:
        imported = self._imported[assignment.definitions]
        threads = threading.active_count()
        with imported.sources.active(), _restoring_process(self._folder, self._environment):
            if assignment.dag not in imported.dags:
                imported.import_files()  # once more, so that the cause lands in this attempt's output
            dag = imported.dags.get(assignment.dag)
            task = dag.task_dict.get(assignment.task) if dag else None
            known_secrets.remember(secrets_in(task.env if task else {}))
            signal.signal(signal.SIGTERM, self._terminate)
            self._channel.sendall(wire.encode(wire.Started(assignment.attempt, list(known_secrets.values()))))
            with known_secrets.telling(self._announce):
                report = run_attempt(assignment, imported.dags, partial(self._fetch, assignment))
        if os.getpid() != self._pid:
            os._exit(0)  # a copy that the task forked must not answer for it
        is_large = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT > self._settings.memory_bytes
        is_mute = sys.stdout.closed or sys.stderr.closed
        report.spent |= _end_children() or is_large or is_mute or threading.active_count() > threads
        return report

    def _announce(self, secrets: list[str]) -> None:
        self._channel.sendall(wire.encode(wire.SecretsRead(secrets)))

    def _terminate(self, *_: object) -> None:
        """Unwind the task, so that its `finally` blocks run. A copy that it has forked just ends."""
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if os.getpid() != self._pid:
            signal.raise_signal(signal.SIGTERM)
        raise TaskStopped(self._incoming.stop_reason())

    def _fetch(self, assignment: wire.Assignment, asset: str, offset: int, missing_of: str | None = None) -> wire.Page:
        request = wire.encode(wire.PageRequest(assignment.attempt, assignment.token, asset, offset, missing_of))
        deadline = time.monotonic() + limits.OUTAGE_PATIENCE_SECONDS
        while True:
            with self._asking:
                self._channel.sendall(request)
                page = self._incoming.next_message()
            assert isinstance(page, wire.Page)
            if not page.may_pass or time.monotonic() > deadline:
                return page
            time.sleep(_ASK_AGAIN_SECONDS)


@contextmanager
def _restoring_process(folder: Path, environment: Mapping[str, str]) -> Iterator[None]:
    """Undo what a task most often changes, so that the Dag's next one starts as this one did."""
    streams = sys.stdout, sys.stderr
    try:
        yield
    finally:
        signal.alarm(0)
        sys.stdout, sys.stderr = streams
        os.chdir(folder)
        if current_environment() != environment:
            os.environ.clear()
            os.environ.update(environment)


@contextmanager
def _silenced() -> Iterator[None]:
    """Discard output, since what a file prints while it is imported belongs to no attempt."""
    output = os.dup(1)
    errors = os.dup(2)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        with suppress(ValueError):  # a file may have closed it
            sys.stdout.flush()
        os.dup2(output, 1)
        os.dup2(errors, 2)
        for descriptor in (output, errors, nowhere):
            os.close(descriptor)


def _end_children() -> bool:
    """Ask whatever the task left in this process group to end, and say whether it left children of this process."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return has_children()


def prepare_process() -> None:
    """Set up a worker's logging, before the definitions are imported."""
    faulthandler.enable()  # a crash leaves its line in the attempt's output
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
    if "PYTHONBREAKPOINT" not in os.environ:  # which may turn it off, or name a debugger that needs no terminal
        sys.breakpointhook = _refuse_breakpoint


def _refuse_breakpoint(*_: object, **__: object) -> None:
    raise InvalidValue("breakpoint() has no terminal here. Run the partition with `partwise test DEFS DAG KEY`.")


def main(channel: socket.socket, definitions: Sequence[Imported | wire.Definitions], settings: WorkerSettings) -> None:
    if generator := sys.modules.get("numpy.random"):
        generator.seed()  # all workers would otherwise draw the same numbers; `random` does this by itself
    imported = [given if isinstance(given, Imported) else Imported(given) for given in definitions]
    try:
        with suppress(ConnectionError):
            Worker(channel, imported, settings).serve()
    except TaskStopped:
        signal.raise_signal(signal.SIGTERM)
