"""The version of the newest event of each key that a partition reads. A key whose event had none has no row."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select

from partwise.ledger.clauses import deleting, matching, upserting
from partwise.ledger.schema import versions
from partwise.ledger.sql import Sql, Statement


class VersionKey(NamedTuple):
    partition_id: int
    input_id: int
    identity: str


class Version(NamedTuple):
    member: int
    text: str


_TEXT = Statement(select(versions.c.version).where(*matching(versions, *VersionKey._fields)))
_MEMBERS = Statement(
    select(versions.c.identity, versions.c.member).where(*matching(versions, "partition_id", "input_id"))
)
_PUT = upserting(versions)
_DELETE = deleting(versions, *VersionKey._fields)
_DELETE_ALL = deleting(versions, "partition_id")


class Versions:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def text(self, place: VersionKey) -> str | None:
        found: str | None = self._sql.value(_TEXT, **place._asdict())
        return found

    def put(self, changes: Mapping[VersionKey, Version | None]) -> None:
        self._sql.change_many(_PUT, [(*place, *version) for place, version in changes.items() if version])
        self._sql.change_many(_DELETE, [place for place, version in changes.items() if version is None])

    def forget(self, partition_id: int, input_id: int, members: int) -> None:
        """Forget those of these members, which are bits."""
        rows = self._sql.rows(_MEMBERS, partition_id=partition_id, input_id=input_id)
        self._sql.change_many(_DELETE, [(partition_id, input_id, key) for key, member in rows if members >> member & 1])

    def delete(self, partition_id: int) -> None:
        self._sql.change(_DELETE_ALL, partition_id=partition_id)
