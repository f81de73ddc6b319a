"""One worker process, as its supervisor sees it."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from partwise.execution import wire

_READ_SIZE = 1 << 16
_REAPER = Path(__file__).with_name("reaper.py")
_REAPER_SECONDS = 5


class WorkerProcess:
    """Started fresh under a reaper, in a process group of its own. Only `kill` waits for it."""

    def __init__(self, definitions: list[wire.Definitions], folder: Path) -> None:
        self.channel, theirs = socket.socketpair()
        self.output, printing = os.pipe()
        self._lifeline, watching = socket.socketpair()
        passed = [theirs.fileno(), watching.fileno()]
        with theirs, watching:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", _REAPER, *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=printing,
                stderr=printing,
                pass_fds=passed,
                cwd=folder,
                env={**os.environ, "PYTHONIOENCODING": "utf-8:backslashreplace"},
                start_new_session=True,
            )
        os.close(printing)
        self.channel.setblocking(False)
        os.set_blocking(self.output, False)
        self.unsent = bytearray(b"".join(map(wire.encode, definitions)))
        self._received = bytearray()
        self.assignment: wire.Assignment | None = None
        self.started = False
        self.deadline = float("inf")
        self.printed = 0
        self.outdated = False

    def send(self, data: bytes = b"") -> None:
        """Send what fits now. The rest stays in `unsent`."""
        self.unsent += data
        try:
            del self.unsent[: self.channel.send(self.unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent.clear()  # it has ended, which the next `receive` tells

    def receive(self) -> list[wire.Message] | None:
        """The messages that have come whole, or None once the process has closed its end."""
        try:
            chunk = self.channel.recv(4 * _READ_SIZE)
        except BlockingIOError:
            return []
        except ConnectionError:
            return None
        if not chunk:
            return None
        self._received += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._received = self._received.split(b"\n")
        return [wire.decode(line) for line in lines]

    def read_output(self) -> bytes | None:
        """What it has printed, up to a pipe's fill, or None once nothing can print any more."""
        try:
            return os.read(self.output, _READ_SIZE) or None
        except BlockingIOError:
            return b""

    def kill(self) -> str:
        """End it and all its children, and say how it ended."""
        self._lifeline.settimeout(_REAPER_SECONDS)
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
        try:
            told = self._lifeline.recv(16)
        except OSError:
            told = b""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        reapers = self._process.wait()
        status = int(told) if told else reapers
        if status >= 0:
            return f"exited with status {status}"
        hint = (
            ", which is also how the system ends a process that is out of memory" if -status == signal.SIGKILL else ""
        )
        return f"was ended by signal {-status} ({signal.strsignal(-status)}){hint}"

    def close(self) -> None:
        self.channel.close()
        os.close(self.output)
        self._lifeline.close()
