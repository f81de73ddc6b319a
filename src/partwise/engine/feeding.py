"""Applies stored events to the partitions that they feed. Live events and replayed ones both come through here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.graph import Consumer
from partwise.engine import watermarks
from partwise.engine.decisions import decide, note_late_data
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import WAITING
from partwise.partitions.matching.base import OFF_GRID, Hit
from partwise.planning.events import Event
from partwise.planning.placement import Placement


class Stored(NamedTuple):
    id: int
    event: Event
    asset_watermark: int | None  # set if this event moved it
    history: bool
    placements: Sequence[Placement]


def feed(work: Work, stored: Sequence[Stored], *, replaying: bool = False, background: bool = False) -> None:
    """Apply all the events, then decide each partition once. While replaying history, decisions are left for later."""
    _preload(work, stored)
    feeder = _Feeder(work, replaying)
    for each in stored:
        for placement in each.placements:
            if placement.hits:
                feeder.apply(each, placement)
            if each.asset_watermark is not None and placement.consumer.input.timed and not placement.consumer.declares:
                watermarks.raise_to(work, placement.consumer, each.asset_watermark, history=replaying or each.history)
    for tally in feeder.tallies.values():
        if replaying:
            tally.store()
            continue
        partition = tally.partition
        partition.background = background and (partition.background or partition.rerun_at is None)
        if partition.id in feeder.late:
            note_late_data(tally)
        decide(tally)
        partition.background &= partition.rerun_at is not None
    _count_warnings(work, stored)


def _preload(work: Work, stored: Sequence[Stored]) -> None:
    keys: dict[str, set[str]] = defaultdict(set)
    for each in stored:
        for placement in each.placements:
            for hit in placement.hits:
                keys[placement.consumer.dag.name].add(hit.partition)
    for dag, wanted in keys.items():
        work.preload_partitions(work.registry.dag_ids[dag], wanted)


class _Feeder:
    def __init__(self, work: Work, replaying: bool) -> None:
        self.tallies: dict[tuple[str, str], Tally] = {}
        self.late: set[int] = set()  # the partitions that got data when they were no longer waiting
        self._noted: set[tuple[int, int]] = set()  # partitions and assets that `note_data` has heard of
        self._work = work
        self._replaying = replaying
        self._links = work.new_rows(schema.links)

    def apply(self, stored: Stored, placement: Placement) -> None:
        (feed, hits, _), event = placement, stored.event
        source, asset_id = feed.input, self._work.registry.asset_ids[event.asset]
        linked = set()
        for hit in hits:
            tally = self.tallies.get((feed.dag.name, hit.partition)) or self._open(feed, hit.partition)
            partition = tally.partition
            if feed.declares:
                if not _declare(tally, feed, hit, event):
                    continue
            else:
                _add_data(tally, feed, hit, event)
                if (link := (partition.id, hit.identity)) not in linked:
                    linked.add(link)
                    self._links.append((link[0], partition.generation, asset_id, stored.id, link[1], event.supersedes))
            if self._replaying:
                continue
            if stored.history:
                partition.history = partition.state == WAITING
            elif partition.state != WAITING:
                self.late.add(partition.id)
        if source.timed and (event.start is not None or (partition.id, asset_id) not in self._noted):
            self._noted.add((partition.id, asset_id))
            watermarks.note_data(self._work, placement, event)

    def _open(self, feed: Consumer, key: str) -> Tally:
        tally = self.tallies[feed.dag.name, key] = Tally.of(self._work, feed.dag, key)
        if not tally.is_open:
            tally.open().partition.history = self._replaying
        tally.renew()
        return tally


def _add_data(tally: Tally, feed: Consumer, hit: Hit, event: Event) -> None:
    source = feed.input
    progress = tally.progress[source.asset]
    if source.timed and event.start is not None and event.end is not None:
        progress.touch_time(tally.layouts[source.asset], hit.member, event.start, event.end)
        if event.final:
            progress.finish_time(tally.layouts[source.asset], hit.member, event.start, event.end)
    else:
        on_grid = hit.notice is None or hit.notice.code != OFF_GRID
        progress.add(tally.number_of(source, hit, event.key or ""), final=event.final and on_grid)
    if event.partial:
        progress.partial.add(hit.identity)
    elif progress.partial and event.final:
        progress.partial.discard(hit.identity)


def _declare(tally: Tally, feed: Consumer, hit: Hit, event: Event) -> bool:
    """Returns whether the key is new to the partition."""
    progress = tally.progress[feed.input.asset]
    before = progress.declared
    progress.declared |= 1 << tally.number_of(feed.input, hit, event.key or "")
    return progress.declared != before


def _count_warnings(work: Work, stored: Sequence[Stored]) -> None:
    """The status keeps a count and the latest example of each kind, so that a bad producer cannot fill the ledger."""
    seen: dict[tuple[int, str, str], tuple[int, str | None, str]] = {}
    for each in stored:
        for feed, _, notice in each.placements:
            if notice:
                kind = (work.registry.dag_ids[feed.dag.name], each.event.asset, notice.code)
                seen[kind] = (seen[kind][0] + 1 if kind in seen else 1, each.event.key, notice.message)
    for (dag_id, asset, code), (count, key, message) in seen.items():
        latest = {"key": key, "message": message, "last_at": work.now}
        if not work.change(queries.COUNT_WARNING, of_dag_id=dag_id, of_asset=asset, of_code=code, more=count, **latest):
            work.new_rows(schema.warnings).append((dag_id, asset, code, count, *latest.values()))
