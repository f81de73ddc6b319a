"""Tells whether an event only repeats the version that a partition has of its key."""

from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.ledger.versions import Version, VersionKey
from partwise.partitions.matching.base import OFF_GRID, Hit
from partwise.planning.events import Event
from partwise.planning.progress import members_over
from partwise.planning.readiness import InputProgress


class VersionNotes:
    """The versions of the events of one request. Call `store` after the last."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._changes: dict[VersionKey, Version | None] = {}

    def is_repeat(self, partition: Partition, each: InputProgress, hit: Hit, member: int, event: Event) -> bool:
        """Note an event. Any other data for a member, such as a touch or a stretch, makes its version unknown."""
        progress = each.progress
        if not progress.has_versions and (event.version is None or not event.supersedes):
            return False
        place = VersionKey(partition.row.id, partition.input_id(each.source.name), hit.identity)
        if (each.source.timed and event.stretch) or (hit.notice and hit.notice.code == OFF_GRID):
            self.store()
            members = members_over(each.layout, member, *event.stretch) if event.stretch else 1 << member
            self._tx.ledger.versions.forget(place.partition_id, place.input_id, members)
            return False
        version = event.version if event.supersedes else None
        # Only for a partition that has run does the answer matter.
        is_same = version is not None and partition.life.has_started and self._known(place) == version
        self._changes[place] = None if version is None else Version(member, version)
        progress.has_versions = True
        return is_same

    def store(self) -> None:
        if self._changes:
            self._tx.ledger.versions.put(self._changes)
            self._changes.clear()

    def _known(self, place: VersionKey) -> str | None:
        if place in self._changes:
            return version.text if (version := self._changes[place]) else None
        return self._tx.ledger.versions.text(place)
