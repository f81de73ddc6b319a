"""Wakes a Celery worker's event loop when a thread has taken a call.

The thread leaves the call's acknowledgement to the loop, which may sleep for seconds. A worker with as many calls
unacknowledged as it has places fetches no more, so it would sit idle beside waiting work.
"""

import socket
from contextlib import suppress
from typing import Any


class LoopWaker:
    def __init__(self, app: Any) -> None:
        from celery import bootsteps

        heard, self._told = socket.socketpair()
        self._told.setblocking(False)

        class Listening(bootsteps.StartStopStep):  # type: ignore[misc]
            def start(self, consumer: Any) -> None:
                """Have the loop listen. Celery calls this anew for each connection to the broker."""
                consumer.hub.add_reader(heard.fileno(), heard.recv, 4096)

        app.steps["consumer"].add(Listening)

    def wake(self) -> None:
        with suppress(BlockingIOError):
            self._told.send(b"!")
