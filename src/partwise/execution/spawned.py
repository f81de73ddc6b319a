"""A reaper or a worker that starts as a new Python, where none may be a copy of a process that is running.

Its arguments are its role, and the descriptors of the worker's channel and of a file with the definitions. A reaper
gets that of its lifeline too.
"""

import os
import socket
import sys
from functools import partial

from partwise.execution import reaper, template, worker
from partwise.execution.process import REAPER, WORKER, python_command
from partwise.execution.settings import WorkerSettings


def _be_reaper(channel: int, definitions_file: int, lifeline: int) -> None:
    os.set_inheritable(lifeline, False)
    start = partial(_spawn_worker, [channel, definitions_file])
    reaper.watch_over(start, socket.socket(fileno=lifeline), WorkerSettings.read().grace_seconds)


def _spawn_worker(descriptors: list[int], mask: set[int]) -> int:
    command = python_command("spawned", WORKER, *descriptors)
    return os.posix_spawn(sys.executable, command, os.environ, setpgroup=0, setsigmask=mask)


def _be_worker(channel: int, definitions_file: int) -> None:
    os.set_inheritable(channel, False)
    definitions = template.read_definitions(definitions_file)
    os.close(definitions_file)
    worker.prepare_process()
    reaper.become_worker(partial(worker.main, socket.socket(fileno=channel), definitions, WorkerSettings.read()))


if __name__ == "__main__":
    if sys.argv[1] == REAPER:
        _be_reaper(*map(int, sys.argv[2:]))
    else:
        _be_worker(*map(int, sys.argv[2:]))
