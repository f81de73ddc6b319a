"""`partwise logs`."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import typer

from partwise import limits
from partwise.cli import options, tables
from partwise.cli.backends import Backend, connect
from partwise.cli.output import print_json, say, text
from partwise.errors import InvalidValue
from partwise.operations import queries
from partwise.planning.states import RunState
from partwise.views import shapes

_FOLLOW_SECONDS = 0.2


def logs(
    run: Annotated[str, typer.Argument(metavar="RUN", help="The run's number, from `partwise runs`.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Print what each attempt of a run printed."""
    run_id = run_number(run)
    shown = None
    texts: dict[int, str] = defaultdict(str)
    with connect(home, db, server) as backend:
        reader = _Reader(backend, run_id)
        for attempt, printed in reader.read(follow=follow):
            if as_json:
                texts[attempt["id"]] += printed
                continue
            if shown != (shown := attempt["id"]):
                say(text(f"── {attempt['task']}, attempt {attempt['number']}", "bold"))
            print(text(printed.expandtabs()).plain if sys.stdout.isatty() else printed, end="", flush=True)
    detail = reader.run
    if as_json:
        print_json(
            {**detail, "attempts": [{**attempt, "output": texts[attempt["id"]]} for attempt in detail["attempts"]]}
        )
    else:
        say(
            text(f"── Run {detail['id']}: ", "bold"),
            tables.run_state(detail),
            f". {detail['error']}" if detail["error"] else "",
        )


class _Reader:
    def __init__(self, backend: Backend, run_id: int) -> None:
        self.run = backend.operations.call(queries.GetRun(run_id))  # as it was last seen
        self._backend = backend
        self._offsets: dict[int, int | None] = {}  # by attempt; None once all is read

    def read(self, *, follow: bool) -> Iterator[tuple[shapes.Attempt, str]]:
        """Yield attempts with their new output. One that has started is yielded even if it printed nothing."""
        while True:
            for attempt in self.run["attempts"]:
                if attempt["started_at"]:
                    yield from self._read_on(attempt)
            if not follow or self.run["state"] not in (RunState.QUEUED, RunState.RUNNING):
                return
            time.sleep(_FOLLOW_SECONDS)
            self.run = self._backend.operations.call(queries.GetRun(self.run["id"]))

    def _read_on(self, attempt: shapes.Attempt) -> Iterator[tuple[shapes.Attempt, str]]:
        first = attempt["id"] not in self._offsets
        while (offset := self._offsets.get(attempt["id"], 0)) is not None:
            output = self._backend.operations.call(queries.GetLogs(self.run["id"], attempt["id"], offset))
            self._offsets[attempt["id"]] = output["next"]
            if output["text"] or first:
                yield attempt, output["text"]
            if output["next"] == offset:
                return


def run_number(given: str) -> int:
    if not limits.is_row_id(given):
        raise InvalidValue(f"{given!r} is not a run's number. `partwise runs` lists them.")
    return int(given)
