"""The one way in for events: from HTTP, the command line, tasks, watchers and simulations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from partwise.engine.ingest.applying import Placed, apply_events
from partwise.engine.ingest.former_inputs import mark_former_readers
from partwise.engine.ingest.sweep import sweep
from partwise.engine.ingest.watermarks import AssetWatermarks
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.recount import fall_behind
from partwise.engine.registry import Registry
from partwise.engine.transaction import Transaction
from partwise.ledger.events import Origin, StoredEvent
from partwise.partitions.matching.base import Notice
from partwise.planning.events import Event, future_notice, version_notice
from partwise.planning.placement import Placement, place, repeats_notice
from partwise.planning.states import Priority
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
        consumers = registry.graph.consumers
        return [[place(event, each) for each in consumers.get(event.asset, ())] for event in self.events]


def ingest(tx: Transaction, batch: Batch, origin: Origin | None = None, priority: Priority = Priority.LIVE) -> Receipt:
    """Store the events, update the partitions that they feed, and queue at `priority` the runs that this calls for."""
    return ingest_together(tx, [batch], origin, priority)[0]


def ingest_together(
    tx: Transaction, batches: Sequence[Batch], origin: Origin | None = None, priority: Priority = Priority.LIVE
) -> list[Receipt]:
    """As `ingest` for each in turn, but a partition that several feed is read, decided and written once."""
    request = _Request(tx, [event for batch in batches for event in batch.events], origin or Origin(tx.now))
    receipts = [request.take(batch) for batch in batches]
    tx.ledger.events.add([stored for stored, _ in request.placed])
    apply_events(tx, request.placed, priority=priority)
    if tx.registry.former_readers and not request.origin.history:
        mark_former_readers(tx, (stored.event for stored, _ in request.placed))
    request.lay_watermarks()
    spread(tx, len(batches))
    return receipts


class _Request:
    """The events that share one pass over the partitions."""

    def __init__(self, tx: Transaction, events: Sequence[Event], origin: Origin) -> None:
        self.placed: list[Placed] = []
        self._tx = tx
        self.origin = origin
        self._replaying = _replaying_consumers(tx, {event.asset for event in events})
        self._seen = _known_ids(tx, events)
        self._watermarks: dict[str, AssetWatermarks] = {}
        self._moved_by: dict[str, Receipt] = {}  # by asset: who last moved its watermark

    def take(self, batch: Batch) -> Receipt:
        """Number the events that are not duplicates."""
        receipt, counters, seen, origin = Receipt(), self._tx.ledger.counters, self._seen, self.origin
        for event, placements in zip(batch.events, batch.placements(self._tx.registry), strict=True):
            if event.id is not None:
                if event.id in seen[event.asset]:
                    receipt.duplicates += 1
                    continue
                seen[event.asset].add(event.id)
            moved = None if event.complete_through is None else self._report_watermark(event, receipt)
            is_plain = event.end is None and event.version is None
            if not is_plain and (notice := future_notice(event, origin.stored_at) or version_notice(event)):
                placements = [each._replace(notice=each.notice or notice) for each in placements]
            for placement in placements:
                if placement.notice and not repeats_notice(placement, placements):
                    receipt.warnings.append(
                        _warning(placement.consumer.dag.name, event.asset, event.key, placement.notice)
                    )
            if self._replaying:
                placements = [each for each in placements if each.consumer.dag.name not in self._replaying]
            counters.event += 1
            self.placed.append((StoredEvent(counters.event, event, origin, moved), placements))
        receipt.accepted = len(batch.events) - receipt.duplicates
        return receipt

    def lay_watermarks(self) -> None:
        """Store them, and take the first step of each consumer's sweep."""
        for watermarks in self._watermarks.values():
            watermarks.store()
        for asset, receipt in self._moved_by.items():
            for dag in dict.fromkeys(each.dag for each in self._tx.registry.graph.consumers.get(asset, ())):
                if self._tx.state_of(dag).replay is None:
                    for swept, notice in sweep(self._tx, dag):
                        self._moved_by.get(swept, receipt).warnings.append(_warning(dag.name, swept, None, notice))

    def _report_watermark(self, event: Event, receipt: Receipt) -> int | None:
        assert event.complete_through is not None
        if event.asset not in self._watermarks:
            self._watermarks[event.asset] = AssetWatermarks(self._tx, event.asset)
        if (moved := self._watermarks[event.asset].report(event.writer, event.complete_through)) is not None:
            self._moved_by[event.asset] = receipt
        return moved


def _replaying_consumers(tx: Transaction, assets: Iterable[str]) -> set[str]:
    """They will come to these events in their turn."""
    registry = tx.registry
    dags = {consumer.dag for asset in assets for consumer in registry.graph.consumers.get(asset, ())}
    tx.ledger.dag_states.preload(registry.dag_ids[dag.name] for dag in dags)
    for dag in registry.unloadable:
        fall_behind(tx, tx.state_of(dag))
    return {dag.name for dag in dags if tx.state_of(dag).replay is not None}


def _known_ids(tx: Transaction, events: Sequence[Event]) -> dict[str, set[str]]:
    given: dict[str, list[str]] = defaultdict(list)
    for event in events:
        if event.id is not None:
            given[event.asset].append(event.id)
    return {asset: tx.ledger.events.known_ids(asset, ids) for asset, ids in given.items()}


def _warning(dag: str, asset: str, key: str | None, notice: Notice) -> EventWarning:
    return EventWarning(notice.code, f"Dag {dag!r}: {notice.message}", dag, asset, key)
