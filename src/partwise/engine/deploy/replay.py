"""Works a new or changed Dag's progress out again from the stored events, in steps that survive a restart.

A replay goes through the phases of `ledger.dag_states.Phase`. Meanwhile ingest stores events and leaves the Dag alone.
"""

from partwise import limits
from partwise.catalog.graph import Consumer
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.amending.applying import amend
from partwise.engine.ingest.applying import Placed, apply_events
from partwise.engine.ingest.sweep import sweep
from partwise.engine.partitions.opening import drop_partition, renew
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.dispatch import resume_dispatch
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.ledger.dag_states import DagState, Phase, Replay
from partwise.ledger.partitions import KeyPaging
from partwise.planning.events import Event
from partwise.planning.happenings import Recheck
from partwise.planning.placement import Placement, Position, place
from partwise.planning.states import State

EVENTS_PER_STEP = 2_000
HITS_PER_STEP = 5_000


def step_replay(tx: Transaction, dag: DagSpec, state: DagState, replay: Replay) -> None:
    """Any phase may find that a custom window has changed, which puts another replay in this one's place."""
    if replay.phase is Phase.HISTORY and _renew_held_reruns(tx, state):
        return
    if replay.phase is Phase.HISTORY and _apply_some(tx, dag, replay, replay.until) and state.replay is replay:
        replay.phase = Phase.SETTLE
        for source in dag.inputs.values():
            tx.ledger.definitions.delete_former_input(state.id, source.digest)
        for applied in state.watermarks.values():
            if applied.through is not None:
                applied.swept = applied.through  # settling visits every waiting partition
    if replay.phase is Phase.SETTLE and _settle_some(tx, dag, state, replay) and state.replay is replay:
        replay.phase = Phase.LIVE
    if replay.phase is Phase.LIVE and _apply_some(tx, dag, replay, tx.ledger.counters.event) and state.replay is replay:
        state.replay = None
        tx.ledger.partitions.wake_unsettled(state.id, tx.now)
        resume_dispatch(tx, state.id)


def _renew_held_reruns(tx: Transaction, state: DagState) -> bool:
    """Count afresh those that wait for what was taken back, which no event may feed. Returns whether to go on."""
    rows = tx.ledger.partitions.uncounted_reruns(state.id, state.generation, limits.PARTITIONS_IN_A_STEP)
    for row in rows:
        renew(Partition(tx, row)).save_progress()
    return len(rows) == limits.PARTITIONS_IN_A_STEP


def _apply_some(tx: Transaction, dag: DagSpec, replay: Replay, last: int) -> bool:
    """Apply the next events up to `last`, or go on with the next amendment. Returns whether there are no more."""
    each = (tx.ledger.amendments.of_asset(asset, replay.cursor, 1) for asset in dag.upstream_assets)
    amendment = min((one for own in each for one in own if one.id <= last), default=None)
    if amendment is None:
        return _apply_events(tx, dag, replay, last)
    if replay.cursor < amendment.id - 1:
        _apply_events(tx, dag, replay, amendment.id - 1)
    else:
        replay.amending = amend(tx, dag, amendment, replay.amending, history=replay.phase is Phase.HISTORY)
        replay.cursor = replay.cursor if replay.amending else amendment.id
    return False


def _apply_events(tx: Transaction, dag: DagSpec, replay: Replay, last: int) -> bool:
    found = (tx.ledger.events.to_replay(asset, replay.cursor, EVENTS_PER_STEP) for asset in dag.upstream_assets)
    events = sorted((stored for each in found for stored in each if stored.id <= last), key=lambda stored: stored.id)
    consumers = {
        asset: [each for each in tx.registry.graph.consumers[asset] if each.dag is dag] for asset in dag.upstream_assets
    }
    placed, hits = list[Placed](), 0
    for stored in events[:EVENTS_PER_STEP]:
        placements = _placements(stored.event, consumers[stored.event.asset], {} if placed else replay.unfinished)
        placed.append((stored, placements))
        hits += sum(len(placement.hits) for placement in placements)
        if hits >= HITS_PER_STEP or any(placement.rest is not None for placement in placements):
            break
    finished = len(placed) == len(events) < EVENTS_PER_STEP
    replay.cursor, replay.unfinished = last if finished else events[len(placed) - 1].id, {}
    tx.ledger.partitions.preload({stored.origin.partition_id or 0 for stored, _ in placed} - {0})
    apply_events(tx, placed, replaying_history=replay.phase is Phase.HISTORY)  # a wide event sets the cursor back
    return finished and not replay.unfinished


def _placements(event: Event, consumers: list[Consumer], unfinished: dict[str, Position]) -> list[Placement]:
    if unfinished:
        return [place(event, each, unfinished[each.input.name]) for each in consumers if each.input.name in unfinished]
    return [place(event, each) for each in consumers]


def _settle_some(tx: Transaction, dag: DagSpec, state: DagState, replay: Replay) -> bool:
    """Decide the next waiting partitions. Returns whether all are decided, and the watermarks laid over them."""
    paging = KeyPaging(limits.PARTITIONS_IN_A_STEP, (state.id, replay.after))
    waiting = tx.ledger.partitions.page(paging, state.id, state=State.WAITING)
    for row in waiting:
        replay.after, unfed = row.key or "", row.generation != state.generation
        if dag.asset_inputs:  # an asset may have been given a period
            row.set_dating(tx.registry.graph.dating(dag, replay.after))
        partition = renew(Partition(tx, row))
        if unfed and not _still_belongs(partition, dag):
            drop_partition(partition)
        else:
            apply(partition, Recheck())
    if len(waiting) == limits.PARTITIONS_IN_A_STEP:
        return False
    sweep(tx, dag)
    return not any(applied.needs_sweep for applied in state.watermarks.values())


def _still_belongs(partition: Partition, dag: DagSpec) -> bool:
    """For a waiting partition that no event feeds under the new mappers."""
    if partition.tx.ledger.runs.count_of(partition.row.id):
        return True
    if not dag.maps_keys or partition.key == NEXT_RUN:
        return False
    try:
        dag.check_key(partition.key)
    except InvalidValue:
        return False
    if not dag.asset_inputs:
        return True  # a tick or an operator opened it, and it waits for its past
    inputs = partition.inputs
    own = (source.name for source in dag.asset_inputs if not source.is_looked_up)
    excused = any(inputs.standing(name).done & ~inputs.each[name].layout.excused for name in own)
    is_next = dag.past is not None and not inputs.awaits_past()
    return dag.opens_by_clock or excused or is_next or bool(partition.tx.ledger.waivers.of_partition(partition.row.id))
