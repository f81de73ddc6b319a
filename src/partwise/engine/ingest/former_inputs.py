"""Marks partitions stale when data comes for an input that they read, but that their Dag no longer has."""

from collections import defaultdict
from collections.abc import Iterable

from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.ledger.definitions import FormerInput
from partwise.partitions.instants import NEVER
from partwise.planning.events import Event
from partwise.planning.happenings import FormerInputChanged
from partwise.planning.placement import hits_of


def mark_former_readers(tx: Transaction, events: Iterable[Event]) -> None:
    fed: dict[FormerInput, set[str]] = defaultdict(set)
    for event in events:
        for source, readers in tx.registry.former_readers.get(event.asset, ()):
            for hit in hits_of(event, source)[0]:
                # Nearly all events are of a later time than any partition that was built on the former input.
                date = dating.date if (dating := source.layout(hit.partition).dating) else None
                for reader in readers:
                    if date is None or date <= (NEVER if reader.last_date is None else reader.last_date):
                        fed[reader].add(hit.partition)
    for reader, keys in fed.items():
        tx.ledger.partitions.preload_keys(reader.dag_id, keys)
        for row in filter(None, (tx.ledger.partitions.by_key(reader.dag_id, key) for key in sorted(keys))):
            partition = Partition(tx, row)
            run = partition.latest_run()
            if run is None or (run.generation or 0) <= reader.generation:
                apply(partition, FormerInputChanged())
