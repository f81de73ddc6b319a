"""Why a partition has no run now. The rules give these values, and views only put them into words."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from partwise.partitions.instants import NEVER


class NoRun(StrEnum):
    """Names why a partition was skipped, or is stale with no run to follow. It is stored when that is decided."""

    OUTSIDE_DATES = "outside_dates"
    HISTORY = "history"  # it was complete before its Dag was deployed
    OVERTAKEN = "overtaken"
    PRUNED = "pruned"
    EXPIRED = "expired"
    DAG_REMOVED = "dag_removed"
    INPUTS_REPLACED = "inputs_replaced"  # no event feeds it under the Dag's present inputs
    CANCELLED = "cancelled"
    MARK_STALE = "mark_stale"
    PAST_WITHIN = "past_within"
    FORMER_INPUT = "former_input"  # the data came for an input that its Dag no longer has
    PAST_WROTE = "past_wrote"  # it ran without its past, which has written since and has not succeeded
    OUTPUT_RETRACTED = "output_retracted"
    EARLY_TICK = "early_tick"  # it ran while the clock was ahead


class Hold(Enum):
    """Names what keeps a partition that is due a run from being queued. Force overrides it."""

    EXPIRED = auto()
    FAILED_MEMBER = auto()
    REBUILDING_MEMBER = auto()
    PAST_NOT_RUN = auto()
    TAKEN_BACK = auto()
    LATEST_BEING_WRITTEN = auto()


class Awaited(Enum):
    """Names what a partition waits for before it is due a run."""

    START_DATE = auto()  # of a Dag with no partitions
    LATER_END_DATE = auto()  # likewise
    TICK_OR_TRIGGER = auto()
    END_OF_PERIOD = auto()  # it has no data to wait for, and only follows its past
    INPUTS = auto()
    DECLARED_KEYS = auto()
    RERUN_DELAY = auto()


class Waiting(NamedTuple):
    on: Awaited | Hold
    until: int = NEVER  # when the clock alone ends the wait


class Blocker(Enum):
    """Names what keeps a Dag from starting its queued runs."""

    PAUSED = auto()
    REPLAYING = auto()
    BEING_MARKED = auto()  # a backfill is marking the partitions that its next ones follow
    BACKLOG = auto()  # the events of a poll or of a task are only partly stored
    UPSTREAM = auto()  # it has the schedule `OnChange`, or reads a Dag that has, and a Dag upstream is `Unsettled`
    MAX_ACTIVE_RUNS = auto()


class Unsettled(Enum):
    """Names why a Dag upstream is waited for."""

    NEVER_WROTE = auto()
    AT_WORK = auto()
    NOT_SUCCEEDED = auto()  # its latest run, with its present version
    FAILED_PARTITION = auto()
