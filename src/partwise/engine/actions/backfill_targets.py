"""Walks through the partitions of a backfill's selection, open or not, a step at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.ledger.backfills import Selection
from partwise.ledger.partitions import KeyPaging
from partwise.partitions.instants import ALWAYS, NEVER
from partwise.planning.states import Which

STEP = 250  # partitions
MEANS_UNOPENED = (Which.MISSING, Which.ALL)

_Keys = tuple[Sequence[str | None], Any]  # and the cursor after them, which is None at the end


def next_targets(tx: Transaction, dag: DagSpec, selection: Selection, cursor: Any) -> tuple[list[Partition], Any]:
    """Return the next partitions in the selection, and the cursor after them: None at the end."""
    keys, cursor = _next_keys(tx, dag, selection, cursor)
    distinct = [key for key in dict.fromkeys(keys) if key and key != NEXT_RUN]
    tx.ledger.partitions.preload_keys(tx.registry.dag_ids[dag.name], distinct)
    partitions = (Partition.of(tx, dag, key) for key in distinct)
    return [partition for partition in partitions if _in_range(partition, dag, selection)], cursor


def lane_of(tx: Transaction, dag: DagSpec, key: str, date: int) -> str:
    """Return a key without its time, as a selection stores it."""
    return "".join(tx.registry.graph.around_time(dag, key, date) or ())


def has_keys_by_time(dag: DagSpec, start: int, end: int) -> bool:
    """Tell whether any of a Dag's keys in a range follow from time alone. If not, only open partitions are found."""
    return next(dag.keys.over(start, end), None) is not None


def _next_keys(tx: Transaction, dag: DagSpec, selection: Selection, cursor: Any) -> _Keys:
    start = selection.start
    end = selection.end
    if selection.keys:
        done = (cursor or 0) + STEP
        return selection.keys[done - STEP : done], done if done < len(selection.keys) else None
    if selection.first is None:
        return _all_open(tx, dag, selection, cursor)
    if start is None or end is None:
        return _open_by_key(tx, dag, selection, cursor)
    if selection.which not in MEANS_UNOPENED and not isinstance(cursor, int):
        return _open_by_date(tx, dag, selection, cursor)
    if not has_keys_by_time(dag, start, end):
        return _open_by_date(tx, dag, selection, cursor)
    resumed = cursor if isinstance(cursor, int) else None
    if selection.newest_first:
        return _last_in_time(dag, start, end if resumed is None else resumed)
    return _first_in_time(dag, start, end, resumed)


def _first_in_time(dag: DagSpec, start: int, end: int, cursor: int | None) -> tuple[list[str], int | None]:
    later = dag.keys.over(start if cursor is None else max(start, cursor), end)
    keys: list[str] = []
    for at, more in islice(((at, keys) for at, keys in later if cursor is None or at >= cursor), STEP + 1):
        if len(keys) >= STEP:
            return keys, at
        keys += more
    return keys, None


def _last_in_time(dag: DagSpec, start: int, end: int) -> _Keys:
    """List the last keys of a time range, for one step.

    Keys can only be listed forwards, so this takes as much time from the end as a step from the start would.
    """
    _, stop = _first_in_time(dag, start, end, None)
    first = next(dag.keys.over(start, end), (start, []))[0]
    cut = None if stop is None else end - max(1, stop - first)
    listed = dag.keys.over(start if cut is None else max(start, cut), end)
    return [key for at, keys in listed if at < end and (cut is None or at >= cut) for key in keys][::-1], cut


def _open_by_date(tx: Transaction, dag: DagSpec, selection: Selection, cursor: Any) -> _Keys:
    dates = (ALWAYS, NEVER) if selection.start is None or selection.end is None else (selection.start, selection.end)
    date, after = cursor if isinstance(cursor, list) else (dates[selection.newest_first], 0)
    dag_id = tx.registry.dag_ids[dag.name]
    order = (selection.which, dag.version, selection.newest_first)
    found = tx.ledger.partitions.page_by_date(dag_id, dates, (date, after), STEP, *order)
    return [row.key for row in found], [found[-1].date, found[-1].id] if len(found) == STEP else None


def _open_by_key(tx: Transaction, dag: DagSpec, selection: Selection, cursor: str | None) -> _Keys:
    first = selection.first or ""
    last = selection.last or ""
    back = selection.newest_first
    first, last = (first, cursor or last) if back else (cursor or first, last)
    found = tx.ledger.partitions.by_key_range(tx.registry.dag_ids[dag.name], first, last, STEP + 1, reverse=back)
    return [row.key for row in found[:STEP]], found[STEP].key if len(found) > STEP else None


def _all_open(tx: Transaction, dag: DagSpec, selection: Selection, cursor: Any) -> _Keys:
    """List a step of a Dag's open partitions: those with a date in order of time, and then the others by key."""
    dated: Sequence[str | None] = ()
    if not isinstance(cursor, str):
        dated, cursor = _open_by_date(tx, dag, selection, cursor)
        if cursor is not None:
            return dated, cursor
    dag_id = tx.registry.dag_ids[dag.name]
    paging = KeyPaging(STEP, (dag_id, cursor) if cursor else None, selection.newest_first)
    found = [row.key for row in tx.ledger.partitions.page_undated(paging, dag_id)]
    return [*dated, *found], found[-1] if len(found) == STEP else None


def _in_range(partition: Partition, dag: DagSpec, selection: Selection) -> bool:
    date = partition.row.date
    if selection.start is None or selection.end is None:
        return True
    if date is None or not selection.start <= date < selection.end:
        return False
    return not selection.lane or lane_of(partition.tx, dag, partition.key, date) == selection.lane
