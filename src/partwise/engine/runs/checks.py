"""Stores the results of the checks that an attempt has recorded, for each partition of its run."""

from collections.abc import Sequence

from partwise.engine.transaction import Transaction
from partwise.errors import printable
from partwise.jsontext import Json
from partwise.ledger.attempts import Attempt
from partwise.ledger.checks import NO_KEY, Check
from partwise.ledger.runs import Run
from partwise.planning.states import AttemptState


def record_checks(tx: Transaction, run: Run, attempt: Attempt, reported: list[Json]) -> None:
    """Store the checks of an attempt that has ended.

    After a success, the task's earlier results are about data that is gone, so they all go. After a failure the task
    may not have come to each check, so only those that it has made are replaced.
    """
    may_have_earlier = run.key is None or run.batch or run.revision > 1 or attempt.number > 1
    if not (reported or may_have_earlier):
        return
    code = tx.registry.code_of(run)
    outlets = code.dag.tasks[attempt.task].outlets if code and attempt.task in code.dag.tasks else []
    keys = [NO_KEY] if run.key is None else run.keys
    if code and outlets and may_have_earlier and attempt.state is AttemptState.SUCCESS:
        others = {name for name, task in code.dag.tasks.items() if task.outlets and name != attempt.task}
        _drop_earlier(tx, run.dag_id, keys, others)
    checks = [
        Check(
            dag_id=run.dag_id,
            key=key,
            asset_id=tx.registry.outlet_id(check["asset"]),
            name=printable(check["name"]),
            task=attempt.task,
            passed=check["passed"],
            blocking=check["blocking"],
            detail=check["detail"] and printable(check["detail"]),
            run_id=run.id,
            at=tx.now,
        )
        for check in reported
        if check["asset"] in outlets
        for key in keys
    ]
    if checks:
        tx.ledger.checks.put(checks)


def _drop_earlier(tx: Transaction, dag_id: int, keys: Sequence[str], other_writers: set[str]) -> None:
    """Delete all results but those of the other tasks that write. No run would replace those of a task that is gone."""
    checks = tx.ledger.checks
    if checks.any_in(dag_id):
        earlier = [check for key in keys for check in checks.of_partition(dag_id, key)]
        checks.delete([check for check in earlier if check.task not in other_writers])
