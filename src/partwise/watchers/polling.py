"""One poll of one watcher: its source's changes, read under its rule of completeness, as events."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partwise.catalog.graph import Graph
from partwise.errors import InvalidValue
from partwise.jsontext import Json
from partwise.planning.events import Event, parse_event
from partwise.watchers.concerns import Concerns
from partwise.watchers.keys import UnusableValue, print_key
from partwise.watchers.source import Findings
from partwise.watchers.time_limit import TimeLimitedSource


@dataclass
class Poll:
    """A watermark is the last of its list."""

    cursor: Json
    history: list[Event] = field(default_factory=list)
    live: list[Event] = field(default_factory=list)
    warning: str | None = None
    more: bool = False


class Poller:
    def __init__(self, asset: str, watcher: Json) -> None:
        self._asset = asset
        self._watcher = watcher
        self._source = TimeLimitedSource(watcher)

    def poll(self, cursor: Json | None, failing_since: int | None, graph: Graph, now: int) -> Poll:
        """All that a first poll finds is history, except what was written while earlier tries were failing."""
        findings = self._source.poll(None if cursor is None else cursor["source"], now)
        return _Reading(self._asset, self._watcher, findings, cursor, failing_since, graph, now).poll()


class _KeyChange(NamedTuple):
    written_at: int
    final: bool
    extra: Json
    was_there: bool  # before the watcher could see it


class _Reading:
    def __init__(
        self,
        asset: str,
        watcher: Json,
        findings: Findings,
        cursor: Json | None,
        failing_since: int | None,
        graph: Graph,
        now: int,
    ) -> None:
        self._asset, self._template, self._rule = asset, watcher["key"], watcher["complete"]
        self._findings, self._cursor, self._failing_since = findings, cursor, failing_since
        self._graph, self._now = graph, now
        self._concerns = Concerns((cursor or {}).get("concerns", {}), watcher, findings, now)
        self._poll = Poll({"source": findings.cursor}, more=findings.more)

    def poll(self) -> Poll:
        unsettled = self._add_changes()
        self._add_watermark()
        kept = {"unsettled": unsettled, "concerns": self._concerns.to_json()}
        self._poll.cursor |= {name: value for name, value in kept.items() if value}
        self._poll.warning = self._concerns.warning
        return self._poll

    def _add_changes(self) -> dict[str, list[Any]]:
        """Returns the keys that still wait for quiet."""
        rule, now = self._rule, self._now
        # After a change of rule, what was waiting for quiet must not pass for marked or under the watermark.
        waits = rule["on"] in ("quiet", "commit")
        unsettled: dict[str, list[Any]] = dict(self._cursor.get("unsettled", {})) if self._cursor and waits else {}
        for key, (written_at, final, extra, was_there) in self._by_key().items():
            unsettled.pop(key, None)
            if rule["on"] == "quiet":
                # Counted from when this poll saw it: a file can show up long after the time that it bears.
                quiet_since = min(now, written_at) if was_there or not self._cursor else now
                if quiet_since + rule["period"] > now or self._findings.more:
                    unsettled[key] = [quiet_since, extra]
                else:
                    final = True
            self._add(written_at, was_there=was_there, key=key, final=final, extra=extra)
        for key, (written_at, extra) in list(unsettled.items()):
            if not self._findings.more and written_at + rule.get("period", 0) <= now:
                self._add(written_at, key=key, extra=extra)
                del unsettled[key]
        return unsettled

    def _add_watermark(self) -> None:
        if self._findings.watermark:
            through, written_at = self._findings.watermark
            try:
                self._add(written_at, complete_through=through, writer=self._rule.get("writer"))
            except InvalidValue as error:
                self._concerns.note_bad_watermark(f"The property {self._rule['name']!r} was passed over: {error}")

    def _by_key(self) -> dict[str, _KeyChange]:
        """The last change of each key. A marker counts even if a later change in the same poll bears none."""
        latest: dict[str, _KeyChange] = {}
        for change in self._findings.changes:
            extra = dict(change.extra or {})
            try:
                key = print_key(self._template, change.values)
            except UnusableValue as error:
                self._concerns.note_keyless(change.values, str(error))
                extra |= {"partition": dict(change.values)}
                self._add(change.at, was_there=change.was_there, final=False, extra=extra)
                continue
            earlier = latest.get(key, _KeyChange(change.at, False, extra, was_there=True))
            final = self._rule["on"] == "commit" or change.marked or earlier.final
            was_there = change.was_there and earlier.was_there
            latest[key] = _KeyChange(max(change.at, earlier.written_at), final, extra, was_there)
        return latest

    def _add(self, written_at: int, *, was_there: bool = False, **fields: object) -> None:
        is_history = was_there or (
            self._cursor is None and (self._failing_since is None or written_at < self._failing_since)
        )
        event = parse_event({"asset": self._asset, **fields}, self._graph, self._now)
        (self._poll.history if is_history else self._poll.live).append(event)
