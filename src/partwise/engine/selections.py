"""Which partitions a backfill means: what a user asked for, and the partitions in it, a step at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.controls import is_runnable
from partwise.engine.decisions import coming_tick
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import InvalidValue, shown
from partwise.ledger import queries
from partwise.ledger.records import CANCELLED, FAILED, SKIPPED, SUCCESS, WAITING
from partwise.partitions.formats import read_iso
from partwise.partitions.instants import ALWAYS, DAY, NEVER, to_instant, to_wall
from partwise.partitions.zones import Zone, zone_of

STATES_BY_CHOICE = {
    "missing": (WAITING, SKIPPED, CANCELLED),
    "failed": (FAILED,),
    "all": (WAITING, SKIPPED, CANCELLED, FAILED, SUCCESS),
}
STEP = 250  # partitions

# `which` and `force`, with either `keys` or the range `first` to `last`. A range of time also has `start` and `end`,
# and `lane` if both its ends have the same other parts.
Selection = dict[str, Any]


def select(
    work: Work,
    dag_name: str,
    first: str | None = None,
    last: str | None = None,
    keys: Sequence[str] | None = None,
    which: str = "missing",
    force: bool = False,
) -> Selection:
    """Check what a user asked for, and put it in the form that is stored."""
    dag = work.registry.graph.dag(dag_name)
    if which not in STATES_BY_CHOICE:
        raise InvalidValue(f"which must be missing, failed or all, not {shown(which)}.", field="which")
    selection: Selection = {"which": which, "force": force}
    if keys and first is None and last is None:
        if len(keys) > limits.REQUEST_EVENTS:
            raise InvalidValue(f"A backfill takes at most {limits.REQUEST_EVENTS:,} keys. Give a range.", field="keys")
        for key in keys:
            if work.find_partition(work.registry.dag_ids[dag.name], limits.check_text(key, "keys")) is None:
                dag.check_key(key)
        return selection | {"keys": list(dict.fromkeys(keys))}
    if keys or first is None or last is None:
        raise InvalidValue("A backfill takes either keys, or both ends of a range (--from and --to).", field="first")
    ends = {"first": limits.check_text(first, "first"), "last": limits.check_text(last, "last")}
    selection |= ends | _time_range(work, dag, first, last)
    if selection["start"] >= selection["end"] if "start" in selection else first > last:
        raise InvalidValue(f"The range ends at {last!r}, before it starts at {first!r}. Swap them.", field="last")
    return selection


def _time_range(work: Work, dag: DagSpec, first: str, last: str) -> Selection:
    """Empty for a Dag whose keys have no time: its range is one of keys, in alphabetical order."""
    graph = work.registry.graph
    if (one := graph.dating(dag, first)) and (other := graph.dating(dag, last)):
        lanes = {_lane(dag, first, one.date), _lane(dag, last, other.date)}
        return {"start": one.date, "end": other.date + 1, "lane": lanes.pop() if len(lanes) == 1 else ""}
    if (zone := _zone(work, dag)) is None:
        return {}
    return {"start": _bound(work, dag, first, zone, "first"), "end": _bound(work, dag, last, zone, "last")}


def _lane(dag: DagSpec, key: str, date: int) -> str:
    """A key without the part that names its time."""
    return key.replace(dag.time_part(date) or key, "")


def _zone(work: Work, dag: DagSpec) -> Zone | None:
    if dag.cron and dag.cron.format:
        return dag.cron.cron.zone
    readers = [part.reader for matcher in dag.matchers for part in matcher.parts() if part.reader]
    ever = {"after_date": ALWAYS, "after_id": 0, "end": NEVER}
    dated = work.partitions.select(queries.PARTITIONS_BY_DATE, dag_id=work.registry.dag_ids[dag.name], **ever, limit=1)
    return zone_of(dated[0].zone) if dated else readers[-1].zone if readers else None


def _bound(work: Work, dag: DagSpec, text: str, zone: Zone, field: str) -> int:
    """Both ends are included, and a date stands for its whole day."""
    if dating := work.registry.graph.dating(dag, text):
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


def sort_out(tallies: list[Tally], selection: Selection) -> tuple[list[Tally], int]:
    """The partitions to run, and how many more would be if their inputs were ready or their tick had come."""
    states = STATES_BY_CHOICE[selection["which"]]
    chosen = [tally for tally in tallies if tally.partition.state in states]
    wanted = [tally for tally in chosen if selection["force"] or (is_runnable(tally) and not coming_tick(tally))]
    return wanted, len(chosen) - len(wanted)


def next_targets(work: Work, dag: DagSpec, selection: Selection, cursor: Any) -> tuple[list[Tally], Any]:
    """The next partitions in the selection, open or not, and the cursor after them: None at the end."""
    dag_id = work.registry.dag_ids[dag.name]
    if "keys" in selection:
        done = (cursor or 0) + STEP
        keys, cursor = selection["keys"][done - STEP : done], done if done < len(selection["keys"]) else None
    elif "start" not in selection:
        bounds = {"first": cursor or selection["first"], "last": selection["last"]}
        found = work.partitions.select(queries.PARTITIONS_BY_KEY_RANGE, dag_id=dag_id, **bounds, limit=STEP + 1)
        keys, cursor = [each.key for each in found[:STEP]], found[STEP].key if len(found) > STEP else None
    else:
        keys, cursor = _keys_in_time(work, dag, selection, cursor)
    work.preload_partitions(dag_id, keys)
    tallies = [Tally.of(work, dag, key) for key in dict.fromkeys(keys) if key]
    return [tally for tally in tallies if "start" not in selection or _in_range(tally, selection)], cursor


def _keys_in_time(work: Work, dag: DagSpec, selection: Selection, cursor: Any) -> tuple[list[Any], Any]:
    start, end = selection["start"], selection["end"]
    if next(dag.keys_over(start, end), None) is None:
        # Its keys do not follow from time alone, so only the partitions that are open can be found.
        date, after = cursor if isinstance(cursor, list) else (start, 0)
        dag_id = work.registry.dag_ids[dag.name]
        found = work.partitions.select(
            queries.PARTITIONS_BY_DATE, dag_id=dag_id, after_date=date, after_id=after, end=end, limit=STEP
        )
        return [each.key for each in found], [found[-1].date, found[-1].id] if len(found) == STEP else None
    resumed = isinstance(cursor, int)
    later = dag.keys_over(max(start, cursor) if resumed else start, end)
    windows = list(islice(((at, keys) for at, keys in later if not resumed or at >= cursor), STEP + 1))
    keys: list[str] = []
    for at, more in windows:
        if len(keys) >= STEP:
            return keys, at
        keys += more
    return keys, None


def _in_range(tally: Tally, selection: Selection) -> bool:
    date, key = tally.partition.date, tally.partition.key or ""
    if date is None or not selection["start"] <= date < selection["end"]:
        return False
    return not selection.get("lane") or _lane(tally.dag, key, date) == selection["lane"]
