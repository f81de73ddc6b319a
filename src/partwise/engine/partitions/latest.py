"""Which event `.latest()` stands for."""

from partwise.catalog.inputs import Input
from partwise.engine.transaction import Transaction
from partwise.ledger.events import StoredEvent
from partwise.partitions.instants import NEVER
from partwise.planning.amendments import AmendmentKind

_EVENTS_READ = 500


def latest_event(tx: Transaction, source: Input, before: int = NEVER, *, or_pruned: bool = False) -> StoredEvent | None:
    """Return the asset's newest final event that is not retracted, as things stood before the id `before`.

    An event that a retracted one had replaced does not come back, since its data is gone.
    """
    position = before
    limit = 1
    while events := tx.ledger.events.final_before(source.asset, position, limit, or_pruned=or_pruned):
        later = tx.ledger.amendments.of_asset(source.asset, events[-1].id, kind=AmendmentKind.RETRACTION)
        for stored in events:
            if not any(
                stored.id < retraction.id < before and retraction.takes_back(stored.event, source)
                for retraction in later
            ):
                return stored
        position = events[-1].id
        limit = _EVENTS_READ
    return None
