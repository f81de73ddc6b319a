"""Starts runs and hands their attempts to workers. A run starts only when a worker is free for it."""

import secrets

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine import turns
from partwise.engine.runs import advance_run
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.execution.wire import Assignment
from partwise.ledger import queries
from partwise.ledger.records import CANCELLED, PLANNING, READY, RUNNING, SUCCESS, Attempt, DagState, Run
from partwise.partitions.instants import NEVER

_ROUNDS = 500  # bounds a transaction when many runs end without needing a worker


def claim(work: Work, owner: int, count: int) -> list[Assignment]:
    """Up to `count` attempts. Live work goes first, and runs that have started go before those that have not."""
    claimed: list[Assignment] = []
    for _ in range(_ROUNDS):
        if len(claimed) == count or (attempts := _next_attempts(work, count - len(claimed))) is None:
            break
        claimed += filter(None, (_assign(work, attempt, owner) for attempt in attempts))
    return claimed


def release(work: Work, state: DagState) -> None:
    """Let a Dag start what it held back while it was paused, replaying or at its limit."""
    turns.rejoin(work, state.id)
    for run in work.runs.select(queries.RUNNING_RUNS, dag_id=state.id):
        release_attempts(work, run)


def release_attempts(work: Work, run: Run) -> None:
    for attempt in work.attempts.select(queries.ATTEMPTS_OF_RUN, run_id=run.id):
        if attempt.state == READY and attempt.due_at == NEVER:
            work.attempts.save(attempt).due_at = work.now


def _next_attempts(work: Work, most: int) -> list[Attempt] | None:
    """None if nothing waits for a worker. It may be empty though more does."""
    for priority, attempt_at, dag_id in work.lines():
        if attempt_at <= work.now:
            return work.attempts.select(queries.ATTEMPTS_READY, priority=priority, now=work.now, limit=most)
        if dag_id is not None:
            return _take_turn(work, dag_id, priority)[:most]
    return None


def _take_turn(work: Work, dag_id: int, priority: int) -> list[Attempt]:
    """Start the Dag's next run, if it may. It stays in line only if it has another."""
    dag, state, queued = work.registry.dag_by_id(dag_id), work.dag_states[dag_id], []
    if dag and not state.paused and state.replay is None:
        queued = work.runs.select(queries.NEXT_QUEUED, dag_id=dag_id, priority=priority, limit=2)
    if not (dag and queued) or work.tx.value(queries.RUNNING_COUNT, dag_id=dag_id) >= dag.max_active_runs:
        turns.leave(work, dag_id, priority)
        return []
    queued[0].start_order = work.next_id("start")
    (turns.go_to_back if queued[1:] else turns.leave)(work, dag_id, priority)
    return _start(work, dag, queued[0])


def _start(work: Work, dag: DagSpec, run: Run) -> list[Attempt]:
    run.state, run.started_at = RUNNING, work.now
    run.last_event = work.counters.event
    if run.partition_id is not None:
        partition = work.partitions.save(work.partitions[run.partition_id])
        tally = Tally(work, dag, partition)
        run.generation = partition.generation
        if tally.is_current:
            run.missing = (tally.missing() or None) if dag.maps_keys else None
            run.partial = bool(run.missing) or any(progress.partial for progress in tally.progress.values())
            partition.frozen = None
        partition.state, partition.stale, partition.rerun_at = RUNNING, False, None
        partition.partial |= run.partial
        if partition.first_started_at is None:
            partition.first_started_at = work.now
        if partition.key == NEXT_RUN:
            work.close_next_run(partition)
        work.partitions.save(partition)
    if run.backfill_id is not None and (backfill := work.backfills[run.backfill_id]).state == PLANNING:
        work.backfills.save(backfill).due_at = work.now
    return advance_run(work, work.runs.save(run), [])


def _assign(work: Work, attempt: Attempt, owner: int) -> Assignment | None:
    run = work.runs[work.attempts.save(attempt).run_id]
    dag = work.registry.dag_by_id(run.dag_id)
    if dag is None:
        advance_run(work, run)  # which fails it
    elif attempt.task not in dag.tasks:
        attempt.state, attempt.ended_at, attempt.error = CANCELLED, work.now, "The task was removed from the Dag."
        advance_run(work, run)
    elif work.dag_states[run.dag_id].paused:
        attempt.due_at = NEVER
    elif attempt.state == READY:
        attempt.state, attempt.token, attempt.owner = RUNNING, secrets.token_urlsafe(18), owner
        attempt.started_at = work.now
        return _assignment(work, dag, run, attempt)
    return None


def _assignment(work: Work, dag: DagSpec, run: Run, attempt: Attempt) -> Assignment:
    task, graph = dag.tasks[attempt.task], work.registry.graph
    partition = None if run.partition_id is None else work.partitions[run.partition_id]
    earlier = work.attempts.select(queries.ATTEMPTS_OF_RUN, run_id=run.id) if task.reads else []
    return Assignment(
        attempt=attempt.id,
        token=attempt.token or "",
        definitions=work.registry.sources_of[dag.name],
        dag=dag.name,
        task=task.id,
        run=run.id,
        revision=run.revision,
        partition_key=run.key,
        date=partition.date if partition else None,
        start=partition.start_at if partition else None,
        end=partition.end_at if partition else None,
        timezone=(partition and partition.zone) or "UTC",
        missing=run.missing or {},
        partial=run.partial,
        inputs=dag.input_assets,
        outlets=task.outlets,
        assets={name: graph.assets[name].document for name in (*dag.input_assets, *task.outlets, *task.inlets)},
        results={each.task: each.result for each in earlier if each.state == SUCCESS and each.task in task.reads},
        keeps_result=any(task.id in other.reads for other in dag.tasks.values()),
        emits_without_key=not dag.partitioned_at_runtime,
        timeout=task.timeout,
        run_name=run.name,
    )
