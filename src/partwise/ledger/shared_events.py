"""The events that feed every value of one of a Dag's periods. A value that appears later looks them up."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from partwise.ledger.clauses import matching
from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.schema.definitions import inputs
from partwise.ledger.schema.events import shared_events
from partwise.ledger.sql import Queries, Statement


class SharedEvent(NamedTuple):
    input_id: int
    date: int  # the start of the Dag's period
    event_id: int
    end_at: int


_EVENT_IDS = select(shared_events.c.event_id)
_OF_PERIOD = Statement(_EVENT_IDS.where(*matching(shared_events, "input_id", "date")))
_OF_RECENT_PERIODS = Statement(_EVENT_IDS.where(shared_events.c.end_at >= bindparam("cutoff")))
_INPUTS_OF_DAGS = select(inputs.c.id).where(OneOf(inputs.c.dag_id, "dag_ids"))
_DELETE = Statement(shared_events.delete().where(shared_events.c.input_id.in_(_INPUTS_OF_DAGS)))


class SharedEvents(Queries):
    def add(self, new: Sequence[SharedEvent]) -> None:
        self._sql.add(shared_events, new)

    def of_period(self, input_id: int, date: int) -> list[int]:
        return self._sql.column(_OF_PERIOD, input_id=input_id, date=date)

    def of_periods_ending_from(self, cutoff: int) -> set[int]:
        return set(self._sql.column(_OF_RECENT_PERIODS, cutoff=cutoff))

    def delete_of_dags(self, dag_ids: list[int]) -> None:
        self._sql.change(_DELETE, dag_ids=dag_ids)
