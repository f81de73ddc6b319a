"""Deletes history that nothing unfinished depends on, in short transactions, so that it can run beside a server.

A finished partition is pruned as a whole: it keeps its row, its last run and its lineage, and gives up its claim on its
events. An event goes once no partition claims it. A short row stays for its key, so that a later replay counts the same
members, and knows exactly which partitions have lost events.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

from partwise.catalog.specs import DagSpec
from partwise.engine.attempts.strays import stopping_jobs
from partwise.engine.clock.reruns import has_rerun_to_come
from partwise.engine.core import Engine
from partwise.engine.feeds import feed_of
from partwise.engine.partitions.depends_on_past import successor_of
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, InvalidValue, shown
from partwise.ledger.events import StoredEvent
from partwise.ledger.paging import NEWEST, Paging
from partwise.ledger.partitions import PartitionRow
from partwise.ledger.runs import Run
from partwise.ledger.watermarks import OWN
from partwise.partitions.instants import DAY, NEVER, iso
from partwise.planning.happenings import EventsPruned
from partwise.planning.placement import place, window_start
from partwise.planning.states import State, Trust

_STEP = 500
_MOST_DAYS = 36_500

_Record = TypeVar("_Record", PartitionRow, Run)


@dataclass
class Pruned:
    partitions: int = 0
    runs: int = 0
    attempts: int = 0
    events: int = 0


class Pruning:
    def __init__(self, engine: Engine, keep_days: float, *, dry_run: bool = False) -> None:
        if not isinstance(keep_days, (int, float)) or not 0 <= keep_days <= _MOST_DAYS:
            raise InvalidValue(f"keep_days must be a number from 0 to {_MOST_DAYS:,}, not {shown(keep_days)}.")
        self.counts = Pruned()
        self.cutoff = engine.clock() - int(keep_days * DAY)
        self._engine = engine
        self._dry_run = dry_run
        self._version = engine.refresh().version
        self._released: set[int] = set()  # partitions

    def steps(self, actor: str) -> Iterator[None]:
        """Prune the ledger, and yield after each transaction."""
        if not self._dry_run:
            with self._engine.write() as tx:
                self._check_unchanged(tx)
                tx.ledger.outbox.delete_before(self.cutoff)
                tx.audit(actor, "prune", None, before=iso(self.cutoff))
        yield from self._walk(lambda tx, paging: tx.ledger.partitions.page_by_id(paging), self._prune_partition)
        yield from self._walk(lambda tx, paging: tx.ledger.runs.page(paging), self._prune_run)
        claimed = self._engine.look(self._claimed_events)
        for asset in self._engine.registry.asset_ids:
            yield from self._prune_events(asset, claimed)

    def _transaction(self) -> AbstractContextManager[Transaction]:
        return self._engine.read() if self._dry_run else self._engine.write()

    def _check_unchanged(self, tx: Transaction) -> None:
        """Refuse to go on if a Dag has changed, since its replay may need old events."""
        if tx.registry.version != self._version or tx.registry.unloadable or tx.ledger.dag_states.any_replaying():
            raise Conflict("A Dag has changed, or cannot be loaded here. Prune again once `partwise status` is clear.")

    def _walk(
        self, page: Callable[[Transaction, Paging], Sequence[_Record]], prune: Callable[[Transaction, _Record], None]
    ) -> Iterator[None]:
        after = 0
        while True:
            with self._transaction() as tx:
                self._check_unchanged(tx)
                records = page(tx, Paging(_STEP, after))
                for record in records:
                    prune(tx, record)
            if len(records) < _STEP:
                return
            after = records[-1].id
            yield

    def _prune_partition(self, tx: Transaction, row: PartitionRow) -> None:
        dag = tx.registry.dag_by_id(row.dag_id)
        if row.life.pruned or _is_unfinished(row) or _may_be_awaited(tx, dag, row) or has_rerun_to_come(tx, row):
            return
        lately = tx.ledger.links.last_stored_at(row.id), tx.ledger.runs.last_ended_at(row.id), row.opened_at, row.end_at
        if max(filter(None, lately)) >= self.cutoff:
            return
        self.counts.partitions += 1
        self._released.add(row.id)
        if not self._dry_run:
            tx.ledger.links.delete(row.id)
            apply(Partition(tx, row, in_any_case=True), EventsPruned())

    def _prune_run(self, tx: Transaction, run: Run) -> None:
        if (run.ended_at or NEVER) >= self.cutoff or stopping_jobs(tx, run):
            return
        if tx.ledger.has_backlog(run.id):
            return
        stays = any(_is_last_run(run, row) for row in tx.ledger.partitions.of_run(run.id))
        stays |= _decides_for_readers(tx, run)
        self.counts.runs += not stays
        if self._dry_run:
            self.counts.attempts += len(tx.ledger.attempts.of_run(run.id))
            return
        self.counts.attempts += tx.ledger.attempts.delete_of_run(run.id)
        if not stays:
            tx.ledger.runs.delete(run)

    def _claimed_events(self, tx: Transaction) -> set[int]:
        links = tx.ledger.links.to_events_before(self.cutoff)
        linked = {event for partition, event in links if not (self._dry_run and partition in self._released)}
        looked_up = {source: dag for dag in tx.registry.graph.dags.values() for source in dag.looked_up}
        feeds = (feed_of(tx, tx.registry.dag_ids[dag.name], source) for source, dag in looked_up.items())
        newest = {stored.id for feed in feeds if (stored := feed.chosen_at_start())}
        shared = tx.ledger.shared_events.of_periods_ending_from(self.cutoff)
        newest |= _newest_that_are_waited_for(tx)
        return linked | newest | shared | tx.ledger.unplaced.all_event_ids()

    def _prune_events(self, asset: str, claimed: set[int]) -> Iterator[None]:
        after = 0
        needs = _ReplayNeeds(asset, self._released)
        while True:
            with self._transaction() as tx:
                self._check_unchanged(tx)
                stored = tx.ledger.events.of_asset(asset, Paging(4 * _STEP, after), with_empty=True)
                old = [candidate for candidate in stored if candidate.origin.stored_at < self.cutoff]
                gone = [
                    candidate for candidate in old if not needs.keeps(tx, candidate) and candidate.id not in claimed
                ]
                if gone and not self._dry_run:
                    tx.ledger.events.prune(gone)
                self.counts.events += len(gone)
            if len(old) < 4 * _STEP:
                return
            after = old[-1].id
            yield


def _is_unfinished(row: PartitionRow) -> bool:
    """Tell whether a partition may still run by itself, or keeps others from running."""
    life = row.life
    if life.state is State.WAITING or life.has_live_run or life.wants_rerun or life.trust is Trust.REBUILDING:
        return True
    return life.trust is Trust.FAILED and (row.has_children or life.stale)


def _may_be_awaited(tx: Transaction, dag: DagSpec | None, row: PartitionRow) -> bool:
    """Tell whether a partition has failed, so that its readers wait for a correction to run it again."""
    if dag is None or row.key is None or row.life.state is not State.FAILED:
        return False
    return dag.runs_in_order or any(asset in tx.registry.graph.readers for asset in dag.outlets)


def _decides_for_readers(tx: Transaction, run: Run) -> bool:
    """Tell whether a run is the latest of a Dag with the schedule `OnChange`, whose readers wait for its success."""
    dag = tx.registry.dag_by_id(run.dag_id)
    return dag is not None and dag.runs_on_change and tx.ledger.runs.page(NEWEST, run.dag_id)[0].id == run.id


def _newest_that_are_waited_for(tx: Transaction) -> set[int]:
    """Return the newest event of each asset that `OnChange` waits for or writes, since no other may ever come."""
    graph = tx.registry.graph
    assets = {supplier.asset for suppliers in graph.suppliers.values() for supplier in suppliers}
    assets.update(asset for dag in graph.dags.values() if dag.runs_on_change for asset in dag.outlets)
    return {stored.id for asset in assets for stored in tx.ledger.events.final_before(asset, NEVER, 1, or_pruned=False)}


def _is_last_run(run: Run, row: PartitionRow) -> bool:
    """Tell whether a run is its partition's latest. A queued run does not count, since it may be withdrawn."""
    return row.key is not None and 0 < run.revision_of(row.key) == row.life.revision - (row.life.state is State.QUEUED)


class _ReplayNeeds:
    """The events of one asset that no partition claims, but that a replay or a later run still needs."""

    def __init__(self, asset: str, released: set[int]) -> None:
        self._asset = asset
        self._released = released
        self._has_watermark = False
        self._earliest: dict[str, int] = {}  # by Dag

    def keeps(self, tx: Transaction, stored: StoredEvent) -> bool:
        """Tell whether a replay needs this event. Ask about each of the asset's events, oldest first."""
        kept = self._is_read_as_past(tx, stored)
        for consumer in tx.registry.graph.consumers.get(self._asset, ()):
            if consumer.declares:
                dag_id = tx.registry.dag_ids[consumer.dag.name]
                hits = place(stored.event, consumer, whole=True).hits
                rows = (tx.ledger.partitions.by_key(dag_id, hit.partition) for hit in hits)
                kept |= any(row and not row.life.pruned and row.id not in self._released for row in rows)
            elif consumer.input.timed and not self._has_watermark:
                # The earliest data fixes where watermarks begin.
                placement = place(stored.event, consumer)
                start = window_start(stored.event, placement) if placement.hits else NEVER
                if start < self._earliest.get(consumer.dag.name, NEVER):
                    self._earliest[consumer.dag.name] = start
                    kept = True
        if (watermark := stored.asset_watermark) is not None:
            newest = tx.ledger.watermarks.of_asset(tx.registry.asset_ids[self._asset])[OWN].through
            kept |= not self._has_watermark or watermark == newest
            self._has_watermark = True
        return kept

    def _is_read_as_past(self, tx: Transaction, stored: StoredEvent) -> bool:
        """Tell whether the partition after the one that emitted it depends on its past, and may still run."""
        producers = tx.registry.graph.producers.get(self._asset, ())
        if not (stored.origin.partition_id and any(dag.runs_in_order for dag in producers)):
            return False
        following = successor_of(Partition(tx, tx.ledger.partitions[stored.origin.partition_id]))
        return following is not None and not following.life.pruned and following.row.id not in self._released
