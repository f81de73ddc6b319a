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
        self.scope = first == bindparam(first.name)


@compiles(OneOfKeys, "sqlite")
def _one_of_keys_in_sqlite(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    # No IS NOT NULL for the sake of a partial index: SQLite infers it, and might otherwise scan it as a range.
    return f"{compiler.process(element.scope, **options)} AND {_one_of_in_sqlite(element, compiler, **options)}"


@compiles(OneOfKeys, "postgresql")
def _one_of_keys_in_postgresql(element: OneOfKeys, compiler: Any, **options: Any) -> str:
    # With ANY on the second column, a plan made while the table was small reads all the rows that match the first.
    scope, column, values = (
        compiler.process(part, **options) for part in (element.scope, element.column, element.values)
    )
    lookup = f"SELECT id FROM {element.table.name} WHERE {scope} AND {column} IS NOT NULL AND {column} = wanted"
    return f"id = ANY(ARRAY(SELECT ({lookup}) FROM unnest({values}::text[]) AS wanted))"
