"""Answers requests one after another, in a process that the server has forked, and stops dbt with its task."""

from __future__ import annotations

import atexit
import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .commands import Commands
from .parses import Refused

_CANCEL_SECONDS = 3
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # dbt makes thousands for each statement


def work(channel: socket.socket) -> NoReturn:
    """Answer each connection that comes through the server's channel, until one leaves this process unfit for more."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.setpgid(0, 0)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        commands = Commands(Path.cwd())
        while descriptors := socket.recv_fds(channel, 1, 2)[1]:
            with socket.socket(fileno=descriptors[0]) as connection:
                _write_to(descriptors[1])
                reply, is_fit = _answer(connection, commands)
                if not is_fit:
                    atexit._run_exitfuncs()  # adapters close their databases there
                    gc.collect()
                    connection.sendall(reply)
                    os._exit(0)  # the task waits for the connection to close, by when the database is free
                _write_to(os.open(os.devnull, os.O_WRONLY))
                with suppress(OSError):  # the server has started afresh
                    channel.sendall(b"\n")
                with suppress(OSError):  # the task has died, and the server may have sent the next request already
                    connection.sendall(reply)
                    connection.shutdown(socket.SHUT_RDWR)
        atexit._run_exitfuncs()  # which remove the SQL files that dbt has written
    finally:
        os._exit(0)


def _write_to(output: int) -> None:
    for stream in (1, 2):
        os.dup2(output, stream)
    os.close(output)


def _answer(connection: socket.socket, commands: Commands) -> tuple[bytes, bool]:
    """Carry out a connection's request. Return the reply, and whether this process may take another."""
    connection.set_inheritable(False)
    with connection.makefile("rb") as lines:
        request = json.loads(lines.readline())
    if select.select([connection], [], [], 0)[0]:
        return b"", False  # the task was stopped while the server imported dbt
    ending = threading.Lock()  # taken by whichever comes first: the reply or the task's end
    threading.Thread(target=_stop_with, args=[connection, ending], daemon=True).start()
    reply = _reply_to(request, commands)
    is_fit = ending.acquire(blocking=False) and "error" not in reply and commands.can_go_on
    return json.dumps(reply, default=str).encode() + b"\n", is_fit


def _reply_to(request: dict[str, Any], commands: Commands) -> dict[str, Any]:
    try:
        return commands.carry_out(request)
    except Refused as error:
        return {"error": str(error)}
    except KeyboardInterrupt:
        return {"error": "dbt was interrupted."}
    except ImportError as error:
        return {"error": f"{sys.executable} cannot run dbt: {error}. Install dbt-core and your adapter there."}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"dbt could not be run: {type(error).__name__}: {error}"}


def _stop_with(connection: socket.socket, ending: threading.Lock) -> None:
    """Stop this run once its task has been stopped, or has died. dbt first gets time to cancel its queries."""
    with suppress(OSError):
        connection.recv(1)
    if ending.acquire(blocking=False):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(_CANCEL_SECONDS)
        os.killpg(0, signal.SIGKILL)
