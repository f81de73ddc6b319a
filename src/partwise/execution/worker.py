"""A worker process: imports the definitions once, then runs one attempt after another."""

import faulthandler
import logging
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from partwise.authoring.dags import DAG
from partwise.catalog.documents import dags_among
from partwise.catalog.sources import Sources
from partwise.execution import wire
from partwise.execution.runner import run_attempt


class Imported:
    """The Dags of one version of the sources."""

    def __init__(self, definitions: wire.Definitions) -> None:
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
        created = [each for file in self._files for each in self.sources.created.get(file, ())]
        self.dags = {dag.dag_id: dag for dag in dags_among(created)}


class Worker:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._incoming = channel.makefile("rb")
        self._asking = threading.Lock()
        self._imported: dict[str | None, Imported] = {}
        self._pid = os.getpid()

    def serve(self) -> None:
        for line in self._incoming:
            message = wire.decode(line)
            if isinstance(message, wire.Definitions):
                self._imported[message.digest] = Imported(message)
            elif isinstance(message, wire.Assignment):
                self._channel.sendall(wire.encode(self._run(message)))

    def _run(self, assignment: wire.Assignment) -> wire.Report:
        def fetch(asset: str, offset: int) -> wire.Page:
            with self._asking:
                self._channel.sendall(
                    wire.encode(wire.PageRequest(assignment.attempt, assignment.token, asset, offset))
                )
                page = wire.decode(self._incoming.readline())
            assert isinstance(page, wire.Page)
            return page

        imported, threads = self._imported[assignment.definitions], threading.active_count()
        with imported.sources.active(), _restoring_process():
            if assignment.dag not in imported.dags:
                imported.import_files()  # once more, so that the cause lands in this attempt's output
            self._channel.sendall(wire.encode(wire.Started(assignment.attempt)))
            report = run_attempt(assignment, imported.dags, fetch)
        if os.getpid() != self._pid:
            os._exit(0)  # a copy that the task forked must not answer for it
        mute = sys.stdout.closed or sys.stderr.closed
        report.spent = _end_children() or mute or threading.active_count() > threads
        return report


@contextmanager
def _restoring_process() -> Iterator[None]:
    """Undo what a task most often changes, so that the next one starts as this one did."""
    folder, environment, streams = Path.cwd(), dict(os.environb), (sys.stdout, sys.stderr)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
        os.chdir(folder)
        if dict(os.environb) != environment:
            os.environb.clear()
            os.environb.update(environment)


@contextmanager
def _silenced() -> Iterator[None]:
    """What a file prints while it is imported belongs to no attempt."""
    output, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.close(nowhere)


def _end_children() -> bool:
    """Ask whatever the task left in this process group to end, and say whether it left children of this process."""
    handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.SIG_DFL if handler is None else handler)
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return True
    return False


def main(channel: socket.socket) -> None:
    faulthandler.enable()  # a crash leaves its line in the attempt's output
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
    with suppress(ConnectionError):
        Worker(channel).serve()
