"""What changes about a Dag between deploys: its pause, its watermarks, its replay and its clock."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import select

from partwise.jsontext import Json, to_json
from partwise.ledger.clauses import selecting_due
from partwise.ledger.schema import dag_states
from partwise.ledger.sql import Sql, Statement
from partwise.ledger.store import Codec, Mapping, Store
from partwise.planning.placement import Position
from partwise.planning.watermarks import AppliedWatermark, Gap


class Phase(StrEnum):
    HISTORY = "history"  # apply the events from before the deploy, and decide nothing
    SETTLE = "settle"  # decide each waiting partition
    LIVE = "live"  # apply the events that came meanwhile, as live ones


@dataclass(slots=True)
class Replay:
    phase: Phase
    cursor: int  # the last event that was applied
    until: int  # the last event from before the deploy
    after: str = ""  # the last key that was settled
    # If the event after `cursor` is too wide for one step: where it goes on in each input that it has yet to finish.
    unfinished: dict[str, Position] = field(default_factory=dict)


class OwedTicks(NamedTuple):
    """The ticks from `first` through `last` of a cron schedule that a deploy has replaced."""

    schedule: Json
    first: int
    last: int


@dataclass(slots=True)
class DagState:
    id: int
    paused: bool = False
    generation: int = 1  # rises when progress must be counted again
    watermarks: dict[str, AppliedWatermark] = field(default_factory=dict)  # by input
    replay: Replay | None = None
    clock_since: int | None = None
    tick_at: int | None = None
    due_at: int | None = None
    owed_ticks: list[OwedTicks] | None = None
    timer_error: str | None = None

    @property
    def is_counting(self) -> bool:
        """Whether a replay has yet to finish the Dag's progress, so that operators must wait."""
        return self.replay is not None and self.replay.phase is not Phase.LIVE


def _read_watermarks(stored: str) -> dict[str, AppliedWatermark]:
    marks = {name: AppliedWatermark(**fields) for name, fields in json.loads(stored).items()}
    for mark in marks.values():
        mark.gaps = list(map(Gap._make, mark.gaps))
    return marks


def _write_watermarks(marks: dict[str, AppliedWatermark]) -> str:
    names = AppliedWatermark.__slots__
    return to_json({name: {each: getattr(mark, each) for each in names} for name, mark in marks.items()})


def _read_replay(stored: str) -> Replay:
    fields = json.loads(stored)
    unfinished = {name: tuple(position) for name, position in fields.get("unfinished", {}).items()}
    return Replay(**fields | {"phase": Phase(fields["phase"]), "unfinished": unfinished})


_MAPPING = Mapping(
    dag_states,
    DagState,
    watermarks=Codec(_read_watermarks, _write_watermarks),
    replay=Codec(_read_replay, lambda replay: to_json(asdict(replay))),
    owed_ticks=Codec(lambda stored: list(map(OwedTicks._make, json.loads(stored))), to_json),
)
_DUE = selecting_due(dag_states)
_ANY_REPLAY = Statement(select(dag_states.c.id).where(dag_states.c.replay.is_not(None)).limit(1))


class DagStates(Store[DagState]):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql, _MAPPING)

    def due(self, now: int, limit: int) -> list[DagState]:
        return self._select(_DUE, now=now, limit=limit)

    def any_replaying(self) -> bool:
        return bool(self._sql.rows(_ANY_REPLAY))
