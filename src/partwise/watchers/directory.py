"""Finds what changed in a tree of partition folders.

The cursor is the part of the tree that is still listed. A parent holds the packed names of all its children, so that a
new one is noticed wherever it sorts, and the nodes of the open ones. A partition holds digests of its files.
The rest of the tree is left to `rescanning`.
"""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from partwise.authoring.watchers import columns_in
from partwise.errors import shown, suggestion
from partwise.jsontext import Json
from partwise.watchers.frontier import Stamp, frontier_of, period_of
from partwise.watchers.layouts import HiveLayout, TemplateLayout, Values
from partwise.watchers.listing import File, Folders, Listing
from partwise.watchers.rescanning import Rescan
from partwise.watchers.source import Change, Findings, PartitionValues, WatcherError

_UNDERSCORED_COLUMN = re.compile("(^|/)_[^/]*=")


class DirectorySource:
    def __init__(self, document: Json, on_answer: Callable[[], None] = lambda: None) -> None:
        rule = document["complete"]
        self._document = document
        self._marker = rule["name"] if rule["on"] == "marker" else None
        self._folders = Folders(document["location"], document.get("options", {}), self._marker, on_answer)

    def poll(self, cursor: Any, now: int) -> Findings:
        return _Walk(self._document, self._folders, self._marker, cursor, now).findings()


@dataclass(frozen=True)
class _Place:
    """A folder, and what its parents say about it."""

    path: str = ""
    depth: int = 0
    values: Values = field(default_factory=dict)
    stamp: Stamp = ()
    on_frontier: bool = True
    reopened: bool = False  # reported before, but the cursor no longer says what it held
    marker_above: str | None = None
    rescanned: bool = False  # listed only because the rescan has come to it


class _Walk:
    def __init__(self, document: Json, folders: Folders, marker: str | None, cursor: Json | None, now: int) -> None:
        self._document, self._folders, self._marker, self._cursor, self._now = document, folders, marker, cursor, now
        template = document.get("layout")
        self._columns = [] if template else sorted(set(columns_in(document["key"], "key")))
        self._layout = TemplateLayout(template) if template else HiveLayout(self._columns)
        self._reported_through: int = cursor["latest"] if cursor else 0
        self._latest = self._reported_through
        self._gave_up_markers = bool(cursor and cursor["marker"] and not marker)
        # A key with other columns may put the partitions at another depth.
        self._reshaped = cursor is not None and cursor["columns"] != self._columns
        self._rescan = Rescan(document, cursor, now)
        self._missed_underscores = cursor is not None and not cursor.get("underscores")  # as release 0.1 did
        self._changes: list[Change] = []
        self._removed: list[PartitionValues] = []
        self._found_a_partition = False
        self._misfit: str | None = None
        self._warning: str | None = None

    def findings(self) -> Findings:
        if (listing := self._folders.list("")) is None:
            raise WatcherError(
                f"There is no folder {shown(self._folders.location, 300)}. Check the path; a relative one starts "
                "where Partwise was started. If the producer has yet to write it, nothing will be missed."
            )
        before = None if self._cursor is None or self._reshaped else self._cursor["root"]
        root = self._parent(_Place(reopened=self._reshaped), listing, before)
        if self._misfit and not self._found_a_partition:
            raise WatcherError(self._misfit)
        cursor = {"columns": self._columns, "marker": self._marker, "latest": self._latest, "root": root}
        return Findings(
            cursor | {"rescan": self._rescan.to_json(), "underscores": True},
            sorted(self._changes, key=lambda change: change.at),
            misfit=self._warning or self._misfit,
            removed=self._removed,
        )

    def _parent(self, place: _Place, listing: Listing, before: Json | None) -> Json | None:
        """Visits the children that are new, open, on the frontier or due a rescan. Returns None once it is settled."""
        known, was_open = (_unpack(before["known"]), before["open"]) if before else (set(), {})
        named = {name: own for name in listing.folders if (own := self._layout.read(name, place.depth)) is not None}
        if not named:
            self._note_misfit(place, listing)
        depth = place.depth + 1
        ends = {name for name, own in named.items() if self._layout.is_partition(place.values | own, depth)}
        periods = {
            name: period_of("-".join(value or "" for value in own.values()), place.stamp, name in ends)
            for name, own in named.items()
        }
        frontier = frontier_of(periods, self._now) if place.on_frontier else set()
        present, still_open = set(named), {}
        self._removed += [place.values | (self._layout.read(name, place.depth) or {}) for name in known - present]
        for name, own in named.items():
            path = f"{place.path}/{name}".lstrip("/")
            rescanned = place.rescanned or (name in known and name not in was_open and name not in frontier)
            if rescanned and not self._rescan.takes(path):
                continue
            child = _Place(
                path,
                depth,
                place.values | own,
                period.stamp if (period := periods[name]) else place.stamp,
                name in frontier,
                place.reopened or (name in known and name not in was_open),
                listing.marker.path.lstrip("/") if listing.marker else place.marker_above,
                rescanned,
            )
            if (inside := self._folders.list(child.path)) is None:
                present.remove(name)
            elif node := (self._partition if name in ends else self._parent)(child, inside, was_open.get(name)):
                still_open[name] = node
        if (present or place.rescanned) and not still_open and not place.on_frontier:
            return None
        return {"known": before["known"] if before and present == known else _pack(present), "open": still_open}

    def _partition(self, place: _Place, listing: Listing, before: Json | None) -> Json | None:
        """Reports what changed. Returns None once the folder need not be listed again."""
        self._found_a_partition = True
        data, markers = self._all_data(place, listing), [listing.marker] if listing.marker else []
        written_at = max((file.written_at for file in data + markers), default=0)
        self._latest = max(self._latest, min(written_at, self._now))
        before = before or self._as_last_reported(place, data, markers, written_at)
        node = {"data": _digest(data), "marker": _digest(markers), "changed_at": before["changed_at"]}
        marked = bool(markers) and node["marker"] != before["marker"]
        # A folder that waited for a marker is reported again to the rule that took the marker's place.
        released = self._gave_up_markers and before["marker"] == _digest(()) and not place.reopened
        # A folder that was emptied is about to be written again, or was cleaned up. Neither is news yet.
        is_news = marked or ((released or node["data"] != before["data"]) and bool(data or markers))
        if is_news:
            was_there = (
                self._missed_underscores and not released and _differs_only_by_underscores(before, data, markers)
            )
            extra = {"path": f"{self._folders.location.rstrip('/')}/{place.path}"}
            self._changes.append(Change(place.values, written_at, marked, extra, was_there))
            # A file can show up long after the time that it bears.
            node["changed_at"] = self._now if self._cursor and not was_there else min(written_at, self._now)
            if place.rescanned:
                self._rescan.note_change()
        if place.marker_above and data and not markers:
            self._warning = (
                f"{shown(place.marker_above, 200)} finishes no partition: a marker counts only in a partition's "
                f"own folder, such as {shown(place.path, 200)}. Write it there, or use OnQuiet or OnCommit."
            )
        finished = markers if self._marker else data
        settled = finished and node["changed_at"] + self._document["lookback"] <= self._now
        if (settled and not place.on_frontier) or (place.rescanned and not is_news):
            self._rescan.remember(place.path, node, written_at)
            return None
        return node

    def _as_last_reported(self, place: _Place, data: list[File], markers: list[File], written_at: int) -> Json:
        """What a folder that is not open held when it was last listed: nothing, if it is new."""
        remembered = self._rescan.recall(place.path)
        if remembered and place.reopened and not self._reshaped:
            return remembered
        old = self._reported_through if self._reshaped else self._rescan.horizon if place.reopened else -1
        return {
            "data": _digest(file for file in data if file.written_at <= old),
            "marker": _digest(file for file in markers if file.written_at <= old),
            "changed_at": written_at,
        }

    def _all_data(self, place: _Place, listing: Listing) -> list[File]:
        data, pending = list(listing.data), [f"{place.path}/{name}" for name in listing.folders]
        while pending:
            if inside := self._folders.list(path := pending.pop()):
                data += inside.data
                pending += [f"{path}/{name}" for name in inside.folders]
                if inside.marker and not listing.marker:
                    self._misfit = (
                        f"{shown(inside.marker.path, 200)} finishes no partition: it lies below "
                        f"{shown(place.path, 200)}. Name its folder's columns in the key too, or move the marker."
                    )
        return data

    def _note_misfit(self, place: _Place, listing: Listing) -> None:
        """The folder is above the partitions, and leads to none."""
        names = listing.folders or [file.path.rpartition("/")[2] for file in listing.data]
        if not names:
            return
        example = shown(f"{place.path}/{names[0]}".lstrip("/"), 200)
        if template := self._document.get("layout"):
            self._misfit = f"{example} does not fit layout {template!r}. Give the layout one part for each folder."
        elif listing.folders or not place.values:
            self._misfit = (
                f"{example} is not a folder named column=value. Watch the table's own folder, or name the "
                "columns with layout=, as in '{y}/{m}/{d}/{h}'."
            )
        else:
            absent = next(column for column in self._columns if column not in place.values)
            self._misfit = (
                f"key {self._document['key']!r} names {absent!r}, which is not a partition column of {example}. "
                f"{suggestion(absent, place.values)}"
            )


def _differs_only_by_underscores(before: Json, data: list[File], markers: list[File]) -> bool:
    """Whether the folder is as it was, but for the files under a name such as `_date=2026-03-10`."""
    return all(
        before[kind] == _digest(file for file in files if not _UNDERSCORED_COLUMN.search(file.path))
        for kind, files in (("data", data), ("marker", markers))
    )


def _digest(files: Iterable[File]) -> str:
    return hashlib.blake2b(json.dumps(sorted(files)).encode(), digest_size=8).hexdigest()


def _pack(names: set[str]) -> str:
    """Each name as its difference from the one before. For times these repeat, and compress to almost nothing."""
    steps, previous = [], ""
    for name in sorted(names):
        shared = len(commonprefix([previous, name]))  # noqa: RUF071 (these are names, not paths)
        steps.append((shared, name[shared:]))
        previous = name
    return base64.b64encode(zlib.compress(json.dumps(steps).encode())).decode()


def _unpack(packed: str) -> set[str]:
    names, name = set(), ""
    for shared, rest in json.loads(zlib.decompress(base64.b64decode(packed))):
        names.add(name := name[:shared] + rest)
    return names
