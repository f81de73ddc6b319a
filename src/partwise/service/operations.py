"""Everything that a user can ask for, with a view as its answer. The API, the commands and `Simulation` call these."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NotRequired, TypedDict, Unpack

from partwise.engine.actions import amendments, backfill, backfill_selection, controls, key_values, waivers
from partwise.engine.actions.dry_runs import Affected, Downstream
from partwise.engine.actions.targets import find_run
from partwise.engine.core import Engine
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.planning.events import parse_request
from partwise.receipts import Receipt
from partwise.service.rescanning import rescan
from partwise.service.writer import Result, Writer, despite_busy_mappers
from partwise.views import lists, shapes
from partwise.views.assets import all_assets
from partwise.views.incidents.survey import incident_views
from partwise.views.lists import PageWanted
from partwise.views.partitions import explanation, partition_view
from partwise.views.runs import backfill_view, output, run_detail, run_view
from partwise.views.status import overview
from partwise.views.why.waiving import failures_behind

Time = str | datetime

_NO_REASON = "no reason given"


class Paging(TypedDict):
    limit: NotRequired[int]
    cursor: NotRequired[str | None]
    reverse: NotRequired[bool]


class BackfillWanted(TypedDict, total=False):
    first: str | None
    last: str | None
    keys: Sequence[str] | None
    which: str
    force: bool
    newest_first: bool
    mark_success: bool
    params: Mapping[str, Any] | None


class Retracted(TypedDict, total=False):
    keys: Sequence[str] | None
    start: Time | None
    end: Time | None
    complete_through: Time | None
    writer: str | None


class Operations:
    def __init__(self, engine: Engine, actor: str, write: Writer | None = None) -> None:
        self._engine = engine
        self.actor = actor
        self._write_once: Writer = write or engine.transact

    def prepare_events(self, body: object) -> Batch:
        registry, now = self._engine.registry, self._engine.clock()
        return Batch(parse_request(body, registry.graph, now), registry, has_sender=True)

    def emit(self, body: object) -> Receipt:
        batch = self.prepare_events(body)
        return self._write(lambda tx: ingest(tx, batch))

    # Looking

    def status(self) -> shapes.Status:
        schedulers = len(self._engine.database.schedulers())
        with self._engine.read() as tx:
            return {**overview(tx), "schedulers": schedulers, "incidents": incident_views(tx, is_served=schedulers > 0)}

    def assets(self) -> shapes.Page[shapes.Asset]:
        return {"items": self._engine.look(all_assets), "next": None}

    def events(self, asset: str, **paging: Unpack[Paging]) -> shapes.Page[shapes.Event]:
        return self._engine.look(lists.events, PageWanted(**paging), asset)

    def partitions(
        self, dag: str | None = None, key: str | None = None, state: str | None = None, **paging: Unpack[Paging]
    ) -> shapes.Page[shapes.Partition]:
        return self._engine.look(lists.partitions, PageWanted(**paging), dag, key, state)

    def why(self, dag: str, key: str) -> shapes.Explanation:
        return self._engine.look(explanation, dag, key)

    def runs(
        self,
        dag: str | None = None,
        key: str | None = None,
        state: str | None = None,
        since: str | None = None,
        until: str | None = None,
        **paging: Unpack[Paging],
    ) -> shapes.Page[shapes.Run]:
        return self._engine.look(lists.runs, PageWanted(**paging), dag, key, state, since, until)

    def run(self, run: int) -> shapes.RunDetail:
        return self._engine.look(lambda tx: run_detail(tx, find_run(tx, run)))

    def logs(self, run: int, attempt: int, offset: int = 0) -> shapes.Output:
        return self._engine.look(output, run, attempt, offset)

    def audit(self, dag: str | None = None, **paging: Unpack[Paging]) -> shapes.Page[shapes.AuditEntry]:
        return self._engine.look(lists.audit, PageWanted(**paging), dag)

    def backfills(self, dag: str | None = None, **paging: Unpack[Paging]) -> shapes.Page[shapes.Backfill]:
        return self._engine.look(lists.backfills, PageWanted(**paging), dag)

    def backfill_progress(self, backfill_id: int) -> shapes.Backfill:
        return self._engine.look(lambda tx: backfill_view(tx, backfill.find_backfill(tx, backfill_id)))

    def preview_backfill(self, dag: str, **wanted: Unpack[BackfillWanted]) -> shapes.BackfillPreview:
        with self._engine.read() as tx:
            total, not_ready, keys, affected = backfill.preview_backfill(
                tx, dag, backfill_selection.select(tx, dag, **wanted)
            )
        return {"dag": dag, "total": total, "not_ready": not_ready, "keys": keys, **_affected_view(affected)}

    def preview_rerun(self, dag: str, key: str, failed_tasks: bool = False) -> shapes.Effect:
        with self._engine.read() as tx:
            partition = controls.partition_to_rerun(tx, dag, key)
            if failed_tasks:
                controls.failed_run_of(partition)
            (downstream := Downstream(tx)).add([partition])
            return _effect_view(downstream.count(), [], dry_run=True)

    def preview_waive(
        self, dag: str, key: str, members: Sequence[str] | None = None, asset: str | None = None
    ) -> shapes.Effect:
        with self._engine.read() as tx:
            partition, chosen = waivers.members_to_waive(tx, dag, key, members, asset)
            warnings = failures_behind(partition, chosen)
            return _effect_view(waivers.preview_waive(partition, chosen), warnings, dry_run=True)

    def preview_unwaive(self, dag: str, key: str, asset: str | None = None) -> shapes.Effect:
        with self._engine.read() as tx:
            return _effect_view(waivers.preview_unwaive(tx, dag, key, asset), [], dry_run=True)

    # Acting

    def trigger(
        self, dag: str, key: str | None = None, force: bool = False, params: Mapping[str, Any] | None = None
    ) -> shapes.Run:
        return self._write(
            lambda tx: run_view(tx, controls.trigger(tx, self.actor, dag, key, force=force, params=params))
        )

    def rerun(self, dag: str, key: str, failed_tasks: bool = False) -> shapes.Run:
        return self._write(lambda tx: run_view(tx, controls.rerun(tx, self.actor, dag, key, failed_tasks=failed_tasks)))

    def repeat_run(self, run: int) -> shapes.Run:
        return self._write(lambda tx: run_view(tx, controls.repeat_keyless_run(tx, self.actor, run)))

    def cancel_run(self, run: int) -> shapes.Run:
        return self._write(lambda tx: run_view(tx, controls.cancel_run(tx, self.actor, run)))

    def cancel_partition(self, dag: str, key: str) -> shapes.Partition:
        view = self._write(lambda tx: partition_view(controls.cancel_partition(tx, self.actor, dag, key)))
        return {**view, "key": key}  # the next run of a Dag without partitions gives its key up

    def cancel_backfill(self, backfill_id: int) -> shapes.Backfill:
        return self._write(lambda tx: backfill_view(tx, backfill.cancel_backfill(tx, self.actor, backfill_id)))

    def waive(
        self, dag: str, key: str, reason: str, members: Sequence[str] | None = None, asset: str | None = None
    ) -> shapes.Partition:
        if members is not None and not members:
            raise InvalidValue("members is empty. Leave it out to waive all that is missing.", field="members")
        return self._write(lambda tx: partition_view(waivers.waive(tx, self.actor, dag, key, members, asset, reason)))

    def waive_ranges(self, ranges: Sequence[waivers.MemberRange], reason: str) -> None:
        self._write(lambda tx: waivers.waive_ranges(tx, self.actor, ranges, reason))

    def unwaive(self, dag: str, key: str, reason: str | None = None, asset: str | None = None) -> shapes.Partition:
        why = _NO_REASON if reason is None else reason
        return self._write(lambda tx: partition_view(waivers.unwaive(tx, self.actor, dag, key, asset, why)))

    def retract(self, asset: str, reason: str, dry_run: bool = False, **what: Unpack[Retracted]) -> shapes.Effect:
        keys, start, end = what.get("keys"), what.get("start"), what.get("end")
        through, writer = what.get("complete_through"), what.get("writer")
        if keys is not None and not keys:
            raise InvalidValue("keys is empty. Name what to retract.", field="keys")
        if through is None and writer is not None:
            raise InvalidValue("writer says whose watermark to set back. Give complete_through too.", field="writer")
        if through is None:
            return self._amend(
                lambda tx: amendments.retraction(tx, self.actor, asset, keys or (), start, end, reason), dry_run
            )
        if keys or start is not None or end is not None:
            raise InvalidValue(
                "Retract either data or a watermark, each with its own request.", field="complete_through"
            )
        return self._amend(lambda tx: amendments.set_back(tx, self.actor, asset, through, writer, reason), dry_run)

    def waive_asset(
        self,
        asset: str,
        start: Time | None,
        end: Time | None,
        reason: str,
        dry_run: bool = False,
        values: Sequence[str] | None = None,
    ) -> shapes.Effect:
        return self._amend(lambda tx: amendments.waiver(tx, self.actor, asset, start, end, reason, values), dry_run)

    def unwaive_asset(
        self,
        asset: str,
        start: Time | None = None,
        end: Time | None = None,
        reason: str | None = None,
        dry_run: bool = False,
        values: Sequence[str] | None = None,
    ) -> shapes.Effect:
        why = _NO_REASON if reason is None else reason
        return self._amend(lambda tx: amendments.waiver_undone(tx, self.actor, asset, start, end, why, values), dry_run)

    def rescan(self, asset: str) -> shapes.Rescan:
        return rescan(self._engine, self._write, self.actor, asset)

    def forget(self, asset: str, value: str | None = None) -> shapes.Forgotten:
        if value is None:
            dags = self._write(lambda tx: key_values.forget_asset(tx, self.actor, asset))
        else:
            dags = self._write(lambda tx: key_values.forget_value(tx, self.actor, asset, value))
        return {"asset": asset, "value": value, "dags": dags}

    def pause(self, dag: str) -> shapes.Paused:
        self._write(lambda tx: controls.set_paused(tx, self.actor, dag, paused=True))
        return {"dag": dag, "paused": True}

    def resume(self, dag: str) -> shapes.Paused:
        self._write(lambda tx: controls.set_paused(tx, self.actor, dag, paused=False))
        return {"dag": dag, "paused": False}

    def backfill(self, dag: str, **wanted: Unpack[BackfillWanted]) -> shapes.Backfill:
        def count(tx: Transaction) -> int | None:
            return backfill.count_partitions(tx, dag, backfill_selection.select(tx, dag, **wanted))

        def start(tx: Transaction) -> shapes.Backfill:
            selection = backfill_selection.select(tx, dag, **wanted)._replace(total=total)
            return backfill_view(tx, backfill.start_backfill(tx, self.actor, dag, selection))

        total = despite_busy_mappers(lambda: self._engine.look(count))
        return self._write(start)

    def _write(self, operation: Callable[[Transaction], Result]) -> Result:
        return despite_busy_mappers(lambda: self._write_once(operation))

    def _amend(self, draft: Callable[[Transaction], amendments.Draft], dry_run: bool) -> shapes.Effect:
        """The count is made first and apart, so that the writing transaction stays short."""
        affected, warnings = despite_busy_mappers(
            lambda: self._engine.look(lambda tx: amendments.preview(tx, draft(tx)))
        )
        if not dry_run:
            self._write(lambda tx: amendments.commit(tx, draft(tx)))
        return _effect_view(affected, warnings, dry_run=dry_run)


def _affected_view(affected: Affected) -> shapes.Affected:
    return {"affected": affected.partitions, "more_affected": not affected.is_complete}


def _effect_view(affected: Affected, warnings: list[str], *, dry_run: bool) -> shapes.Effect:
    return {"dry_run": dry_run, **_affected_view(affected), "warnings": warnings}
