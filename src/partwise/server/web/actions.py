"""Which button a page offers for a partition. It is never one that would be refused."""

from enum import StrEnum
from typing import NamedTuple

from partwise.engine.actions.controls import why_force_is_needed
from partwise.engine.partitions.partition import Partition


class Start(StrEnum):
    """The ways to ask for a run."""

    TRIGGER = "trigger"
    RERUN = "rerun"
    FORCE = "force"


class Actions(NamedTuple):
    start: Start | None
    run_to_cancel: int | None


def actions_for(partition: Partition) -> Actions:
    life, dag = partition.life, partition.dag
    if life.has_live_run:
        return Actions(None, partition.row.run_id)
    deferred = partition.tx.ledger.runs.deferred(partition.row.id)[0].id if life.deferred else None
    if dag is None or dag.error or partition.dag_state.is_counting:
        return Actions(None, deferred)
    if deferred or why_force_is_needed(partition):
        return Actions(Start.FORCE, deferred)
    return Actions(Start.RERUN if life.revision else Start.TRIGGER, None)
