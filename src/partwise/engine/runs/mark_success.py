"""Records a success that was built elsewhere. No task runs, and the events are emitted all the same."""

from partwise.catalog.specs import DagSpec
from partwise.engine.ingest.events import Batch
from partwise.engine.runs.results import emit, end_run
from partwise.engine.runs.starting import start_run
from partwise.engine.transaction import Transaction
from partwise.ledger.runs import Run
from partwise.planning.events import Event
from partwise.planning.states import RunState


def mark_success(tx: Transaction, dag: DagSpec, run: Run) -> None:
    """End a queued and forced run as a success, without running its tasks."""
    if start_run(tx, dag, run, tx.ledger.counters.next_start(), built_elsewhere=True):
        emit(tx, run, {None: Batch([Event(asset, run.key) for asset in dag.outlets], tx.registry)})
        end_run(tx, run, RunState.SUCCESS)
