"""Polls a remote Delta table from a child process.

deltalake holds Python's global lock while it waits for a file, so in the server a slow store would stop every thread.
"""

import json
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from partwise.errors import PartwiseError
from partwise.watchers.source import Change, Findings, Source, WatcherError


class ChildSource:
    """Speaks one JSON line each way. The child ends with its input, so it does not outlive the server."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document = dict(document)
        command = [sys.executable, "-P", "-m", "partwise.watchers.delta"]
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
        weakref.finalize(self, _end, self._child)

    def poll(self, cursor: Any, now: int) -> Findings:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([self._document, cursor, now]), file=self._child.stdin, flush=True)
        if not (line := self._child.stdout.readline()):
            raise WatcherError(
                f"The process that reads the Delta table ended with status {self._child.wait()}, and will be started "
                "again. If this repeats, see the server's log and its free memory."
            )
        answer = json.loads(line)
        if "error" in answer:
            raise WatcherError(answer["error"])
        answer["changes"] = [Change(*change) for change in answer["changes"]]
        answer["watermark"] = answer["watermark"] and tuple(answer["watermark"])
        return Findings(**answer)


def answer_polls(reader: Callable[[Mapping[str, Any]], Source]) -> None:
    source = None
    for line in sys.stdin:
        document, cursor, now = json.loads(line)
        try:
            source = source or reader(document)
            answer = vars(source.poll(cursor, now))
        except Exception as error:
            answer = {"error": str(error) if isinstance(error, PartwiseError) else f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), flush=True)


def _end(child: subprocess.Popen[str]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()
