"""Marks partitions stale when data comes for an input that they read, but that their Dag no longer has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from partwise.catalog.inputs import Input
from partwise.engine.ingest.reach import Reach, in_open_partitions
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.ledger.definitions import FormerInput
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.instants import NEVER
from partwise.planning.events import Event
from partwise.planning.happenings import FormerInputChanged
from partwise.planning.placement import START, Position, hits_of


def mark_former_readers(tx: Transaction, events: Iterable[Event]) -> None:
    fed: dict[FormerInput, set[str]] = defaultdict(set)
    for event in events:
        for source, readers in tx.registry.former_readers.get(event.asset, ()):
            for reader in readers:
                fed[reader].update(_keys_fed(tx, event, source, reader))
    for reader, keys in fed.items():
        tx.ledger.partitions.preload_keys(reader.dag_id, keys)
        for row in filter(None, (tx.ledger.partitions.by_key(reader.dag_id, key) for key in sorted(keys))):
            mark_if_built_on(tx, row, reader)


def mark_if_built_on(tx: Transaction, row: PartitionRow, former: FormerInput) -> None:
    partition = Partition(tx, row)
    run = partition.latest_run()
    if run is None or (run.generation or 0) <= former.generation:
        apply(partition, FormerInputChanged())


def _keys_fed(tx: Transaction, event: Event, source: Input, reader: FormerInput) -> Iterator[str]:
    """Nearly all events are of a later time than any partition that was built on the former input, and feed none."""
    last_date = NEVER if reader.last_date is None else reader.last_date
    position: Position | None = START
    while position and position[0] <= last_date:
        (hits, rest), _ = hits_of(event, source, since=position[0])
        reach = in_open_partitions(tx, reader.dag_id, source, hits, position) if source.is_shared else Reach(hits, None)
        position = reach.rest or (None if rest is None else (rest, 0))
        for hit in reach.hits:
            if (dating := source.layout(hit.partition).dating) is None or dating.date <= last_date:
                yield hit.partition
