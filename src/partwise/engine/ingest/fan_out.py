"""The partitions that an event reaches in one step.

Most events name their partitions. For `.latest()`, and for every value of a Dag with `by=True`, they are those that are
open now. The ones that open later look the event up, in `engine.partitions.lookups`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from partwise import limits
from partwise.catalog.inputs import Input
from partwise.engine.transaction import Transaction
from partwise.ledger.shared_events import SharedEvent
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Dating, Hit
from partwise.planning.placement import Placement, Position


class FanOut(NamedTuple):
    hits: Sequence[Hit]
    rest: Position | None  # where the next step goes on
    shared: Sequence[SharedEvent] = ()  # to store once the hits are counted


def fan_out(tx: Transaction, event_id: int, placement: Placement) -> FanOut:
    """Return the partitions that an event reaches in one step.

    An event for `.latest()` reaches all open partitions, so ask only about the asset's first final event.
    """
    dag, source, _ = placement.consumer
    rest = None if placement.rest is None else (placement.rest, 0)
    if source.is_latest:
        return _all_open(tx, tx.registry.dag_ids[dag.name], placement.position)
    if not source.is_shared:
        return FanOut(placement.hits, rest)
    dag_id = tx.registry.dag_ids[dag.name]
    hits, unfinished, _ = in_open_partitions(tx, dag_id, source, placement.hits, placement.position)
    input_id = tx.registry.input_ids[dag_id, source.name]
    periods = _by_period(source, placement.hits)
    done = [period for period in periods if unfinished is None or period.date < unfinished[0]]
    return FanOut(
        hits, unfinished or rest, [SharedEvent(input_id, dating.date, event_id, dating.end) for dating in done]
    )


def in_open_partitions(tx: Transaction, dag_id: int, source: Input, hits: Sequence[Hit], after: Position) -> FanOut:
    """Turn the hits of an event that feeds every value into hits in the partitions that are open."""
    by_date = {period.date: own for period, own in _by_period(source, hits).items()}
    if not by_date:
        return FanOut((), None)
    first = max(after, (min(by_date), 0))
    rows = tx.ledger.partitions.by_date(dag_id, first, max(by_date) + 1, limits.DOWNSTREAM_KEYS)
    # One from before the Dag had this period may have another key for the date.
    fitting = (row for row in rows if row.key and source.layout(row.key).dating)
    found = [hit._replace(partition=row.key or "") for row in fitting for hit in by_date.get(row.date or 0, ())]
    return FanOut(found, (rows[-1].date or 0, rows[-1].id) if len(rows) == limits.DOWNSTREAM_KEYS else None)


def _all_open(tx: Transaction, dag_id: int, after: Position) -> FanOut:
    rows = tx.ledger.partitions.by_date(dag_id, after, NEVER, limits.DOWNSTREAM_KEYS)
    generation = tx.ledger.dag_states[dag_id].generation
    hits = [Hit(row.key, 0, "") for row in rows if row.key and row.generation == generation]
    return FanOut(hits, (rows[-1].date or 0, rows[-1].id) if len(rows) == limits.DOWNSTREAM_KEYS else None)


def _by_period(source: Input, hits: Sequence[Hit]) -> dict[Dating, list[Hit]]:
    found: dict[Dating, list[Hit]] = defaultdict(list)
    for hit in hits:
        if dating := source.layout(hit.partition).dating:
            found[dating].append(hit)
    return found
