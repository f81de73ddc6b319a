"""Assets, as Airflow shows them."""

import json
from operator import attrgetter
from typing import Any, NamedTuple

from partwise.engine.transaction import Transaction
from partwise.errors import NotFound
from partwise.jsontext import Json
from partwise.ledger.paging import NEWEST
from partwise.partitions.instants import iso
from partwise.secrets.masking import masked_json, masked_uri
from partwise.server.airflow.filters import matches, ordering
from partwise.server.airflow.requests import AssetQuery


class StoredAsset(NamedTuple):
    id: int
    name: str
    uri: str
    active: bool
    document: dict[str, Any]
    created_at: int

    def identity(self) -> Json:
        return {"name": self.name, "uri": masked_uri(self.uri), "group": self.document.get("group", "asset")}


def stored_assets(tx: Transaction) -> dict[int, StoredAsset]:
    """Return all stored assets, removed ones too, since their events stay."""
    assets = {}
    for asset_id, name, text, active, created_at, _ in tx.ledger.definitions.assets():
        document = json.loads(text)
        assets[asset_id] = StoredAsset(asset_id, name, document.get("uri", name), active, document, created_at)
    return assets


def no_such_asset(asset_id: int) -> NotFound:
    return NotFound(f"Asset with ID: `{asset_id}` was not found")


def get_asset(tx: Transaction, asset_id: int) -> Json:
    if (asset := stored_assets(tx).get(asset_id)) is None:
        raise no_such_asset(asset_id)
    return _view(tx, asset)


def list_assets(tx: Transaction, query: AssetQuery) -> Json:
    dags = [dag for name, dag in tx.registry.graph.dags.items() if name in query.dag_ids]
    used = {
        name
        for dag in dags
        for task in dag.tasks.values()
        for name in (*dag.upstream_assets, *task.outlets, *task.inlets)
    }
    found = [
        asset
        for _, asset in sorted(stored_assets(tx).items())
        if (asset.active or not query.only_active)
        and (asset.name in used or not query.dag_ids)
        and matches(asset.name, query.name_pattern, query.name_prefix_pattern)
        and matches(asset.uri, query.uri_pattern, query.uri_prefix_pattern)
    ]
    for field, descends in reversed(ordering(query.order_by, {})):
        found.sort(key=attrgetter(field), reverse=descends)
    page = found[query.offset : query.offset + query.limit]
    return {"assets": [_view(tx, asset) for asset in page], "total_entries": len(found)}


def _view(tx: Transaction, asset: StoredAsset) -> Json:
    dates = dict.fromkeys(("created_at", "updated_at"), iso(asset.created_at))
    dags = sorted(tx.registry.graph.dags.values(), key=attrgetter("name"))
    tasks = [(task, {"dag_id": dag.name, "task_id": task.id, **dates}) for dag in dags for task in dag.tasks.values()]
    return {
        "id": asset.id,
        **asset.identity(),
        "extra": masked_json(asset.document.get("extra", {})),
        **dates,
        "scheduled_dags": [{"dag_id": dag.name, **dates} for dag in dags if asset.name in dag.upstream_assets],
        "producing_tasks": [reference for task, reference in tasks if asset.name in task.outlets],
        "consuming_tasks": [reference for task, reference in tasks if asset.name in task.inlets],
        "aliases": [],
        "watchers": [],
        "last_asset_event": _last_event(tx, asset.name),
    }


def _last_event(tx: Transaction, asset: str) -> Json:
    for newest in tx.ledger.events.of_asset(asset, NEWEST):
        return {"id": newest.id, "timestamp": iso(newest.origin.stored_at)}
    return {"id": None, "timestamp": None}
