"""Follows the ancestry of an Iceberg table's main branch, through rollbacks and expired snapshots."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from partwise.watchers.iceberg_files import CatalogEntry, Manifests, is_addition, is_compaction, is_removal
from partwise.watchers.source import Change, Findings
from partwise.watchers.tables import (
    COMMITS_PER_POLL,
    MILLISECOND,
    WATERMARK_LOOKBACK,
    latest_by_partition,
    removed_in,
    settings_of,
    unpartitioned,
    watermark_name,
)

if TYPE_CHECKING:
    from pyiceberg.manifest import ManifestEntry
    from pyiceberg.table import Table
    from pyiceberg.table.snapshots import Snapshot

_REMEMBERED_CHANGES = 50


@dataclass
class _Cursor:
    table: str
    metadata: str | None = None  # the metadata file, once all of it has been read
    snapshot: int | None = None
    sequence: int = 0  # always 0 in format version 1
    at: int = 0
    recent: list[Any] = field(default_factory=list)  # the last changes, should they be rolled back and then expire


class IcebergSource:
    def __init__(self, document: Mapping[str, Any], on_answer: Callable[[], None] = lambda: None) -> None:
        self._on_answer = on_answer
        self._name = f"The Iceberg table {document['location']!r}"
        self._entry = CatalogEntry(document["catalog"], document["location"], settings_of(document))
        self._watermark = watermark_name(document)

    def poll(self, cursor: Any, now: int) -> Findings:
        if cursor and cursor["metadata"] and cursor["metadata"] == self._entry.metadata_location():
            return Findings(cursor)
        reading = _Reading(self._name, self._entry.load(), self._watermark, now, self._on_answer)
        return reading.take_stock() if cursor is None else reading.follow(_Cursor(**cursor))


class _Reading:
    """One poll's look at one version of the table's metadata."""

    def __init__(
        self, name: str, table: "Table", watermark: str | None, now: int, on_answer: Callable[[], None]
    ) -> None:
        self._name, self._watermark, self._now = name, watermark, now
        self._uuid, self._location = str(table.metadata.table_uuid), table.metadata_location
        self._manifests = Manifests(table, on_answer)
        if not self._manifests.columns:
            raise unpartitioned(name)
        self._snapshots = {snapshot.snapshot_id: snapshot for snapshot in table.snapshots()}
        self._main = self._ancestry(table.metadata.current_snapshot_id)
        self._positions = {snapshot.snapshot_id: position for position, snapshot in enumerate(self._main)}
        self._warning: str | None = None

    def take_stock(self) -> Findings:
        changes = []
        for current in self._main[-1:]:
            for entry in self._manifests.live(current):
                # A file whose snapshot has expired is no younger than the oldest that is left.
                writer = self._snapshots.get(entry.snapshot_id or 0, self._main[0])
                changes += self._changes([entry], _time(writer), current)
        return self._findings(_Cursor(self._uuid), changes, self._main[-WATERMARK_LOOKBACK:], more=False)

    def follow(self, place: _Cursor) -> Findings:
        if place.table != self._uuid:
            self._warning = f"{self._name} was recreated, so each partition that it has now counts as changed."
            return self.take_stock()
        changes, start, covered = self._find_place(place)
        end = start + COMMITS_PER_POLL
        for snapshot in self._main[start:end]:
            changes += self._changes(self._manifests.written_by(snapshot), _time(snapshot), snapshot)
        return self._findings(place, changes, self._main[start - covered : end], more=end < len(self._main))

    def _find_place(self, place: _Cursor) -> tuple[list[Change], int, int]:
        """Changes that main's snapshots do not tell, where to read on, and how many snapshots those changes cover."""
        if place.snapshot in self._positions:
            return [], self._positions[place.snapshot] + 1, 0
        if seen := self._ancestry(place.snapshot):
            return self._from_side_branch(seen)
        if not self._main:
            return self._undone(place, 0), 0, 0
        oldest = self._main[0]
        if oldest.sequence_number == place.sequence + 1 or (
            place.snapshot is not None and oldest.parent_snapshot_id == place.snapshot
        ):
            return [], 0, 0
        older = [each for each in self._main if (each.sequence_number or 0, _time(each)) < (place.sequence, place.at)]
        if older:
            self._warning = (
                f"{self._name} was rolled back, and the snapshots that were undone have expired. Of the partitions "
                f"that they wrote, only the last {_REMEMBERED_CHANGES} are reported: re-run any others."
            )
            start = self._positions[older[-1].snapshot_id] + 1
            return self._undone(place, _time(older[-1])), start, 0
        if place.snapshot is not None or oldest.sequence_number:
            self._warning = (
                f"{self._name} expired snapshots before they were read. What they wrote was told from the files that "
                "are left: a compaction may count as a change, and a deletion that the table has forgotten is missed. "
                "Keep snapshots for longer than any outage."
            )
        return self._changes(self._written_since(place, oldest), _time(oldest), oldest), 1, 1

    def _from_side_branch(self, seen: list["Snapshot"]) -> tuple[list[Change], int, int]:
        """The cursor's snapshot is kept, but main does not lead back to it."""
        current = self._main[-1] if self._main else seen[-1]
        if shared := [each for each in seen if each.snapshot_id in self._positions]:
            self._warning = f"{self._name} was rolled back, so the partitions of the undone snapshots count as changed."
            undone = (entry for snapshot in seen[len(shared) :] for entry in self._manifests.written_by(snapshot))
            return self._changes(undone, self._now, current), self._positions[shared[-1].snapshot_id] + 1, 0
        self._warning = (
            f"{self._name} was replaced, or expired snapshots before they were read, so each partition whose files "
            "differ counts as changed."
        )
        before, after = (
            {entry.data_file.file_path: entry for snapshot in side for entry in self._manifests.live(snapshot)}
            for side in (seen[-1:], self._main[:1])
        )
        differing = (entry for path, entry in (before | after).items() if (path in before) != (path in after))
        covered = min(1, len(self._main))
        return self._changes(differing, self._now, current), covered, covered

    def _written_since(self, place: _Cursor, oldest: "Snapshot") -> Iterator["ManifestEntry"]:
        def is_new(sequence: int | None, snapshot_id: int | None) -> bool:
            return sequence > place.sequence if sequence else not place.sequence and snapshot_id != place.snapshot

        for entry in self._manifests.entries(oldest, lambda each: is_new(each.sequence_number, each.added_snapshot_id)):
            compacted = is_compaction(oldest) and entry.snapshot_id == oldest.snapshot_id
            if compacted and is_addition(entry):
                continue  # the files that it replaced tell whether the rows are new
            if is_new(entry.sequence_number, entry.snapshot_id) or (is_removal(entry) and not compacted):
                yield entry

    def _undone(self, place: _Cursor, since: int) -> list[Change]:
        absent = dict.fromkeys(self._manifests.columns.values())
        undone = [Change(absent | values, self._now) for values, at in place.recent if at > since]
        place.recent = [[values, at] for values, at in place.recent if at <= since]
        return undone

    def _findings(self, place: _Cursor, changes: list[Change], read: list["Snapshot"], more: bool) -> Findings:
        changes = latest_by_partition(changes)
        if last := (read if more else self._main)[-1:]:
            place.snapshot, place.sequence, place.at = last[0].snapshot_id, last[0].sequence_number or 0, _time(last[0])
            place.recent = [*place.recent, *([each.values, each.at] for each in changes)][-_REMEMBERED_CHANGES:]
        else:
            place.snapshot, place.recent = None, []
        place.metadata = None if more else self._location
        watermark = None
        for snapshot in read:
            if self._watermark and snapshot.summary is not None and (value := snapshot.summary[self._watermark]):
                watermark = (str(value), _time(snapshot))
        return Findings(asdict(place), changes, watermark, self._warning, more, removed=removed_in(changes))

    def _changes(self, entries: Iterable["ManifestEntry"], at: int, snapshot: "Snapshot") -> list[Change]:
        # As text: a snapshot id has more digits than a JSON reader may keep.
        extra = {"snapshot_id": str(snapshot.snapshot_id)}
        changes = (
            Change(self._manifests.values(each), at, extra=extra, only_removes=is_removal(each)) for each in entries
        )
        return sorted(changes, key=lambda change: not change.only_removes)  # the last of a partition stands for all

    def _ancestry(self, snapshot_id: int | None) -> list["Snapshot"]:
        """Oldest first, as far back as snapshots are kept. Ids say nothing of order."""
        line = []
        while snapshot_id in self._snapshots:
            line.append(self._snapshots[snapshot_id])
            snapshot_id = line[-1].parent_snapshot_id
        return line[::-1]


def _time(snapshot: "Snapshot") -> int:
    return MILLISECOND * snapshot.timestamp_ms
