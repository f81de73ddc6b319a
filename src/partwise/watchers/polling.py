"""One poll of one watcher: its source's changes, read under its rule of completeness, as events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from partwise.catalog.graph import Graph
from partwise.errors import InvalidValue
from partwise.jsontext import Json
from partwise.planning.events import Event, parse_event
from partwise.watchers.keys import UnusableValue, print_key
from partwise.watchers.source import Findings, Source

_SOURCES = {"directory": "DirectorySource", "delta": "DeltaSource", "iceberg": "IcebergSource"}


@dataclass
class Poll:
    cursor: Json
    history: list[Event] = field(default_factory=list)
    live: list[Event] = field(default_factory=list)
    warning: str | None = None
    more: bool = False


class Poller:
    def __init__(self, asset: str, watcher: Json) -> None:
        self._asset = asset
        self._watcher = watcher
        self._rule = watcher["complete"]
        self._source: Source | None = None

    def poll(self, cursor: Json | None, failing_since: int | None, graph: Graph, now: int) -> Poll:
        """All that a first poll finds is history, except what was written while earlier tries were failing."""
        findings = self._read(None if cursor is None else cursor["source"], now)
        poll = Poll({"source": findings.cursor}, warning=findings.warning, more=findings.more)

        def add(written_at: int, fields: Mapping[str, Any]) -> None:
            is_history = cursor is None and (failing_since is None or written_at < failing_since)
            (poll.history if is_history else poll.live).append(
                parse_event({"asset": self._asset, **fields}, graph, now)
            )

        # After a change of rule, what was waiting for quiet must not pass for marked or under the watermark.
        waits = self._rule["on"] in ("quiet", "commit")
        unsettled: dict[str, list[Any]] = dict(cursor.get("unsettled", {})) if cursor and waits else {}
        for key, (written_at, final, extra) in self._by_key(findings, poll, add).items():
            if self._rule["on"] == "quiet":
                # Counted from when this poll saw it: a file can show up long after the time that it bears.
                unsettled[key] = [now if cursor else min(now, written_at), extra]
                if unsettled[key][0] + self._rule["period"] <= now:
                    continue
            else:
                unsettled.pop(key, None)
            add(written_at, {"key": key, "final": final, "extra": extra})
        for key, (written_at, extra) in list(unsettled.items()):
            if not findings.more and written_at + self._rule.get("period", 0) <= now:
                add(written_at, {"key": key, "extra": extra})
                del unsettled[key]
        if unsettled:
            poll.cursor["unsettled"] = unsettled
        if findings.watermark:
            try:
                add(
                    findings.watermark[1],
                    {"complete_through": findings.watermark[0], "writer": self._rule.get("writer")},
                )
            except InvalidValue as error:
                poll.warning = f"The property {self._rule['name']!r} was passed over: {error}"
        return poll

    def _read(self, cursor: Any, now: int) -> Findings:
        if self._source is None:
            kind = self._watcher["kind"]
            self._source = getattr(import_module(f"partwise.watchers.{kind}"), _SOURCES[kind])(self._watcher)
        try:
            return self._source.poll(cursor, now)
        except Exception:
            self._source = None  # its connections may be what is broken
            raise

    def _by_key(
        self, findings: Findings, poll: Poll, add: Callable[[int, Json], None]
    ) -> dict[str, tuple[int, bool, Json]]:
        """The last change of each key. A marker counts even if a later change in the same poll bears none."""
        latest: dict[str, tuple[int, bool, Json]] = {}
        for change in findings.changes:
            extra = dict(change.extra or {})
            try:
                key = print_key(self._watcher["key"], change.values)
            except UnusableValue as error:
                poll.warning = str(error)
                add(change.at, {"final": False, "extra": extra | {"partition": dict(change.values)}})
                continue
            final = self._rule["on"] == "commit" or change.marked or (key in latest and latest[key][1])
            latest[key] = (max(change.at, latest.get(key, (change.at,))[0]), final, extra)
        return latest
