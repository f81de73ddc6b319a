"""The statements behind what users look at."""

from functools import cache
from typing import Any

from sqlalchemy import Integer, Select, Table, bindparam, cast, func, select, text, tuple_

from partwise.ledger import schema
from partwise.ledger.queries import LIMIT, in_state, matching
from partwise.ledger.records import FLAGS
from partwise.ledger.schema import FLAGGED, output, partitions, runs
from partwise.ledger.statements import Statement

STATE_COUNTS = Statement(
    select(partitions.c.dag_id, partitions.c.state, func.count())
    .where(partitions.c.key.is_not(None))
    .group_by(partitions.c.dag_id, partitions.c.state)
)
FLAG_COUNTS = Statement(
    select(partitions.c.dag_id, *(func.sum(cast(partitions.c[flag], Integer)) for flag in FLAGS))
    .where(text(FLAGGED))
    .group_by(partitions.c.dag_id)
)
QUEUED_COUNT = Statement(select(func.count()).where(in_state(runs, "queued")))
OLDEST_WAITS = Statement(
    select(partitions.c.dag_id, func.min(partitions.c.opened_at))
    .where(in_state(partitions, "waiting"))
    .group_by(partitions.c.dag_id)
)
ALL_WARNINGS = Statement(select(schema.warnings).order_by(schema.warnings.c.asset, schema.warnings.c.code))
OUTPUT_FROM = Statement(
    select(output.c.end_position, output.c.data)
    .where(*matching(output, "attempt_id"), output.c.end_position > bindparam("offset"))
    .order_by(output.c.end_position)
    .limit(LIMIT)
)
BACKFILL_STATES = Statement(
    select(runs.c.state, func.count()).where(*matching(runs, "backfill_id")).group_by(runs.c.state)
)


@cache
def partitions_page(filters: tuple[str, ...], flag: str | None, *, reverse: bool, search: bool = False) -> Statement:
    """By Dag and key, beyond the position (`after_dag`, `after_key`)."""
    columns: list[Any] = [partitions.c.key] if "dag_id" in filters else [partitions.c.dag_id, partitions.c.key]
    position = tuple_(*[bindparam("after_dag"), bindparam("after_key")][-len(columns) :])
    query = select(partitions).where(*matching(partitions, *filters), partitions.c.key.is_not(None))
    if search:
        query = query.where(func.replace(partitions.c.key, bindparam("containing"), "") != partitions.c.key)
    if flag:
        query = query.where(text(FLAGGED), partitions.c[flag])
    query = query.where(tuple_(*columns) < position if reverse else tuple_(*columns) > position)
    return Statement(query.order_by(*(column.desc() if reverse else column for column in columns)).limit(LIMIT))


@cache
def page_by_id(table: Table, filters: tuple[str, ...], *, reverse: bool) -> Statement:
    """In the order in which the rows were made, beyond the id `after`."""
    query: Select[Any] = select(table).where(*matching(table, *filters))
    if reverse:
        return Statement(query.where(table.c.id < bindparam("after")).order_by(table.c.id.desc()).limit(LIMIT))
    return Statement(query.where(table.c.id > bindparam("after")).order_by(table.c.id).limit(LIMIT))


# For strips and heat maps, which show thousands of partitions and need no progress.
_CELL = [partitions.c[name] for name in ("key", "state", *FLAGS, "date", "zone")]
_OF_DAG = [*matching(partitions, "dag_id"), partitions.c.key.is_not(None)]
CELLS_BY_DATE = Statement(
    select(*_CELL)
    .where(*_OF_DAG, partitions.c.date >= bindparam("start"), partitions.c.date < bindparam("end"))
    .order_by(partitions.c.date.desc(), partitions.c.id.desc())
    .limit(LIMIT)
)
CELLS_BY_KEY = Statement(select(*_CELL).where(*_OF_DAG).order_by(partitions.c.key.desc()).limit(LIMIT))
