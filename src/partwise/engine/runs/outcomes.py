"""Checks a worker's report, and prepares its events for storing, before any transaction begins."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from partwise import limits
from partwise.engine.ingest.events import Batch
from partwise.engine.registry import Registry
from partwise.errors import InvalidValue, unknown
from partwise.execution.wire import Report
from partwise.jsontext import Json, to_json
from partwise.planning.events import Event
from partwise.planning.requests import is_quick_to_place


class WrittenKey(NamedTuple):
    key: str | None
    version: str | None
    writer: str | None  # the key of the partition that wrote it, if the run has several


class Written(NamedTuple):
    """Holds keys of one outlet, whose events are alike in all else."""

    asset: str
    extra: str | None
    empty: bool  # see `Event`
    keys: Sequence[WrittenKey]

    @property
    def extra_size(self) -> int:
        return len(self.extra or "") * len(self.keys)

    def in_steps(self) -> Iterator["Written"]:
        size = min(limits.TASK_EVENTS_AT_ONCE, max(1, limits.TASK_EXTRA_AT_ONCE // len(self.extra or " ")))
        for first in range(0, len(self.keys), size):
            yield self._replace(keys=self.keys[first : first + size])

    def to_text(self) -> str:
        """Serialize all but the asset's name, which a deploy may change."""
        return to_json([self.extra, self.empty, self.keys])

    @classmethod
    def from_text(cls, asset: str, text: str) -> "Written":
        extra, empty, keys = json.loads(text)
        return cls(asset, extra, empty, list(map(WrittenKey._make, keys)))


class Outcome:
    """Holds a worker's report, with its events as `batches` or, if one transaction cannot store them, as `steps`."""

    def __init__(self, report: Report, registry: Registry) -> None:
        self.report = report
        self.error = report.error
        self.outlets: list[Written] = []
        self.batches: dict[str | None, Batch] = {}
        self.steps: list[tuple[str, str]] = []  # an asset, and the text of some `Written`
        try:
            self.outlets = [] if report.error else _outlets_in(report.events, registry)
        except InvalidValue as error:
            self.error = f"The task's events were refused: {error}"
        if _fit_at_once(self.outlets):
            self.batches = batches_of(self.outlets, registry)
        else:
            self.steps = [(step.asset, step.to_text()) for outlet in self.outlets for step in outlet.in_steps()]


def is_quick_to_prepare(report: Report, registry: Registry) -> bool:
    """Tell whether a report, not yet checked, has at most one key, for a few built-in mappers."""
    match report.events:
        case [{"dest_asset_key": {"name": asset}} as payload] if "keys" not in payload:
            return is_quick_to_place({"asset": asset}, registry.graph)
    return not report.events


def batches_of(outlets: Iterable[Written], registry: Registry) -> dict[str | None, Batch]:
    """Make the events of some outlets, and place them. They are listed by the partition that wrote them."""
    events: dict[str | None, list[Event]] = defaultdict(list)
    for asset, extra, empty, keys in outlets:
        for key, version, writer in keys:
            events[writer].append(Event(asset, key, final=not empty, extra=extra, version=version, empty=empty))
    return {writer: Batch(own, registry) for writer, own in events.items()}


def _fit_at_once(outlets: Sequence[Written]) -> bool:
    events = sum(len(outlet.keys) for outlet in outlets)
    extra_size = sum(outlet.extra_size for outlet in outlets)
    return events <= limits.TASK_EVENTS_AT_ONCE and extra_size <= limits.TASK_EXTRA_AT_ONCE


def _outlets_in(payloads: Sequence[Json], registry: Registry) -> list[Written]:
    """Read a report's payloads, and join the neighbours that are alike. Empty ones count only for a `RuntimeWindow`."""
    outlets = []
    read = (_read(payload, registry) for payload in payloads)
    for (asset, extra, empty), alike in groupby(read, lambda written: (written.asset, written.extra, written.empty)):
        if not empty or any(use.declares for use in registry.graph.consumers.get(asset, ())):
            outlets.append(Written(asset, extra, empty, [key for written in alike for key in written.keys]))
    return outlets


def _read(payload: Json, registry: Registry) -> Written:
    match payload:
        case {"dest_asset_key": {"name": str(asset)}, "extra": extra, "keys": list(listed)}:
            pass
        case {"dest_asset_key": {"name": str(asset)}, "extra": extra, "partition_key": key}:
            listed = [[key, payload.get("version"), payload.get("written_by")]]
        case _:
            raise InvalidValue("A payload must have dest_asset_key, extra, and keys or partition_key.")
    asset = registry.graph.former_names.get(asset, asset)
    if asset not in registry.asset_ids:
        raise unknown("asset", asset, registry.graph.assets)
    stored_extra = limits.encode_extra(extra) if extra else None
    return Written(asset, stored_extra, bool(payload.get("empty")), list(map(_read_key, listed)))


def _read_key(listed: object) -> WrittenKey:
    match listed:
        case [key, version, writer]:
            return WrittenKey(
                None if key is None else limits.check_text(key),
                None if version is None else limits.check_label(version, "version"),
                None if writer is None else str(writer),
            )
    raise InvalidValue("Each of a payload's keys must be a list of the key, its version and its writer.")
