"""Conditions on a list of values, which travels as one parameter so that its statement is compiled once."""

from typing import Any

from sqlalchemy import Boolean, Column, ColumnElement, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.types import NullType


class OneOf(ColumnElement[bool]):
    """`column IN (...)`, with the list in the parameter `name`."""

    inherit_cache = False
    type = Boolean()
    _is_implicitly_boolean = True

    def __init__(self, column: ColumnElement[Any], name: str) -> None:
        self.column = column
        self.values = bindparam(name, type_=NullType())


@compiles(OneOf, "sqlite")
def _one_of_in_sqlite(element: OneOf, compiler: Any, **options: Any) -> str:
    column = compiler.process(element.column, **options)
    values = compiler.process(element.values, **options)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(OneOf, "postgresql")
def _one_of_in_postgresql(element: OneOf, compiler: Any, **options: Any) -> str:
    return f"{compiler.process(element.column, **options)} = ANY({compiler.process(element.values, **options)})"


class OneOfKeys(OneOf):
    """`OneOf` for the second column of a unique index, whose first column equals the parameter of its name."""

    inherit_cache = False

    def __init__(self, first: Column[Any], column: Column[Any], name: str) -> None:
        super().__init__(column, name)
        self.table = column.table
        self.first = first
        self.first_value = bindparam(first.name, type_=first.type)


@compiles(OneOfKeys, "sqlite")
def _one_of_keys_in_sqlite(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    # No IS NOT NULL for the sake of a partial index: SQLite infers it, and might otherwise scan it as a range.
    scope = compiler.process(element.first == element.first_value, **options)
    return f"{scope} AND {_one_of_in_sqlite(element, compiler, **options)}"


@compiles(OneOfKeys, "postgresql")
def _one_of_keys_in_postgresql(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    # Given equalities, a plan made while the table was small may read all the rows that match the first column. So
    # each key asks for the next entry in the order of the unique index, which no other index can give.
    table = element.table.name
    first, first_value, column, values = (
        compiler.process(part, **options)
        for part in (element.first, element.first_value, element.column, element.values)
    )
    following = (
        f"SELECT id, {first}, {column} FROM {table} WHERE ({first}, {column}) >= ({first_value}, wanted) "
        f"AND {column} IS NOT NULL ORDER BY {first}, {column} LIMIT 1"
    )
    lookup = f"SELECT id FROM ({following}) AS {table} WHERE ({first}, {column}) = ({first_value}, wanted)"
    return f"id = ANY(ARRAY(SELECT ({lookup}) FROM unnest({values}::text[]) AS wanted))"
