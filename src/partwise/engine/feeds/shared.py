"""The feed of an asset with no values, in a Dag with `by=True`.

An event reaches the partitions that are open. The table `shared_events` keeps it for the values that appear later.
"""

from collections import defaultdict
from collections.abc import Sequence

from partwise import limits
from partwise.catalog.inputs.base import Input
from partwise.engine.feeds.keyed import FanOut, Found, SpanFeed
from partwise.engine.feeds.stored_rows import as_it_stands
from partwise.ledger.events import StoredEvent
from partwise.ledger.partitions import PartitionRow
from partwise.ledger.shared_events import SharedEvent
from partwise.partitions import spans
from partwise.partitions.matching.base import Dating, Hit
from partwise.planning.amendments import AmendedTime, AmendmentKind
from partwise.planning.placement import Placement, Position


class SharedFeed(SpanFeed):
    def look_up(self, row: PartitionRow) -> list[Found]:
        ledger = self.tx.ledger
        source = self.source
        if row.key is None or row.date is None or source.matcher is None:
            return []
        ids = ledger.shared_events.of_period(self.tx.registry.input_ids[self.dag_id, source.name], row.date)
        amended = (ledger.dag_states[self.dag_id].amended or {}).get(source.name, ())
        stored = (as_it_stands(self.tx, kept) for kept in ledger.events.by_id_or_pruned(source.asset, ids))
        events = [left for whole in stored for left in _not_retracted(whole, source, amended)]
        expiries = ledger.amendments.of_asset(source.asset, min(ids), kind=AmendmentKind.EXPIRY) if ids else []
        return [
            Found(hit, found, any(said.id > found.id and found.event.key in said.keys for said in expiries))
            for found in events
            for hit in source.matcher.locate_in(row.key, found.event.key, found.event.stretch)
        ]

    def fan_out(self, hits: Sequence[Hit], rest: Position | None, position: Position) -> FanOut:
        """Turn each hit, which stands for all the values of a period, into hits in the partitions that are open."""
        by_date = {period.date: own for period, own in _by_period(self.source, hits).items()}
        if not by_date:
            return FanOut((), rest)
        first = max(position, (min(by_date), 0))
        rows = self.tx.ledger.partitions.by_date(self.dag_id, first, max(by_date) + 1, limits.DOWNSTREAM_KEYS)
        # One from before the Dag had this period may have another key for the date.
        fitting = (row for row in rows if row.key and self.source.layout(row.key).dating)
        found = [hit._replace(partition=row.key or "") for row in fitting for hit in by_date.get(row.date or 0, ())]
        return FanOut(found, (rows[-1].date or 0, rows[-1].id) if len(rows) == limits.DOWNSTREAM_KEYS else rest)

    def keep_for_later(self, event_id: int, placement: Placement, rest: Position | None) -> None:
        input_id = self.tx.registry.input_ids[self.dag_id, self.source.name]
        done = [period for period in _by_period(self.source, placement.hits) if rest is None or period.date < rest[0]]
        self.tx.ledger.shared_events.add([SharedEvent(input_id, period.date, event_id, period.end) for period in done])


def _by_period(source: Input, hits: Sequence[Hit]) -> dict[Dating, list[Hit]]:
    found: dict[Dating, list[Hit]] = defaultdict(list)
    for hit in hits:
        if dating := source.layout(hit.partition).dating:
            found[dating].append(hit)
    return found


def _not_retracted(stored: StoredEvent, source: Input, amended: Sequence[AmendedTime]) -> list[StoredEvent]:
    """Return what later retractions have left of an event."""
    later = [said for said in amended if said.kind is AmendmentKind.RETRACTION and said.id > stored.id]
    event = stored.event
    if not later or (time := event.stretch or source.time_of(event.key or "")) is None:
        return [stored]
    left = [time]
    for retraction in later:
        left = spans.subtract(left, retraction.start, retraction.end)
    if left == [time]:
        return [stored]
    return [stored._replace(event=event._replace(start=start, end=end)) for start, end in left]
