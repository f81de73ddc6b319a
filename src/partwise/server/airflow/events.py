"""Events, as Airflow shows them."""

import json
from collections.abc import Iterator

from partwise.engine.ingest import Batch, ingest
from partwise.engine.replay import stored_event
from partwise.engine.work import Work
from partwise.jsontext import Json
from partwise.ledger import queries, schema
from partwise.ledger.records import EventRow, Run
from partwise.ledger.searches import Search
from partwise.partitions.instants import iso
from partwise.planning.events import Event
from partwise.planning.placement import place
from partwise.server.airflow import runs
from partwise.server.airflow.assets import StoredAsset, stored_assets
from partwise.server.airflow.filters import matches, narrow_times, ordering
from partwise.server.airflow.requests import EventQuery


def store_event(work: Work, batch: Batch) -> Json:
    """Ingest a batch of one event. No run can have started on it yet."""
    ingest(work, batch)
    (event,) = batch.events
    spec = work.registry.graph.asset(event.asset)
    asset = StoredAsset(work.registry.asset_ids[spec.name], spec.name, spec.uri, True, spec.document, work.now)
    return _view(work.counters.event, asset, event, work.now)


def list_events(work: Work, query: EventQuery) -> Json:
    assets, search = stored_assets(work), Search(schema.events)
    if query.asset_id is not None:
        search.one_of("asset_id", [query.asset_id])
    if query.name_pattern or query.name_prefix_pattern:
        patterns = query.name_pattern, query.name_prefix_pattern
        search.one_of("asset_id", [asset.id for asset in assets.values() if matches(asset.name, *patterns)])
    if query.source_dag_id or query.source_run_id:
        dag_id = work.registry.dag_ids.get(query.source_dag_id, -1) if query.source_dag_id else None
        search.written_by(dag_id, query.source_run_id, runs.number_in(query.source_run_id or ""))
    narrow_times(search, query, {"timestamp": "stored_at"})
    # Ids rise in the order in which events are stored, and have an index.
    rows = search.rows(work.tx, ordering(query.order_by, {"timestamp": "id"}), query.limit, query.offset)
    listed = [_listed(work, assets, EventRow(*row)) for row in rows]
    return {"asset_events": listed, "total_entries": search.total(work.tx)}


def _listed(work: Work, assets: dict[int, StoredAsset], row: EventRow) -> Json:
    asset = assets[row.asset_id]
    event = stored_event(row, asset.name)
    view = _view(row.id, asset, event, row.stored_at)
    view["created_dagruns"] = [runs.reference(work, run) for run in _first_readers(work, row.id, event)]
    if row.run_id is not None and (source := work.runs.find(row.run_id)):
        dag = work.registry.dag_by_id(source.dag_id)
        writers = [task.id for task in dag.tasks.values() if asset.name in task.outlets] if dag else []
        view["source_task_id"] = writers[0] if len(writers) == 1 else None
        view["source_dag_id"], view["source_run_id"] = work.registry.dag_names[source.dag_id], runs.id_of(source)
    return view


def _first_readers(work: Work, event_id: int, event: Event) -> Iterator[Run]:
    """For each partition that the event feeds, the first run that started after it."""
    places = {
        (work.registry.dag_ids[feed.dag.name], hit.partition)
        for feed in work.registry.graph.consumers.get(event.asset, ())
        if feed.dag.maps_keys
        for hit in place(event, feed).hits
    }
    for dag_id, key in sorted(places):
        if partition := work.find_partition(dag_id, key):
            yield from work.runs.select(queries.FIRST_RUN_TO_SEE, partition_id=partition.id, event_id=event_id)


def _view(event_id: int, asset: StoredAsset, event: Event, stored_at: int) -> Json:
    return {
        "id": event_id,
        "asset_id": asset.id,
        **asset.identity(),
        "extra": json.loads(event.extra or "{}"),
        "source_task_id": None,
        "source_dag_id": None,
        "source_run_id": None,
        "source_map_index": -1,
        "created_dagruns": [],
        "timestamp": iso(stored_at),
        "partition_key": event.key,
    }
