"""Deletes history that nothing unfinished depends on, in short transactions, so that it can run beside a server.

A finished partition is pruned as a whole: it keeps its row and its last run, and gives up its claim on its events.
An event goes once no partition claims it.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table

from partwise.engine.core import Engine
from partwise.engine.replay import stored_event
from partwise.engine.watermarks import OWN, reported_watermarks
from partwise.engine.work import Work
from partwise.errors import Conflict
from partwise.ledger import listings, queries, retention, schema
from partwise.ledger.records import QUEUED, RUNNING, WAITING, EventRow, Partition, Run
from partwise.partitions.instants import NEVER, iso
from partwise.planning.placement import place

_STEP = 500


@dataclass
class Pruned:
    partitions: int = 0
    runs: int = 0
    attempts: int = 0
    events: int = 0


class Pruning:
    def __init__(self, engine: Engine, cutoff: int, *, dry_run: bool) -> None:
        self.counts = Pruned()
        self._engine = engine
        self._cutoff = cutoff
        self._dry_run = dry_run
        self._version = engine.refresh().version
        self._released: set[int] = set()  # partitions

    def steps(self, actor: str) -> Iterator[None]:
        """Yields after each transaction."""
        if not self._dry_run:
            self._set_horizons(actor)
        yield from self._walk(schema.partitions, self._prune_partition)
        yield from self._walk(schema.runs, self._prune_run)
        with self._engine.read() as work:
            claimed = self._claimed_events(work)
        for asset in self._engine.registry.asset_ids:
            yield from self._prune_events(asset, claimed)

    def _transaction(self) -> AbstractContextManager[Work]:
        return self._engine.read() if self._dry_run else self._engine.write()

    def _check_unchanged(self, work: Work) -> None:
        """A replay gives old events new claims."""
        if work.registry.version != self._version or work.registry.unloadable or work.rows(retention.ANY_REPLAY):
            raise Conflict("A Dag has changed, or cannot be loaded here. Prune again once `partwise status` is clear.")

    def _set_horizons(self, actor: str) -> None:
        with self._engine.write() as work:
            self._check_unchanged(work)
            for asset_id in work.registry.asset_ids.values():
                first = work.events(queries.EVENTS_AFTER, asset_id=asset_id, after=0, limit=1)
                if first and first[0].stored_at < self._cutoff:
                    work.change(retention.RAISE_HORIZON, asset_id=asset_id, cutoff=self._cutoff)
            work.change(retention.DELETE_OLD_ALERTS, cutoff=self._cutoff)
            work.audit(actor, "prune", None, before=iso(self._cutoff))
            self._version = work.next_id("catalog")

    def _walk(self, table: Table, prune: Callable[[Work, Any], None]) -> Iterator[None]:
        after, statement = 0, listings.page_by_id(table, (), reverse=False)
        while True:
            with self._transaction() as work:
                self._check_unchanged(work)
                records = (work.partitions if table is schema.partitions else work.runs).select(
                    statement, after=after, limit=_STEP
                )
                for record in records:
                    prune(work, record)
            if len(records) < _STEP:
                return
            after = records[-1].id
            yield

    def _prune_partition(self, work: Work, partition: Partition) -> None:
        if partition.pruned or partition.state in (WAITING, QUEUED, RUNNING) or partition.rerun_at is not None:
            return
        lately = work.tx.rows(retention.LATEST_ACTIVITY, partition_id=partition.id)[0]
        if max(filter(None, (*lately, partition.opened_at, partition.end_at))) >= self._cutoff:
            return
        self.counts.partitions += 1
        self._released.add(partition.id)
        if not self._dry_run:
            work.tx.change(queries.DELETE_LINKS, partition_id=partition.id)
            work.partitions.save(partition).pruned = True

    def _prune_run(self, work: Work, run: Run) -> None:
        if (run.ended_at or NEVER) >= self._cutoff:
            return
        partition = None if run.partition_id is None else work.partitions[run.partition_id]
        stays = partition is not None and partition.key is not None and partition.revision == run.revision
        self.counts.runs += not stays
        if self._dry_run:
            self.counts.attempts += len(work.tx.rows(queries.ATTEMPTS_OF_RUN, run_id=run.id))
            return
        work.tx.change(retention.DELETE_OUTPUT, run_id=run.id)
        self.counts.attempts += work.tx.change(retention.DELETE_ATTEMPTS, run_id=run.id)
        if not stays:
            work.tx.change(queries.DELETE_RUN, id=run.id)

    def _claimed_events(self, work: Work) -> set[int]:
        links = work.rows(retention.OLD_LINKS, cutoff=self._cutoff)
        return {event_id for partition_id, event_id in links if not (self._dry_run and partition_id in self._released)}

    def _prune_events(self, asset: str, claimed: set[int]) -> Iterator[None]:
        after, needs = 0, _ReplayNeeds(asset, self._released)
        while True:
            with self._transaction() as work:
                self._check_unchanged(work)
                rows = work.events(
                    queries.EVENTS_AFTER, asset_id=work.registry.asset_ids[asset], after=after, limit=4 * _STEP
                )
                old = [row for row in rows if row.stored_at < self._cutoff]
                gone = [row.id for row in old if not needs.keeps(work, row) and row.id not in claimed]
                if gone and not self._dry_run:
                    work.change(retention.DELETE_EVENTS, ids=gone)
                self.counts.events += len(gone)
            if len(old) < 4 * _STEP:
                return
            after = old[-1].id
            yield


class _ReplayNeeds:
    """The events of one asset that no partition claims, but that a replay needs to reach today's progress again."""

    def __init__(self, asset: str, released: set[int]) -> None:
        self._asset = asset
        self._released = released
        self._has_watermark = False
        self._earliest: dict[str, int] = {}  # by Dag

    def keeps(self, work: Work, row: EventRow) -> bool:
        """Asked of each event in order."""
        event, kept = stored_event(row, self._asset), False
        for feed in work.registry.graph.consumers.get(self._asset, ()):
            if feed.declares:
                found = (
                    work.find_partition(work.registry.dag_ids[feed.dag.name], h.partition)
                    for h in place(event, feed).hits
                )
                kept |= any(each and not each.pruned and each.id not in self._released for each in found)
            elif feed.input.timed and not self._has_watermark:
                # The earliest data fixes where watermarks begin.
                windows = (feed.input.layout(hit.partition).slots for hit in place(event, feed).hits)
                start = min((slots.start for slots in windows if slots), default=NEVER)
                if start < self._earliest.get(feed.dag.name, NEVER):
                    self._earliest[feed.dag.name], kept = start, True
        if (watermark := row.asset_watermark) is not None:
            kept |= not self._has_watermark or watermark == reported_watermarks(work, self._asset)[OWN].through
            self._has_watermark = True
        return kept
