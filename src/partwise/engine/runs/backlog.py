"""Stores, a step at a time, the events of a task that reported more than one transaction can store.

They enter the *backlog* in the transaction of the task's success, so that neither counts without the other. Until the
last is stored, the task's run does not move on, and neither its Dag nor the asset's readers start a run.
"""

from partwise.engine.runs.dispatch import resume_dispatch
from partwise.engine.runs.outcomes import Written, batches_of
from partwise.engine.runs.results import advance_run, emit
from partwise.engine.transaction import Transaction
from partwise.planning.states import RunState


def step_backlog(tx: Transaction, dag_id: int) -> bool:
    """Store one step of the backlog of a Dag's runs. Return whether there was one."""
    ledger = tx.ledger
    if not ledger.counters.backlog or (step := ledger.run_backlog.first(dag_id)) is None:
        return False
    ledger.run_backlog.delete(step)
    ledger.counters.backlog -= 1
    run = ledger.runs[step.run_id]
    asset = tx.registry.asset_names[step.asset_id]
    emit(tx, run, batches_of([Written.from_text(asset, step.content)], tx.registry))
    if run.state is RunState.RUNNING:
        advance_run(tx, run)
    if (dag_id, run.id, step.asset_id) not in ledger.backlog_owners():
        resume_dispatch(tx, dag_id)
        for reader in tx.registry.graph.readers.get(asset, ()):
            resume_dispatch(tx, tx.registry.dag_ids[reader.name])
    return True
