"""Follows a Delta table from commit to commit, and finds its place again when the log has lost it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from partwise.watchers.delta_log import Columns, Commit, DeltaLog, File, columns_of, live_files, values_of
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
    from deltalake import DeltaTable

_REMEMBERED_FILES = 100


@dataclass
class _Cursor:
    table: str
    version: int
    stamp: str | None
    at: int
    columns: Columns
    # A file can be committed long after it was written, so the newest files are known by name, and only the rest,
    # those up to `horizon`, by their time.
    recent: dict[str, int] = field(default_factory=dict)
    horizon: int = 0

    def remember(self, files: Iterable[File]) -> None:
        known = self.recent | {_short(file.path): file.at for file in files}
        by_time = sorted(known.items(), key=lambda item: item[1])
        self.horizon = max([self.horizon, *(at for _, at in by_time[:-_REMEMBERED_FILES])])
        self.recent = dict(by_time[-_REMEMBERED_FILES:])

    def knows(self, file: File) -> bool:
        return file.at <= self.horizon or _short(file.path) in self.recent


class DeltaSource:
    def __init__(self, document: Mapping[str, Any], on_answer: Callable[[], None] = lambda: None) -> None:
        self._name = f"The Delta table {document['location']!r}"
        self._log = DeltaLog(document["location"], settings_of(document), on_answer)
        self._watermark = watermark_name(document)

    def poll(self, cursor: Any, now: int) -> Findings:
        if cursor is None:
            return self._take_stock(self._log.load(), now)
        place = _Cursor(**cursor)
        # Logs are cleaned from the oldest on: while this commit is there, so are all later ones.
        stamp = self._log.stamp(place.version)
        if stamp and stamp == place.stamp:
            return self._follow(place, now)
        table = self._log.load()
        if stamp or str(table.metadata().id) != place.table or table.version() < place.version:
            findings = self._take_stock(table, now)
            findings.warning = f"{self._name} was recreated, so each partition that it has now counts as changed."
            return findings
        if table.version() == place.version or self._log.stamp(place.version + 1):
            return self._follow(place, now)
        return self._bridge_gap(place, table, now)

    def _follow(self, place: _Cursor, now: int) -> Findings:
        findings = Findings(None, more=True)
        touched: list[tuple[Mapping[str, str | None], int, int, bool]] = []
        for version in range(place.version + 1, place.version + 1 + COMMITS_PER_POLL):
            if (commit := self._log.commit(version)) is None:
                findings.more = False
                break
            place.version, place.stamp, place.at = version, commit.stamp, commit.written_at(now)
            for metadata in commit.of_kind("metaData"):
                place.table = metadata["id"]
                place.columns = columns_of(metadata["schemaString"], metadata["partitionColumns"])
            added = commit.of_kind("add")
            place.remember(File(file["path"], {}, MILLISECOND * file["modificationTime"]) for file in added)
            changed = [
                (file["path"], file.get("partitionValues"), is_removal)
                for is_removal, files in ((True, commit.of_kind("remove")), (False, added))
                for file in files
                if file.get("dataChange", True)
            ]
            touched += [(logged, place.at, version, is_removal) for _, logged, is_removal in changed if logged]
            if bare := {path for path, logged, _ in changed if logged is None}:
                findings.changes += self._removed(bare, place)
            findings.watermark = self._watermark_in(commit, now) or findings.watermark
        if not place.columns:
            # Passed over if a later batch partitions it again; the files of this one name no partition.
            if not findings.more:
                raise unpartitioned(self._name)
            touched = []
        findings.changes += [
            Change(values_of(logged, place.columns), at, extra={"version": version}, only_removes=is_removal)
            for logged, at, version, is_removal in touched
        ]
        findings.cursor, findings.changes = asdict(place), latest_by_partition(findings.changes)
        findings.removed = removed_in(findings.changes)
        return findings

    def _removed(self, paths: set[str], place: _Cursor) -> list[Change]:
        """Old writers leave the partition out of a removal. The version before still has it."""
        files = live_files(self._log.load(place.version - 1))
        absent = dict.fromkeys(name for name, _ in place.columns.values())
        extra = {"version": place.version}
        return [Change(absent | file.values, place.at, extra=extra) for file in files if file.path in paths]

    def _take_stock(self, table: "DeltaTable", now: int, since: _Cursor | None = None) -> Findings:
        """The table's partitions, or those with a file that `since` does not know."""
        version, metadata = table.version(), table.metadata()
        if not metadata.partition_columns:
            raise unpartitioned(self._name)
        commit, files = self._log.commit(version), live_files(table)
        newest = max((file.at for file in files), default=0)
        place = _Cursor(
            table=str(metadata.id),
            version=version,
            stamp=commit.stamp if commit else None,
            at=commit.written_at(newest) if commit else newest,
            columns=columns_of(table.schema().to_json(), metadata.partition_columns),
        )
        place.remember(files)
        changed = [file for file in files if not (since and since.knows(file))]
        if since:
            changed += [file for file in self._log.tombstones(version, place.columns) if file.at > since.at]
        changes = latest_by_partition(Change(file.values, file.at, extra={"version": version}) for file in changed)
        return Findings(asdict(place), changes, self._recent_watermark(version, now))

    def _bridge_gap(self, place: _Cursor, table: "DeltaTable", now: int) -> Findings:
        """Compares only as far as the oldest checkpoint: the commits after it say exactly what they did."""
        checkpoint = self._log.first_checkpoint_after(place.version)
        findings = self._take_stock(table if checkpoint is None else self._log.load(checkpoint), now, since=place)
        findings.more = findings.cursor["version"] < table.version()
        findings.warning = (
            f"{self._name} cleaned its log after version {place.version} before it was read. Changes up to version "
            f"{findings.cursor['version']} were told from file times: a compaction counts as a change, and a deletion "
            "that the table has forgotten is missed. Keep delta.logRetentionDuration longer than any outage."
        )
        return findings

    def _recent_watermark(self, version: int, now: int) -> tuple[str, int] | None:
        for earlier in range(version, max(version - WATERMARK_LOOKBACK, -1), -1):
            if not self._watermark or (commit := self._log.commit(earlier)) is None:
                break
            if found := self._watermark_in(commit, now):
                return found
        return None

    def _watermark_in(self, commit: Commit, now: int) -> tuple[str, int] | None:
        value = commit.field(self._watermark) if self._watermark else None
        return (value, commit.written_at(now)) if value else None


def _short(path: str) -> str:
    return sha256(path.encode()).hexdigest()[:12]
