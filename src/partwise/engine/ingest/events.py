"""The one way in for events: from HTTP, the command line, tasks, watchers and simulations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from partwise import limits
from partwise.catalog.custom_code import Patience
from partwise.catalog.specs import DagSpec
from partwise.engine.ingest.apply_watermarks import apply_watermarks
from partwise.engine.ingest.applying import Placed, apply_events
from partwise.engine.ingest.arrivals import note_arrivals
from partwise.engine.ingest.former_inputs import mark_former_readers
from partwise.engine.ingest.watermarks import AssetWatermarks
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.keyless_runs import note_replacements
from partwise.engine.partitions.start_replay import fall_behind
from partwise.engine.registry import Registry
from partwise.engine.transaction import Transaction
from partwise.ledger.events import Origin, StoredEvent
from partwise.planning.arrival_keys import with_arrival_key
from partwise.planning.events import Event
from partwise.planning.requests import RequestPlan, event_warning, plan_request
from partwise.planning.states import Priority
from partwise.receipts import EventWarning, Receipt

_SENDER_PATIENCE_SECONDS = 0.5  # for the warnings of custom mappers


class Batch:
    """Checked events and their places in each consumer, worked out before the transaction begins.

    `sender` is stored with each event. A task's events have none, since their run says it.
    """

    def __init__(
        self, events: Sequence[Event], registry: Registry, *, sender: str | None = None, wants_warnings: bool = False
    ) -> None:
        self.events = events
        self.sender = sender
        self._version = registry.version
        with Patience(_SENDER_PATIENCE_SECONDS, asks_afresh=True):
            self._plan = plan_request(events, registry.graph, wants_warnings=wants_warnings)
        self.work = self._plan.work

    def date_by_arrival(self, registry: Registry, now: int) -> None:
        """Give a key to each event with no time whose asset has an `arrival_offset`, and place the events again."""
        if not (assets := registry.graph.dated_by_arrival):
            return
        dated = [with_arrival_key(event, assets.get(event.asset), now) for event in self.events]
        if dated != list(self.events):
            self._plan = plan_request(dated, registry.graph, wants_warnings=False)
            self._version = registry.version
            self.events = dated

    def plan(self, registry: Registry) -> RequestPlan:
        if registry.version == self._version:
            return self._plan
        if self._plan.placements is None:
            return self._plan  # its readers place the events themselves, under the definitions then in force
        return plan_request(self.events, registry.graph, wants_warnings=False)


def ingest(tx: Transaction, batch: Batch, origin: Origin | None = None, priority: Priority = Priority.LIVE) -> Receipt:
    """Store the events, update the partitions that they feed, and queue at `priority` the runs that this calls for."""
    return ingest_together(tx, [batch], origin, priority)[0]


def ingest_together(
    tx: Transaction, batches: Sequence[Batch], origin: Origin | None = None, priority: Priority = Priority.LIVE
) -> list[Receipt]:
    """Ingest several batches, so that a partition which several of them feed is read, decided and written once."""
    if not (origin and origin.history):  # what a first poll finds may have come at any time
        for batch in batches:
            batch.date_by_arrival(tx.registry, tx.now)
    plans = [batch.plan(tx.registry) for batch in batches]
    heavy = (batch for batch, plan in zip(batches, plans, strict=True) if plan.placements is None)
    events = [event for batch in batches for event in batch.events]
    behind = _leave_behind(tx, {event.asset for event in events}, {e.asset for batch in heavy for e in batch.events})
    request = _Request(tx, events, origin or Origin(tx.now), behind)
    receipts = [request.take(batch, plan) for batch, plan in zip(batches, plans, strict=True)]
    tx.ledger.events.add([stored for stored, _ in request.placed])
    apply_events(tx, request.placed, priority=priority, until_work=limits.WORK_AT_ONCE)
    note_arrivals(tx, (stored for stored, _ in request.placed))
    if not request.origin.history:
        if tx.registry.former_readers:
            mark_former_readers(tx, [stored for stored, _ in request.placed])
        if tx.registry.read_without_partitions:
            note_replacements(tx, (stored for stored, _ in request.placed))
    request.lay_watermarks()
    spread(tx, len(batches))
    return receipts


class _Request:
    """The events that share one pass over the partitions."""

    def __init__(self, tx: Transaction, events: Sequence[Event], origin: Origin, behind: set[DagSpec]) -> None:
        self.placed: list[Placed] = []
        self._tx = tx
        self.origin = origin
        self._behind = behind
        self._seen = _known_ids(tx, events)
        self._watermarks: dict[str, AssetWatermarks] = {}
        self._moved_by: dict[str, Receipt] = {}  # by asset: who last moved its watermark

    def take(self, batch: Batch, plan: RequestPlan) -> Receipt:
        """Number the events that are not duplicates."""
        receipt = Receipt()
        counters = self._tx.ledger.counters
        seen = self._seen
        origin = self.origin._replace(sender=batch.sender)
        for number, event in enumerate(batch.events):
            if event.id is not None:
                if event.id in seen[event.asset]:
                    receipt.duplicates += 1
                    continue
                seen[event.asset].add(event.id)
            moved = None if event.complete_through is None else self._report_watermark(event, receipt)
            if number in plan.warnings:
                _warn(receipt, *plan.warnings[number])
            placements = plan.placements[number] if plan.placements else []
            if self._behind:
                placements = [placement for placement in placements if placement.consumer.dag not in self._behind]
            counters.event += 1
            self.placed.append((StoredEvent(counters.event, event, origin, moved), placements))
        receipt.accepted = len(batch.events) - receipt.duplicates
        return receipt

    def lay_watermarks(self) -> None:
        """Store them, and take the first step of applying them to each consumer, while there is room for it."""
        tx = self._tx
        for watermarks in self._watermarks.values():
            watermarks.store()
        for asset, receipt in self._moved_by.items():
            for dag in tx.registry.graph.readers.get(asset, ()):
                if tx.state_of(dag).replay is None and tx.work < limits.WORK_AT_ONCE:
                    for swept, notice in apply_watermarks(tx, dag):
                        _warn(self._moved_by.get(swept, receipt), [event_warning(dag.name, swept, None, notice)], 1)

    def _report_watermark(self, event: Event, receipt: Receipt) -> int | None:
        assert event.complete_through is not None
        if event.asset not in self._watermarks:
            self._watermarks[event.asset] = AssetWatermarks(self._tx, event.asset)
        if (moved := self._watermarks[event.asset].report(event.writer, event.complete_through)) is not None:
            self._moved_by[event.asset] = receipt
        return moved


def _leave_behind(tx: Transaction, assets: Iterable[str], heavy_assets: Iterable[str]) -> set[DagSpec]:
    """Start a replay for the readers of heavy batches.

    Return all the readers that will come to these events in steps.
    """
    registry = tx.registry
    readers = tx.registry.graph.readers
    dags = {dag for asset in assets for dag in readers.get(asset, ())}
    tx.ledger.dag_states.preload(registry.dag_ids[dag.name] for dag in dags)
    heavy = {dag for asset in heavy_assets for dag in readers.get(asset, ())}
    for dag in (*registry.unloadable, *heavy, *dags & registry.graph.with_custom_code):
        fall_behind(tx, tx.state_of(dag))
    return {dag for dag in dags if tx.state_of(dag).replay is not None}


def _known_ids(tx: Transaction, events: Sequence[Event]) -> dict[str, set[str]]:
    given: dict[str, list[str]] = defaultdict(list)
    for event in events:
        if event.id is not None:
            given[event.asset].append(event.id)
    return {asset: tx.ledger.events.known_ids(asset, ids) for asset, ids in given.items()}


def _warn(receipt: Receipt, warnings: list[EventWarning], total: int) -> None:
    listed = warnings[: limits.REPLY_WARNINGS - len(receipt.warnings)]
    receipt.warnings += listed
    receipt.warnings_omitted += total - len(listed)
