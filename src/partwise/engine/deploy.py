"""Brings definitions into force."""

import json

from partwise.catalog.deployment import Deployment, FileState, plan_deployment
from partwise.catalog.documents import Document
from partwise.catalog.linking import fingerprint
from partwise.catalog.loading import Loaded
from partwise.catalog.problems import Problem
from partwise.catalog.specs import DagSpec
from partwise.engine import clock, replay
from partwise.engine.core import IMPORTING, Engine
from partwise.engine.dispatch import release, release_attempts
from partwise.engine.registry import read_registry, read_sources
from partwise.engine.timers import set_due
from partwise.engine.work import Work
from partwise.jsontext import to_json
from partwise.ledger import queries, schema
from partwise.ledger.records import DagState


def plan(engine: Engine, loaded: Loaded) -> Deployment:
    with engine.read() as work:
        previous = read_files(work)
    with IMPORTING:
        return plan_deployment(loaded, previous)


def read_files(work: Work) -> dict[str, FileState]:
    sources = read_sources(work.tx)
    return {
        path: FileState(document and json.loads(document), sources.get(digest), error and Problem(**json.loads(error)))
        for path, document, digest, error in work.tx.rows(queries.ALL_FILES)
    }


def read_errors(work: Work) -> list[Problem]:
    stored = (json.loads(error) for (error,) in work.rows(queries.FILE_ERRORS))
    return list(dict.fromkeys(Problem(**error) for error in stored))


def deploy(work: Work, deployment: Deployment) -> None:
    """Writes only what differs, so that deploying the same definitions again touches nothing."""
    work.flush()
    before = work.tx.changed_rows
    digests = _store_files(work, deployment)
    _store_assets(work, deployment)
    changed = _store_dags(work, deployment, digests)
    work.flush()
    if work.tx.changed_rows != before:
        work.registry = read_registry(work.tx, work.next_id("catalog"), deployment.graph)
    for dag, old in changed:
        _adjust(work, dag, old)


def _store_files(work: Work, deployment: Deployment) -> dict[str, str | None]:
    """Returns the digest of each file's sources."""
    in_use = {id(file.sources): file.sources for file in deployment.files.values() if file.sources}
    digest_of = {identity: sources.digest for identity, sources in in_use.items()}
    stored = {digest for (digest,) in work.tx.rows(queries.SOURCE_SET_DIGESTS)}
    for digest, sources in {digest_of[identity]: sources for identity, sources in in_use.items()}.items():
        if digest not in stored:
            work.new_rows(schema.source_sets).append((digest, to_json(sources.to_json())))
    for digest in stored - set(digest_of.values()):
        work.tx.change(queries.DELETE_SOURCE_SET, digest=digest)
    digests = {path: digest_of.get(id(file.sources)) for path, file in deployment.files.items()}
    wanted = {
        (path, file.document and to_json(file.document), digests[path], file.error and to_json(file.error.to_json()))
        for path, file in deployment.files.items()
    }
    present = set(work.tx.rows(queries.ALL_FILES))
    for path, *_ in present - wanted:
        work.tx.change(queries.DELETE_FILE, path=path)
    work.new_rows(schema.files).extend(wanted - present)
    return digests


def _store_assets(work: Work, deployment: Deployment) -> None:
    wanted = {name: to_json(asset.document) for name, asset in deployment.graph.assets.items()}
    for asset_id, name, document, active, *_ in work.tx.rows(queries.ALL_ASSETS):
        new = {"document": wanted.get(name, document), "active": wanted.pop(name, None) is not None}
        if (document, active) != tuple(new.values()):
            work.tx.change(queries.UPDATE_ASSET, of_id=asset_id, **new)
    work.new_rows(schema.assets).extend(
        (work.next_id("other"), *asset, True, work.now, None) for asset in wanted.items()
    )


def _store_dags(
    work: Work, deployment: Deployment, digests: dict[str, str | None]
) -> list[tuple[DagSpec, Document | None]]:
    """Returns the Dags whose documents changed, each with its old one: None if it is new, empty if it was removed."""
    warnings: dict[str | None, list[str]] = {}
    for warning in deployment.warnings:
        warnings.setdefault(warning.dag, []).append(warning.message)
    rows = {row[1]: row for row in work.tx.rows(queries.ALL_DAGS)}
    columns = schema.dags.columns.keys()[2:]
    changed: list[tuple[DagSpec, Document | None]] = []
    for name, dag in deployment.graph.dags.items():
        digest = digests[dag.document["file"] or ""]
        new = (to_json(dag.document), fingerprint(dag.document), digest, to_json(warnings.get(name, [])), True)
        if (old := rows.pop(name, None)) is None:
            dag_id = work.next_id("other")
            work.new_rows(schema.dags).append((dag_id, name, *new))
            work.dag_states.save(DagState(dag_id))
            changed.append((dag, None))
        elif old[2:] != new:
            work.tx.change(queries.UPDATE_DAG, of_id=old[0], **dict(zip(columns, new, strict=True)))
            if old[2] != new[0] or not old[-1]:
                changed.append((dag, json.loads(old[2]) if old[-1] else {}))
    for dag_id, _, *kept, active in rows.values():
        if active:
            work.tx.change(queries.UPDATE_DAG, of_id=dag_id, **dict(zip(columns, [*kept, False], strict=True)))
            work.dag_states.save(work.dag_states[dag_id]).replay = None
            for run in work.runs.select(queries.RUNNING_RUNS, dag_id=dag_id):
                release_attempts(work, run)
    return changed


def _adjust(work: Work, dag: DagSpec, old: Document | None) -> None:
    state = work.state_of(dag)
    if not old or fingerprint(old) != fingerprint(dag.document):
        state.generation += old is not None
        if old is not None or (dag.maps_keys and _has_events(work, dag)):
            replay.start_over(work, dag, state)
        clock.start(work, dag, state, is_new=old is None)
    elif _deadlines(old) != _deadlines(dag.document):
        replay.decide_again(work, state)
        if state.tick_at is None or not (dag.cron or dag.opens_by_clock) or state.tick_at > work.now:
            clock.start(work, dag, state, is_new=False)
    if old == {}:  # its timers were dropped while it was removed
        for partition in work.partitions.select(queries.RERUNS_WITHOUT_TIMER, dag_id=state.id):
            work.partitions.save(partition).due_at = partition.rerun_at
    set_due(work, state)
    release(work, work.dag_states.save(state))


def _has_events(work: Work, dag: DagSpec) -> bool:
    ids = (work.registry.asset_ids[asset] for asset in dag.upstream_assets)
    return any(work.tx.rows(queries.EVENTS_AFTER, asset_id=asset_id, after=0, limit=1) for asset_id in ids)


def _deadlines(dag: Document) -> tuple[object, ...]:
    return dag["schedule"].get("overdue_after"), dag.get("start_date"), dag.get("end_date")
