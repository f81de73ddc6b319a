"""Names the watchers of assets, and tells which Dags wait for a poll that is only partly stored."""

from collections import Counter

from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec, DagSpec
from partwise.engine.transaction import Transaction
from partwise.jsontext import Json, digest
from partwise.secrets.references import without_references


def watchers_in(graph: Graph) -> dict[str, tuple[str, Json]]:
    """Return each watcher with its asset, by a name that holds as long as it watches the same place."""
    return {
        name: (asset.name, watcher) for asset in graph.assets.values() for name, watcher in watchers_of(asset).items()
    }


def watchers_of(asset: AssetSpec) -> dict[str, Json]:
    found: dict[str, Json] = {}
    seen: Counter[str] = Counter()
    for watcher in asset.document.get("watchers", ()):
        location = without_references(watcher["location"])
        place = digest([asset.name, watcher["kind"], location, watcher.get("catalog"), watcher.get("layout")])
        seen[place] += 1
        found[f"{place}-{seen[place]}"] = watcher
    return found


def waits_for_backlog(tx: Transaction, dag: DagSpec) -> bool:
    """Tell whether a poll of one of a Dag's inputs is only partly stored.

    A run would then read only some of its events.
    """
    assets = tx.registry.graph.assets
    watched = [assets[name] for name in dag.upstream_assets if "watchers" in assets[name].document]
    behind = tx.ledger.watchers.names_with_backlog() if watched else set()
    return bool(behind) and any(not behind.isdisjoint(watchers_of(asset)) for asset in watched)
