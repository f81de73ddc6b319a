"""What users see, as the JSON that the HTTP API answers with."""

import json
from typing import Any

from partwise import limits
from partwise.engine import watching
from partwise.engine.causes import Cause, why
from partwise.engine.decisions import ready_from
from partwise.engine.deploy import read_errors
from partwise.engine.tally import Tally, stored_summary
from partwise.engine.watermarks import OWN, reported_watermarks
from partwise.engine.work import Work
from partwise.errors import without_secrets
from partwise.jsontext import Json
from partwise.ledger import listings, queries, schema
from partwise.ledger.records import (
    CANCELLED,
    FLAGS,
    PARTITION_STATES,
    PLANNING,
    QUEUED,
    RUN_STATES,
    RUNNING,
    WAITING,
    Attempt,
    Backfill,
    EventRow,
    Partition,
    Run,
)
from partwise.ledger.statements import Row
from partwise.partitions.instants import ALWAYS, DAY, NEVER, iso, optional_iso

_LISTED_CAUSES = 200
_WATCHER_WARNING_LASTS = 7 * DAY
_COUNTS = ("received", "excused", "required")


def partition_view(work: Work, partition: Partition) -> Json:
    dag = work.registry.dag_by_id(partition.dag_id)
    tally = Tally(work, dag, partition) if dag else None
    summary = tally.summary() if tally and tally.is_current and partition.frozen is None else stored_summary(partition)
    missing = {asset: each["missing"] for asset, each in summary.items() if "missing" in each}
    inputs = [{"asset": asset, **dict(zip(_COUNTS, each["counts"], strict=True))} for asset, each in summary.items()]
    return {
        "dag": work.registry.dag_names[partition.dag_id],
        "key": partition.key,
        "state": partition.state,
        **{name: sum(each[name] for each in inputs) for name in _COUNTS},
        "stale": partition.stale,
        "overdue": partition.overdue,
        "partial": partition.partial,
        "missing": missing,
        "inputs": inputs,
        "start": optional_iso(partition.start_at),
        "end": optional_iso(partition.end_at),
        "revision": partition.revision,
    }


def explanation(work: Work, dag_name: str, key: str) -> Json:
    """A partition, open or not, with the causes of its wait, its runs and its waivers."""
    partition = work.find_partition(work.registry.id_of(dag_name), limits.check_text(key))
    dag = work.registry.graph.dags.get(dag_name) if partition else work.registry.graph.dag(dag_name)
    causes = why(work, dag, key) if dag else []
    ready = NEVER
    if dag:
        tally = Tally.of(work, dag, key)
        partition, ready = tally.partition, ready_from(tally) if tally.partition.state == WAITING else NEVER
    assert partition is not None
    runs = work.runs.select(
        listings.page_by_id(schema.runs, ("partition_id",), reverse=True),
        partition_id=partition.id,
        after=NEVER,
        limit=20,
    )
    return partition_view(work, partition) | {
        "opened": partition.id != 0,
        "runs_at": optional_iso(ready if ALWAYS < ready < NEVER else partition.rerun_at if partition.due_at else None),
        "causes": [_cause_view(cause) for cause in causes[:_LISTED_CAUSES]],
        "more_causes": max(0, len(causes) - _LISTED_CAUSES),
        "runs": [run_view(work, run) for run in reversed(runs)],
        "waivers": [_waiver_view(row) for row in work.rows(queries.WAIVERS, partition_id=partition.id)],
    }


def _cause_view(cause: Cause) -> Json:
    fields = {name: getattr(cause, name) for name in ("kind", "asset", "key", "count", "message", "commands")}
    return fields | {"last_key": cause.last_key or cause.key, "path": [{"dag": d, "key": key} for d, key in cause.path]}


def _waiver_view(row: Row) -> Json:
    _, _, asset, members, reason, actor, made_at = row
    entries = [
        {"key": entry["key"], "start": optional_iso(entry.get("start")), "end": optional_iso(entry.get("end"))}
        for entry in json.loads(members)[: limits.LISTED_MISSING]
    ]
    return {"asset": asset, "members": entries, "reason": reason, "actor": actor, "at": iso(made_at)}


def run_view(work: Work, run: Run) -> Json:
    return {
        "id": run.id,
        "dag": work.registry.dag_names[run.dag_id],
        "partition_key": run.key,
        "state": run.state,
        "revision": run.revision,
        "cause": run.cause,
        "partial": run.partial,
        "missing": _listed(run.missing),
        "error": run.error,
        "queued_at": iso(run.queued_at),
        "started_at": optional_iso(run.started_at),
        "ended_at": optional_iso(run.ended_at),
    }


def run_detail(work: Work, run: Run) -> Json:
    attempts = work.attempts.select(queries.ATTEMPTS_OF_RUN, run_id=run.id)
    return run_view(work, run) | {"attempts": [_attempt_view(attempt) for attempt in attempts]}


def _attempt_view(attempt: Attempt) -> Json:
    return {
        "id": attempt.id,
        "task": attempt.task,
        "number": attempt.number,
        "state": attempt.state,
        "error": attempt.error,
        "output_size": attempt.output_size,
        "due_at": iso(attempt.due_at) if attempt.started_at is None and attempt.due_at != NEVER else None,
        "started_at": optional_iso(attempt.started_at),
        "ended_at": optional_iso(attempt.ended_at),
    }


def event_view(row: EventRow, asset: str) -> Json:
    return {
        "asset": asset,
        "key": row.key,
        "start": optional_iso(row.start_at),
        "end": optional_iso(row.end_at),
        "final": bool(row.final),
        "complete_through": optional_iso(row.complete_through),
        "writer": row.writer,
        "id": row.external_id,
        "extra": json.loads(row.extra or "{}"),
        "partial": bool(row.partial),
        "stored_at": iso(row.stored_at),
        "run": row.run_id,
    }


def audit_view(row: Row) -> Json:
    _, at, actor, action, dag, key, detail = row
    return {"at": iso(at), "actor": actor, "action": action, "dag": dag, "key": key, "detail": json.loads(detail)}


def backfill_view(work: Work, backfill: Backfill) -> Json:
    runs = dict.fromkeys(RUN_STATES, 0) | dict(work.rows(listings.BACKFILL_STATES, backfill_id=backfill.id))
    active = backfill.state == PLANNING or runs[QUEUED] + runs[RUNNING] > 0
    return {
        "id": backfill.id,
        "dag": work.registry.dag_names[backfill.dag_id],
        "state": CANCELLED if backfill.state == CANCELLED else RUNNING if active else "done",
        **{name: backfill.selection.get(name) for name in ("first", "last", "which", "force")},
        "runs": runs,
        "not_ready": backfill.not_ready,
        "created_at": iso(backfill.created_at),
    }


def overview(work: Work, only: str | None = None) -> Json:
    """Every Dag with its counts and warnings, every asset with its watermarks, and the files that do not load."""
    registry = work.registry
    counts = {dag_id: dict.fromkeys((*PARTITION_STATES, *FLAGS), 0) for dag_id in registry.dag_names}
    for dag_id, state, count in work.rows(listings.STATE_COUNTS):
        counts[dag_id][state] = count
    for dag_id, *flagged in work.rows(listings.FLAG_COUNTS):
        counts[dag_id].update(zip(FLAGS, flagged, strict=True))
    warnings: dict[int, list[Json]] = {dag_id: [] for dag_id in registry.dag_names}
    for dag_id, *row in work.rows(listings.ALL_WARNINGS):
        warnings[dag_id].append(warning_view(row))
    work.dag_states.preload(registry.dag_names)
    dags = []
    for name in registry.graph.order if only is None else [only]:
        dag, dag_id = registry.graph.dags[name], registry.dag_ids[name]
        state = work.dag_states[dag_id]
        last = work.runs.select(
            listings.page_by_id(schema.runs, ("dag_id",), reverse=True), dag_id=dag_id, after=NEVER, limit=1
        )
        deployed = [*registry.dag_warnings[name], *filter(None, [dag.error])]
        dags.append(
            {
                "dag": name,
                "description": dag.document.get("description"),
                "tags": dag.document["tags"],
                "schedule": dag.describe_schedule(),
                "inputs": dag.upstream_assets,
                "outlets": dag.outlets,
                "paused": state.paused,
                "replaying": state.replay is not None,
                "partitions": counts[dag_id],
                "last_run": run_view(work, last[0]) if last else None,
                "warnings": [{"code": "definition", "message": message} for message in deployed] + warnings[dag_id],
            }
        )
    assets = [asset_view(work, name) for name in sorted(registry.graph.assets) if only is None]
    return {"dags": dags, "assets": assets, "errors": [error.to_json() for error in read_errors(work)]}


def warning_view(row: list[Any]) -> Json:
    asset, code, count, key, message, last_at = row
    return {"code": code, "message": message, "asset": asset, "key": key, "count": count, "at": iso(last_at)}


def asset_view(work: Work, name: str) -> Json:
    asset = work.registry.graph.asset(name)
    marks = reported_watermarks(work, name)

    def watermark(writer: str) -> Json:
        through, reported_at = marks.get(writer, (None, None))
        return {"complete_through": optional_iso(through), "reported_at": optional_iso(reported_at)}

    writers = [{"writer": writer, **watermark(writer)} for writer in asset.writers]
    watchers = [_watcher_view(work, *watcher) for watcher in watching.watchers_of(asset).items()]
    return {"asset": name, "uri": asset.uri, **watermark(OWN), "writers": writers, "watchers": watchers}


def _watcher_view(work: Work, name: str, document: Json) -> Json:
    state = watching.state_of(work, name)
    return {
        "kind": document["kind"],
        "location": without_secrets(document["location"]),
        "polled_at": optional_iso(state.polled_at),
        "error": state.error,
        "failing_since": optional_iso(state.failing_since),
        "warning": state.warning if work.now - (state.warned_at or ALWAYS) < _WATCHER_WARNING_LASTS else None,
    }


def _listed(missing: dict[str, list[str]] | None) -> dict[str, list[str]]:
    return {asset: keys[: limits.LISTED_MISSING] for asset, keys in (missing or {}).items()}
