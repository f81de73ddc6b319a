"""Listings with any mix of filters, an order, an offset and a total. Unlike the pages, they may read many rows."""

import operator
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Table, Text, and_, cast, false, func, literal, or_, select

from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.schema import events, runs
from partwise.ledger.statements import Row, Statement, Transaction

_COMPARISONS = {"gte": operator.ge, "gt": operator.gt, "lte": operator.le, "lt": operator.lt}


class Search:
    """Each call narrows it. Columns are given by name, or as an expression from this module."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._conditions: list[ColumnElement[bool]] = []
        self._lists: dict[str, list[Any]] = {}

    def one_of(self, column: str, values: Sequence[int] | Sequence[str]) -> None:
        self._conditions.append(self._one_of(self._table.c[column], values))

    def compare(self, column: str, comparison: str, value: int) -> None:
        self._conditions.append(_COMPARISONS[comparison](self._table.c[column], value))

    def contains(self, column: str | ColumnElement[str], patterns: Sequence[str]) -> None:
        """Any of these LIKE patterns, anywhere in the text, in any case."""
        text = self._table.c[column] if isinstance(column, str) else column
        self._conditions.append(or_(*(text.ilike(f"%{each.replace('!', '!!')}%", escape="!") for each in patterns)))

    def written_by(self, dag_id: int | None, name: str | None, number: int | None) -> None:
        """For events: those of a Dag's runs, or of the runs that have this name or else this number."""
        conditions = [] if dag_id is None else [runs.c.dag_id == dag_id]
        if number is not None:
            conditions.append(and_(runs.c.id == number, runs.c.name.is_(None)))
        elif name is not None:
            conditions.append(runs.c.name == name)
        self._conditions.append(events.c.run_id.in_(select(runs.c.id).where(*conditions)))

    def total(self, tx: Transaction) -> int:
        query = select(func.count()).select_from(self._table).where(*self._conditions)
        return int(tx.value(Statement(query), **self._lists))

    def rows(self, tx: Transaction, order: Sequence[tuple[str, bool]], limit: int, offset: int) -> list[Row]:
        """`order` holds columns, each with whether it descends. Nulls come last, and the id breaks ties."""
        terms: list[Any] = []
        for name, descends in [*order, ("id", bool(order) and order[0][1])]:
            column = self._table.c[name]
            term = column.desc() if descends else column.asc()
            terms.append(term.nulls_last() if column.nullable else term)
        query = select(self._table).where(*self._conditions).order_by(*terms).limit(limit).offset(offset)
        return tx.rows(Statement(query), **self._lists)

    def _one_of(self, column: ColumnElement[Any], values: Sequence[Any]) -> ColumnElement[bool]:
        if len(values) < 2:
            return column == values[0] if values else false()
        name = f"list_{len(self._lists)}"
        self._lists[name] = list(values)
        return OneOf(column, name)


def run_name_or(prefix: str) -> ColumnElement[str]:
    """A run's name, or its id after this prefix."""
    return func.coalesce(runs.c.name, literal(prefix, Text) + cast(runs.c.id, Text))
