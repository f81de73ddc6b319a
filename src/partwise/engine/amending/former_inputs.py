"""Marks partitions stale when something is taken back from an input that they read, but that their Dag has lost."""

from collections.abc import Iterator
from functools import partial

from partwise import limits
from partwise.catalog.inputs import Input
from partwise.engine.ingest.former_inputs import mark_former_readers, mark_if_built_on
from partwise.engine.transaction import Transaction
from partwise.ledger.paging import Paging
from partwise.ledger.partitions import PartitionRow
from partwise.partitions import spans
from partwise.planning.amendments import Amendment, AmendmentKind
from partwise.planning.events import Event
from partwise.planning.progress import Progress
from partwise.planning.readiness import InputProgress


def mark_former_readers_of(tx: Transaction, amendment: Amendment) -> None:
    if amendment.kind is AmendmentKind.WAIVER:
        return
    mark_former_readers(tx, [Event(amendment.asset, key) for key in amendment.keys])
    for source, formers in tx.registry.former_readers.get(amendment.asset, ()):
        for former in formers if amendment.stretch and not source.is_latest else ():
            for row in _started(tx, former.dag_id):
                if _may_have_lost(row, source, amendment):
                    mark_if_built_on(tx, row, former)


def _started(tx: Transaction, dag_id: int) -> Iterator[PartitionRow]:
    after = 0
    while rows := tx.ledger.partitions.page_by_id(Paging(limits.PARTITIONS_IN_A_STEP, after), dag_id):
        yield from (row for row in rows if row.key is not None and row.life.has_started)
        after = rows[-1].id


def _may_have_lost(row: PartitionRow, source: Input, amendment: Amendment) -> bool:
    """Its progress under that input is gone, so all that can be told is whether it read that time."""
    assert amendment.stretch is not None and row.key is not None
    layout = source.layout(row.key)
    if layout.slots:
        overlaps = bool(layout.slots.overlapping(*amendment.stretch))
    else:
        each = InputProgress(source, layout, Progress(numbered=1))
        overlaps = bool(each.members_whose_time(partial(spans.overlap, amendment.stretch)))
    return overlaps and (amendment.kind is not AmendmentKind.SET_BACK or layout.slots is not None)
