"""`triggering_asset_events`: the events behind a partition, fetched in pages as the task reads them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, overload

from partwise.authoring.assets import Asset, ByAsset
from partwise.authoring.context import AssetEvent
from partwise.errors import Unavailable
from partwise.execution.wire import Page
from partwise.partitions.instants import from_instant


class FetchPage(Protocol):
    def __call__(self, asset: str, offset: int, missing_of: str | None = None) -> Page:
        """Ask the scheduler. The arguments are those of a `wire.PageRequest`."""


class EventSequence(Sequence[AssetEvent]):
    """Holds one page at a time."""

    def __init__(self, asset: str, fetch: FetchPage) -> None:
        self._asset = asset
        self._fetch = fetch
        self._total: int | None = None
        self._page: tuple[int, list[AssetEvent]] = (0, [])

    def __len__(self) -> int:
        if self._total is None:
            self._load(0)
        return self._total or 0

    @overload
    def __getitem__(self, index: int) -> AssetEvent: ...
    @overload
    def __getitem__(self, index: slice) -> list[AssetEvent]: ...
    def __getitem__(self, index: int | slice) -> AssetEvent | list[AssetEvent]:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        first, events = self._page
        if not first <= place < first + len(events):
            # Reading backwards, start earlier, so that the next few reads need no page of their own.
            first, events = self._load(max(0, place - 50) if place < first else place)
        return events[place - first]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} events of {self._asset!r}>"

    def _load(self, offset: int) -> tuple[int, list[AssetEvent]]:
        page = self._fetch(self._asset, offset)
        if page.error:
            raise Unavailable(page.error)
        self._total, self._page = page.total, (offset, [_event(fields) for fields in page.events])
        return self._page


class TriggeringEvents(ByAsset[EventSequence]):
    def __init__(self, inputs: Iterable[Asset], fetch: FetchPage) -> None:
        events = {asset: EventSequence(asset.name, fetch) for asset in inputs}
        names = ", ".join(asset.name for asset in events) or "none"
        super().__init__(events, f"is not an input of this Dag. Its inputs are: {names}.")


def _event(fields: dict[str, Any]) -> AssetEvent:
    start, end = (None if fields[name] is None else from_instant(fields[name]) for name in ("start", "end"))
    extra = json.loads(fields["extra"] or "{}")
    return AssetEvent(
        fields["key"],
        extra,
        start,
        end,
        fields["final"],
        from_instant(fields["at"]),
        fields.get("dag"),
        fields.get("version"),
    )
