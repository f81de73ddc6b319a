"""What OpenLineage is told of a run's start or end."""

from typing import NamedTuple

from partwise.engine.transaction import Transaction
from partwise.ledger.openlineage import RunReport
from partwise.ledger.runs import Run
from partwise.planning.states import RunCause, RunState
from partwise.secrets.masking import masked, without_secrets
from partwise.views.runs import is_mark


class ReportedRun(NamedTuple):
    run: int
    queued_at: int
    dag: str
    state: RunState  # `RUNNING` for a start, whatever has happened since
    at: int
    inputs: list[str]  # URIs
    outputs: list[str]
    nominal_start: int | None
    nominal_end: int | None
    error: str | None


def reported_run(tx: Transaction, report: RunReport) -> ReportedRun | None:
    """Describe a run for OpenLineage. Return None if it never started, was built elsewhere, or has been pruned."""
    run = tx.ledger.runs.find(report.run_id)
    if run is None or run.started_at is None or is_mark(tx, run):
        return None
    dag = tx.registry.dag_by_id(run.dag_id)
    inputs = [*dag.assets_read, *(name for task in dag.tasks.values() for name in task.inlets)] if dag else []
    ended_at = run.ended_at if report.is_end else None
    return ReportedRun(
        run.id,
        run.queued_at,
        tx.registry.dag_names[run.dag_id],
        run.state if ended_at else RunState.RUNNING,
        ended_at or run.started_at,
        _uris(tx, inputs),
        _uris(tx, list(dag.outlets) if dag else []),
        *_nominal_time(tx, run),
        masked(run.error) if ended_at and run.error else None,
    )


def _uris(tx: Transaction, assets: list[str]) -> list[str]:
    return [without_secrets(tx.registry.graph.assets[name].uri) for name in dict.fromkeys(assets)]


def _nominal_time(tx: Transaction, run: Run) -> tuple[int | None, int | None]:
    """Return the time that a run's partitions cover or, if they cover none, its tick."""
    partitions = tx.ledger.partitions.of_run(run.id)
    if run.key is not None and partitions:
        return partitions[0].start_at, partitions[-1].end_at
    return run.sort_at if run.cause is RunCause.SCHEDULE else None, None
