"""Places stored events in one Dag, a step's worth at a time. One on which a custom mapper fails is set aside."""

from collections.abc import Sequence

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.ingest.applying import Placed
from partwise.engine.ingest.mapper_retries import can_wait, consumers_in, set_aside, waits_for_retry, with_mappers_asked
from partwise.engine.savepoints import retry_time
from partwise.engine.transaction import Transaction
from partwise.errors import MapperBusy, MapperFailed
from partwise.ledger.events import StoredEvent
from partwise.planning.placement import Placement, Position, WorkEstimate, place


class Placer:
    def __init__(self, tx: Transaction, dag: DagSpec) -> None:
        self.tx = tx
        self.dag = dag
        self.goes_on_at = tx.now  # later if a mapper is busy with the next event
        self._consumers = {asset: consumers_in(tx, dag, asset) for asset in dag.upstream_assets}
        self._state = tx.state_of(dag)

    def place_some(
        self, events: Sequence[StoredEvent], unfinished: dict[str, Position], *, is_history: bool
    ) -> list[Placed]:
        """Place as many of these events as fit in a step. The very first goes on where it is `unfinished`."""
        placed = list[Placed]()
        work = WorkEstimate()
        for stored in events:
            try:
                placements = (
                    self._resume(stored, unfinished) if unfinished and not placed else self._place(stored, is_history)
                )
            except MapperBusy as busy:
                self.goes_on_at = self.tx.now if placed else retry_time(self.tx, busy)
                break
            placed.append((stored, placements))
            work.add(placements)
            if work.total >= limits.WORK_IN_A_STEP or any(placement.rest is not None for placement in placements):
                break
        return placed

    def _resume(self, stored: StoredEvent, unfinished: dict[str, Position]) -> list[Placement]:
        consumers = (consumer for consumer in self._consumers[stored.event.asset] if consumer.input.name in unfinished)
        placements = [place(stored.event, consumer, unfinished[consumer.input.name]) for consumer in consumers]
        return with_mappers_asked(self.tx, placements)

    def _place(self, stored: StoredEvent, is_history: bool) -> list[Placement]:
        tx = self.tx
        consumers = self._consumers[stored.event.asset]
        try:
            if self._state.retry_at is None or not waits_for_retry(tx, self._state, stored, is_history=is_history):
                return with_mappers_asked(tx, [place(stored.event, consumer) for consumer in consumers])
        except MapperBusy:
            raise
        except MapperFailed as failure:
            set_aside(tx, self._state, stored, failure, is_history=is_history)
        # Its watermark is taken now, in its turn, and its data later.
        return [
            Placement(consumer, (), None) if can_wait(tx, consumer) else place(stored.event, consumer)
            for consumer in consumers
        ]
