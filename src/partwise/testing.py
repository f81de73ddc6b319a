"""Test pipelines without a server: the real engine on an in-memory database, with a virtual clock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from typing import Any, Self, TypeVar

from partwise.authoring.dags import DAG
from partwise.catalog.documents import dags_among
from partwise.catalog.loading import load_objects
from partwise.engine.attempts.transitions import release_due
from partwise.engine.core import Engine, wall_clock
from partwise.engine.deploy.deploying import deploy, plan_project
from partwise.engine.deploy.former_code import runs_in_flight
from partwise.engine.maintenance.pruning import Pruning
from partwise.engine.rehearsal import rehearse
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.inputs import InputPages
from partwise.engine.runs.missing import all_missing
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.engine.timers import Agenda, agenda_of, fire_due
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.execution.runner import run_attempt
from partwise.ledger.database import Database
from partwise.ledger.paging import Paging
from partwise.operations import actions, queries
from partwise.operations.base import HasDryRun, Operation
from partwise.partitions.instants import NEVER, check_duration, from_instant, micros, parse_instant
from partwise.planning.dispatching import Capacity
from partwise.planning.states import Priority
from partwise.planning.timekeeping import Timekeeping
from partwise.planning.waivers import waiver_target
from partwise.receipts import Receipt
from partwise.service.incident_history import SparingRecorder
from partwise.service.operations import Operations
from partwise.views import shapes
from partwise.views.incidents.survey import incident_views
from partwise.views.lists import MOST_ITEMS
from partwise.views.partitions import partition_asked_about
from partwise.views.plans import plan_view
from partwise.views.runs import run_view
from partwise.views.why.search import why

__all__ = ["Simulation"]

_ONE_WORKER = Capacity(1)
_LOOKS_IN_AN_ADVANCE = 12  # for incidents, at most
_ACTOR = "simulation"
_REASON = "said in a simulation"

_Time = str | datetime | None
_Affected = dict[str, int]  # how many partitions, by Dag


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
    outdated: bool
    # These are left out when it is printed or compared.
    checks: dict[str, bool] = field(repr=False, compare=False)
    due_at: datetime | None = field(repr=False, compare=False)
    ready_at: datetime | None = field(repr=False, compare=False)
    started_at: datetime | None = field(repr=False, compare=False)
    succeeded_at: datetime | None = field(repr=False, compare=False)
    expected_at: datetime | None = field(repr=False, compare=False)
    expectation: str | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class _Run:
    partition_key: str | None
    state: str
    revision: int
    missing: dict[str, list[str]]
    partial: bool
    error: str | None
    partition_keys: list[str]
    version: str | None


@dataclass(frozen=True)
class _Event:
    partition_key: str | None
    extra: dict[str, Any]
    version: str | None


@dataclass(frozen=True)
class _Cause:
    asset: str | None
    key: str | None
    kind: str
    message: str


@dataclass(frozen=True)
class _Incident:
    kind: str
    subject: str
    title: str
    since: datetime | None = field(repr=False, compare=False)
    ended_at: datetime | None = field(repr=False, compare=False)
    ending: str | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class _Late:
    key: str
    late_by: timedelta
    subject: str | None


@dataclass(frozen=True)
class _Report:
    due: int
    on_time: int
    late: list[_Late]


@dataclass(frozen=True)
class _Planned:
    change: str
    runs: int
    skipped: int
    outdated: int
    details: list[str]


_Shown = TypeVar("_Shown", _Partition, _Run, _Incident, _Planned)


class Simulation:
    """Takes Dags, `@asset` functions and assets. Each call returns when nothing more is due.

    Tasks run in the calling process, one at a time and in no time, so `execution_timeout` applies only to jobs.
    """

    def __init__(self, *definitions: object, now: str | datetime | None = None) -> None:
        self._now = wall_clock() if now is None else parse_instant(now, "now")
        self._in_task = False
        self._dags: dict[str, DAG] = {}
        self._former_dags: dict[int, dict[str, DAG]] = {}  # by the id of a run that was in flight at a deploy
        self._recorder = SparingRecorder()
        self._start_engine(Timekeeping(fires=True))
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
        plan = plan_project(self._engine, load_objects(list(definitions)))
        with self._engine.write() as tx:
            in_flight = runs_in_flight(tx)
            deploy(tx, plan)
        self._former_dags = {run.id: self._former_dags.get(run.id, self._dags) for run in in_flight}
        self._dags = {dag.dag_id: dag for dag in dags_among(definitions)}
        self._settle()

    def plan(self, *definitions: object) -> dict[str, _Planned]:
        """Say what `deploy` would do to each Dag that it changes. Raise `ValueError` if it would be refused."""
        plan = plan_project(self._engine, load_objects(list(definitions)))
        return {dag["dag"]: _shown(_Planned, dag) for dag in plan_view(plan, rehearse(self._engine, plan))["dags"]}

    def emit(self, asset: object, key: str | None = None, **fields: Any) -> Receipt:
        """Send one event. `fields` are the event's others, such as `start`, `end`, `complete_through` or `version`."""
        receipt = self._operations.emit({"asset": _name(asset), "key": key, **fields})
        self._settle()
        return receipt

    def advance(self, duration: timedelta) -> None:
        """Move the clock on. Timers fire in order, each at its own time."""
        target = self._now + micros(check_duration(duration, "duration"))
        due = self._settle()
        self._recorder.record_if_due(self._engine, target)
        while due <= target:
            self._now = max(self._now, due)
            due = self._settle()
            self._recorder.record_if_due(self._engine, self._now, least_pause=micros(duration) // _LOOKS_IN_AN_ADVANCE)
        self._now = max(self._now, target)
        self._recorder.record_if_due(self._engine, target)

    def trigger(
        self, dag_id: str, key: str | None = None, force: bool = False, *, params: Mapping[str, Any] | None = None
    ) -> None:
        """Start a run. A partition that is not ready needs `force`."""
        self._act(actions.TriggerRun(dag_id, key, force, params))

    def rerun(self, dag_id: str, key: str, *, failed_tasks: bool = False, dry_run: bool = False) -> _Affected | None:
        """Run a partition again. Here and elsewhere, `dry_run` changes nothing, and returns what would be affected."""
        return self._act(actions.RerunPartition(dag_id, key, failed_tasks), dry_run)

    def cancel(self, dag_id: str, key: str) -> None:
        """End a partition's run, its wait or its pending re-run."""
        self._act(actions.CancelPartition(dag_id, key))

    def backfill(
        self,
        dag_id: str,
        first: str | None = None,
        last: str | None = None,
        *,
        which: str = "missing",
        force: bool = False,
        newest_first: bool = False,
        mark_success: bool = False,
        params: Mapping[str, Any] | None = None,
        dry_run: bool = False,
    ) -> _Affected | None:
        """Run those from `first` to `last` that are "missing", "failed", "stale" or "outdated", or "all"."""
        action = actions.StartBackfill(dag_id, first, last, None, which, force, newest_first, mark_success, params)
        if dry_run:
            return self._operations.call(action.preview())["affected"]
        return self._act(action)

    def waive(
        self,
        dag_id: str | None = None,
        key: str | None = None,
        members: Sequence[str] | None = None,
        asset: object = None,
        reason: str = "waived in a simulation",
        *,
        start: _Time = None,
        end: _Time = None,
        values: Sequence[str] | None = None,
        dry_run: bool = False,
    ) -> _Affected | None:
        """Excuse these members of a partition, or all that are missing.

        With no Dag, excuse a stretch of `asset`: for these `values` of its keys, or for all.
        """
        name = None if asset is None else _name(asset)
        is_stretch = (start, end, values) != (None, None, None)
        target = waiver_target(dag_id, key, name, is_stretch=is_stretch, names_members=members is not None)
        if isinstance(target, str):
            return self._act(actions.WaiveStretch(target, reason, start, end, values), dry_run)
        return self._act(actions.WaiveMembers(*target, reason, members, name), dry_run)

    def unwaive(
        self,
        dag_id: str | None = None,
        key: str | None = None,
        *,
        asset: object = None,
        start: _Time = None,
        end: _Time = None,
        values: Sequence[str] | None = None,
        reason: str = _REASON,
        dry_run: bool = False,
    ) -> _Affected | None:
        """Take back a partition's waivers. With no Dag, take back those of `asset`, in a stretch or at any time."""
        name = None if asset is None else _name(asset)
        is_stretch = (start, end, values) != (None, None, None)
        target = waiver_target(dag_id, key, name, is_stretch=is_stretch, names_members=False)
        if isinstance(target, str):
            return self._act(actions.UnwaiveStretch(target, reason, start, end, values), dry_run)
        return self._act(actions.UnwaiveMembers(*target, reason, name), dry_run)

    def retract(
        self,
        asset: object,
        key: str | Sequence[str] | None = None,
        *,
        start: _Time = None,
        end: _Time = None,
        complete_through: _Time = None,
        writer: str | None = None,
        reason: str = _REASON,
        dry_run: bool = False,
    ) -> _Affected | None:
        """Take back a key, several, or a stretch of time, or set the watermark back to `complete_through`."""
        keys = [key] if isinstance(key, str) else key
        return self._act(actions.Retract(_name(asset), reason, keys, start, end, complete_through, writer), dry_run)

    def pause(self, dag_id: str) -> None:
        self._operations.call(actions.PauseDag(dag_id))

    def resume(self, dag_id: str) -> None:
        self._act(actions.ResumeDag(dag_id))

    def prune(self, *, keep_days: float) -> None:
        """Delete the events, runs and output that are older than this and that nothing unfinished needs."""
        for _ in Pruning(self._engine, keep_days).steps(_ACTOR):
            pass
        self._settle()

    def partition(self, dag_id: str, key: str) -> _Partition | None:
        """Return a partition, or None if it is not open."""
        views = self._read_list(queries.ListPartitions(dag_id, key))
        return next((_shown(_Partition, view) for view in views), None)

    def partitions(self, dag_id: str) -> list[_Partition]:
        return [_shown(_Partition, view) for view in self._read_list(queries.ListPartitions(dag_id))]

    def runs(self, dag_id: str) -> list[_Run]:
        """List a Dag's runs in order of start.

        Those that are queued come last, and one that is asked for shows once it is not held.
        """
        with self._engine.read() as tx:
            runs = tx.ledger.runs.page(Paging(NEVER), tx.registry.id_of(dag_id))
            runs.sort(key=lambda run: (run.start_order or NEVER, run.sort_at))
            queued = (run for run in runs if run.priority is not Priority.ON_HOLD)
            return [_shown(_Run, {**run_view(tx, run), "missing": all_missing(tx, run)}) for run in queued]

    def events(self, asset_name: object) -> list[_Event]:
        """List an asset's events, oldest first."""
        events = self._read_list(queries.ListEvents(_name(asset_name)))
        return [_Event(event["key"], event["extra"], event["version"]) for event in events]

    def why(self, dag_id: str, key: str) -> list[_Cause]:
        """Return the root causes of a partition's wait or of its being stale, followed up the
        graph: one for each key.
        """
        with self._engine.read() as tx:
            causes = why(partition_asked_about(tx, dag_id, key))
            return [
                _Cause(cause.asset, one, cause.kind.value, cause.message)
                for cause in causes
                for one in cause.each_key()
            ]

    def incidents(self, *, ended: bool = False) -> list[_Incident]:
        """List what needs attention, by root cause, the most urgent first. With `ended`, list the past ones."""
        if not ended:
            return [_shown(_Incident, view) for view in self._engine.look(incident_views, is_served=False)]
        self._recorder.record(self._engine)
        return [_shown(_Incident, view) for view in self._read_list(queries.ListIncidents()) if view["ended_at"]]

    def report(self, dag_id: str) -> _Report:
        """Count a Dag's partitions that were due and on time, and list the late ones with what made them so."""
        (report,) = self._operations.call(queries.GetReport(dag_id))["dags"]
        late = [_Late(own["key"], timedelta(seconds=own["late_by"]), own["subject"]) for own in report["late"]]
        return _Report(report["due"], report["on_time"], late)

    def _act(self, action: Operation[Any], dry_run: bool = False) -> _Affected | None:
        """Carry out an action and do all that is then due, or only count what it would affect."""
        if dry_run:
            assert isinstance(action, HasDryRun)
            return self._operations.dry_run(action)["affected"]
        self._operations.call(action)
        self._settle()
        return None

    def _read_list(self, query: queries.Paged[shapes.Page[shapes.Item]]) -> Iterator[shapes.Item]:
        page = self._operations.call(replace(query, limit=MOST_ITEMS))
        yield from page["items"]
        while page["next"] is not None:
            page = self._operations.call(replace(query, limit=MOST_ITEMS, cursor=page["next"]))
            yield from page["items"]

    def _open_database(self) -> Database:
        return Database.in_memory()

    def _start_engine(self, timekeeping: Timekeeping) -> None:
        self._engine = Engine(self._open_database(), lambda: self._now)
        self._engine.timekeeping = timekeeping
        self._operations = Operations(self._engine, _ACTOR)
        self._pages = InputPages(self._engine)

    def _settle(self) -> int:
        """Do all that is due, and return when the next thing is. Called from inside a task, it starts no other."""
        while True:
            agenda, assignments = self._step()
            for assignment in assignments:
                self._run(assignment)
            due = agenda.timers if self._in_task else min(agenda.timers, agenda.delayed, agenda.next_claim(_ONE_WORKER))
            if not assignments and due > self._now:
                self._recorder.record_if_trouble_differs(self._engine)
                return due

    def _step(self) -> tuple[Agenda, list[wire.Assignment]]:
        with self._engine.write() as tx:
            agenda = agenda_of(tx)
            if agenda.timers <= self._now:
                fire_due(tx)
                return agenda, []
            if agenda.delayed <= self._now:
                release_due(tx)
            elif not agenda.lines:
                return agenda, []
            return agenda, [] if self._in_task else claim(tx, Claimant(0), _ONE_WORKER)

    def _run(self, assignment: wire.Assignment) -> None:
        def fetch(asset: str, offset: int, missing_of: str | None = None) -> wire.Page:
            return self._pages(wire.PageRequest(assignment.attempt, assignment.token, asset, offset, missing_of))

        # Through the wire format, so that a task gets copies, as it would in a worker.
        sent = wire.decode(wire.encode(assignment))
        assert isinstance(sent, wire.Assignment)
        self._in_task = True
        try:
            report = run_attempt(sent, self._former_dags.get(sent.run, self._dags), fetch)
        finally:
            self._in_task = False
        with self._engine.write() as tx:
            finish(tx, Outcome(report, tx.registry))


def _shown(kind: type[_Shown], view: Mapping[str, Any]) -> _Shown:
    """Return the public part of a view."""
    values = {own.name: view.get(own.name) for own in fields(kind)}
    times = (own.name for own in fields(kind) if own.type == datetime | None and values[own.name])
    read: dict[str, Any] = values | {name: datetime.fromisoformat(view[name]) for name in times}
    return kind(**read)


def _name(asset: object) -> str:
    name = getattr(asset, "name", asset)
    if not isinstance(name, str):
        raise InvalidValue(f"asset must be an Asset or its name, not {asset!r}.", field="asset")
    return name
