"""The newest result of each check of each partition."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select, text

from partwise.ledger.clauses import LIMIT, deleting, matching, upserting
from partwise.ledger.schema.runs import CHECK_WARNS, checks_table
from partwise.ledger.sql import Queries, Row, Statement

NO_KEY = ""  # stands for all runs of a Dag that have none


class Check(NamedTuple):
    dag_id: int
    key: str
    asset_id: int
    name: str
    task: str
    passed: bool
    blocking: bool
    detail: str | None
    run_id: int
    at: int


_COLUMNS = checks_table.c
_PUT = upserting(checks_table)
_DELETE = deleting(checks_table, "dag_id", "key", "asset_id", "name")
_ANY = Statement(select(_COLUMNS.dag_id).where(*matching(checks_table, "dag_id")).limit(LIMIT))
_OF_PARTITION = Statement(select(checks_table).where(*matching(checks_table, "dag_id", "key")).order_by(_COLUMNS.name))
_WARNING = Statement(select(checks_table).where(text(CHECK_WARNS)).order_by(_COLUMNS.at.desc()).limit(LIMIT))
_LAST_KEYS = select(_COLUMNS.key).where(*matching(checks_table, "dag_id")).distinct().order_by(_COLUMNS.key.desc())
_OF_LAST_KEYS = Statement(
    select(checks_table)
    .where(*matching(checks_table, "dag_id", "asset_id"), _COLUMNS.key.in_(_LAST_KEYS.limit(LIMIT).correlate(None)))
    .order_by(_COLUMNS.key)
)


def _check(row: Row) -> Check:
    check = Check._make(row)
    return check._replace(passed=bool(check.passed), blocking=bool(check.blocking))


class Checks(Queries):
    def put(self, checks: Sequence[Check]) -> None:
        self._sql.change_many(_PUT, checks)

    def delete(self, checks: Sequence[Check]) -> None:
        self._sql.change_many(_DELETE, [(check.dag_id, check.key, check.asset_id, check.name) for check in checks])

    def any_in(self, dag_id: int) -> bool:
        return bool(self._sql.rows(_ANY, dag_id=dag_id, limit=1))

    def of_partition(self, dag_id: int, key: str) -> list[Check]:
        return list(map(_check, self._sql.rows(_OF_PARTITION, dag_id=dag_id, key=key)))

    def of_last_keys(self, dag_id: int, asset_id: int, limit: int) -> list[Check]:
        """Return an asset's checks in the partitions of a Dag that come last by key."""
        return list(map(_check, self._sql.rows(_OF_LAST_KEYS, dag_id=dag_id, asset_id=asset_id, limit=limit)))

    def failed_without_blocking(self, limit: int) -> list[Check]:
        return list(map(_check, self._sql.rows(_WARNING, limit=limit)))
