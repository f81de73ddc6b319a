"""The parent of one worker. It runs no task, so it can always end the worker and every process that a task started.

It has a lifeline to the supervisor. It first sends the worker's process id and its own, and last how the worker ended.
A byte from the supervisor asks the worker to stop. If the lifeline closes, the worker is killed at once.
"""

import ctypes
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from partwise import limits

STOPPED = b"stopped"  # in place of an exit code, for a worker that was killed since it stayed stopped

_PR_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)


def watch_over(start: Callable[[set[int]], int], lifeline: socket.socket, grace: float) -> NoReturn:
    """Start a worker, and exit once it and all that it started have.

    `start` takes the signals that the worker should block, and returns its id. It gives it a process group of its own.
    """
    try:
        _adopt_orphans()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        worker = start(signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()))
        with suppress(OSError):
            lifeline.sendall(b"%d %d\n" % (worker, os.getpid()))
        woken, waking = socket.socketpair()
        waking.setblocking(False)
        signal.set_wakeup_fd(waking.fileno(), warn_on_full_buffer=False)
        ending = _wait_for(worker, lifeline, woken, grace)
        _signal_group(worker, signal.SIGKILL)
        _end_descendants()
        lifeline.sendall(ending)
    finally:
        os._exit(0)


def fork_worker(work: Callable[[], None], lifeline: socket.socket, mask: set[int]) -> int:
    if (worker := os.fork()) == 0:
        lifeline.close()
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        become_worker(work)
    with suppress(OSError):
        os.setpgid(worker, worker)  # the worker may not have got that far
    return worker


def become_worker(work: Callable[[], None]) -> NoReturn:
    try:
        _adopt_orphans()  # so that it sees what a task left behind
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _adopt_orphans() -> None:
    """Have the worker's orphans become this process's children.

    Only Linux can. Elsewhere, a process that leaves the worker's group outlives it.
    """
    if sys.platform == "linux":
        _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _wait_for(worker: int, lifeline: socket.socket, woken: socket.socket, grace: float) -> bytes:
    """Wait for the worker, and return its exit code or `STOPPED`. `woken` can be read after a signal."""
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    watched = select.poll()
    never = float("inf")
    for source in (woken, lifeline):
        watched.register(source, select.POLLIN)
    kill_at = stopped_until = never
    while True:
        found, status = os.waitpid(worker, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
        if found and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
            return b"%d" % os.waitstatus_to_exitcode(status)
        if found:
            stopped_until = time.monotonic() + limits.WORKER_SILENCE_SECONDS if os.WIFSTOPPED(status) else never
        elif (left := min(kill_at, stopped_until) - time.monotonic()) <= 0:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
            return STOPPED if stopped_until < kill_at else b"%d" % -signal.SIGKILL
        else:
            for descriptor, _ in watched.poll(None if left == never else 1000 * left):
                if descriptor == woken.fileno():
                    woken.recv(64)
                elif _is_open(lifeline):
                    kill_at = min(kill_at, time.monotonic() + grace)
                    _signal_group(worker, signal.SIGTERM)
                else:
                    kill_at = 0


def _is_open(lifeline: socket.socket) -> bool:
    try:
        return bool(lifeline.recv(1))
    except ConnectionError:
        return False


def _signal_group(worker: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, number)


def _end_descendants() -> None:
    """Kill all descendants, in rounds.

    Each one that dies leaves its own children to this process, for the next round.
    """
    while has_children() and (killed := [child for child in _children() if _kill(child)]):
        for child in killed:
            os.waitpid(child, 0)


def has_children() -> bool:
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return True
    return False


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
