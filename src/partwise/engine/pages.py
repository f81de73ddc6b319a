"""Lists, one page at a time. A cursor names the last row, so a page costs the same wherever it is."""

import codecs
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Table

from partwise import limits
from partwise.engine import views
from partwise.engine.decisions import held_runs
from partwise.engine.work import Work
from partwise.errors import InvalidValue, NotFound, shown, unknown
from partwise.jsontext import Json
from partwise.ledger import listings, schema
from partwise.ledger.records import FLAGS, PARTITION_STATES, QUEUED, READY, RUN_STATES, RUNNING
from partwise.partitions.instants import NEVER

DEFAULT_LIMIT, MOST_ITEMS = 100, 1_000

_LAST_KEY = "\U0010ffff" * 2
_OUTPUT_CHUNKS = 64
_OUTPUT_BYTES = 1 << 20
_Item = TypeVar("_Item")


def partitions(
    work: Work,
    dag: str | None = None,
    key: str | None = None,
    state: str | None = None,
    limit: int = DEFAULT_LIMIT,
    cursor: str | None = None,
    reverse: bool = False,
    containing: str | None = None,
) -> Json:
    """By key. `state` may also be a flag."""
    flag = state if _one_of(state, (*PARTITION_STATES, *FLAGS)) in FLAGS else None
    filters = _filters(work, dag, key=key, state=None if flag else state)
    after_dag, after_key = (NEVER, _LAST_KEY) if reverse else (0, "")
    if cursor is not None:
        number, _, after_key = limits.check_text(cursor, "cursor", 300).partition(":")
        after_dag = _position(number)
    statement = listings.partitions_page(tuple(filters), flag, reverse=reverse, search=containing is not None)
    filters["containing"] = containing and limits.check_text(containing, "search")
    found = work.partitions.select(statement, **filters, after_dag=after_dag, after_key=after_key, limit=_more(limit))
    return _page(found, limit, lambda each: views.partition_view(work, each), lambda each: f"{each.dag_id}:{each.key}")


def runs(
    work: Work,
    dag: str | None = None,
    key: str | None = None,
    state: str | None = None,
    limit: int = DEFAULT_LIMIT,
    cursor: str | None = None,
    reverse: bool = False,
) -> Json:
    filters = _filters(work, dag, key=key, state=_one_of(state, RUN_STATES))
    after, held = _after(cursor, reverse), []
    if dag is not None and key is not None:
        partition = work.find_partition(filters.pop("dag_id"), filters.pop("key"))
        filters["partition_id"] = partition.id if partition else 0
        held = held_runs(work, partition) if partition and state in (None, QUEUED) else []
    found = _by_id(work.runs.select, schema.runs, filters, limit, after, reverse)
    found += [run for run in held if (run.id < after if reverse else run.id > after)]
    found.sort(key=lambda run: run.id, reverse=reverse)
    return _page(found, limit, lambda run: views.run_view(work, run))


def events(
    work: Work, asset: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None, reverse: bool = False
) -> Json:
    if asset not in work.registry.asset_ids:  # which also has those that were removed
        raise unknown("asset", asset, work.registry.graph.assets, field="asset")
    filters = {"asset_id": work.registry.asset_ids[asset]}
    found = _by_id(work.events, schema.events, filters, limit, _after(cursor, reverse), reverse)
    return _page(found, limit, lambda row: views.event_view(row, asset))


def audit(
    work: Work, dag: str | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None, reverse: bool = False
) -> Json:
    filters = {"dag": work.registry.dag_names[work.registry.id_of(dag)]} if dag is not None else {}
    found = _by_id(work.rows, schema.audit, filters, limit, _after(cursor, reverse), reverse)
    return _page(found, limit, views.audit_view, lambda row: str(row[0]))


def backfills(
    work: Work, dag: str | None = None, limit: int = DEFAULT_LIMIT, cursor: str | None = None, reverse: bool = False
) -> Json:
    found = _by_id(
        work.backfills.select, schema.backfills, _filters(work, dag), limit, _after(cursor, reverse), reverse
    )
    return _page(found, limit, lambda each: views.backfill_view(work, each))


def output(work: Work, run: int, attempt: int, offset: int = 0) -> Json:
    """What an attempt printed from the byte `offset` on. `next` is where to go on, or null after the end."""
    record = work.attempts.find(attempt)
    if record is None or record.run_id != run:
        raise NotFound(f"Run {run} has no attempt {attempt}. GET /v1/runs/{run} lists its attempts.", field="attempt")
    if not 0 <= offset <= record.output_size:
        raise InvalidValue(f"offset must lie between 0 and {record.output_size}, not {offset}.", field="offset")
    data = bytearray()
    for end, chunk in work.rows(listings.OUTPUT_FROM, attempt_id=attempt, offset=offset, limit=_OUTPUT_CHUNKS):
        if len(data) < _OUTPUT_BYTES:
            data += chunk[max(0, offset - (end - len(chunk))) :]
    complete = offset + len(data) == record.output_size and record.state not in (READY, RUNNING)
    text, used = codecs.utf_8_decode(data, "replace", complete)
    return {"text": text, "next": None if complete else offset + used}


def _by_id(
    select: Callable[..., list[_Item]], table: Table, filters: Json, limit: int, after: int, reverse: bool
) -> list[_Item]:
    statement = listings.page_by_id(table, tuple(filters), reverse=reverse)
    return select(statement, **filters, after=after, limit=_more(limit))


def _filters(work: Work, dag: str | None, **others: str | None) -> dict[str, Any]:
    given: dict[str, Any] = {} if dag is None else {"dag_id": work.registry.id_of(dag)}
    return given | {name: limits.check_text(value, name) for name, value in others.items() if value is not None}


def _one_of(state: str | None, states: Sequence[str]) -> str | None:
    if state is not None and state not in states:
        raise InvalidValue(f"state must be one of {', '.join(states)}, not {shown(state)}.", field="state")
    return state


def _more(limit: int) -> int:
    """One more row than the page holds tells whether there is a next page."""
    if limit < 1:
        raise InvalidValue(f"limit must be 1 or more, not {limit}.", field="limit")
    return min(limit, MOST_ITEMS) + 1


def _after(cursor: str | None, reverse: bool) -> int:
    return _position(cursor) if cursor is not None else NEVER if reverse else 0


def _position(text: str) -> int:
    if not limits.is_row_id(text):
        raise InvalidValue("cursor is not valid. Pass the `next` of the page before, unchanged.", field="cursor")
    return int(text)


def _page(
    found: Sequence[_Item],
    limit: int,
    view: Callable[[_Item], Json],
    cursor: Callable[[Any], str] = lambda item: str(item.id),
) -> Json:
    items = found[: min(limit, MOST_ITEMS)]
    return {"items": [view(item) for item in items], "next": cursor(items[-1]) if len(found) > len(items) else None}
