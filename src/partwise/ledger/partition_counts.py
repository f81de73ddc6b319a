"""How many partitions each Dag has of each kind. The numbers are kept as rows change, so that nothing counts them."""

from collections import Counter
from operator import itemgetter
from typing import Any

from sqlalchemy import select, text

from partwise.ledger.clauses import selecting
from partwise.ledger.schema import partition_counts, partitions
from partwise.ledger.sql import Row, Sql, Statement
from partwise.planning.states import Flag

_BUILT_BY = "built by "  # before a version

_counted = itemgetter(*map(partitions.columns.keys().index, ("dag_id", "key", "state", "built_by", *Flag)))

_ALL = Statement(select(partition_counts).where(partition_counts.c["count"] != 0))
_OF_DAG = selecting(partition_counts, "dag_id")
_ADD = Statement(
    text(
        'INSERT INTO partition_counts VALUES (:dag_id, :name, :count) ON CONFLICT (dag_id, "name") '
        'DO UPDATE SET "count" = partition_counts."count" + excluded."count"'
    ),
    partition_counts,
)


class PartitionCounts:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._changes: Counter[tuple[int, str]] = Counter()

    def note(self, old: Row | None, new: Row | None) -> None:
        """Count a partition's row as it is written or deleted."""
        before, after = old and _counted(old), new and _counted(new)
        if before != after:
            self._changes.subtract(_names(*before) if before else ())
            self._changes.update(_names(*after) if after else ())

    def store(self) -> None:
        """Called only at a commit or a savepoint, so that what passes through several states is written once."""
        rows = [(*kind, change) for kind, change in self._changes.items() if change]
        self._changes.clear()
        self._sql.change_many(_ADD, rows)

    def all(self) -> dict[tuple[int, str], int]:
        """By a Dag's id, and a state or a flag. Zeros are left out."""
        self._write_changes()
        return {(dag_id, name): count for dag_id, name, count in self._sql.rows(_ALL) if not name.startswith(_BUILT_BY)}

    def outdated(self, dag_id: int, version: str) -> int:
        """How many had their last success under another version."""
        self._write_changes()
        built = (
            (name, count) for _, name, count in self._sql.rows(_OF_DAG, dag_id=dag_id) if name.startswith(_BUILT_BY)
        )
        return sum(count for name, count in built if name != _BUILT_BY + version)

    def _write_changes(self) -> None:
        self._sql.flush()
        self.store()


def _names(dag_id: int, key: str | None, state: Any, built_by: str | None, *flags: bool) -> list[tuple[int, str]]:
    if key is None:
        return []
    names = [str(state), *(flag.value for flag, is_set in zip(Flag, flags, strict=True) if is_set)]
    return [(dag_id, name) for name in (names if built_by is None else [*names, _BUILT_BY + built_by])]
