"""What was built on what: an edge from each partition to each one that its events fed. Pruning keeps these."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, case, func, or_, select

from partwise.ledger.clauses import LIMIT, deleting, equals, first_of, matching, selecting, upserting
from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.schema import lineage, partitions
from partwise.ledger.sql import Row, Sql, Statement
from partwise.planning.states import Life, Trust


class EdgeKey(NamedTuple):
    """One upstream key, as one input of one partition reads it."""

    child_id: int
    input_id: int
    asset_id: int  # the input's asset, or the one that declares its members
    identity: str


class Edge(NamedTuple):
    """The newest final event of that key came from a run of `parent_id`."""

    place: EdgeKey
    parent_id: int
    generation: int  # the child's, when the event was applied
    event_id: int
    key: str
    trust: Trust  # what the child has been told of the event
    rebuilding_since: int | None
    partial: bool  # whether the child has been told that it is


class InputDoubts(NamedTuple):
    """The edges of one input that are in doubt. The first two are of its present generation alone."""

    rebuilding_since: int | None
    any_failed: bool


_COLUMNS = lineage.c
_IN_DOUBT = _COLUMNS.doubt.is_not(None)


def _of_input(child_id: ColumnElement[int]) -> list[ColumnElement[bool]]:
    return [_COLUMNS.child_id == child_id, *matching(lineage, "input_id"), _IN_DOUBT]


def _doubts(child_id: ColumnElement[int], generation: ColumnElement[int]) -> list[Any]:
    """The columns from which `_input_doubts` is made."""
    current, since = (*_of_input(child_id), _COLUMNS.generation == generation), _COLUMNS.rebuilding_since
    return [
        first_of(_COLUMNS.doubt, *_of_input(child_id)),
        first_of(since, *current, equals(_COLUMNS.doubt, Trust.REBUILDING), by=since),
        first_of(_COLUMNS.doubt, *current, equals(_COLUMNS.doubt, Trust.FAILED)),
    ]


_PUT = upserting(lineage)
_DELETE = deleting(lineage, *EdgeKey._fields)
_DELETE_FORMER = Statement(
    lineage.delete().where(*matching(lineage, "child_id"), _COLUMNS.generation != bindparam("generation"))
)
_DOUBTS = Statement(select(*_doubts(bindparam("child_id"), bindparam("generation"))))
_DOUBTS_OF_EACH = Statement(
    select(partitions.c.id, partitions.c.generation, *_doubts(partitions.c.id, partitions.c.generation)).where(
        OneOf(partitions.c.id, "ids")
    )
)
_FAILED = Statement(
    select(lineage).where(
        *matching(lineage, "child_id", "input_id", "generation"), _IN_DOUBT, equals(_COLUMNS.doubt, Trust.FAILED)
    )
)
_DOUBTED = Statement(
    select(lineage).where(*matching(lineage, "child_id"), _IN_DOUBT, OneOf(_COLUMNS.doubt, "trusts")).limit(LIMIT)
)
_OF_ASSET = selecting(lineage, "child_id", "input_id", "asset_id")
_ANY_PARTIAL = Statement(select(first_of(_COLUMNS.event_id, *matching(lineage, "child_id"), _COLUMNS.partial)))
_CHILDREN = Statement(select(_COLUMNS.child_id).where(OneOf(_COLUMNS.parent_id, "ids")).distinct())
_PARENTS = select(_COLUMNS.parent_id).where(*matching(lineage, "child_id")).distinct().limit(LIMIT)
_ANY_PARENTS, _PARTIAL_PARENTS = Statement(_PARENTS), Statement(_PARENTS.where(_COLUMNS.partial))
_WANTED = case((_COLUMNS.event_id > bindparam("last_event"), bindparam("latest")), else_=bindparam("earlier"))
_UNTOLD = Statement(
    select(lineage)
    .where(
        *matching(lineage, "parent_id"),
        or_(
            func.coalesce(_COLUMNS.doubt, Trust.CURRENT.value) != _WANTED,
            func.coalesce(_COLUMNS.rebuilding_since, 0) != bindparam("since"),
            and_(_COLUMNS.event_id > bindparam("last_event"), _COLUMNS.partial != bindparam("partial")),
        ),
    )
    .limit(LIMIT)
)


class Lineage:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._doubts: dict[tuple[int, int, int], InputDoubts | None] = {}  # by child, input and generation

    def put(self, edges: Sequence[Edge]) -> None:
        """Add these, or replace those that are in their places."""
        self._doubts.clear()
        self._sql.change_many(_PUT, list(map(_row, edges)))

    def delete(self, places: Sequence[EdgeKey]) -> None:
        self._doubts.clear()
        self._sql.change_many(_DELETE, places)

    def delete_former(self, child_id: int, generation: int) -> None:
        """Forget what a partition read under other mappers than those of this generation."""
        self._doubts.clear()
        self._sql.change(_DELETE_FORMER, child_id=child_id, generation=generation)

    def untold(self, parent_id: int, parent: Life, latest: Trust, earlier: Trust, limit: int) -> list[Edge]:
        """The parent's edges that are behind its life. Those of its latest run should have the trust `latest`."""
        wanted = {
            "last_event": parent.last_event or 0,
            "latest": latest.value,
            "earlier": earlier.value,
            "since": parent.rebuilding_since or 0,
            "partial": parent.shortfall is not None,
        }
        return list(map(_edge, self._sql.rows(_UNTOLD, parent_id=parent_id, **wanted, limit=limit)))

    def of_asset(self, child_id: int, input_id: int, asset_id: int) -> list[Edge]:
        return list(map(_edge, self._sql.rows(_OF_ASSET, child_id=child_id, input_id=input_id, asset_id=asset_id)))

    def any_partial(self, child_id: int) -> bool:
        return self._sql.value(_ANY_PARTIAL, child_id=child_id) is not None

    def children(self, parent_ids: Sequence[int]) -> list[int]:
        return [child for (child,) in self._sql.rows(_CHILDREN, ids=list(parent_ids))]

    def parents(self, child_id: int, limit: int, *, only_partial: bool = False) -> list[int]:
        rows = self._sql.rows(_PARTIAL_PARENTS if only_partial else _ANY_PARENTS, child_id=child_id, limit=limit)
        return [parent for (parent,) in rows]

    def doubts(self, child_id: int, input_id: int, generation: int) -> InputDoubts | None:
        """A summary of the input's edges that are in doubt, or None if none is."""
        if (child_id, input_id, generation) in self._doubts:
            return self._doubts[child_id, input_id, generation]
        return _input_doubts(*self._sql.rows(_DOUBTS, child_id=child_id, input_id=input_id, generation=generation)[0])

    def preload_doubts(self, input_id: int, child_ids: list[int]) -> None:
        """Read `doubts` for these partitions, each in its present generation. It is kept until an edge changes."""
        for child_id, generation, *found in self._sql.rows(_DOUBTS_OF_EACH, input_id=input_id, ids=child_ids):
            self._doubts[child_id, input_id, generation] = _input_doubts(*found)

    def failed(self, child_id: int, input_id: int, generation: int) -> list[Edge]:
        return list(map(_edge, self._sql.rows(_FAILED, child_id=child_id, input_id=input_id, generation=generation)))

    def in_doubt(self, child_id: int, limit: int, trusts: Collection[Trust]) -> list[Edge]:
        wanted = [trust.value for trust in trusts]
        return list(map(_edge, self._sql.rows(_DOUBTED, child_id=child_id, trusts=wanted, limit=limit)))


def _input_doubts(any_doubt: str | None, since: int | None, any_failed: str | None) -> InputDoubts | None:
    return None if any_doubt is None else InputDoubts(since, any_failed is not None)


def _row(edge: Edge) -> Row:
    """An edge as a table row. Trust is stored only if it is a doubt, so that the index of doubts stays small."""
    doubt = None if edge.trust is Trust.CURRENT else edge.trust.value
    return (*edge.place, edge.parent_id, edge.generation, edge.event_id, edge.key, doubt, *edge[-2:])


def _edge(row: Row) -> Edge:
    parent_id, generation, event_id, key, doubt, since, partial = row[4:]
    return Edge(
        EdgeKey(*row[:4]), parent_id, generation, event_id, key, Trust(doubt or Trust.CURRENT), since, bool(partial)
    )
