"""Starts runs and hands their attempts to workers. A run starts only when a worker is free for it."""

import secrets
from typing import NamedTuple

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.attempts.lines import line_up_for_attempt, requeue_dag, requeue_those_waiting_for
from partwise.engine.attempts.pools import park_if_blocked, slot_for, wake_runs
from partwise.engine.attempts.strays import strays_in_the_way
from partwise.engine.attempts.transitions import tell_attempt
from partwise.engine.ingest.watching import waits_for_backlog
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.start_replay import fall_behind
from partwise.engine.runs.assignments import assignment_of
from partwise.engine.runs.batches import fill_batch
from partwise.engine.runs.failed_tasks import results_to_keep, take_over
from partwise.engine.runs.latest_only import skip_overtaken
from partwise.engine.runs.on_change import drop_needless_version_run, wait_for_upstream
from partwise.engine.runs.results import advance_run, begin_tasks
from partwise.engine.runs.starting import start_run
from partwise.engine.savepoints import run_in_savepoint
from partwise.engine.transaction import Transaction
from partwise.execution.wire import Assignment
from partwise.ledger.attempts import Attempt
from partwise.ledger.dag_queue import InLine
from partwise.ledger.runs import Run
from partwise.planning import attempt_life as on
from partwise.planning.dispatching import Capacity, DagActivity, Line, what_blocks_runs
from partwise.planning.reasons import Blocker
from partwise.planning.states import AttemptState, Priority

_RUNS_READ_AHEAD = 6
_ROUNDS = 500  # bounds a transaction when many runs end without needing a worker


class Claimant(NamedTuple):
    """Says whose workers take the attempts."""

    owner: int
    lease_ends_at: int | None = None


class _Turn(NamedTuple):
    line: Line
    dag_id: int
    waiting_since: int  # what the Dag's wait counts from, if it stays in line


def claim(tx: Transaction, claimant: Claimant, capacity: Capacity) -> list[Assignment]:
    """Claim an attempt for each free worker. Live work goes first, and the Dags take turns, a task at a time."""
    claimed = list[Assignment]()
    most_work = tx.work + limits.WORK_IN_A_STEP
    for _ in range(_ROUNDS):
        spread(tx)
        if (claimed and tx.work > most_work) or (turn := _whose_turn(tx, capacity)) is None:
            break
        has_custom_code = tx.registry.dag_by_id(turn.dag_id) in tx.registry.graph.with_custom_code
        for assignment in (_claim_in_savepoint if has_custom_code else _claim_one)(tx, turn, claimant):
            claimed.append(assignment)
            runs_backfill = capacity.runs_backfill or assignment.is_backfill
            capacity = capacity._replace(free=capacity.free - 1, runs_backfill=runs_backfill)
    return claimed


def _whose_turn(tx: Transaction, capacity: Capacity) -> _Turn | None:
    firsts = tx.ledger.dag_queue.firsts() if capacity.free else {}
    open_lines = [line for line, first in firsts.items() if capacity.takes_from(line, first.since) <= tx.now]
    if not open_lines:
        return None
    line = min(open_lines, key=lambda line: (line.priority, firsts[line].place))
    first = firsts[line]
    # A backfill that has had to wait for the last worker does not wait as long again for each of its tasks.
    is_starved = line.priority is Priority.BACKFILL and capacity.is_down_to_last
    return _Turn(line, first.dag_id, first.since if is_starved else tx.now)


def _claim_one(tx: Transaction, turn: _Turn, claimant: Claimant) -> list[Assignment]:
    attempt = _take_turn(tx, turn)
    return [assigned] if attempt and (assigned := _assign(tx, attempt, claimant)) else []


def _claim_in_savepoint(tx: Transaction, turn: _Turn, claimant: Claimant) -> list[Assignment]:
    """Claim one Dag's next attempt in a savepoint.

    If its mappers do not answer, the Dag leaves the line. The end of a replay brings it back.
    """
    claimed: list[Assignment] = []
    if again := run_in_savepoint(tx, turn.dag_id, lambda: claimed.extend(_claim_one(tx, turn, claimant))):
        fall_behind(tx, state := tx.ledger.dag_states[turn.dag_id])
        state.due_at = again
        tx.ledger.dag_queue.leave(turn.line, turn.dag_id)
        return []
    return claimed


def resume_dispatch(tx: Transaction, dag_id: int) -> None:
    """Let a Dag start what it held back while it was paused, replaying, at its limit, or under other pools."""
    wake_runs(tx, dag_id)
    requeue_dag(tx, dag_id)
    requeue_those_waiting_for(tx, dag_id)
    for run in tx.ledger.runs.running(dag_id):
        for attempt in tx.ledger.attempts.of_run(run.id):
            if attempt.life.stage is on.Stage.PARKED:
                tell_attempt(tx, attempt, on.Held())  # so that it asks its pool again, which may have changed
            if attempt.life.stage is on.Stage.HELD:
                tell_attempt(tx, attempt, on.Released())
            elif attempt.life.stage is on.Stage.IN_LINE:
                line_up_for_attempt(tx, attempt)


def _take_turn(tx: Transaction, turn: _Turn) -> Attempt | None:
    """Return the next task of a run that has started, or else the first of the Dag's next run.

    The Dag goes to the back of the line, or leaves it if it has nothing more.
    """
    ledger = tx.ledger
    line, dag_id, waiting_since = turn
    number = ledger.counters.next_start()
    in_line = ledger.attempts.next_in_line(dag_id, line)
    dag = tx.registry.dag_by_id(dag_id)
    may_start_run = dag and not in_line and line.queue in dag.task_order.first_queues
    queued = _startable_runs(tx, dag, line.priority) if dag and may_start_run else []
    ledger.dag_queue.leave(line, dag_id)
    if in_line or queued[1:]:
        ledger.dag_queue.join(line, InLine(dag_id, number, waiting_since))
    if not (dag and queued):
        return in_line
    if dag.pools and park_if_blocked(tx, dag, queued[0]):
        return None
    _read_ahead(tx, queued[0])
    kept = results_to_keep(tx, dag, run := queued[0])
    if not start_run(tx, dag, run, number):
        return None
    fill_batch(tx, dag, run)
    return begin_tasks(tx, dag, run, take_over(tx, dag, run, kept), line.queue)


def _startable_runs(tx: Transaction, dag: DagSpec, priority: Priority) -> list[Run]:
    """Return the Dag's next two runs, if it may start any."""
    state = tx.state_of(dag)
    if dag.error:
        fall_behind(tx, state)
    blocker = blocker_of(tx, dag)
    may_skip = dag.latest_only and priority is Priority.LIVE and blocker in (None, Blocker.MAX_ACTIVE_RUNS)
    if (may_skip and not skip_overtaken(tx, dag)) or blocker:
        return []
    drop_needless_version_run(tx, dag)
    return [run for run in tx.ledger.runs.next_queued(state.id, priority, limit=2) if not run.parked]


def blocker_of(tx: Transaction, dag: DagSpec) -> Blocker | None:
    """Gather what is going on in a Dag, and return what keeps it from starting a run."""
    state = tx.state_of(dag)
    activity = DagActivity(
        paused=state.paused,
        replaying=state.replay is not None,
        being_marked=dag.runs_in_order and tx.ledger.backfills.any_marking(state.id),
        has_backlog=waits_for_backlog(tx, dag) or _waits_for_tasks_events(tx, dag),
        awaits_upstream=wait_for_upstream(tx, dag) is not None,
        running=tx.ledger.runs.running_count(state.id),
    )
    return what_blocks_runs(dag, activity)


def _waits_for_tasks_events(tx: Transaction, dag: DagSpec) -> bool:
    """Tell whether events are still to be stored that one of a Dag's tasks has reported, or that the Dag reads."""
    registry = tx.registry
    return any(
        registry.dag_names[owner.dag_id] == dag.name or registry.asset_names[owner.asset_id] in dag.upstream_assets
        for owner in tx.ledger.backlog_owners()
    )


def _read_ahead(tx: Transaction, run: Run) -> None:
    """Read the partitions of a Dag's next runs together with those of this one, since it may get the next turns too."""
    if not tx.ledger.partitions.holds_run(run.id):
        following = tx.ledger.runs.next_queued(run.dag_id, run.priority, _RUNS_READ_AHEAD)
        tx.ledger.partitions.preload_runs(queued.id for queued in following)


def _assign(tx: Transaction, attempt: Attempt, claimant: Claimant) -> Assignment | None:
    """Give an attempt to a worker, unless it must wait. A job's further calls never wait, since the job goes on."""
    run = tx.ledger.runs[attempt.run_id]
    code = tx.registry.code_of(run)
    share = None
    if attempt.state is AttemptState.READY:
        if code is None or tx.registry.dag_by_id(run.dag_id) is None:
            advance_run(tx, run, attempt)  # which fails it
            return None
        if attempt.task not in code.dag.tasks:
            tell_attempt(tx, attempt, on.Cancelled("The task was removed from the Dag."))
            advance_run(tx, run, attempt)
            return None
        if tx.ledger.dag_states[run.dag_id].paused or strays_in_the_way(tx, run):
            tell_attempt(tx, attempt, on.Held())
            return None
        share, has_room = slot_for(tx, attempt, code.dag.tasks[attempt.task].pool, run.key)
        if share and not has_room:
            tell_attempt(tx, attempt, on.Parked(share))
            return None
    assert code is not None
    tell_attempt(tx, attempt, on.Claimed(secrets.token_urlsafe(18), claimant.owner, share, claimant.lease_ends_at))
    return assignment_of(tx, code, run, attempt)
