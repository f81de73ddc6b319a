"""The one way in for events: from HTTP, the command line, tasks, watchers and simulations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from partwise.engine import replay, watermarks
from partwise.engine.feeding import Stored, feed
from partwise.engine.registry import Registry
from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import BACKFILL, Run
from partwise.planning.events import Event
from partwise.planning.placement import Placement, place
from partwise.receipts import EventWarning, Receipt


class Batch:
    """Checked events and their places in each consumer, worked out before the transaction begins."""

    def __init__(self, events: Sequence[Event], registry: Registry) -> None:
        self.events = events
        self._version = registry.version
        self._placements = self._place(registry)

    def placements(self, registry: Registry) -> list[list[Placement]]:
        return self._placements if registry.version == self._version else self._place(registry)

    def _place(self, registry: Registry) -> list[list[Placement]]:
        feeds = registry.graph.consumers
        return [[place(event, each) for each in feeds.get(event.asset, ())] for event in self.events]


def ingest(work: Work, batch: Batch, *, run: Run | None = None, history: bool = False) -> Receipt:
    """Store the events, update the partitions that they feed, and queue the runs of those that become ready.

    `run` is the run that emitted them. `history` marks events that were found rather than seen to happen: what
    they complete is skipped.
    """
    return ingest_together(work, [batch], run=run, history=history)[0]


def ingest_together(
    work: Work, batches: Sequence[Batch], *, run: Run | None = None, history: bool = False
) -> list[Receipt]:
    """As `ingest` for each in turn, but a partition that several feed is read, decided and written once."""
    run_id, partial = (run.id, run.partial) if run else (None, False)
    registry, receipts, stored = work.registry, [Receipt() for _ in batches], []
    events = [event for batch in batches for event in batch.events]
    behind = _consumers_behind(work, {event.asset for event in events})
    seen = _stored_ids(work, events)
    marks: dict[str, watermarks.AssetWatermarks] = {}
    rows, event_id = [], work.counters.event
    for batch, receipt in zip(batches, receipts, strict=True):
        for event, placements in zip(batch.events, batch.placements(registry), strict=True):
            if event.id is not None:
                if event.id in seen[event.asset]:
                    receipt.duplicates += 1
                    continue
                seen[event.asset].add(event.id)
            event_id, moved = event_id + 1, None
            if partial:
                event = event._replace(partial=True)
            if event.complete_through is not None:
                if event.asset not in marks:
                    marks[event.asset] = watermarks.AssetWatermarks(work, event.asset)
                moved = marks[event.asset].report(event.writer, event.complete_through)
            rows.append((event_id, registry.asset_ids[event.asset], *event[1:], work.now, run_id, moved, history))
            for placement in placements:
                if placement.notice:
                    receipt.warnings.append(_warning(event, placement))
            if behind:
                placements = [placement for placement in placements if placement.consumer.dag.name not in behind]
            stored.append(Stored(event_id, event, moved, history, placements))
        receipt.accepted = len(batch.events) - receipt.duplicates
    work.counters.event = event_id
    work.new_rows(schema.events).extend(rows)
    feed(work, stored, background=run is not None and run.priority == BACKFILL)
    for asset, each in marks.items():
        each.store()
        for dag in {use.dag for use in registry.graph.consumers.get(asset, ()) if use.dag.name not in behind}:
            watermarks.sweep(work, dag)
    return receipts


def _consumers_behind(work: Work, assets: Iterable[str]) -> set[str]:
    """The Dags that are replaying. They will come to these events in their turn."""
    registry = work.registry
    dags = {use.dag for asset in assets for use in registry.graph.consumers.get(asset, ())}
    work.dag_states.preload(registry.dag_ids[dag.name] for dag in dags)
    for dag in registry.unloadable:
        replay.fall_behind(work, work.state_of(dag))
    return {dag.name for dag in dags if work.state_of(dag).replay is not None}


def _stored_ids(work: Work, events: Sequence[Event]) -> dict[str, set[str]]:
    given: dict[str, list[str]] = defaultdict(list)
    for event in events:
        if event.id is not None:
            given[event.asset].append(event.id)
    asset_ids = work.registry.asset_ids
    return {
        asset: {found for (found,) in work.rows(queries.STORED_IDS, asset_id=asset_ids[asset], ids=ids)}
        for asset, ids in given.items()
    }


def _warning(event: Event, placement: Placement) -> EventWarning:
    assert placement.notice is not None
    dag, (code, message) = placement.consumer.dag.name, placement.notice
    return EventWarning(code, f"Dag {dag!r}: {message}", dag, event.asset, event.key)
