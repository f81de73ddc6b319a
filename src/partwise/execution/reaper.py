"""The parent of one worker. It runs no task, so it can always end the worker and every process that a task started.

Its arguments are two sockets to the supervisor: the worker's channel, and a lifeline. When the supervisor closes the
lifeline or dies, the worker is killed. However the worker ends, its exit code goes back on the lifeline.

It is run by its path and imports only the standard library, so that it answers soon after it is started.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_PR_SET_CHILD_SUBREAPER = 36


def main(channel: socket.socket, lifeline: socket.socket) -> None:
    if os.getpgrp() != os.getpid():
        sys.exit("A worker signals its whole process group, so only its supervisor may start it.")
    for each in (channel, lifeline):
        each.set_inheritable(False)
    _adopt_orphans()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    if (worker := os.fork()) == 0:
        lifeline.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _become_worker(channel)
    try:
        threading.Thread(target=_kill_once_closed, args=(lifeline, worker), daemon=True).start()
        status = os.waitpid(worker, 0)[1]
        _end_descendants()
        lifeline.sendall(b"%d" % os.waitstatus_to_exitcode(status))
        channel.shutdown(socket.SHUT_WR)
    finally:
        os.killpg(0, signal.SIGKILL)


def _become_worker(channel: socket.socket) -> NoReturn:
    try:
        _adopt_orphans()  # so that it sees what a task left behind
        from partwise.execution import worker

        worker.main(channel)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _adopt_orphans() -> None:
    """Only Linux can. Elsewhere, a process that leaves the worker's group outlives it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _kill_once_closed(lifeline: socket.socket, worker: int) -> None:
    with suppress(ConnectionError):
        lifeline.recv(1)
    with suppress(ProcessLookupError):
        os.kill(worker, signal.SIGKILL)


def _end_descendants() -> None:
    """Each one that dies leaves its own children to this process, for the next round."""
    while killed := [child for child in _children() if _kill(child)]:
        for child in killed:
            os.waitpid(child, 0)


def _children() -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((status / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(status.name))
    return found


def _kill(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:  # it runs as another user
        return False
    return True


if __name__ == "__main__":
    main(*(socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:]))
