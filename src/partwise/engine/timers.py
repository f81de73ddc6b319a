"""Does what has come due, a bounded amount in each transaction. A Dag whose timer fails holds up no other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from partwise import limits
from partwise.engine.actions.backfill import step_backfill
from partwise.engine.amending.former_inputs import step_marking
from partwise.engine.attempts.lines import requeue_dag
from partwise.engine.clock.catching_up import step_catching_up
from partwise.engine.clock.clock_set_back import set_timers_back
from partwise.engine.clock.reruns import step_reruns
from partwise.engine.clock.ticks import has_work_without_definition, set_dag_timer, step_clock
from partwise.engine.deploy.outdating import step_outdating
from partwise.engine.deploy.renaming import step_renaming
from partwise.engine.deploy.replay import step_replay
from partwise.engine.ingest.apply_watermarks import apply_watermarks
from partwise.engine.ingest.mapper_retries import retry_unplaced
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.backlog import step_backlog
from partwise.engine.savepoints import run_in_savepoint
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState, Phase
from partwise.partitions.instants import ALWAYS, MINUTE, NEVER, SECOND
from partwise.planning.dispatching import Capacity, Line
from partwise.planning.happenings import Hurried, Recheck

_DAGS_PER_STEP = 50
_ROWS_PER_STEP = 2_000


class Agenda(NamedTuple):
    """When there is next something to do."""

    timers: int
    delayed: int  # when the next retry or poll is due
    lines: dict[Line, int]  # those in which a Dag may wait for a worker, with since when the first has
    changes: int
    revocations: int
    starts: int
    additions: int  # differs after runs or tasks were added, and not after they were only started

    def next_claim(self, capacity: Capacity) -> int:
        """Return when these workers may take a task that is in line now."""
        return min((capacity.takes_from(line, since) for line, since in self.lines.items()), default=NEVER)


def agenda_of(tx: Transaction) -> Agenda:
    """Call it last: it counts the change that this transaction is about to commit."""
    spread(tx)
    timers, delayed, any_in_line = tx.ledger.upcoming()
    counters = tx.ledger.counters
    lines = {line: first.since for line, first in tx.ledger.dag_queue.firsts().items()} if any_in_line else {}
    changes = counters.changes + bool(tx.ledger.rows_changed())
    return Agenda(
        ALWAYS if _clock_is_behind(tx) else timers,
        delayed,
        lines,
        changes,
        counters.revocations,
        counters.start,
        counters.run + counters.attempt - counters.start,
    )


def fire_due(tx: Transaction) -> None:
    ledger = tx.ledger
    if _clock_is_behind(tx):
        set_timers_back(tx)
    due: dict[int, list[int]] = defaultdict(list)
    for row in ledger.partitions.due(tx.now, limits.PARTITIONS_IN_A_STEP):
        due[row.dag_id].append(row.id)
    _fire_some(tx, ((dag_id, partial(_recheck, tx, dag_id, ids)) for dag_id, ids in due.items()))
    _step_some(tx, ledger.dag_states.due(tx.now, _DAGS_PER_STEP))
    for backfill in ledger.backfills.due(tx.now, 1):
        if again := run_in_savepoint(tx, backfill.dag_id, partial(step_backfill, tx, backfill)):
            ledger.backfills.save(ledger.backfills[backfill.id]).due_at = again


def step_replays(tx: Transaction) -> int | None:
    """Go on only with the Dags that are behind their events. Return when the next step is due, or None if none is."""

    def going_on() -> list[DagState]:
        states = ((state, tx.registry.dag_by_id(state.id)) for state in tx.ledger.dag_states.behind())
        return [state for state, dag in states if (state.unmarked or (dag and not dag.error)) and not state.timer_error]

    _step_some(tx, [state for state in going_on() if (state.due_at or 0) <= tx.now][:_DAGS_PER_STEP])
    return min((state.due_at or 0 for state in going_on()), default=None)


def hurry_reruns(tx: Transaction) -> bool:
    """Start the pending re-runs of the Dag furthest upstream, so that those below run once. False if there is none."""
    pending = tx.ledger.partitions.with_rerun_after(tx.now)
    for name in tx.registry.graph.order:
        dag = tx.registry.graph.dags[name]
        dag_id = tx.registry.dag_ids[name]
        if dag.error is None and (own := [row for row in pending if row.dag_id == dag_id]):
            for row in own:
                apply(Partition(tx, row), Hurried())
            return True
    return False


def _clock_is_behind(tx: Transaction) -> bool:
    return tx.clock_was_ahead and tx.ledger.counters.clock > tx.now


def _step_some(tx: Transaction, states: Sequence[DagState]) -> None:
    _fire_some(tx, [(state.id, partial(_step_dag, tx, state.id)) for state in states])


def _fire_some(tx: Transaction, timers: Iterable[tuple[int, Callable[[], None]]]) -> None:
    """Fire timers, each with the id of its Dag, until a step's work is done."""
    most_rows = tx.ledger.rows_changed() + _ROWS_PER_STEP
    most_work = tx.work + limits.WORK_IN_A_STEP
    for dag_id, timer in timers:
        run_in_savepoint(tx, dag_id, timer)
        if tx.ledger.rows_changed() >= most_rows or tx.work >= most_work:
            break


def _recheck(tx: Transaction, dag_id: int, partition_ids: Sequence[int]) -> None:
    dag = tx.registry.dag_by_id(dag_id)
    replay = tx.ledger.dag_states[dag_id].replay
    # The events that a replay has yet to apply may be just what a deadline is about to go without.
    delay = MINUTE if dag and dag.error else SECOND if replay and replay.phase is not Phase.HISTORY else 0
    most_work = tx.work + limits.PARTITIONS_IN_A_STEP * limits.PARTITION_WORK
    for row in map(tx.ledger.partitions.__getitem__, partition_ids):
        if tx.work > most_work:
            return
        if row.spreading:
            row.spreading = False
            tx.trust_changed[row.id] = None
        if delay:
            tx.ledger.partitions.save(row).due_at = tx.now + delay
        else:
            apply(Partition(tx, row), Recheck())


def _step_dag(tx: Transaction, dag_id: int) -> None:
    dag = tx.registry.dag_by_id(dag_id)
    state = tx.ledger.dag_states[dag_id]
    step_renaming(tx, state)
    step_marking(tx, state)
    step_backlog(tx, dag_id)
    if dag is None or dag.error:
        when_idle = tx.now + MINUTE if dag else None
        tx.ledger.dag_states.save(state).due_at = tx.now if has_work_without_definition(tx, state) else when_idle
        return
    goes_on_at = step_replay(tx, dag, state, state.replay) if state.replay else tx.now
    retry_unplaced(tx, dag, state)
    if state.replay is None:
        apply_watermarks(tx, dag)
        step_outdating(tx, dag, state)
        step_catching_up(tx, dag, state)
        step_clock(tx, dag, state)
        step_reruns(tx, dag, state)
    if dag.latest_only:
        requeue_dag(tx, dag_id)  # it starts nothing while it may have newer runs to come
    set_dag_timer(tx, state)
    state.due_at = state.due_at and max(state.due_at, goes_on_at)
