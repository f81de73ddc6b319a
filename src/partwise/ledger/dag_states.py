"""What changes about a Dag between deploys: its pause, its watermarks, its replay and its clock."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import or_, select

from partwise.jsontext import Json, to_json
from partwise.ledger.clauses import selecting_due
from partwise.ledger.schema.definitions import dag_states
from partwise.ledger.sql import Statement
from partwise.ledger.store import Codec, Mapping, Store
from partwise.partitions.instants import ALWAYS
from partwise.planning.amendments import AmendedTime, AmendmentKind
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
    amending: Sequence[int] | None = None  # if an amendment follows `cursor`: its unfinished pass, and where it goes on
    has_settled: bool = False  # it did not begin as a live one


@dataclass(slots=True)
class Renaming:
    """A rename of a Dag's inputs that is under way. The partitions up to the id `after` have the new names."""

    inputs: dict[str, str]  # the new name, by the former
    after: int = 0


class OwedTicks(NamedTuple):
    """The ticks from `first` through `last` of a cron schedule that a deploy has replaced."""

    schedule: Json
    first: int
    last: int


class NewDates(NamedTuple):
    """A range of dates that a deploy has added to a Dag, and how far catching up on it has come."""

    at: int  # a tick of the Dag's clock or, with no clock, a date
    after_id: int  # the last partition that is done at that date
    end: int  # of the dates
    end_of_ticks: int  # the clock itself runs those from here on


class NextRerun(NamedTuple):
    """The next instant at which a Dag's `rerun_after` is due, and the last partition that is done at that instant."""

    at: int
    after_date: int = ALWAYS
    after_id: int = 0


class Unmarked(NamedTuple):
    """The first event or amendment whose readers through a former input are not all marked, and where that goes on."""

    first: int
    search: int = 0  # see `engine.ingest.former_inputs.Search`
    date: int = ALWAYS  # this and `done` are a `Position`
    done: int = 0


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
    amended: dict[str, list[AmendedTime]] | None = None  # by input
    renaming: Renaming | None = None
    retry_at: int | None = None  # set while it has events on which its mapper failed
    outdating_after: int | None = None  # the last partition that was compared with what it read, while more are to be
    catching_up: list[NewDates] | None = None
    next_rerun: NextRerun | None = None
    unmarked: dict[str, Unmarked] | None = None  # by the digest of a former input

    @property
    def is_counting(self) -> bool:
        """Tell whether a replay has yet to finish the Dag's progress, so that operators must wait."""
        return self.replay is not None and self.replay.phase is not Phase.LIVE

    def rename_inputs(self, names: dict[str, str]) -> None:
        """Rename the Dag's inputs. `names` has the new name of each input that has one, by its former name."""
        self.watermarks = {names.get(name, name): applied for name, applied in self.watermarks.items()}
        self.amended = self.amended and {names.get(name, name): amended for name, amended in self.amended.items()}
        if self.replay:
            self.replay.unfinished = {
                names.get(name, name): position for name, position in self.replay.unfinished.items()
            }
        self.renaming = Renaming(names)


def _read_watermarks(stored: str) -> dict[str, AppliedWatermark]:
    marks = {name: AppliedWatermark(**fields) for name, fields in json.loads(stored).items()}
    for mark in marks.values():
        mark.gaps = list(map(Gap._make, mark.gaps))
    return marks


def _write_watermarks(marks: dict[str, AppliedWatermark]) -> str:
    names = AppliedWatermark.__slots__
    return to_json({name: {name: getattr(mark, name) for name in names} for name, mark in marks.items()})


def _read_replay(stored: str) -> Replay:
    fields = json.loads(stored)
    unfinished = {name: tuple(position) for name, position in fields.get("unfinished", {}).items()}
    return Replay(**{"has_settled": True} | fields | {"phase": Phase(fields["phase"]), "unfinished": unfinished})


def _write_replay(replay: Replay) -> str:
    return to_json({name: getattr(replay, name) for name in Replay.__slots__})  # `asdict` would copy each field


def _read_amended(stored: str) -> dict[str, list[AmendedTime]]:
    return {
        name: [AmendedTime(number, AmendmentKind(kind), *rest) for number, kind, *rest in own]
        for name, own in json.loads(stored).items()
    }


def _read_unmarked(stored: str) -> dict[str, Unmarked]:
    return {digest: Unmarked._make(fields) for digest, fields in json.loads(stored).items()}


_DUE = selecting_due(dag_states)
_IS_BEHIND = or_(dag_states.c.replay.is_not(None), dag_states.c.unmarked.is_not(None))
_BEHIND = Statement(select(dag_states).where(_IS_BEHIND).order_by(dag_states.c.due_at))
_ANY_REPLAY = Statement(select(dag_states.c.id).where(dag_states.c.replay.is_not(None)).limit(1))


class DagStates(Store[DagState]):
    _mapping = Mapping(
        dag_states,
        DagState,
        watermarks=Codec(_read_watermarks, _write_watermarks),
        replay=Codec(_read_replay, _write_replay),
        owed_ticks=Codec(lambda stored: list(map(OwedTicks._make, json.loads(stored))), to_json),
        catching_up=Codec(lambda stored: list(map(NewDates._make, json.loads(stored))), to_json),
        next_rerun=Codec(lambda stored: NextRerun._make(json.loads(stored)), to_json),
        unmarked=Codec(_read_unmarked, to_json),
        amended=Codec(_read_amended, to_json),
        renaming=Codec(lambda stored: Renaming(**json.loads(stored)), lambda renaming: to_json(asdict(renaming))),
    )

    def due(self, now: int, limit: int) -> list[DagState]:
        return self._select(_DUE, now=now, limit=limit)

    def behind(self) -> list[DagState]:
        """Return the Dags that have stored events still to take. The one that has waited longest comes first."""
        return self._select(_BEHIND)

    def any_replaying(self) -> bool:
        return bool(self._sql.rows(_ANY_REPLAY))
