"""The process that workers are forked from. It imports the definitions once, and runs no task.

Its arguments are the descriptors of a socket to the supervisor and of a file with the definitions. Each message on the
socket brings the descriptors for one more worker. It ends when the socket closes.

An import that starts a thread or opens a connection cannot be shared by forking. The template then starts again cold,
and each worker imports for itself.
"""

import fcntl
import gc
import os
import signal
import socket
import stat
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from partwise.execution import reaper, wire, worker
from partwise.execution.settings import WorkerSettings
from partwise.secrets.known import known_secrets

_COLD = "--cold"
_FORK_SAFE_THREADS = {"jemalloc_bg_thd"}  # of the allocator that pyarrow and DuckDB bring


def main(control: socket.socket, definitions_file: int, *, is_cold: bool) -> None:
    settings = WorkerSettings.read()
    definitions = read_definitions(definitions_file)
    worker.prepare_process()
    imported = None if is_cold else _import_if_shareable(definitions, settings, [control.fileno(), definitions_file])
    os.close(definitions_file)
    known_secrets.values()  # searches the environment once, for all workers
    gc.freeze()  # so that a worker's collections do not copy the pages that it shares
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reapers leave no zombies
    control.sendall(b"c" if is_cold else b"w")
    while descriptors := socket.recv_fds(control, 1, 3)[1]:
        if os.fork() == 0:
            control.close()
            _become_reaper(*descriptors, definitions=imported or definitions, settings=settings)
        for descriptor in descriptors:
            os.close(descriptor)


def read_definitions(descriptor: int) -> list[wire.Definitions]:
    """Read the supervisor's file of definitions without moving its position, which other processes share."""
    lines = os.pread(descriptor, os.fstat(descriptor).st_size, 0).splitlines()
    return [message for message in map(wire.decode, lines) if isinstance(message, wire.Definitions)]


def _import_if_shareable(
    definitions: list[wire.Definitions], settings: WorkerSettings, kept: list[int]
) -> list[worker.Imported]:
    folder = Path.cwd()
    environment = dict(os.environb)
    descriptors = _shared_descriptors()
    for descriptor in kept:
        os.set_inheritable(descriptor, False)
    signal.alarm(int(2 * settings.import_seconds) + 1)  # in case the import hangs, and the supervisor is gone
    imported = list(map(worker.Imported, definitions))
    signal.alarm(0)
    if _has_threads() or _shared_descriptors() - descriptors or reaper.has_children():
        for descriptor in kept:
            os.set_inheritable(descriptor, True)
        os.chdir(folder)
        os.execve(sys.executable, [*sys.orig_argv, _COLD], environment)
    return imported


def _has_threads() -> bool:
    if threading.active_count() > 1:
        return True
    if (child := os.fork()) == 0:  # libraries that are ready for a fork, such as OpenBLAS, stop their threads for it
        os._exit(0)
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    names = []
    for thread in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            names.append(thread.read_text(errors="replace").strip())
    return sum(name not in _FORK_SAFE_THREADS for name in names) > 1


def _shared_descriptors() -> set[int]:
    """Return the open descriptors that two workers could not use at once.

    A device and a log that is appended to are harmless.
    """
    found = set()
    for descriptor in (int(entry.name) for entry in list(Path("/dev/fd").iterdir())):
        with suppress(OSError):
            if not (stat.S_ISCHR(os.fstat(descriptor).st_mode) or fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND):
                found.add(descriptor)
    return found


def _become_reaper(
    channel: int,
    output: int,
    lifeline: int,
    *,
    definitions: Sequence[worker.Imported | wire.Definitions],
    settings: WorkerSettings,
) -> NoReturn:
    os.setsid()  # so that it outlives a template that is replaced
    for stream in (1, 2):
        os.dup2(output, stream)
    os.close(output)
    for descriptor in (channel, lifeline):
        os.set_inheritable(descriptor, False)
    work = partial(worker.main, socket.socket(fileno=channel), definitions, settings)
    line = socket.socket(fileno=lifeline)
    reaper.watch_over(partial(reaper.fork_worker, work, line), line, settings.grace_seconds)


if __name__ == "__main__":
    with suppress(ConnectionError):
        main(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), is_cold=_COLD in sys.argv)
    os._exit(0)
