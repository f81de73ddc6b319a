"""Whether a Dag may start a queued run. Dispatch and `why` both ask here."""

from typing import NamedTuple

from partwise.catalog.specs import DagSpec
from partwise.planning.reasons import Blocker


class DagActivity(NamedTuple):
    """Holds the facts about a Dag that decide whether its queued runs may start."""

    paused: bool
    replaying: bool
    being_marked: bool
    has_backlog: bool
    running: int  # runs


def what_blocks_runs(dag: DagSpec, activity: DagActivity) -> Blocker | None:
    """Return what keeps a Dag's queued runs from starting. With None, they need only a worker and their pools."""
    if activity.paused:
        return Blocker.PAUSED
    if activity.replaying:
        return Blocker.REPLAYING
    if activity.being_marked:
        return Blocker.BEING_MARKED
    if activity.has_backlog:
        return Blocker.BACKLOG
    return Blocker.MAX_ACTIVE_RUNS if activity.running >= dag.max_active_runs else None
