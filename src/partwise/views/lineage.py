"""What a partition was built from, and what was built on it."""

from collections.abc import Callable
from typing import NamedTuple

from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.ledger.partitions import PartitionRow

_MOST_FOLLOWED = 300


class Relatives(NamedTuple):
    by_dag: dict[str, list[PartitionRow]]  # the nearest Dag first, and each Dag's in order of time
    is_whole: bool  # False if there are more than were followed


def ancestors_of(partition: Partition) -> Relatives:
    lineage = partition.tx.ledger.lineage
    return _follow(partition, lambda row: lineage.parents(row.id, _MOST_FOLLOWED + 1) if row.has_parents else [])


def descendants_of(partition: Partition) -> Relatives:
    """Return what was built on a partition, with what has its events and still waits for others."""
    lineage = partition.tx.ledger.lineage
    return _follow(partition, lambda row: lineage.children([row.id]) if row.has_children else [])


def _follow(partition: Partition, neighbours: Callable[[PartitionRow], list[int]]) -> Relatives:
    partitions = partition.tx.ledger.partitions
    found = [partition.row]
    seen = {partition.row.id}
    is_whole = True
    for row in found:
        new = [neighbour for neighbour in neighbours(row) if neighbour not in seen]
        room = _MOST_FOLLOWED + 1 - len(found)
        partitions.preload(new[:room])
        seen.update(new)
        found += filter(None, map(partitions.find, new[:room]))
        if len(new) > room:
            is_whole = False
            break
    return Relatives(_by_dag(partition.tx, found[1:]), is_whole)


def _by_dag(tx: Transaction, rows: list[PartitionRow]) -> dict[str, list[PartitionRow]]:
    grouped: dict[str, list[PartitionRow]] = {}
    for row in (row for row in rows if row.key is not None):
        grouped.setdefault(tx.registry.dag_names[row.dag_id], []).append(row)
    return {name: sorted(own, key=lambda row: (row.date or 0, row.key)) for name, own in grouped.items()}
