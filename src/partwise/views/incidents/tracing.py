"""Follows many partitions up to their root causes, as `why` does one. Each partition on the way is visited once."""

from collections.abc import Callable
from typing import NamedTuple

from partwise.engine.partitions.partition import Partition
from partwise.planning.states import Shortfall, State, Trust
from partwise.views.incidents.incident import Kind
from partwise.views.why import causes
from partwise.views.why.causes import Cause, Path
from partwise.views.why.search import Search

_MOST_TRACED = 5_000
_MOST_PARENTS = 100

Place = tuple[int, str]  # a Dag's id, and a key

# A cause that is not listed ends by itself, and so is `BEHIND`.
_KINDS = {
    causes.Kind.MISSING: Kind.MISSING,
    causes.Kind.UNDECLARED: Kind.MISSING,
    causes.Kind.WRITER: Kind.MISSING,
    causes.Kind.PAUSED: Kind.PAUSED,
    causes.Kind.BROKEN: Kind.BROKEN,
    causes.Kind.FAILED: Kind.FAILED,
    causes.Kind.MARKED: Kind.STALE,
    causes.Kind.NOT_RUN: Kind.NOT_RUN,
    causes.Kind.SKIPPED: Kind.NOT_RUN,
    causes.Kind.CANCELLED: Kind.NOT_RUN,
    causes.Kind.NOT_EMITTED: Kind.NOT_RUN,
}


class Finding(NamedTuple):
    """A root cause, in the partition that has it."""

    kind: Kind
    subject: str
    partition: Partition
    cause: Cause | None = None  # None if the partition's own flag says all


def place_of(partition: Partition) -> Place:
    return partition.row.dag_id, partition.key


class Tracer:
    """Finds and keeps the root causes of partitions. A set of them is a number, with a bit for each of `findings`."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.of_kind = dict.fromkeys(Kind, 0)
        self.roots: dict[Place, int] = {}
        self.partitions: dict[Place, Partition] = {}
        self.is_complete = True

    def trace(self, partition: Partition) -> int:
        """Return the findings behind a partition's wait, its failure, or its being stale or partial."""
        if (place := place_of(partition)) in self.roots:
            return self.roots[place]
        self.roots[place] = 0
        self.partitions[place] = partition
        search = _OneLevel(lambda upstream: place_of(upstream) in self.roots)
        search.visit(partition, [], None, partition.key)
        found = sum(self._note(cause, partition) for cause in search.causes if cause.kind is not causes.Kind.NOT_DUE)
        for parent in search.parents:
            found |= self._climb(parent)
        if partition.life.partial and partition.life.state is State.SUCCESS and partition.life.trust is Trust.CURRENT:
            found |= self._trace_partial(partition)
        self.roots[place] = found
        return found

    def blame(self, partition: Partition, kind: Kind) -> int:
        """Record a partition as the cause of its own trouble. Returns that finding's bit."""
        found = self._add(Finding(kind, _dag_of(partition), partition))
        self.roots[place_of(partition)] |= found
        return found

    def _climb(self, parent: Partition) -> int:
        if len(self.roots) < _MOST_TRACED or place_of(parent) in self.roots:
            return self.trace(parent)
        self.is_complete = False
        return 0

    def _trace_partial(self, partition: Partition) -> int:
        tx = partition.tx
        found = 0
        if partition.life.shortfall is Shortfall.UPSTREAM:
            for parent in tx.ledger.lineage.parents(partition.row.id, _MOST_PARENTS, only_partial=True):
                found |= self._climb(Partition(tx, tx.ledger.partitions[parent])) & self.of_kind[Kind.PARTIAL]
        return found or self.blame(partition, Kind.PARTIAL)

    def _note(self, cause: Cause, partition: Partition) -> int:
        tx = partition.tx
        dag, key = cause.path[-1]
        if cause.path[1:] and (row := tx.ledger.partitions.by_key(tx.registry.dag_ids[dag], key)):
            partition = Partition(tx, row)  # it ran without emitting what the one below it needs
        kind = _KINDS.get(cause.kind, Kind.BEHIND)
        subject = cause.asset if kind is Kind.MISSING else cause.dag
        return self._add(Finding(kind, subject or dag, partition, cause))

    def _add(self, finding: Finding) -> int:
        bit = 1 << len(self.findings)
        self.findings.append(finding)
        self.of_kind[finding.kind] |= bit
        return bit


class _OneLevel(Search):
    """Finds the causes in one partition, and the parents that have the others."""

    def __init__(self, is_traced: Callable[[Partition], bool]) -> None:
        super().__init__()
        self._is_traced = is_traced
        self.parents: list[Partition] = []

    def climb(self, parent: Partition, below: Path, asset: str, key: str) -> None:
        self.parents.append(parent)

    def is_explained(self, partition: Partition) -> bool:
        return self._is_traced(partition)


def _dag_of(partition: Partition) -> str:
    return partition.tx.registry.dag_names[partition.row.dag_id]
