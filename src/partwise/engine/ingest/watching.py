"""The ledger's side of watchers: one row each, whose cursor moves in the transaction of its events.

That transaction stores only the first step of a large poll. It puts the others in the watcher's *backlog*, from which
each leaves in the transaction that stores it. The next poll, and the runs of the asset's readers, wait until the
backlog is empty.
"""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec, DagSpec
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.registry import Registry
from partwise.engine.transaction import Transaction
from partwise.jsontext import Json, digest
from partwise.ledger.events import Origin
from partwise.ledger.watchers import BacklogStep, WatcherState
from partwise.planning.events import Event

STEP_EVENTS = 1_000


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


class Step(NamedTuple):
    """As many of a poll's events as one transaction stores."""

    history: Batch
    live: Batch


def cut_into_steps(history: Sequence[Event], live: Sequence[Event], registry: Registry) -> tuple[Step, list[bytes]]:
    """The first step, and the others as the backlog keeps them. Their order holds, so a watermark follows its data."""
    marked = [(True, event) for event in history] + [(False, event) for event in live]
    first, *others = (marked[start : start + STEP_EVENTS] for start in range(0, len(marked) or 1, STEP_EVENTS))
    return _step_of(first, registry), list(map(_pack, others))


def unpack_step(stored: BacklogStep, asset: str, registry: Registry) -> Step:
    """The asset may have been renamed since the poll."""
    rows = json.loads(zlib.decompress(stored.content))
    return _step_of([(is_history, Event(**fields | {"asset": asset})) for is_history, fields in rows], registry)


def record_poll(
    tx: Transaction, seen: WatcherState, cursor: Json, first: Step, backlog: Sequence[bytes], warning: str | None
) -> bool:
    """Returns False, storing nothing, if another scheduler has stored a poll since `seen` was read."""
    watchers, state = tx.ledger.watchers, _for_update(tx, seen.name)
    if state.cursor != seen.cursor or watchers.first_in_backlog(state.id):
        return False
    _ingest(tx, first)
    if backlog:
        watchers.add_backlog(state.id, backlog)
    state.warning, state.warned_at = warning, tx.now if warning else None
    state.cursor, state.polled_at, state.error, state.failing_since = cursor, tx.now, None, None
    watchers.save(state)
    return True


def record_step(tx: Transaction, watcher_id: int, stored: BacklogStep, step: Step) -> bool:
    """Returns whether the backlog is empty. Stores nothing if another scheduler has taken this step."""
    if tx.ledger.watchers.first_in_backlog(watcher_id) == stored:
        tx.ledger.watchers.remove_from_backlog(watcher_id, stored)
        _ingest(tx, step)
    return tx.ledger.watchers.first_in_backlog(watcher_id) is None


def waits_for_backlog(tx: Transaction, dag: DagSpec) -> bool:
    """Whether a poll of one of its inputs is only partly stored. A run would then read some of its events alone."""
    assets = tx.registry.graph.assets
    watched = [assets[name] for name in dag.upstream_assets if "watchers" in assets[name].document]
    behind = tx.ledger.watchers.names_with_backlog() if watched else set()
    return bool(behind) and any(not behind.isdisjoint(watchers_of(asset)) for asset in watched)


def change_cursor(tx: Transaction, name: str, change: Callable[[Json], Json]) -> None:
    """A poll that is under way is then not stored. A watcher that has yet to poll is left as it is."""
    if (state := tx.ledger.watchers.by_name(name)).cursor is not None:
        state.cursor = change(state.cursor)
        tx.ledger.watchers.save(state)


def record_failure(tx: Transaction, name: str, error: str) -> None:
    state = tx.ledger.watchers.save(_for_update(tx, name))
    state.error, state.failing_since = error, state.failing_since or tx.now


def _for_update(tx: Transaction, name: str) -> WatcherState:
    state = tx.ledger.watchers.by_name(name)
    state.id = state.id or tx.ledger.counters.next_other()
    return state


def _ingest(tx: Transaction, step: Step) -> None:
    if step.history.events:
        ingest(tx, step.history, Origin(tx.now, history=True))
    if step.live.events:
        ingest(tx, step.live)


def _step_of(marked: Sequence[tuple[bool, Event]], registry: Registry) -> Step:
    history = [event for is_history, event in marked if is_history]
    return Step(Batch(history, registry), Batch([event for _, event in marked[len(history) :]], registry))


def _pack(marked: Sequence[tuple[bool, Event]]) -> bytes:
    return zlib.compress(json.dumps([(is_history, event._asdict()) for is_history, event in marked]).encode())
