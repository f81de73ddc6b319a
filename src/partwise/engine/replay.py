"""Works a new or changed Dag's progress out again from the stored events, in steps that survive a restart.

`DagState.replay` goes through three phases, while ingest leaves the Dag alone:

1. `history`: apply the events from before the deploy (up to `until`), deciding nothing.
2. `settle`: decide each waiting partition. One that is ready, and was not open before, is skipped.
3. `live`: apply the events that came meanwhile, as live ones.
"""

from typing import Any

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine import watermarks
from partwise.engine.decisions import decide
from partwise.engine.feeding import Stored, feed
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import InvalidValue
from partwise.ledger import queries
from partwise.ledger.records import WAITING, DagState, EventRow
from partwise.planning.events import Event
from partwise.planning.placement import place

HISTORY, SETTLE, LIVE = "history", "settle", "live"
EVENTS_PER_STEP = 2_000
HITS_PER_STEP = 5_000


def start_over(work: Work, dag: DagSpec, state: DagState) -> None:
    # Events that an unfinished replay still owes to the Dag stay live ones.
    until = _live_after(work, state)
    state.feeds = {}
    cursor = 0 if dag.maps_keys else _before_next_run(work, state, until)
    state.replay = {"phase": HISTORY, "cursor": cursor, "until": until, "after": ""}
    work.tx.change(queries.DELETE_WARNINGS, dag_id=state.id)


def _before_next_run(work: Work, state: DagState, until: int) -> int:
    """A Dag without partitions has used its earlier events up. Only those gathered for its next run still count."""
    gathering = work.find_partition(state.id, NEXT_RUN)
    first = work.value(queries.FIRST_LINK, partition_id=gathering.id) if gathering else None
    return until if first is None else int(first) - 1


def decide_again(work: Work, state: DagState) -> None:
    """For a change that leaves progress as it is but moves deadlines."""
    if state.replay is None or state.replay["phase"] != HISTORY:
        until = _live_after(work, state)
        state.replay = {"phase": SETTLE, "cursor": until, "until": until, "after": ""}


def fall_behind(work: Work, state: DagState) -> None:
    """For a Dag whose mappers this process cannot load: one that can will catch up from here."""
    if state.replay is None:
        state.replay = {"phase": LIVE, "cursor": work.counters.event, "until": work.counters.event, "after": ""}
        state.due_at = work.now
        work.dag_states.save(state)


def is_rebuilding(state: DagState) -> bool:
    """Whether the Dag's progress is incomplete, so that nothing may be decided from it."""
    return state.replay is not None and state.replay["phase"] != LIVE


def step(work: Work, dag: DagSpec, state: DagState) -> None:
    replay = state.replay
    assert replay is not None
    if replay["phase"] == HISTORY and _apply_some(work, dag, replay, replay["until"]):
        replay["phase"] = SETTLE
        for marks in state.feeds.values():
            if "through" in marks:
                marks["swept"] = marks["through"]  # settling visits every waiting partition
    if replay["phase"] == SETTLE and _settle_some(work, dag, state, replay):
        replay["phase"] = LIVE
    if replay["phase"] == LIVE and _apply_some(work, dag, replay, work.counters.event):
        state.replay = None


def stored_event(row: EventRow, asset: str) -> Event:
    stretch, watermark = (row.start_at, row.end_at), (row.complete_through, row.writer)
    return Event(asset, row.key, *stretch, bool(row.final), *watermark, row.external_id, row.extra, bool(row.partial))


def _live_after(work: Work, state: DagState) -> int:
    return work.counters.event if state.replay is None else int(max(state.replay["until"], state.replay["cursor"]))


def _apply_some(work: Work, dag: DagSpec, replay: dict[str, Any], last: int) -> bool:
    """Apply the next events up to `last`. Returns whether there are no more."""
    rows: list[tuple[EventRow, str]] = []
    for asset in dag.upstream_assets:
        place_in_ledger = {"asset_id": work.registry.asset_ids[asset], "after": replay["cursor"]}
        rows += [(row, asset) for row in work.events(queries.EVENTS_AFTER, **place_in_ledger, limit=EVENTS_PER_STEP)]
    rows = sorted((each for each in rows if each[0].id <= last), key=lambda each: each[0].id)
    feeds = {
        asset: [use for use in work.registry.graph.consumers[asset] if use.dag is dag] for asset in dag.upstream_assets
    }
    stored, hits = [], 0
    for row, asset in rows[:EVENTS_PER_STEP]:
        event = stored_event(row, asset)
        placements = [place(event, use) for use in feeds[asset]]
        stored.append(Stored(row.id, event, row.asset_watermark, bool(row.history), placements))
        if (hits := hits + sum(len(placement.hits) for placement in placements)) >= HITS_PER_STEP:
            break
    feed(work, stored, replaying=replay["phase"] == HISTORY)
    finished = len(stored) == len(rows) < EVENTS_PER_STEP
    replay["cursor"] = last if finished else stored[-1].id
    return finished


def _settle_some(work: Work, dag: DagSpec, state: DagState, replay: dict[str, Any]) -> bool:
    waiting = work.partitions.select(
        queries.PARTITIONS_IN_STATE, dag_id=state.id, state=WAITING, after=replay["after"], limit=watermarks.STEP
    )
    for partition in waiting:
        replay["after"] = partition.key
        tally = Tally(work, dag, partition)
        untouched = not tally.is_current
        tally.renew()
        if untouched and not _still_belongs(tally):
            tally.drop()
        else:
            decide(tally)
    if len(waiting) == watermarks.STEP:
        return False
    watermarks.sweep(work, dag)
    return not watermarks.needs_sweep(state)


def _still_belongs(tally: Tally) -> bool:
    """For a waiting partition that no event feeds under the new mappers."""
    dag, key = tally.dag, tally.partition.key or ""
    if not dag.maps_keys or key == NEXT_RUN:
        return False
    try:
        dag.check_key(key)
    except InvalidValue:
        return False
    return dag.opens_by_clock or tally.has_waivers() or any(tally.standing(asset).done for asset in dag.inputs)
