"""Hands each request to a process of its own. Its arguments are a listening socket, and the process to end with.

It starts in a private folder, which it removes. It imports dbt when it is first asked to build, and forks a builder
whenever none is idle. Once it has been idle for a while it starts afresh, to give the memory back.
"""

from __future__ import annotations

import gc
import importlib
import os
import select
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from pathlib import Path

from . import builder

_LOOK_SECONDS = 0.5
_IDLE_SECONDS = 600
_REQUEST_SECONDS = 30


class Server:
    """Keeps a channel to each builder. A builder writes a byte when it is idle, and ends when its channel is closed."""

    def __init__(self, listening: socket.socket) -> None:
        self._listening = listening
        self._channels: list[socket.socket] = []
        self._idle: list[socket.socket] = []

    def serve(self, owner: int) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # builders leave no zombies
        used_at = time.monotonic()
        while _is_alive(owner):
            ready = select.select([*self._channels, self._listening], [], [], _LOOK_SECONDS)[0]
            for source in ready:
                if source is self._listening:
                    with suppress(OSError, ValueError), source.accept()[0] as connection:
                        self._take(connection)
                else:
                    self._hear_from(source)
            if ready:
                used_at = time.monotonic()
            elif "dbt" in sys.modules and time.monotonic() > used_at + _IDLE_SECONDS:
                os.execv(sys.executable, [sys.executable, "-u", "-m", "program.server", *sys.argv[1:]])
        shutil.rmtree(Path(self._listening.getsockname()).parent, ignore_errors=True)

    def _hear_from(self, channel: socket.socket) -> None:
        with suppress(OSError):
            if channel.recv(1):
                self._idle.append(channel)
                return
        self._channels.remove(channel)
        if channel in self._idle:
            self._idle.remove(channel)
        channel.close()

    def _take(self, connection: socket.socket) -> None:
        connection.settimeout(_REQUEST_SECONDS)
        purpose, (output,), _, _ = socket.recv_fds(connection, 1, 1)
        connection.settimeout(None)
        try:
            channel = self._idle.pop() if self._idle else self._fork(purpose, connection, output)
            socket.send_fds(channel, [b"\n"], [connection.fileno(), output])
        finally:
            os.close(output)

    def _fork(self, purpose: bytes, connection: socket.socket, output: int) -> socket.socket:
        if purpose == b"b" and "dbt" not in sys.modules:
            _import_dbt()
        ours, theirs = socket.socketpair()
        self._channels.append(ours)
        with theirs:
            if os.fork() == 0:
                for inherited in (self._listening, connection, *self._channels):
                    inherited.close()
                os.close(output)
                builder.work(theirs)
        return ours


def _import_dbt() -> None:
    """Import dbt once for all builders. That starts no thread, so the server can still fork."""
    resource_tracker.ensure_running()  # dbt's locks need this process, and each builder would start one
    gc.disable()  # collections would take a fifth of the time, and free nothing
    with suppress(Exception):  # the builder meets the same error, and reports it
        for module in ("dbt.cli.main", "program.invocation"):
            importlib.import_module(module)
    gc.freeze()  # so that a builder's collections do not copy the pages that it shares
    gc.enable()


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


if __name__ == "__main__" and os.fork() == 0:  # so that it is no child of the process that started it
    Server(socket.socket(fileno=int(sys.argv[1]))).serve(int(sys.argv[2]))
