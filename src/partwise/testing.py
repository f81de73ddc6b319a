"""Test pipelines without a server: the real engine on an in-memory database, with a virtual clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from partwise.catalog.deployment import plan_deployment
from partwise.catalog.documents import dags_among
from partwise.catalog.loading import load_objects
from partwise.catalog.problems import DefinitionError
from partwise.engine import causes, controls, pages, waivers
from partwise.engine.core import Engine, wall_clock
from partwise.engine.deploy import deploy
from partwise.engine.dispatch import claim
from partwise.engine.ingest import Batch, ingest
from partwise.engine.inputs import InputPages
from partwise.engine.runs import Outcome, finish
from partwise.engine.timers import fire_due
from partwise.engine.work import Agenda, Timekeeping
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.execution.runner import run_attempt
from partwise.jsontext import Json
from partwise.ledger import listings, schema
from partwise.ledger.database import Database
from partwise.partitions.instants import NEVER, check_duration, from_instant, micros, parse_instant
from partwise.planning.events import parse_event
from partwise.receipts import Receipt

__all__ = ["Simulation"]

_ACTOR = "simulation"


@dataclass(frozen=True)
class _Partition:
    key: str
    state: str
    received: int
    excused: int
    required: int
    stale: bool
    overdue: bool
    partial: bool
    missing: dict[str, list[str]]


@dataclass(frozen=True)
class _Run:
    partition_key: str | None
    state: str
    revision: int
    missing: dict[str, list[str]]
    partial: bool
    error: str | None


@dataclass(frozen=True)
class _Event:
    partition_key: str | None
    extra: dict[str, Any]


@dataclass(frozen=True)
class _Cause:
    asset: str | None
    key: str | None
    kind: str
    message: str


class Simulation:
    """Takes Dags, `@asset` functions and assets. Each call returns when nothing more is due.

    Tasks run in the calling process, one at a time and in no time, so `execution_timeout` does not apply.
    """

    def __init__(self, *definitions: object, now: str | datetime | None = None) -> None:
        self._now = wall_clock() if now is None else parse_instant(now, "now")
        self._engine = Engine(self._open_database(), lambda: self._now)
        self._engine.timekeeping = Timekeeping(fires=True)
        self._pages = InputPages(self._engine)
        self._in_task = False
        try:
            self.deploy(*definitions)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.database.close()

    @property
    def now(self) -> datetime:
        return from_instant(self._now)

    def deploy(self, *definitions: object) -> None:
        """Replace all definitions. If they are wrong, raise `ValueError` and change nothing."""
        deployment = plan_deployment(load_objects(list(definitions)), {})
        if deployment.errors:
            raise DefinitionError(deployment.errors)
        with self._engine.write() as work:
            deploy(work, deployment)
        self._dags = {dag.dag_id: dag for dag in dags_among(definitions)}
        self._settle()

    def emit(self, asset: object, key: str | None = None, **fields: Any) -> Receipt:
        """Send one event. `fields` are `start`, `end`, `final`, `complete_through`, `writer`, `id` and `extra`."""
        registry = self._engine.registry
        event = parse_event({"asset": _name(asset), "key": key, **fields}, registry.graph, self._now)
        with self._engine.write() as work:
            receipt = ingest(work, Batch([event], registry))
        self._settle()
        return receipt

    def advance(self, duration: timedelta) -> None:
        """Move the clock on. Timers fire in order, each at its own time."""
        target = self._now + micros(check_duration(duration, "duration"))
        while (due := self._settle()) <= target:
            self._now = max(self._now, due)
        self._now = max(self._now, target)

    def trigger(self, dag_id: str, key: str | None = None, force: bool = False) -> None:
        with self._engine.write() as work:
            controls.trigger(work, _ACTOR, dag_id, key, force=force)
        self._settle()

    def waive(
        self,
        dag_id: str,
        key: str,
        members: Sequence[str] | None = None,
        asset: object = None,
        reason: str = "waived in a simulation",
    ) -> None:
        """Excuse these members, or all that are missing."""
        with self._engine.write() as work:
            waivers.waive(work, _ACTOR, dag_id, key, members, None if asset is None else _name(asset), reason)
        self._settle()

    def pause(self, dag_id: str) -> None:
        with self._engine.write() as work:
            controls.set_paused(work, _ACTOR, dag_id, paused=True)

    def resume(self, dag_id: str) -> None:
        with self._engine.write() as work:
            controls.set_paused(work, _ACTOR, dag_id, paused=False)
        self._settle()

    def partition(self, dag_id: str, key: str) -> _Partition | None:
        """None if the partition is not open."""
        return next(iter(self._partitions(dag_id, key)), None)

    def partitions(self, dag_id: str) -> list[_Partition]:
        return self._partitions(dag_id, None)

    def runs(self, dag_id: str) -> list[_Run]:
        """In order of start. Those that have not started come last."""
        with self._engine.read() as work:
            statement = listings.page_by_id(schema.runs, ("dag_id",), reverse=False)
            found = work.runs.select(statement, dag_id=work.registry.id_of(dag_id), after=0, limit=NEVER)
        found.sort(key=lambda run: (run.start_order or NEVER, run.sort_at))
        return [_Run(run.key, run.state, run.revision, run.missing or {}, run.partial, run.error) for run in found]

    def events(self, asset_name: object) -> list[_Event]:
        """Oldest first."""
        return [_Event(item["key"], item["extra"]) for item in self._all(pages.events, asset=_name(asset_name))]

    def why(self, dag_id: str, key: str) -> list[_Cause]:
        """The root causes of a partition's wait, followed up the graph: one for each missing key."""
        with self._engine.read() as work:
            return [
                _Cause(cause.asset, each, cause.kind, cause.message)
                for cause in causes.why(work, work.registry.graph.dag(dag_id), key)
                for each in cause.each_key()
            ]

    def _open_database(self) -> Database:
        return Database.in_memory()

    def _partitions(self, dag_id: str, key: str | None) -> list[_Partition]:
        items = self._all(pages.partitions, dag=dag_id, key=key)
        return [_Partition(**{name: item[name] for name in _Partition.__annotations__}) for item in items]

    def _all(self, listing: Any, **filters: Any) -> list[Json]:
        with self._engine.read() as work:
            items, cursor = [], None
            while True:
                page = listing(work, **filters, limit=pages.MOST_ITEMS, cursor=cursor)
                items += page["items"]
                if (cursor := page["next"]) is None:
                    return items

    def _settle(self) -> int:
        """Do all that is due, and return when the next thing is. Called from inside a task, it starts no other."""
        while True:
            agenda, assignments = self._step()
            for assignment in assignments:
                self._run(assignment)
            due = agenda.timers if self._in_task else min(agenda.timers, agenda.attempts)
            if not assignments and due > self._now:
                return due

    def _step(self) -> tuple[Agenda, list[wire.Assignment]]:
        with self._engine.write() as work:
            agenda = work.agenda()
            if agenda.timers <= self._now:
                fire_due(work)
                return agenda, []
            if agenda.attempts <= self._now and not self._in_task:
                return agenda, claim(work, 0, 1)
            return agenda, []

    def _run(self, assignment: wire.Assignment) -> None:
        def fetch(asset: str, offset: int) -> wire.Page:
            return self._pages(wire.PageRequest(assignment.attempt, assignment.token, asset, offset))

        # Through the wire format, so that a task gets copies, as it would in a worker.
        sent = wire.decode(wire.encode(assignment))
        assert isinstance(sent, wire.Assignment)
        self._in_task = True
        try:
            report = run_attempt(sent, self._dags, fetch)
        finally:
            self._in_task = False
        with self._engine.write() as work:
            finish(work, Outcome(report, work.registry))


def _name(asset: object) -> str:
    name = getattr(asset, "name", asset)
    if not isinstance(name, str):
        raise InvalidValue(f"asset must be an Asset or its name, not {asset!r}.", field="asset")
    return name
