"""Runs a range of a Dag's partitions, behind live work. It queues a few hundred at a time, and survives a restart."""

from typing import Any

from partwise import limits
from partwise.engine.decisions import queue_run
from partwise.engine.replay import is_rebuilding
from partwise.engine.selections import STEP, Selection, next_targets, sort_out
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import Conflict, InvalidValue, NotFound
from partwise.ledger import queries
from partwise.ledger.records import BACKFILL, CANCELLED, PLANNED, PLANNING, QUEUED, WAITING, Backfill, Run
from partwise.partitions.instants import SECOND

_MOST_PREVIEWED = 2_000_000


def preview(work: Work, dag_name: str, selection: Selection) -> dict[str, Any]:
    dag = work.registry.graph.dag(dag_name)
    keys: list[str | None] = []
    cursor, total, not_ready, seen = None, 0, 0, 0
    while True:
        tallies, cursor = next_targets(work, dag, selection, cursor)
        wanted, held = sort_out(tallies, selection)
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
    elif work.value(queries.BACKFILL_RUN_COUNT, backfill_id=backfill.id, state=QUEUED) < STEP:
        tallies, backfill.cursor = next_targets(work, dag, backfill.selection, backfill.cursor)
        wanted, held = sort_out(tallies, backfill.selection)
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
    if (backfill := work.backfills.find(backfill_id)) is None:
        raise NotFound(f"There is no backfill {backfill_id}.", field="backfill")
    return backfill
