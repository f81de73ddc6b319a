"""Notes which periods have come of the assets from outside, so that a producer which stops is noticed."""

from collections import defaultdict
from collections.abc import Iterable

from partwise.engine.transaction import Transaction
from partwise.ledger.events import StoredEvent
from partwise.ledger.watermarks import OWN
from partwise.partitions import spans
from partwise.partitions.period_keys import PeriodKeys
from partwise.planning.arrivals import oldest_remembered, periods_reached, watched_period


def note_arrivals(tx: Transaction, events: Iterable[StoredEvent]) -> None:
    """Note the periods of a request's events. Call it before the request's watermarks are stored."""
    by_asset: dict[str, list[StoredEvent]] = defaultdict(list)
    for stored in events:
        by_asset[stored.event.asset].append(stored)
    for asset, own in by_asset.items():
        if period := watched_period(tx.registry.graph, asset):
            _note_for_asset(tx, tx.registry.asset_ids[asset], period, own)


def _note_for_asset(tx: Transaction, asset_id: int, period: PeriodKeys, events: list[StoredEvent]) -> None:
    final = [stored.event for stored in events if stored.event.final]
    keys = [event.key for event in final if event.key is not None and event.start is None]
    stretches = [event.stretch for event in final if event.stretch]
    if moved_to := [stored.asset_watermark for stored in events if stored.asset_watermark is not None]:
        before = tx.ledger.watermarks.of_asset(asset_id).get(OWN)
        stretches.append((before.through if before else moved_to[0] - 1, moved_to[-1]))
    starts = periods_reached(period, keys, spans.merge(stretches), tx.now)
    tx.ledger.arrivals.add(asset_id, starts, tx.now)
    if begun := [start for start in starts if start <= tx.now]:
        tx.ledger.arrivals.delete_before(asset_id, oldest_remembered(period.calendar, max(begun)))
