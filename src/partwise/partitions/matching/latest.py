"""The matcher of `asset.latest()`. Its one member is any final event, whatever its key or its time."""

from partwise.partitions.instants import ALWAYS, NEVER
from partwise.partitions.matching.base import Dating, Fed, Hit, Layout, Matcher
from partwise.partitions.period_keys import PeriodKeys
from partwise.partitions.spans import Span

ANY_EVENT = "(any event)"


class LatestMatcher(Matcher):
    """No event names a partition. The engine looks the asset's newest event up for each one."""

    def __init__(self, reader: PeriodKeys) -> None:
        super().__init__(NEVER)
        self._reader = reader

    def feeds(self, key: str | None, stretch: Span | None, since: int = ALWAYS) -> Fed:
        return Fed([])

    def locate(self, key: str) -> list[Hit]:
        return []

    def lay_out(self, partition: str) -> Layout:
        _, period = self._reader.partition_named(partition)
        dating = Dating(period[0], *period, self._reader.zone)
        return Layout(1, lambda *_: ANY_EVENT, dating, end_of=lambda _: ALWAYS)

    def time_read(self, partition: str) -> Span | None:
        return None
