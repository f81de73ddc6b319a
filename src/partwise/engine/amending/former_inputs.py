"""Marks the partitions that lose something of an input which their Dag no longer has, and finishes all such marking."""

from collections.abc import Iterator
from functools import partial

from partwise import limits
from partwise.catalog.inputs.base import Input
from partwise.engine.feeds import feed_of
from partwise.engine.ingest.former_inputs import Marking, Page, Search, built_on, search_for_event
from partwise.engine.partitions.partition import Partition
from partwise.engine.registry import FormerReader
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState, Unmarked
from partwise.ledger.paging import Paging
from partwise.ledger.partitions import PartitionRow
from partwise.partitions import spans
from partwise.planning.amendments import Amendment, AmendmentKind
from partwise.planning.events import Event
from partwise.planning.placement import START, Position
from partwise.planning.progress import Progress

_CHANGES_READ = 2_000


def mark_for_amendment(tx: Transaction, amendment: Amendment) -> None:
    until_work = tx.work + limits.WORK_IN_A_STEP
    for reader in tx.registry.former_readers.get(amendment.asset, ()):
        Marking(tx, reader, until_work).mark(Unmarked(amendment.id), _searches(tx, reader, amendment))


def former_readers_of(tx: Transaction, amendment: Amendment) -> Iterator[Partition]:
    """Yield all the partitions that an amendment would mark, for a dry run."""
    for reader in tx.registry.former_readers.get(amendment.asset, ()):
        for search in _searches(tx, reader, amendment):
            position: Position | None = START
            while position:
                rows, position = search(position)
                yield from built_on(tx, rows, reader)


def step_marking(tx: Transaction, state: DagState) -> None:
    """Go on with what a Dag has left unmarked. An input that it has got back is left to its replay."""
    if (unmarked := state.unmarked) is None:
        return
    tx.ledger.dag_states.save(state).unmarked = None
    until_work = tx.work + limits.WORK_IN_A_STEP
    for readers in tx.registry.former_readers.values():
        for reader in readers:
            if reader.input.dag_id == state.id and reader.input.digest in unmarked:
                _go_on(tx, reader, unmarked[reader.input.digest], Marking(tx, reader, until_work))


def _go_on(tx: Transaction, reader: FormerReader, start: Unmarked, marking: Marking) -> None:
    events = tx.ledger.events.to_replay(reader.asset, start.first - 1, _CHANGES_READ)
    amendments = tx.ledger.amendments.of_asset(reader.asset, start.first - 1, _CHANGES_READ)
    changes = {amendment.id: _searches(tx, reader, amendment) for amendment in amendments}
    for stored in events:
        changes[stored.id] = [] if stored.origin.history else [search_for_event(tx, reader, stored.event)]
    ids = sorted(changes)[:_CHANGES_READ]
    for change_id in ids:
        marking.mark(start if change_id == start.first else Unmarked(change_id), changes[change_id])
    if len(ids) == _CHANGES_READ and not marking.is_behind:
        marking.go_on_from(Unmarked(ids[-1] + 1))


def _searches(tx: Transaction, reader: FormerReader, amendment: Amendment) -> list[Search]:
    if amendment.kind in (AmendmentKind.WAIVER, AmendmentKind.EXPIRY):
        return []
    is_retraction = amendment.kind is AmendmentKind.RETRACTION
    keys = amendment.keys if is_retraction else []
    searches = [search_for_event(tx, reader, Event(amendment.asset, key)) for key in keys]
    if amendment.stretch and (reader.source.waits_for_keys if reader.source else is_retraction):
        searches.append(partial(_readers_in_stretch, tx, reader, amendment))
    return searches


def _readers_in_stretch(tx: Transaction, reader: FormerReader, amendment: Amendment, position: Position) -> Page:
    rows = tx.ledger.partitions.page_by_id(Paging(limits.PARTITIONS_IN_A_STEP, position[1]), reader.input.dag_id)
    tx.work += 5 * len(rows)
    started = [row for row in rows if row.key is not None and row.life.has_started]
    if reader.source:
        losing = [row for row in started if _may_have_lost(tx, row, reader.source, amendment)]
    else:
        losing = [row for row in started if _has_read_retracted_key(tx, row, amendment)]
    return losing, (position[0], rows[-1].id) if len(rows) == limits.PARTITIONS_IN_A_STEP else None


def _has_read_retracted_key(tx: Transaction, row: PartitionRow, retraction: Amendment) -> bool:
    source = tx.registry.graph.any_event_of(retraction.asset)
    keys = tx.ledger.custom_reads.keys(row.id, tx.registry.asset_ids[retraction.asset])
    return any(retraction.takes_back(Event(retraction.asset, key), source) for key in keys)


def _may_have_lost(tx: Transaction, row: PartitionRow, source: Input, amendment: Amendment) -> bool:
    """Tell whether a partition read a retracted time through an input that its Dag has lost.

    Its progress there is gone, so nothing more exact can be told.
    """
    assert amendment.stretch is not None and row.key is not None
    layout = source.layout(row.key)
    if layout.slots:
        overlaps = bool(layout.slots.overlapping(*amendment.stretch))
    else:
        counted = feed_of(tx, row.dag_id, source).progress_of(row, Progress(numbered=1))
        overlaps = bool(counted.members_whose_time(partial(spans.overlap, amendment.stretch)))
    return overlaps and (amendment.kind is not AmendmentKind.SET_BACK or layout.slots is not None)
