"""For a dry run: counts the partitions that an action would affect, and all that follow from them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from partwise import limits
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.succession import successor_of
from partwise.engine.transaction import Transaction
from partwise.planning.events import Event
from partwise.planning.placement import hits_of

_AT_ONCE = 500


class Affected(NamedTuple):
    partitions: dict[str, int]  # by Dag, upstream first
    is_complete: bool  # False if the count stopped at its limit


class Downstream:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._seen: set[tuple[int, str]] = set()
        self._unfollowed: list[Partition] = []
        self._is_complete = True

    def add(self, partitions: Iterable[Partition], *, follow: bool = True) -> None:
        for partition in partitions:
            if (place := (partition.row.dag_id, partition.key)) in self._seen:
                continue
            if len(self._seen) >= limits.PARTITIONS_COUNTED:
                self._is_complete = False
                return
            self._seen.add(place)
            self._unfollowed += [partition] if follow else []

    def count(self) -> Affected:
        """A partition is followed by what was built on it or, if it has not succeeded, by what would read it."""
        tx, partitions = self._tx, self._tx.ledger.partitions
        while self._unfollowed and self._is_complete:
            some, self._unfollowed = self._unfollowed[-_AT_ONCE:], self._unfollowed[:-_AT_ONCE]
            children = tx.ledger.lineage.children([each.row.id for each in some if each.row.has_children])
            partitions.preload(children)
            self.add(Partition(tx, partitions[child]) for child in children)
            self.add(reader for each in some if each.life.built_by is None for reader in _readers(each))
        counts = Counter(tx.registry.dag_names[dag_id] for dag_id, _ in self._seen)
        order = dict.fromkeys([*tx.registry.graph.order, *sorted(counts)])
        return Affected({name: counts[name] for name in order if name in counts}, self._is_complete)


def count_from(partitions: Iterable[Partition], tx: Transaction) -> Affected:
    downstream = Downstream(tx)
    downstream.add(partitions)
    return downstream.count()


def _readers(partition: Partition) -> Iterator[Partition]:
    tx = partition.tx
    for asset in partition.dag.outlets if partition.dag else ():
        for dag, source, declares in tx.registry.graph.consumers.get(asset, ()):
            if dag.maps_keys and not source.is_shared:
                hits = hits_of(Event(asset, partition.key), source, declares=declares)[0].hits
                yield from (Partition.of(tx, dag, hit.partition) for hit in hits)
    if (successor := successor_of(partition)) and successor.is_open:
        yield successor
