"""Carries out the declared operations on a ledger, for the API, the pages, the commands and `Simulation`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import singledispatchmethod
from typing import Any, Concatenate, cast

from partwise.engine.actions import amendments, backfill, backfill_selection, controls, key_values, waivers
from partwise.engine.actions.backfill_preview import preview_backfill
from partwise.engine.actions.dry_runs import Affected, Downstream
from partwise.engine.actions.targets import find_run
from partwise.engine.core import Arguments, Engine
from partwise.engine.holders import EMIT, OPERATE, Holder, unlimited
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.ledger.backfills import Selection
from partwise.operations import actions, projects, queries
from partwise.operations.base import HasDryRun, Operation, Reply
from partwise.planning.events import parse_request
from partwise.receipts import Receipt
from partwise.service import permissions
from partwise.service.dismissing import dismiss
from partwise.service.projects import deploy_project, foresee_deploy
from partwise.service.rescanning import rescan
from partwise.service.writer import Result, Writer, despite_busy_mappers
from partwise.views import lists, shapes
from partwise.views.assets import all_assets
from partwise.views.incidents.survey import incident_views
from partwise.views.on_time.report import report
from partwise.views.on_time.shapes import Report
from partwise.views.partitions import explanation, input_events, partition_view
from partwise.views.plan_shapes import DeployPlan
from partwise.views.runs import backfill_view, output, run_detail, run_view
from partwise.views.status import overview
from partwise.views.why.waiving import failures_behind

_Amendment = actions.Retract | actions.WaiveStretch | actions.UnwaiveStretch


class Operations:
    """Carries out operations for `asker`. Each has one method, which is found by its argument's type.

    A name alone stands for someone who has opened the ledger itself, and so may do everything.
    """

    def __init__(self, engine: Engine, asker: Holder | str, write: Writer | None = None) -> None:
        self._engine = engine
        self._asker = unlimited(asker) if isinstance(asker, str) else asker
        self._actor = self._asker.name
        self._write_once: Writer = write or engine.transact
        self._operation: Operation[Any] | None = None  # each transaction checks it, since a deploy may move its target

    def call(self, operation: Operation[Reply]) -> Reply:
        """Carry out an operation, and return its reply."""
        return cast(Reply, self._allowed(operation)._carry_out(operation))

    def dry_run(self, action: HasDryRun) -> shapes.Effect:
        """Count what an action would affect, and change nothing."""
        assert isinstance(action, Operation)
        affected, warnings = self._allowed(action)._foresee(action)
        return {"dry_run": True, **_affected_view(affected), "warnings": warnings}

    def check(self, operation: Operation[Any]) -> None:
        """Refuse an operation that the asker may not ask for, and do nothing else."""
        if permissions.depends_on_project(self._asker, operation):
            self.look(permissions.check_operation, self._asker, operation)

    def look(
        self,
        view: Callable[Concatenate[Transaction, Arguments], Result],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Return a view as the asker may see it."""
        with self._read() as tx:
            return view(tx, *arguments, **keywords)

    def write_as(self, operation: Operation[Any], change: Callable[[Transaction, str], Result]) -> Result:
        """Make a change that needs the same right as an operation. It is given the asker's name."""
        return self._allowed(operation)._write(lambda tx: change(tx, self._actor))

    def prepare_events(self, body: object) -> Batch:
        """Check one event or a list of them, outside any transaction."""
        registry = self._engine.registry
        events = parse_request(body, registry.graph, self._engine.clock())
        permissions.check_assets(registry, self._asker, EMIT, (event.asset for event in events))
        return Batch(events, registry, sender=self._actor, wants_warnings=True)

    def emit(self, body: object) -> Receipt:
        """Store one event or a list of them."""
        batch = self.prepare_events(body)
        return self._write(lambda tx: ingest(tx, batch))

    def waive_ranges(self, ranges: Sequence[waivers.MemberRange], reason: str) -> None:
        """Excuse the members that a partition's page offered. Only that page's form asks for this."""

        def waive(tx: Transaction) -> None:
            for dag in {members.dag for members in ranges}:
                permissions.check_dag(tx.registry, self._asker, OPERATE, dag)
            waivers.waive_ranges(tx, self._actor, ranges, reason)

        self._write(waive)

    @singledispatchmethod
    def _carry_out(self, operation: object) -> object:
        raise NotImplementedError(f"No method carries out {type(operation).__name__}.")

    @singledispatchmethod
    def _foresee(self, action: object) -> tuple[Affected, list[str]]:
        """Return the partitions that an action would affect, and the warnings about it."""
        raise NotImplementedError(f"No method makes the dry run of {type(action).__name__}.")

    def _allowed(self, operation: Operation[Any]) -> "Operations":
        """Check an operation, and return the object that carries it out."""
        self.check(operation)
        allowed = Operations(self._engine, self._asker, self._write_once)
        allowed._operation = operation
        return allowed

    def _check_again(self, tx: Transaction) -> None:
        if self._operation:
            permissions.check_operation(tx, self._asker, self._operation)

    @contextmanager
    def _read(self) -> Iterator[Transaction]:
        with self._engine.read(self._asker) as tx:
            self._check_again(tx)
            yield tx

    def _write(self, change: Callable[[Transaction], Result]) -> Result:
        def checked(tx: Transaction) -> Result:
            self._check_again(tx)
            return change(tx)

        return despite_busy_mappers(lambda: self._write_once(checked))

    # Queries

    @_carry_out.register
    def _get_status(self, query: queries.GetStatus) -> shapes.Status:
        schedulers = len(self._engine.database.schedulers())
        with self._read() as tx:
            return {
                **overview(tx, query.project),
                "schedulers": schedulers,
                "incidents": incident_views(tx, is_served=schedulers > 0, project=query.project),
            }

    @_carry_out.register
    def _list_assets(self, query: queries.ListAssets) -> shapes.Page[shapes.Asset]:
        return {"items": self.look(all_assets, query.project), "next": None}

    @_carry_out.register
    def _list_events(self, query: queries.ListEvents) -> shapes.Page[shapes.AssetEvent]:
        return self.look(lists.events, _page_of(query), query.asset)

    @_carry_out.register
    def _list_partitions(self, query: queries.ListPartitions) -> shapes.Page[shapes.Partition]:
        return self.look(lists.partitions, _page_of(query), query.dag, query.key, query.state, project=query.project)

    @_carry_out.register
    def _explain_partition(self, query: queries.ExplainPartition) -> shapes.Explanation:
        return self.look(explanation, query.dag, query.key)

    @_carry_out.register
    def _list_input_events(self, query: queries.ListInputEvents) -> shapes.InputEvents:
        return self.look(input_events, query.dag, query.key, query.asset, query.offset)

    @_carry_out.register
    def _list_runs(self, query: queries.ListRuns) -> shapes.Page[shapes.Run]:
        page = _page_of(query)
        return self.look(
            lists.runs, page, query.dag, query.key, query.state, query.since, query.until, project=query.project
        )

    @_carry_out.register
    def _get_run(self, query: queries.GetRun) -> shapes.RunDetail:
        return self.look(lambda tx: run_detail(tx, find_run(tx, query.run)))

    @_carry_out.register
    def _get_logs(self, query: queries.GetLogs) -> shapes.Output:
        return self.look(output, query.run, query.attempt, query.offset)

    @_carry_out.register
    def _list_audit(self, query: queries.ListAudit) -> shapes.Page[shapes.AuditEntry]:
        return self.look(lists.audit, _page_of(query), query.dag, query.project)

    @_carry_out.register
    def _list_backfills(self, query: queries.ListBackfills) -> shapes.Page[shapes.Backfill]:
        return self.look(lists.backfills, _page_of(query), query.dag, query.project)

    @_carry_out.register
    def _get_backfill(self, query: queries.GetBackfill) -> shapes.Backfill:
        return self.look(lambda tx: backfill_view(tx, backfill.find_backfill(tx, query.backfill_id)))

    @_carry_out.register
    def _get_report(self, query: queries.GetReport) -> Report:
        return self.look(report, query.dag, query.since, query.until, query.project)

    @_carry_out.register
    def _list_incidents(self, query: queries.ListIncidents) -> shapes.Page[shapes.PastIncident]:
        return self.look(lists.incidents, _page_of(query), query.kind, query.subject, query.project)

    # Actions on runs and Dags

    @_carry_out.register
    def _trigger_run(self, action: actions.TriggerRun) -> shapes.Run:
        def trigger(tx: Transaction) -> shapes.Run:
            run = controls.trigger(tx, self._actor, action.dag, action.key, force=action.force, params=action.params)
            return run_view(tx, run)

        return self._write(trigger)

    @_carry_out.register
    def _cancel_run(self, action: actions.CancelRun) -> shapes.Run:
        return self._write(lambda tx: run_view(tx, controls.cancel_run(tx, self._actor, action.run)))

    @_carry_out.register
    def _repeat_run(self, action: actions.RepeatRun) -> shapes.Run:
        return self._write(lambda tx: run_view(tx, controls.repeat_run(tx, self._actor, action.run)))

    @_carry_out.register
    def _set_paused(self, action: actions.PauseDag | actions.ResumeDag) -> actions.Paused:
        paused = isinstance(action, actions.PauseDag)
        self._write(lambda tx: controls.set_paused(tx, self._actor, action.dag, paused=paused))
        return {"dag": action.dag, "paused": paused}

    # Actions on partitions

    @_carry_out.register
    def _rerun_partition(self, action: actions.RerunPartition) -> shapes.Run:
        def rerun(tx: Transaction) -> shapes.Run:
            run = controls.rerun(tx, self._actor, action.dag, action.key, failed_tasks=action.failed_tasks)
            return run_view(tx, run)

        return self._write(rerun)

    @_foresee.register
    def _foresee_rerun(self, action: actions.RerunPartition) -> tuple[Affected, list[str]]:
        with self._read() as tx:
            partition = controls.partition_to_rerun(tx, action.dag, action.key)
            if action.failed_tasks:
                controls.failed_run_of(partition)
            downstream = Downstream(tx)
            downstream.add([partition])
            return downstream.count(), []

    @_carry_out.register
    def _cancel_partition(self, action: actions.CancelPartition) -> shapes.Partition:
        view = self._write(
            lambda tx: partition_view(controls.cancel_partition(tx, self._actor, action.dag, action.key))
        )
        return {**view, "key": action.key}  # the next run of a Dag without partitions gives its key up

    @_carry_out.register
    def _waive_members(self, action: actions.WaiveMembers) -> shapes.Partition:
        def waive(tx: Transaction) -> shapes.Partition:
            waived = waivers.waive(tx, self._actor, action.dag, action.key, action.members, action.asset, action.reason)
            return partition_view(waived)

        if action.members is not None and not action.members:
            raise InvalidValue("members is empty. Leave it out to waive all that is missing.", field="members")
        return self._write(waive)

    @_foresee.register
    def _foresee_waiver(self, action: actions.WaiveMembers) -> tuple[Affected, list[str]]:
        with self._read() as tx:
            partition, chosen = waivers.members_to_waive(tx, action.dag, action.key, action.members, action.asset)
            warnings = failures_behind(partition, chosen)
            return waivers.preview_waive(partition, chosen), warnings

    @_carry_out.register
    def _unwaive_members(self, action: actions.UnwaiveMembers) -> shapes.Partition:
        reason = _reason_of(action)
        return self._write(
            lambda tx: partition_view(waivers.unwaive(tx, self._actor, action.dag, action.key, action.asset, reason))
        )

    @_foresee.register
    def _foresee_unwaive(self, action: actions.UnwaiveMembers) -> tuple[Affected, list[str]]:
        return self.look(waivers.preview_unwaive, action.dag, action.key, action.asset), []

    # Actions on assets

    @_carry_out.register
    def _amend(self, action: _Amendment) -> shapes.Effect:
        affected, warnings = self._foresee(action)  # counted first, so that the writing transaction stays short
        self._write(lambda tx: amendments.commit(tx, _draft(tx, self._actor, action)))
        return {"dry_run": False, **_affected_view(affected), "warnings": warnings}

    @_foresee.register
    def _foresee_amendment(self, action: _Amendment) -> tuple[Affected, list[str]]:
        return despite_busy_mappers(
            lambda: self.look(lambda tx: amendments.preview(tx, _draft(tx, self._actor, action)))
        )

    @_carry_out.register
    def _rescan(self, action: actions.Rescan) -> shapes.Rescan:
        return rescan(self._engine, self._write, self._actor, action.asset)

    @_carry_out.register
    def _dismiss(self, action: actions.DismissSetAside) -> actions.Dismissed:
        return self._write(lambda tx: dismiss(tx, self._actor, action.asset))

    @_carry_out.register
    def _forget_value(self, action: actions.ForgetValue) -> actions.Forgotten:
        value = action.value
        if value is None:
            dags = self._write(lambda tx: key_values.forget_asset(tx, self._actor, action.asset))
        else:
            dags = self._write(lambda tx: key_values.forget_value(tx, self._actor, action.asset, value))
        return {"asset": action.asset, "value": value, "dags": dags}

    # Projects

    @_carry_out.register
    def _plan_project(self, query: projects.PlanProject) -> DeployPlan:
        return foresee_deploy(self._engine, self._asker, query)

    @_carry_out.register
    def _deploy_project(self, action: projects.DeployProject) -> DeployPlan:
        return deploy_project(self._engine, self._write, self._asker, action)

    # Backfills

    @_carry_out.register
    def _start_backfill(self, action: actions.StartBackfill) -> shapes.Backfill:
        def count(tx: Transaction) -> int | None:
            return backfill.count_partitions(tx, action.dag, _select(tx, action))

        def start(tx: Transaction) -> shapes.Backfill:
            selection = _select(tx, action)._replace(total=total)
            return backfill_view(tx, backfill.start_backfill(tx, self._actor, action.dag, selection))

        total = despite_busy_mappers(lambda: self.look(count))
        return self._write(start)

    @_carry_out.register
    def _preview_backfill(self, action: actions.PreviewBackfill) -> shapes.BackfillPreview:
        with self._read() as tx:
            total, not_ready, keys, affected = preview_backfill(tx, action.dag, _select(tx, action))
        return {"dag": action.dag, "total": total, "not_ready": not_ready, "keys": keys, **_affected_view(affected)}

    @_carry_out.register
    def _cancel_backfill(self, action: actions.CancelBackfill) -> shapes.Backfill:
        return self._write(lambda tx: backfill_view(tx, backfill.cancel_backfill(tx, self._actor, action.backfill_id)))


def _draft(tx: Transaction, actor: str, action: _Amendment) -> amendments.Draft:
    """Check a change to an asset, and put it in the form that is counted and stored."""
    if isinstance(action, actions.Retract):
        return _draft_retraction(tx, actor, action)
    draft = amendments.waiver if isinstance(action, actions.WaiveStretch) else amendments.waiver_undone
    return draft(tx, actor, action.asset, action.start, action.end, _reason_of(action), action.values)


def _draft_retraction(tx: Transaction, actor: str, action: actions.Retract) -> amendments.Draft:
    if action.keys is not None and not action.keys:
        raise InvalidValue("keys is empty. Name what to retract.", field="keys")
    if action.complete_through is None:
        if action.writer is not None:
            raise InvalidValue("writer says whose watermark to set back. Give complete_through too.", field="writer")
        keys = action.keys or ()
        return amendments.retraction(tx, actor, action.asset, keys, action.start, action.end, action.reason)
    if action.keys or action.start is not None or action.end is not None:
        raise InvalidValue("Retract either data or a watermark, each with its own request.", field="complete_through")
    return amendments.set_back(tx, actor, action.asset, action.complete_through, action.writer, action.reason)


def _reason_of(action: actions.UnwaiveMembers | actions.UnwaiveStretch | actions.WaiveStretch) -> str:
    return "no reason given" if action.reason is None else action.reason


def _select(tx: Transaction, request: actions.BackfillRequest[Any]) -> Selection:
    choices = dict(vars(request))
    return backfill_selection.select(tx, choices.pop("dag"), **choices)


def _page_of(query: queries.Paged[Any]) -> lists.PageWanted:
    return lists.PageWanted(query.limit, query.cursor, query.reverse)


def _affected_view(affected: Affected) -> shapes.Affected:
    return {"affected": affected.partitions, "more_affected": not affected.is_complete}
