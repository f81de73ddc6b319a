"""The ledger's side of watchers: one row each, whose cursor moves in the transaction of its events."""

from collections import Counter

from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.transaction import Transaction
from partwise.jsontext import Json, digest
from partwise.ledger.events import Origin
from partwise.ledger.watchers import WatcherState


def watchers_in(graph: Graph) -> dict[str, tuple[str, Json]]:
    """Each watcher with its asset, by a name that holds as long as it watches the same place."""
    return {name: (asset.name, each) for asset in graph.assets.values() for name, each in watchers_of(asset).items()}


def watchers_of(asset: AssetSpec) -> dict[str, Json]:
    found: dict[str, Json] = {}
    seen: Counter[str] = Counter()
    for watcher in asset.document.get("watchers", ()):
        place = digest([asset.name, *(watcher.get(name) for name in ("kind", "location", "catalog", "layout"))])
        seen[place] += 1
        found[f"{place}-{seen[place]}"] = watcher
    return found


def record_poll(
    tx: Transaction, seen: WatcherState, cursor: Json, history: Batch, live: Batch, warning: str | None
) -> bool:
    """Returns False, storing nothing, if another scheduler has moved the cursor since `seen` was read."""
    state = _for_update(tx, seen.name)
    if state.cursor != seen.cursor:
        return False
    if history.events:
        ingest(tx, history, Origin(tx.now, history=True))
    if live.events:
        ingest(tx, live)
    if warning:
        state.warning, state.warned_at = warning, tx.now
    state.cursor, state.polled_at, state.error, state.failing_since = cursor, tx.now, None, None
    tx.ledger.watchers.save(state)
    return True


def record_failure(tx: Transaction, name: str, error: str) -> None:
    state = tx.ledger.watchers.save(_for_update(tx, name))
    state.error, state.failing_since = error, state.failing_since or tx.now


def _for_update(tx: Transaction, name: str) -> WatcherState:
    state = tx.ledger.watchers.by_name(name)
    state.id = state.id or tx.ledger.counters.next_other()
    return state
