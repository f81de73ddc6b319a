"""The feed of `.latest()`: the asset's first final event reaches all open partitions, and a run reads the newest."""

from collections.abc import Sequence

from partwise import limits
from partwise.catalog.inputs.base import Input
from partwise.catalog.specs import DagSpec
from partwise.engine.feeds.keyed import FanOut, Feed, Found
from partwise.engine.transaction import Transaction
from partwise.ledger.events import StoredEvent
from partwise.ledger.links import LATEST
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Hit
from partwise.planning.amendments import Amendment, AmendmentKind
from partwise.planning.events import Event
from partwise.planning.input_progress import Change, InputProgress
from partwise.planning.placement import Position

_EVENTS_READ = 500


class LatestFeed(Feed):
    links_on_arrival = False
    takes_one_step = False

    def look_up(self, row: PartitionRow) -> list[Found]:
        if row.key is None or row.date is None or (newest := self._newest()) is None:
            return []
        return [Found(Hit(row.key, 0, ""), _any_version(newest))]

    def admit(self, stored: StoredEvent, closed: set[Input]) -> StoredEvent | None:
        """Count only the event from which `.latest()` holds. All earlier ones, if there were any, are retracted."""
        if self.source in closed or stored.pruned or not (stored.event.final and stored.event.is_data):
            return None
        if self._newest(before=stored.id) is None:
            return _any_version(stored)
        closed.add(self.source)
        return None

    def fan_out(self, hits: Sequence[Hit], rest: Position | None, position: Position) -> FanOut:
        rows = self.tx.ledger.partitions.by_date(self.dag_id, position, NEVER, limits.DOWNSTREAM_KEYS)
        generation = self.tx.ledger.dag_states[self.dag_id].generation
        hits = [Hit(row.key, 0, "") for row in rows if row.key and row.generation == generation]
        return FanOut(hits, (rows[-1].date or 0, rows[-1].id) if len(rows) == limits.DOWNSTREAM_KEYS else None)

    def takes_as_news(self, row: PartitionRow, counted: InputProgress) -> bool:
        """Tell whether a partition has had no event, and its latest run had none either."""
        last = row.life.last_event
        return not counted.progress.touched and (last is None or self._newest(last + 1, or_pruned=True) is None)

    def retract(self, row: PartitionRow, counted: InputProgress, retraction: Amendment) -> Change:
        """Make only the partitions stale that read the retracted event. All miss the input if no event is left."""
        change = Change(counted.progress)
        last = row.life.last_event
        if counted.progress.done and self._newest(before=retraction.id + 1) is None:
            counted.progress.retract(counted.layout, 1)
            change.loses = True
        read = None if last is None else self._newest(before=min(last + 1, retraction.id), or_pruned=True)
        is_named = read is not None and read.id >= retraction.first_event
        change.is_late = bool(read and is_named and retraction.takes_back(read.event, self.source))
        change.loses |= change.is_late
        return change

    def chosen_at_start(self) -> StoredEvent | None:
        return self._newest()

    def start_reading(self, row: PartitionRow, chosen: StoredEvent | None) -> list[Found]:
        """Link the run to its event. Any newer one that an earlier run read has been retracted, and is hidden."""
        links = self.tx.ledger.links
        place = row.id, row.generation, self.tx.registry.asset_ids[self.source.asset]
        if row.life.revision > 1:
            links.hide(*place, self.tx.ledger.counters.event, links.latest_after(*place, chosen.id if chosen else 0))
        if chosen:
            links.add_if_new((*place, chosen.id, LATEST, True))
        return []

    def _newest(self, before: int = NEVER, *, or_pruned: bool = False) -> StoredEvent | None:
        """Return the asset's newest final event that is not retracted, as things stood before the id `before`.

        An event that a retracted one had replaced does not come back, since its data is gone.
        """
        ledger = self.tx.ledger
        source = self.source
        position = before
        limit = 1
        while events := ledger.events.final_before(source.asset, position, limit, or_pruned=or_pruned):
            later = ledger.amendments.of_asset(source.asset, events[-1].id, kind=AmendmentKind.RETRACTION)
            for stored in events:
                if not any(stored.id < said.id < before and said.takes_back(stored.event, source) for said in later):
                    return stored
            position = events[-1].id
            limit = _EVENTS_READ
        return None


def _any_version(stored: StoredEvent) -> StoredEvent:
    """Strip an event of its key, its time and its writer, since only the fact that it came matters."""
    return StoredEvent(stored.id, Event(stored.event.asset), stored.origin._replace(partition_id=None))


def runs_writing(tx: Transaction, dag: DagSpec) -> dict[str, int]:
    """Return, for each `.latest()` input, the oldest run in progress that writes its asset.

    A paused Dag's queue is no progress. Dags with the schedule `OnChange` are waited for at dispatch instead.
    """
    oldest = {}
    for source in dag.latest_inputs:
        writers = tx.registry.graph.producers.get(source.asset, ())
        states = [tx.state_of(writer) for writer in writers if not writer.runs_on_change]
        runs = [tx.ledger.runs.oldest_in_progress(state.id, or_queued=not state.paused) for state in states]
        if any(runs):
            oldest[source.name] = min(filter(None, runs))
    return oldest


def wake_latest_readers(tx: Transaction, dag_id: int) -> None:
    """Recheck the partitions that no longer wait for what a Dag writes, now that it has one run fewer in progress."""
    graph = tx.registry.graph
    writer = tx.registry.dag_names[dag_id]
    for reader in graph.latest_readers.get(writer, ()):
        oldest = runs_writing(tx, reader)
        written = (source.name for source in reader.latest_inputs if source.asset in graph.dags[writer].outlets)
        before = max(oldest.get(name, NEVER) for name in written)
        tx.ledger.partitions.wake_awaiting_runs(tx.registry.dag_ids[reader.name], tx.now, before)


def wake_all_latest_readers(tx: Transaction) -> None:
    """Recheck all the partitions that wait for a writer's run, since a deploy may have changed who writes."""
    for dag in filter(awaits_writers, tx.registry.graph.dags.values()):
        tx.ledger.partitions.wake_awaiting_runs(tx.registry.dag_ids[dag.name], tx.now)


def awaits_writers(dag: DagSpec) -> bool:
    """Tell whether a Dag's partitions wait for the runs in progress that write one of its inputs."""
    return bool(dag.latest_inputs)
