"""The outbox of runs to report to an OpenLineage back end, and the data sets that were reported to us in vain."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from partwise.jsontext import digest
from partwise.ledger.clauses import LIMIT, page_by_id, upserting
from partwise.ledger.paging import Paging
from partwise.ledger.schema import run_reports, unknown_datasets
from partwise.ledger.sql import Sql, Statement


class RunReport(NamedTuple):
    id: int
    run_id: int
    is_end: bool


class UnknownDataset(NamedTuple):
    uri: str
    job: str  # the last that wrote it
    last_at: int


_DELETE_SENT = Statement(run_reports.delete().where(run_reports.c.id <= bindparam("last")))

_NEWEST_FIRST = select(unknown_datasets.c.digest).order_by(unknown_datasets.c.last_at.desc(), unknown_datasets.c.digest)
_NOTE = upserting(unknown_datasets)
_LIST = Statement(_NEWEST_FIRST.with_only_columns(*unknown_datasets.c["uri", "job", "last_at"]))
_KEEP_NEWEST = Statement(unknown_datasets.delete().where(unknown_datasets.c.digest.not_in(_NEWEST_FIRST.limit(LIMIT))))


class RunReports:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, report: RunReport) -> None:
        self._sql.add(run_reports, [report])

    def oldest(self, limit: int) -> list[RunReport]:
        return list(map(RunReport._make, page_by_id(self._sql, run_reports, Paging(limit, 0))))

    def delete_through(self, last: int) -> None:
        self._sql.change(_DELETE_SENT, last=last)


class UnknownDatasets:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def newest_first(self) -> list[UnknownDataset]:
        return list(map(UnknownDataset._make, self._sql.rows(_LIST)))

    def note(self, seen: list[UnknownDataset], *, keep: int) -> None:
        """Add or renew these, and then forget all but the newest `keep`."""
        self._sql.change_many(_NOTE, [(digest(each.uri), *each) for each in seen[:keep]])
        self._sql.change(_KEEP_NEWEST, limit=keep)
