"""Where a command's operations run: on the ledger itself, or on a server."""

import getpass
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise import limits
from partwise.connection import Connection, request_bodies, to_body, with_id
from partwise.errors import InvalidValue
from partwise.jsontext import Json

if TYPE_CHECKING:
    from partwise.engine.core import Engine


LEDGER_FILE = "ledger.db"
_PAGE = 1_000
_ROUTES = {
    "status": "GET /v1/status",
    "assets": "GET /v1/assets",
    "partitions": "GET /v1/partitions",
    "why": "GET /v1/partitions/why",
    "runs": "GET /v1/runs",
    "run": "GET /v1/runs/{run}",
    "logs": "GET /v1/runs/{run}/logs",
    "audit": "GET /v1/audit",
    "backfills": "GET /v1/backfills",
    "backfill_progress": "GET /v1/backfills/{backfill_id}",
    "trigger": "POST /v1/runs",
    "rerun": "POST /v1/partitions/rerun",
    "waive": "POST /v1/partitions/waive",
    "cancel_partition": "POST /v1/partitions/cancel",
    "cancel_run": "POST /v1/runs/{run}/cancel",
    "cancel_backfill": "POST /v1/backfills/{backfill_id}/cancel",
    "pause": "POST /v1/dags/pause",
    "resume": "POST /v1/dags/resume",
    "preview_backfill": "POST /v1/backfills/preview",
    "backfill": "POST /v1/backfills",
}


class Backend:
    def call(self, operation: str, **arguments: Any) -> Json:
        """Call the method of `Operations` that has this name."""
        raise NotImplementedError

    def emit(self, events: Iterable[Json]) -> Iterator[Json]:
        """Send events in as few requests as the limits allow, and yield the reply to each."""
        raise NotImplementedError

    def has_scheduler(self) -> bool:
        return True

    def items(self, operation: str, last: int | None = None, **filters: Any) -> list[Json]:
        """All of a list, or its last items, in order."""
        found: list[Json] = []
        cursor = None
        while last is None or len(found) < last:
            limit = _PAGE if last is None else min(_PAGE, last - len(found))
            page = self.call(operation, **filters, limit=limit, cursor=cursor, reverse=last is not None)
            found += page["items"]
            if (cursor := page["next"]) is None:
                break
        return found if last is None else found[::-1]


class Local(Backend):
    def __init__(self, engine: "Engine") -> None:
        from partwise.service.operations import Operations

        self._engine = engine
        self._operations = Operations(engine, user_name())

    def call(self, operation: str, **arguments: Any) -> Json:
        return getattr(self._operations, operation)(**arguments)  # type: ignore[no-any-return]

    def emit(self, events: Iterable[Json]) -> Iterator[Json]:
        self._engine.refresh()
        remaining = iter(events)
        while request := list(islice(remaining, limits.REQUEST_EVENTS)):
            yield self._operations.emit(request[0] if len(request) == 1 else request).to_json()

    def has_scheduler(self) -> bool:
        return bool(self._engine.database.schedulers())


class Remote(Backend):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def call(self, operation: str, **arguments: Any) -> Json:
        method, path = _ROUTES[operation].split()
        given = {name: value for name, value in arguments.items() if value is not None and f"{{{name}}}" not in path}
        for name, value in given.items():
            if isinstance(value, str) and method == "GET":
                limits.check_text(value, name, 1_000)
        query, body = (given, None) if method == "GET" else (None, to_body(given))
        return dict(self._connection.request(method, path.format(**arguments), query=query, body=body))

    def emit(self, events: Iterable[Json]) -> Iterator[Json]:
        for body in request_bodies(map(with_id, events)):
            yield self._connection.request("POST", "/v1/events", body=body, retry_for=5)


@contextmanager
def open_engine(home: Path, db: str | None, *, create: bool) -> Iterator["Engine"]:
    from partwise.engine.core import Engine
    from partwise.ledger.database import Database

    if not (db or create or (home / LEDGER_FILE).exists()):
        raise InvalidValue(
            f"There is no state in {home.absolute()}. Deploy definitions first, with `partwise run DEFS` or "
            "`partwise serve DEFS`, or say where the state is, with --home, --db or --server."
        )
    with closing(Database.at(db or home / LEDGER_FILE)) as database:
        yield Engine(database)


@contextmanager
def connect(home: Path, db: str | None, server: str | None) -> Iterator[Backend]:
    if server:
        with closing(Connection(server, os.environ.get("PARTWISE_TOKEN"))) as connection:
            yield Remote(connection)
    else:
        with open_engine(home, db, create=False) as engine:
            yield Local(engine)


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run as an id that has no name
        return f"user {os.getuid()}"
