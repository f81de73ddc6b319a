"""Polls a source from a child process, which can be killed, and which shares no lock with the server."""

import json
import subprocess
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from partwise.watchers.source import Change, Findings, WatcherError, cause_of, open_source

_STILL_READING = "\n"


class ChildSource:
    """Speaks one JSON line each way. The child ends with its input, so it does not outlive the server."""

    def __init__(self, document: Mapping[str, Any], on_answer: Callable[[], None]) -> None:
        self._document, self._on_answer = dict(document), on_answer
        command = [sys.executable, "-P", "-m", __name__]
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)
        weakref.finalize(self, _end, self._child)

    def poll(self, cursor: Any, now: int) -> Findings:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([self._document, cursor, now]), file=self._child.stdin, flush=True)
        while (line := self._child.stdout.readline()) == _STILL_READING:
            self._on_answer()
        if not line:
            raise WatcherError(
                f"The process that reads for this watcher ended with status {self._child.wait()}, and will be started "
                "again. If this repeats, see the server's log and its free memory."
            )
        answer = json.loads(line)
        if "error" in answer:
            raise WatcherError(answer["error"])
        answer["changes"] = [Change(*change) for change in answer["changes"]]
        answer["watermark"] = answer["watermark"] and tuple(answer["watermark"])
        return Findings(**answer)

    def kill(self) -> None:
        self._child.kill()


def _answer_polls() -> None:
    source = None
    for line in sys.stdin:
        document, cursor, now = json.loads(line)
        try:
            source = source or open_source(document, lambda: print(end=_STILL_READING, flush=True))
            answer = vars(source.poll(cursor, now))
        except Exception as error:
            answer = {"error": cause_of(error)}
        print(json.dumps(answer), flush=True)


def _end(child: subprocess.Popen[str]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


if __name__ == "__main__":
    _answer_polls()
