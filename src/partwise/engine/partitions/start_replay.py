"""Starts a Dag's replay, whose steps are in `deploy.replay`."""

from collections.abc import Sequence

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState, Phase, Replay
from partwise.planning.placement import Position


def count_again(tx: Transaction, *dags: DagSpec, live_after: int | None = None) -> None:
    """Void the Dags' progress, to be worked out from the stored events. Those after `live_after` count as live."""
    states = [tx.state_of(dag) for dag in dags]
    for dag, state in zip(dags, states, strict=True):
        until = last_event_applied(tx, state) if live_after is None or state.replay else live_after
        cursor = 0 if dag.maps_keys else _before_next_run(tx, state, until)
        state.generation = state.generation + 1
        state.watermarks = {}
        state.amended = None
        _start(tx, state, Replay(Phase.HISTORY, cursor, until))
    if ids := [state.id for state in states]:
        tx.ledger.shared_events.delete_of_dags(ids)
        tx.ledger.warnings.clear(ids)


def decide_again(tx: Transaction, state: DagState) -> None:
    """Have a Dag's waiting partitions decided again, after a change that moves deadlines and leaves
    progress as it is.
    """
    if state.replay is None or state.replay.phase is not Phase.HISTORY:
        until = last_event_applied(tx, state)
        owed = state.replay or Replay(Phase.LIVE, until, until)
        _start(tx, state, Replay(Phase.SETTLE, until, until, "", owed.unfinished, owed.amending))


def compare_readings(tx: Transaction, dag_id: int) -> None:
    """Have each of a Dag's partitions compared with what its last success read. `deploy.outdating` has the steps."""
    state = tx.ledger.dag_states.save(tx.ledger.dag_states[dag_id])
    state.outdating_after = 0
    state.due_at = tx.now


def fall_behind(tx: Transaction, state: DagState) -> None:
    """Leave the events from here on to a replay: they are too much work, or need mappers that may not answer."""
    if state.replay is None:
        _start(tx, state, Replay(Phase.LIVE, tx.ledger.counters.event, tx.ledger.counters.event))
        tx.has_left_work = True


def go_on_in_steps(tx: Transaction, state: DagState, event_id: int, unfinished: dict[str, Position]) -> None:
    """Leave the rest of an event to a replay, and all later ones. With nothing `unfinished`, it was not begun."""
    replay = state.replay or Replay(Phase.LIVE, event_id - 1, event_id - 1)
    replay.cursor = event_id - 1
    replay.unfinished = unfinished
    _start(tx, state, replay)


def go_on_amending(tx: Transaction, state: DagState, amendment_id: int, position: Sequence[int] | None) -> None:
    """Leave the rest of an amendment to a replay, which applies it in steps. With no `position`, it was not begun."""
    _start(tx, state, Replay(Phase.LIVE, amendment_id - 1, amendment_id - 1, amending=position))
    tx.has_left_work |= position is None


def last_event_applied(tx: Transaction, state: DagState) -> int:
    """Return the id of the last event that a Dag has counted.

    If a replay is unfinished, the later ones are still owed to it as live ones.
    """
    return tx.ledger.counters.event if state.replay is None else max(state.replay.until, state.replay.cursor)


def _start(tx: Transaction, state: DagState, replay: Replay) -> None:
    state.replay = replay
    state.due_at = tx.now
    tx.ledger.dag_states.save(state)


def _before_next_run(tx: Transaction, state: DagState, until: int) -> int:
    """Return the id of the last event that a Dag with no partitions has used up.

    Only those gathered for its next run still count.
    """
    gathering = tx.ledger.partitions.by_key(state.id, NEXT_RUN)
    first = tx.ledger.links.first_event(gathering.id) if gathering else None
    return until if first is None else first - 1
