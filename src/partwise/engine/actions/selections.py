"""Which partitions a backfill means: what a user asked for, and the partitions in it, a step at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from partwise import limits
from partwise.catalog.inputs import PAST
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.actions.controls import why_force_is_needed
from partwise.engine.partitions.lookups import previous_row
from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue, shown
from partwise.ledger.backfills import Selection
from partwise.partitions.formats import read_iso
from partwise.partitions.instants import ALWAYS, DAY, NEVER, to_instant, to_wall
from partwise.partitions.zones import Zone, zone_of
from partwise.planning.states import State, Which

STEP = 250  # partitions

_NOT_RUN = (State.WAITING, State.SKIPPED, State.CANCELLED)
_STATES = {Which.MISSING: _NOT_RUN, Which.FAILED: (State.FAILED,), Which.ALL: (*_NOT_RUN, State.FAILED, State.SUCCESS)}


def select(
    tx: Transaction,
    dag_name: str,
    first: str | None = None,
    last: str | None = None,
    keys: Sequence[str] | None = None,
    which: str = Which.MISSING,
    force: bool = False,
) -> Selection:
    """Check what a user asked for, and put it in the form that is stored."""
    dag = tx.registry.graph.dag(dag_name)
    if which not in _STATES:
        raise InvalidValue(f"which must be missing, failed or all, not {shown(which)}.", field="which")
    selection = Selection(Which(which), force)
    if keys and first is None and last is None:
        return selection._replace(keys=_checked_keys(tx, dag, keys))
    if keys or first is None or last is None:
        raise InvalidValue("A backfill takes either keys, or both ends of a range (--from and --to).", field="first")
    selection = selection._replace(first=limits.check_text(first, "first"), last=limits.check_text(last, "last"))
    selection = _with_time_range(tx, dag, selection, first, last)
    if first > last if selection.start is None or selection.end is None else selection.start >= selection.end:
        raise InvalidValue(f"The range ends at {last!r}, before it starts at {first!r}. Swap them.", field="last")
    if not (dag.has_partitions or next_targets(tx, dag, selection, None)[0]):
        raise InvalidValue(_no_partitions(dag), field="dag")
    return selection


def _checked_keys(tx: Transaction, dag: DagSpec, keys: Sequence[str]) -> list[str]:
    if len(keys) > limits.REQUEST_EVENTS:
        raise InvalidValue(f"A backfill takes at most {limits.REQUEST_EVENTS:,} keys. Give a range.", field="keys")
    for key in keys:
        if tx.ledger.partitions.by_key(tx.registry.dag_ids[dag.name], limits.check_text(key, "keys")) is None:
            dag.check_key(key)
    return list(dict.fromkeys(keys))


def _no_partitions(dag: DagSpec) -> str:
    subject = f"The schedule of Dag {dag.name!r} makes no partitions, so the range holds none."
    if dag.cron:
        timetable = f"CronPartitionTimetable({dag.cron.cron.expression!r}, timezone={dag.cron.cron.zone.name!r})"
        return f"{subject} For a partition at each tick, use schedule={timetable}."
    return f"{subject} Name the keys to run, or start one run with `partwise trigger {dag.name}`."


def _with_time_range(tx: Transaction, dag: DagSpec, selection: Selection, first: str, last: str) -> Selection:
    """Unchanged for a Dag whose keys have no time: its range is one of keys, in alphabetical order."""
    graph = tx.registry.graph
    if (one := graph.dating(dag, first)) and (other := graph.dating(dag, last)):
        lanes = {_lane(dag, first, one.date), _lane(dag, last, other.date)}
        return selection._replace(start=one.date, end=other.date + 1, lane=lanes.pop() if len(lanes) == 1 else "")
    if (zone := _zone(tx, dag)) is None:
        return selection
    return selection._replace(start=_bound(tx, dag, first, zone, "first"), end=_bound(tx, dag, last, zone, "last"))


def _lane(dag: DagSpec, key: str, date: int) -> str:
    """A key without the part that names its time."""
    return key.replace(dag.time_part(date) or key, "")


def _zone(tx: Transaction, dag: DagSpec) -> Zone | None:
    if dag.own_period:
        return dag.own_period.zone
    if dag.cron and dag.cron.format:
        return dag.cron.cron.zone
    readers = [part.reader for matcher in dag.matchers for part in matcher.parts() if part.reader]
    dated = tx.ledger.partitions.by_date(tx.registry.dag_ids[dag.name], (ALWAYS, 0), NEVER, limit=1)
    return zone_of(dated[0].zone) if dated else readers[-1].zone if readers else None


def _bound(tx: Transaction, dag: DagSpec, text: str, zone: Zone, field: str) -> int:
    """Both ends are included, and a date stands for its whole day."""
    if dating := tx.registry.graph.dating(dag, text):
        return dating.date + (field == "last")
    try:
        moment, resolution = read_iso(text)
    except InvalidValue:
        raise InvalidValue(
            f"{shown(text)} is neither a key of Dag {dag.name!r} nor a time such as 2026-10-06 or 2026-10-06T10:00Z.",
            field=field,
        ) from None
    if field == "last" and resolution.length >= DAY:
        return zone.reaches(resolution.shift(to_wall(moment), 1))
    return (to_instant(moment) if moment.tzinfo else zone.reaches(to_wall(moment))) + (field == "last")


def sort_out(partitions: list[Partition], selection: Selection, in_line: set[str]) -> tuple[list[Partition], int]:
    """The partitions to run, and how many more would be if their inputs were ready or their tick had come.

    With `depends_on_past`, a partition may line up behind one that will run. `in_line` gathers the keys of those.
    """
    states, wanted = _STATES[selection.which], []
    chosen = [each for each in partitions if each.life.state in states and (selection.force or not each.life.deferred)]
    for each in chosen:
        if selection.force or (not coming_tick(each) and (not why_force_is_needed(each) or _lines_up(each, in_line))):
            wanted.append(each)
            in_line.update([each.key] if each.dag and each.dag.past else ())
    return wanted, len(chosen) - len(wanted)


def _lines_up(partition: Partition, in_line: set[str]) -> bool:
    """Whether it lacks only its previous partition, which is going to run."""
    dag, inputs = partition.dag, partition.inputs
    if dag is None or dag.past is None or partition.life.pruned or inputs.awaited(partition.tx.now) != {PAST}:
        return False
    previous = previous_row(partition.tx, dag, partition.key)
    if previous is None:
        return inputs.each[PAST].layout.label(0, None) in in_line
    return previous.key in in_line or previous.life.has_live_run or previous.life.deferred > 0


def coming_tick(partition: Partition) -> int | None:
    """When the clock will run the partition, if that is still to come."""
    clock, date = partition.dag.clock if partition.dag else None, partition.row.date
    if clock is None or date is None:
        return None
    tick = clock.tick_for(date)
    return tick if tick > partition.tx.now else None


def next_targets(tx: Transaction, dag: DagSpec, selection: Selection, cursor: Any) -> tuple[list[Partition], Any]:
    """The next partitions in the selection, open or not, and the cursor after them: None at the end."""
    dag_id, start, end = tx.registry.dag_ids[dag.name], selection.start, selection.end
    keys: Sequence[str | None]
    if selection.keys:
        done = (cursor or 0) + STEP
        keys, cursor = selection.keys[done - STEP : done], done if done < len(selection.keys) else None
    elif start is None or end is None:
        first, last = cursor or selection.first or "", selection.last or ""
        found = tx.ledger.partitions.by_key_range(dag_id, first, last, STEP + 1)
        keys, cursor = [each.key for each in found[:STEP]], found[STEP].key if len(found) > STEP else None
    else:
        keys, cursor = _keys_in_time(tx, dag, start, end, cursor)
    distinct = [key for key in dict.fromkeys(keys) if key and key != NEXT_RUN]
    tx.ledger.partitions.preload_keys(dag_id, distinct)
    partitions = (Partition.of(tx, dag, key) for key in distinct)
    return [each for each in partitions if _in_range(each, dag, selection)], cursor


def _keys_in_time(tx: Transaction, dag: DagSpec, start: int, end: int, cursor: Any) -> tuple[Sequence[str | None], Any]:
    if next(dag.keys_over(start, end), None) is None:
        # Its keys do not follow from time alone, so only the partitions that are open can be found.
        date, after = cursor if isinstance(cursor, list) else (start, 0)
        found = tx.ledger.partitions.by_date(tx.registry.dag_ids[dag.name], (date, after), end, STEP)
        return [each.key for each in found], [found[-1].date, found[-1].id] if len(found) == STEP else None
    resumed = isinstance(cursor, int)
    later = dag.keys_over(max(start, cursor) if resumed else start, end)
    keys: list[str] = []
    for at, more in islice(((at, keys) for at, keys in later if not resumed or at >= cursor), STEP + 1):
        if len(keys) >= STEP:
            return keys, at
        keys += more
    return keys, None


def _in_range(partition: Partition, dag: DagSpec, selection: Selection) -> bool:
    date = partition.row.date
    if selection.start is None or selection.end is None:
        return True
    if date is None or not selection.start <= date < selection.end:
        return False
    return not selection.lane or _lane(dag, partition.key, date) == selection.lane
