"""Marks partitions stale when data comes for an input that they read, but that their Dag no longer has.

What does not fit in one step is noted in the Dag's `unmarked`, and `amending.former_inputs` goes on with it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from partwise import limits
from partwise.catalog.inputs.base import Input
from partwise.engine.feeds import feed_of
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.registry import FormerReader
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import Unmarked
from partwise.ledger.events import StoredEvent
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.instants import NEVER
from partwise.planning.events import Event
from partwise.planning.happenings import MarkedStale
from partwise.planning.placement import START, Position, hits_of, one_step_of
from partwise.planning.reasons import NoRun

Page = tuple[list[PartitionRow], Position | None]  # with where the next one starts, if there is one
Search = Callable[[Position], Page]  # finds the partitions that read something through a former input


class Marking:
    """Marks the readers of one former input, change by change, until the transaction has done `until_work`."""

    def __init__(self, tx: Transaction, reader: FormerReader, until_work: int) -> None:
        self._tx = tx
        self._reader = reader
        self._until_work = until_work
        self._state = tx.ledger.dag_states[reader.input.dag_id]

    @property
    def is_behind(self) -> bool:
        return self._reader.input.digest in (self._state.unmarked or ())

    def mark(self, start: Unmarked, searches: Sequence[Search]) -> None:
        """Mark what the searches for one event or amendment find. If earlier ones are unfinished, it waits its turn."""
        if self.is_behind:
            return
        position: Position | None = start.date, start.done
        for number in range(start.search, len(searches)):
            while position:
                if self._tx.work > self._until_work:
                    self.go_on_from(Unmarked(start.first, number, *position))
                    return
                rows, position = searches[number](position)
                unmarked = [row for row in rows if row.life.no_run is not NoRun.FORMER_INPUT]
                for partition in built_on(self._tx, unmarked, self._reader):
                    apply(partition, MarkedStale(NoRun.FORMER_INPUT))
            position = START

    def go_on_from(self, rest: Unmarked) -> None:
        self._state.unmarked = (self._state.unmarked or {}) | {self._reader.input.digest: rest}
        self._tx.ledger.dag_states.save(self._state).due_at = self._tx.now


def mark_former_readers(tx: Transaction, events: Sequence[StoredEvent]) -> None:
    """Mark what was built on a former input which these new events would have fed."""
    until_work = tx.work + limits.WORK_IN_A_STEP
    for asset in dict.fromkeys(stored.event.asset for stored in events):
        for reader in tx.registry.former_readers.get(asset, ()):
            marking = Marking(tx, reader, until_work)
            for stored in events:
                if marking.is_behind:
                    break
                if stored.event.asset == asset:
                    marking.mark(Unmarked(stored.id), [search_for_event(tx, reader, stored.event)])


def search_for_event(tx: Transaction, reader: FormerReader, event: Event) -> Search:
    """Return the search for the partitions that an event would have fed through a former input."""
    if reader.source is None:
        return partial(_readers_of_key, tx, reader, event)
    return partial(_fed_by, tx, reader, reader.source, event)


def built_on(tx: Transaction, rows: Iterable[PartitionRow], reader: FormerReader) -> Iterator[Partition]:
    """Yield those of these partitions that have run, but not since their Dag lost the input."""
    for partition in (Partition(tx, row, in_any_case=True) for row in rows if row.life.has_started):
        run = partition.latest_run()
        if run is None or (run.generation or 0) <= reader.input.generation:
            yield partition


def _readers_of_key(tx: Transaction, reader: FormerReader, event: Event, position: Position) -> Page:
    if event.key is None or event.empty:
        return [], None
    asset_id = tx.registry.asset_ids[reader.asset]
    ids = tx.ledger.custom_reads.readers(asset_id, event.key, reader.input.dag_id, position[1], limits.DOWNSTREAM_KEYS)
    tx.work += 1 + len(ids)
    tx.ledger.partitions.preload(ids)
    rows = [tx.ledger.partitions[partition_id] for partition_id in ids]
    return rows, (position[0], ids[-1]) if len(ids) == limits.DOWNSTREAM_KEYS else None


def _fed_by(tx: Transaction, reader: FormerReader, source: Input, event: Event, position: Position) -> Page:
    """Find a page of the partitions that an event feeds. Nearly all events are later than any that had the input."""
    dag_id = reader.input.dag_id
    last_date = NEVER if reader.input.last_date is None else reader.input.last_date
    if not source.waits_for_keys or position[0] > last_date:
        return [], None
    fed, _ = hits_of(event, source, since=position[0])
    hits, rest = feed_of(tx, dag_id, source).fan_out(*one_step_of(fed, source, position), position)
    tx.work += 1 + len(hits)
    datings = {hit.partition: source.layout(hit.partition).dating for hit in hits}
    keys = [key for key, dating in datings.items() if dating is None or dating.date <= last_date]
    tx.ledger.partitions.preload_keys(dag_id, keys)
    return [row for key in keys if (row := tx.ledger.partitions.by_key(dag_id, key))], rest
