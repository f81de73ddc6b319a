"""Starts runs and hands their attempts to workers. A run starts only when a worker is free for it."""

import secrets

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.partitions.doubt import spread
from partwise.engine.partitions.opening import renew
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.recount import fall_behind
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.results import advance_run, requeue_dag
from partwise.engine.transaction import Transaction
from partwise.execution.wire import Assignment
from partwise.ledger.attempts import Attempt
from partwise.ledger.links import LATEST
from partwise.ledger.partitions import PartitionRow
from partwise.ledger.runs import Run
from partwise.partitions.instants import NEVER
from partwise.planning.happenings import Recheck, WorkerFree
from partwise.planning.states import AttemptState, BackfillState, Priority, RunCause, RunState, State

_ROUNDS = 500  # bounds a transaction when many runs end without needing a worker


def queue_keyless_run(tx: Transaction, dag_id: int, cause: RunCause, at: int) -> Run:
    run = Run(tx.ledger.counters.next_run(), dag_id, None, 1, cause, Priority.LIVE, at, tx.now)
    tx.ledger.dag_queue.join(dag_id, run.priority, tx.ledger.counters.start)
    return tx.ledger.runs.save(run)


def claim(tx: Transaction, owner: int, count: int) -> list[Assignment]:
    """Up to `count` attempts. Live work goes first, and runs that have started go before those that have not."""
    claimed: list[Assignment] = []
    for _ in range(_ROUNDS):
        spread(tx)
        if len(claimed) == count or (attempts := _next_attempts(tx, count - len(claimed))) is None:
            break
        claimed += filter(None, (_assign(tx, attempt, owner) for attempt in attempts))
    return claimed


def resume_dispatch(tx: Transaction, dag_id: int) -> None:
    """Let a Dag start what it held back while it was paused, replaying or at its limit."""
    requeue_dag(tx, dag_id)
    for run in tx.ledger.runs.running(dag_id):
        for attempt in tx.ledger.attempts.of_run(run.id):
            if attempt.state is AttemptState.READY and attempt.due_at == NEVER:
                tx.ledger.attempts.save(attempt).due_at = tx.now


def _next_attempts(tx: Transaction, most: int) -> list[Attempt] | None:
    """None if nothing waits for a worker. It may be empty though more does."""
    for priority, attempt_at, dag_id in tx.ledger.upcoming().demands:
        if attempt_at <= tx.now:
            return tx.ledger.attempts.ready(priority, tx.now, most)
        if dag_id is not None:
            return _start_next_run(tx, dag_id, priority)[:most]
    return None


def _start_next_run(tx: Transaction, dag_id: int, priority: Priority) -> list[Attempt]:
    """Start the Dag's next run, if it may. The Dag stays in the queue only if it has another."""
    ledger, queued = tx.ledger, []
    dag, state = tx.registry.dag_by_id(dag_id), ledger.dag_states[dag_id]
    if dag and dag.error:
        fall_behind(tx, state)
    if dag and not state.paused and state.replay is None:
        queued = ledger.runs.next_queued(dag_id, priority, limit=2)
    if not (dag and queued) or ledger.runs.running_count(dag_id) >= dag.max_active_runs:
        ledger.dag_queue.leave(dag_id, priority)
        return []
    start_order = ledger.counters.next_start()
    if queued[1:]:
        ledger.dag_queue.move(dag_id, priority, start_order)
    else:
        ledger.dag_queue.leave(dag_id, priority)
    run = queued[0]
    if not all([_start_partition(tx, dag, run, row) for row in ledger.partitions.of_run(run.id)]):  # noqa: C419
        return []
    run.state, run.started_at, run.start_order = RunState.RUNNING, tx.now, start_order
    run.last_event = ledger.counters.event
    if run.backfill_id is not None and (backfill := ledger.backfills[run.backfill_id]).state is BackfillState.PLANNING:
        ledger.backfills.save(backfill).due_at = tx.now
    return advance_run(tx, ledger.runs.save(run), [])


def _start_partition(tx: Transaction, dag: DagSpec, run: Run, row: PartitionRow) -> bool:
    """Start a run on one of its partitions. Returns False if the lifecycle takes the run back instead."""
    partition = Partition(tx, row)
    if dag.maps_keys and row.generation != partition.dag_state.generation:
        renew(partition)  # no event feeds it under the present mappers, and its run must say so
        partition.save_progress()
    inputs = partition.inputs.each.values()
    missing = partition.missing_by_asset() if dag.maps_keys else {}
    latest = {source: newest for source in dag.latest_inputs if (newest := tx.ledger.events.newest_final(source.asset))}
    partial = (
        bool(missing) or any(each.progress.partial for each in inputs) or any(e.event.partial for e in latest.values())
    )
    apply(partition, WorkerFree(tx.ledger.counters.event, partial))
    if partition.life.state is not State.RUNNING:
        return False
    run.generation, run.missing, run.partial = row.generation, missing or None, partial
    for source, newest in latest.items():
        tx.ledger.links.add_if_new(
            (row.id, row.generation, tx.registry.asset_ids[source.asset], newest.id, LATEST, True)
        )
    if row.frozen or row.doubts or row.life.revision > 1:
        _note_what_it_reads(partition)
    if row.key == NEXT_RUN:
        tx.ledger.partitions.release_key(row)  # the events from now on are gathered for another run
    return True


def _note_what_it_reads(partition: Partition) -> None:
    partition.row.frozen = None
    partition.forget_former_parents()
    for name, each in partition.inputs.each.items():
        each.progress.ran_without = partition.inputs.failed(name)
    apply(partition, Recheck())


def _assign(tx: Transaction, attempt: Attempt, owner: int) -> Assignment | None:
    run = tx.ledger.runs[attempt.run_id]
    dag = tx.registry.dag_by_id(run.dag_id)
    if dag is None:
        advance_run(tx, run)  # which fails it
    elif attempt.task not in dag.tasks:
        attempt.state, attempt.ended_at = AttemptState.CANCELLED, tx.now
        tx.ledger.attempts.save(attempt).error = "The task was removed from the Dag."
        advance_run(tx, run)
    elif tx.ledger.dag_states[run.dag_id].paused:
        tx.ledger.attempts.save(attempt).due_at = NEVER
    elif attempt.state is AttemptState.READY:
        attempt.state, attempt.token, attempt.owner = AttemptState.RUNNING, secrets.token_urlsafe(18), owner
        tx.ledger.attempts.save(attempt).started_at = tx.now
        return _assignment(tx, dag, run, attempt)
    return None


def _assignment(tx: Transaction, dag: DagSpec, run: Run, attempt: Attempt) -> Assignment:
    task, graph = dag.tasks[attempt.task], tx.registry.graph
    partitions = tx.ledger.partitions.of_run(run.id)
    earlier = tx.ledger.attempts.of_run(run.id) if task.reads else []
    results = {each.task: each.result for each in earlier if each.state is AttemptState.SUCCESS}
    inputs = dag.assets_read
    return Assignment(
        attempt=attempt.id,
        token=attempt.token or "",
        definitions=tx.registry.sources_of[dag.name],
        dag=dag.name,
        task=task.id,
        run=run.id,
        revision=run.revision,
        partition_key=run.key,
        date=partitions[0].date if partitions else None,
        start=partitions[0].start_at if partitions else None,
        end=partitions[-1].end_at if partitions else None,
        timezone=(partitions[0].zone if partitions else None) or "UTC",
        missing=run.missing or {},
        partial=run.partial,
        inputs=inputs,
        outlets=task.outlets,
        assets={name: graph.assets[name].document for name in (*inputs, *task.outlets, *task.inlets)},
        results={name: result for name, result in results.items() if name in task.reads},
        keeps_result=any(task.id in other.reads for other in dag.tasks.values()),
        emits_without_key=not dag.partitioned_at_runtime,
        timeout=task.timeout,
        run_name=run.name,
        spans=_spans(dag, run.key) if run.key is not None else {},
    )


def _spans(dag: DagSpec, key: str) -> dict[str, dict[str, list[int]]]:
    spans: dict[str, dict[str, list[int]]] = {}
    for source in dag.asset_inputs:
        if source.matcher and source.layout(key).dating and (span := source.matcher.time_read(key)):
            spans.setdefault(source.asset, {})[source.how] = list(span)
    return spans
