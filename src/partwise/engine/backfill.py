"""Runs a range of a Dag's partitions, behind live work. It queues a few hundred at a time, and survives a restart."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.controls import is_runnable
from partwise.engine.decisions import coming_tick, queue_run
from partwise.engine.replay import is_rebuilding
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import Conflict, InvalidValue, NotFound, shown
from partwise.ledger import queries
from partwise.ledger.records import BACKFILL, CANCELLED, FAILED, QUEUED, SKIPPED, SUCCESS, WAITING, Backfill, Run
from partwise.partitions.formats import read_iso
from partwise.partitions.instants import ALWAYS, DAY, NEVER, SECOND, to_instant, to_wall
from partwise.partitions.zones import Zone, zone_of

PLANNING, PLANNED = "planning", "planned"
STATES_BY_CHOICE = {
    "missing": (WAITING, SKIPPED, CANCELLED),
    "failed": (FAILED,),
    "all": (WAITING, SKIPPED, CANCELLED, FAILED, SUCCESS),
}
_STEP = 250
_MOST_PREVIEWED = 2_000_000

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
    readers = [part.reader for route in dag.routes for part in route.parts() if part.reader]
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


def preview(work: Work, dag_name: str, selection: Selection) -> dict[str, Any]:
    dag = work.registry.graph.dag(dag_name)
    keys: list[str | None] = []
    cursor, total, not_ready, seen = None, 0, 0, 0
    while True:
        tallies, cursor = _next_targets(work, dag, selection, cursor)
        wanted, held = _sort_out(tallies, selection)
        keys += [tally.partition.key for tally in wanted[: limits.LISTED_MISSING - len(keys)]]
        total, not_ready, seen = total + len(wanted), not_ready + held, seen + len(tallies)
        if cursor is None:
            return {"dag": dag_name, "total": total, "not_ready": not_ready, "keys": keys}
        if seen > _MOST_PREVIEWED:
            raise InvalidValue(f"The range has more than {_MOST_PREVIEWED:,} partitions. Narrow it.", field="first")


def create(work: Work, actor: str, dag_name: str, selection: Selection) -> Backfill:
    backfill = Backfill(work.next_id("other"), work.registry.dag_ids[dag_name], selection, work.now, work.now)
    detail = {name: value for name, value in selection.items() if name in ("first", "last", "which", "force")}
    work.audit(actor, "backfill", dag_name, backfill=backfill.id, keys=selection.get("keys", [])[:20], **detail)
    step(work, backfill)
    return backfill


def step(work: Work, backfill: Backfill) -> None:
    dag = work.registry.dag_by_id(backfill.dag_id)
    backfill.due_at = None
    if dag is None:
        backfill.state = CANCELLED
    elif dag.error or is_rebuilding(work.state_of(dag)):
        backfill.due_at = work.now + SECOND
    # With enough runs queued it rests, and is due again when one of them starts.
    elif work.value(queries.BACKFILL_RUN_COUNT, backfill_id=backfill.id, state=QUEUED) < _STEP:
        tallies, backfill.cursor = _next_targets(work, dag, backfill.selection, backfill.cursor)
        wanted, held = _sort_out(tallies, backfill.selection)
        for tally in wanted:
            state_before = tally.partition.state if tally.is_open else None
            queue_run(work, tally.open().partition, "backfill", backfill.id).state_before = state_before
            tally.store()
        backfill.not_ready += held
        backfill.state, backfill.due_at = (PLANNED, None) if backfill.cursor is None else (PLANNING, work.now)
    work.backfills.save(backfill)


def cancel(work: Work, actor: str, backfill_id: int) -> Backfill:
    """Withdraw the runs that have not started, and leave their partitions as they were."""
    backfill = find(work, backfill_id)
    queued = work.runs.select(queries.BACKFILL_RUNS, backfill_id=backfill.id, state=QUEUED)
    if backfill.state != PLANNING and not queued:
        raise Conflict(f"Backfill {backfill.id} has nothing left to start.", field="backfill")
    for run in queued:
        if run.priority == BACKFILL:  # the others have become live work
            _withdraw(work, run)
    backfill.state, backfill.due_at = CANCELLED, None
    work.audit(actor, "cancel", work.registry.dag_names[backfill.dag_id], backfill=backfill.id)
    return work.backfills.save(backfill)


def _withdraw(work: Work, run: Run) -> None:
    assert run.partition_id is not None
    partition, dag = work.partitions.save(work.partitions[run.partition_id]), work.registry.dag_by_id(run.dag_id)
    partition.state, partition.revision = run.state_before or WAITING, run.revision - 1
    work.tx.change(queries.DELETE_RUN, id=run.id)
    work.runs.forget(run)
    if run.state_before is None and dag and not _open_anyway(tally := Tally(work, dag, partition)):
        tally.drop()
    elif partition.state == WAITING:
        work.partitions.save(partition).due_at = work.now


def _open_anyway(tally: Tally) -> bool:
    """Whether data, a waiver, a watermark or the clock would have opened the partition by now."""
    partition, state = tally.partition, tally.state
    if not tally.is_current or tally.has_waivers():
        return True
    if any(progress.touched or progress.declared for progress in tally.progress.values()):
        return True
    if partition.start_at is None or partition.end_at is None:
        return False
    passed = [(marks["floor"], marks["opened"]) for marks in state.feeds.values() if "through" in marks]
    if state.clock_since is not None:
        passed.append((state.clock_since, tally.work.now + 1))
    return any(start < partition.end_at and partition.start_at < end for start, end in passed)


def find(work: Work, backfill_id: int) -> Backfill:
    if not 0 < backfill_id < 2**62 or (backfill := work.backfills.find(backfill_id)) is None:
        raise NotFound(f"There is no backfill {backfill_id}.", field="backfill")
    return backfill


def _sort_out(tallies: list[Tally], selection: Selection) -> tuple[list[Tally], int]:
    """The partitions to run, and how many more would be if their inputs were ready or their tick had come."""
    states = STATES_BY_CHOICE[selection["which"]]
    chosen = [tally for tally in tallies if tally.partition.state in states]
    wanted = [tally for tally in chosen if selection["force"] or (is_runnable(tally) and not coming_tick(tally))]
    return wanted, len(chosen) - len(wanted)


def _next_targets(work: Work, dag: DagSpec, selection: Selection, cursor: Any) -> tuple[list[Tally], Any]:
    """The next partitions in the selection, open or not, and the cursor after them: None at the end."""
    dag_id = work.registry.dag_ids[dag.name]
    if "keys" in selection:
        done = (cursor or 0) + _STEP
        keys, cursor = selection["keys"][done - _STEP : done], done if done < len(selection["keys"]) else None
    elif "start" not in selection:
        bounds = {"first": cursor or selection["first"], "last": selection["last"]}
        found = work.partitions.select(queries.PARTITIONS_BY_KEY_RANGE, dag_id=dag_id, **bounds, limit=_STEP + 1)
        keys, cursor = [each.key for each in found[:_STEP]], found[_STEP].key if len(found) > _STEP else None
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
            queries.PARTITIONS_BY_DATE, dag_id=dag_id, after_date=date, after_id=after, end=end, limit=_STEP
        )
        return [each.key for each in found], [found[-1].date, found[-1].id] if len(found) == _STEP else None
    resumed = isinstance(cursor, int)
    later = dag.keys_over(max(start, cursor) if resumed else start, end)
    windows = list(islice(((at, keys) for at, keys in later if not resumed or at >= cursor), _STEP + 1))
    keys: list[str] = []
    for at, more in windows:
        if len(keys) >= _STEP:
            return keys, at
        keys += more
    return keys, None


def _in_range(tally: Tally, selection: Selection) -> bool:
    date, key = tally.partition.date, tally.partition.key or ""
    if date is None or not selection["start"] <= date < selection["end"]:
        return False
    return not selection.get("lane") or _lane(tally.dag, key, date) == selection["lane"]
