"""The ledger's side of watchers: one row each, whose cursor moves in the transaction of its events."""

from collections import Counter

from partwise.catalog.graph import Graph
from partwise.catalog.linking import digest
from partwise.catalog.specs import AssetSpec
from partwise.engine.ingest import Batch, ingest
from partwise.engine.work import Work
from partwise.jsontext import Json
from partwise.ledger import queries
from partwise.ledger.records import WatcherState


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


def state_of(work: Work, name: str) -> WatcherState:
    """A watcher that has never polled has no row yet, and the id 0."""
    return next(iter(work.watchers.select(queries.WATCHER_BY_NAME, name=name)), WatcherState(0, name))


def record_poll(work: Work, seen: WatcherState, cursor: Json, history: Batch, live: Batch, warning: str | None) -> bool:
    """Returns False, storing nothing, if another scheduler has moved the cursor since `seen` was read."""
    state = _for_update(work, seen.name)
    if state.cursor != seen.cursor:
        return False
    if history.events:
        ingest(work, history, history=True)
    if live.events:
        ingest(work, live)
    if warning:
        state.warning, state.warned_at = warning, work.now
    state.cursor, state.polled_at, state.error, state.failing_since = cursor, work.now, None, None
    work.watchers.save(state)
    return True


def record_failure(work: Work, name: str, error: str) -> None:
    state = work.watchers.save(_for_update(work, name))
    state.error, state.failing_since = error, state.failing_since or work.now


def _for_update(work: Work, name: str) -> WatcherState:
    state = state_of(work, name)
    state.id = state.id or work.next_id("other")
    return state
