"""The ledger as one transaction sees it: typed methods for each kind of record."""

from collections.abc import Callable
from typing import Generic, TypeVar

from partwise.ledger.alerts import Destinations, Outbox, PagedIncidents
from partwise.ledger.amendments import Amendments
from partwise.ledger.arrivals import Arrivals
from partwise.ledger.attempts import Attempts
from partwise.ledger.audit import Audit
from partwise.ledger.backfills import Backfills
from partwise.ledger.checks import Checks
from partwise.ledger.counters import CounterStore
from partwise.ledger.custom_reads import CustomReads
from partwise.ledger.dag_queue import DagQueue
from partwise.ledger.dag_states import DagStates
from partwise.ledger.definitions import Definitions
from partwise.ledger.events import Events
from partwise.ledger.incidents import StoredIncidents
from partwise.ledger.key_values import KeyValues
from partwise.ledger.keys_read import KeysRead
from partwise.ledger.lineage import Lineage
from partwise.ledger.links import Links
from partwise.ledger.members import Members
from partwise.ledger.names import Names
from partwise.ledger.openlineage import ReportedRuns, RunReports, UnknownDatasets
from partwise.ledger.partitions import Partitions
from partwise.ledger.run_backlog import BacklogOwner, RunBacklog
from partwise.ledger.runs import Runs
from partwise.ledger.served_queues import ServedQueues
from partwise.ledger.shared_events import SharedEvents
from partwise.ledger.sql import Sql
from partwise.ledger.strays import Stray, Strays
from partwise.ledger.tokens import Sessions, Tokens
from partwise.ledger.unplaced import UnplacedEvents
from partwise.ledger.upcoming import Upcoming, read_upcoming
from partwise.ledger.versions import Versions
from partwise.ledger.waivers import Waivers
from partwise.ledger.warnings import Warnings
from partwise.ledger.watchers import Watchers
from partwise.ledger.watermarks import Watermarks

_Table = TypeVar("_Table")

_SHARED_ROWS = 500  # transactions share their records until they have changed this many


class _OnFirstUse(Generic[_Table]):
    """An attribute made on first use. In Python 3.11, `cached_property` takes a lock that all threads share."""

    def __init__(self, make: Callable[[Sql], _Table]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, ledger: "Ledger", owner: type) -> _Table:
        table = vars(ledger)[self._name] = self._make(ledger._sql)
        return table


class Ledger:
    """The queries of each subject, for one transaction. Every read sees that transaction's own changes."""

    arrivals = _OnFirstUse(Arrivals)
    attempts = _OnFirstUse(Attempts)
    audit = _OnFirstUse(Audit)
    backfills = _OnFirstUse(Backfills)
    checks = _OnFirstUse(Checks)
    custom_reads = _OnFirstUse(CustomReads)
    dag_queue = _OnFirstUse(DagQueue)
    dag_states = _OnFirstUse(DagStates)
    definitions = _OnFirstUse(Definitions)
    destinations = _OnFirstUse(Destinations)
    paged_incidents = _OnFirstUse(PagedIncidents)
    incidents = _OnFirstUse(StoredIncidents)
    key_values = _OnFirstUse(KeyValues)
    keys_read = _OnFirstUse(KeysRead)
    lineage = _OnFirstUse(Lineage)
    links = _OnFirstUse(Links)
    members = _OnFirstUse(Members)
    names = _OnFirstUse(Names)
    outbox = _OnFirstUse(Outbox)
    partitions = _OnFirstUse(Partitions)
    reported_runs = _OnFirstUse(ReportedRuns)
    run_backlog = _OnFirstUse(RunBacklog)
    run_reports = _OnFirstUse(RunReports)
    runs = _OnFirstUse(Runs)
    served_queues = _OnFirstUse(ServedQueues)
    sessions = _OnFirstUse(Sessions)
    shared_events = _OnFirstUse(SharedEvents)
    strays = _OnFirstUse(Strays)
    tokens = _OnFirstUse(Tokens)
    unknown_datasets = _OnFirstUse(UnknownDatasets)
    unplaced = _OnFirstUse(UnplacedEvents)
    versions = _OnFirstUse(Versions)
    waivers = _OnFirstUse(Waivers)
    warnings = _OnFirstUse(Warnings)
    watchers = _OnFirstUse(Watchers)
    watermarks = _OnFirstUse(Watermarks)

    def __init__(self, sql: Sql, outages: tuple[type[Exception], ...]) -> None:
        self._sql = sql
        self._outages = outages
        self._counters = CounterStore(sql)
        self._upcoming: tuple[int, Upcoming] | None = None  # with the rows changed by then
        self._changed_before = 0  # by the earlier transactions whose records it holds
        self.counters = self._counters[1]

    def go_on_as(self, fresh: "Ledger") -> bool:
        """Take the place of a new transaction's ledger. False if anyone has written since, or this holds too much."""
        self._changed_before += self._sql.changed_rows
        if fresh.counters != self.counters or self._changed_before > _SHARED_ROWS:
            return False
        self._sql.go_on_as(fresh._sql)
        self._upcoming = None
        return True

    def name_assets(self, ids: dict[str, int], names: dict[int, str]) -> None:
        """Give the ledger the assets' names, by which events and amendments are read and written."""
        self.events = Events(self._sql, ids, names)
        self.amendments = Amendments(self._sql, ids)

    def rows_changed(self) -> int:
        """Return how many rows this transaction has changed so far, which measures the work of a step."""
        self._sql.flush()
        return self._sql.changed_rows

    @property
    def has_used_queue(self) -> bool:
        return "dag_queue" in vars(self)

    def stopping_strays(self) -> list[Stray]:
        """Return the strays that are not lost. It takes no query while there are none."""
        return self.strays.stopping() if self.counters.stopping else []

    def backlog_owners(self) -> list[BacklogOwner]:
        """Return each run with events that are still to be stored. It takes no query while there are none."""
        return self.run_backlog.owners() if self.counters.backlog else []

    def has_backlog(self, run_id: int) -> bool:
        """Tell whether some of a run's events are still to be stored."""
        return any(owner.run_id == run_id for owner in self.backlog_owners())

    def upcoming(self) -> Upcoming:
        changed = self.rows_changed()
        if self._upcoming is None or self._upcoming[0] != changed:
            self._upcoming = changed, read_upcoming(self._sql)
        return self._upcoming[1]

    def try_in_savepoint(self, operation: Callable[[], None]) -> Exception | None:
        """Run an operation in a savepoint.

        If the operation raises, undo all that it did and return the error. Records read before are then void.
        """
        self._write_all()
        self._sql.send()
        self._sql.savepoint("SAVEPOINT")
        failure = None
        try:
            operation()
            self._sql.flush()
            self._sql.send()
        except self._outages:
            raise
        except Exception as error:
            failure = error
            self._sql.savepoint("ROLLBACK TO")
            self._hold_no_records()
        self._sql.savepoint("RELEASE")
        return failure

    def finish(self, now: int) -> None:
        """Write what is pending. The last call before `commit`."""
        if self.rows_changed():
            self.counters.changes += 1
            self.counters.clock = max(self.counters.clock, now)
        self._counters.save(self.counters)
        self._write_all()

    def commit(self) -> None:
        self._sql.commit()

    def _write_all(self) -> None:
        self._sql.flush()
        if "partitions" in vars(self):
            self.partitions.store_counts()

    def _hold_no_records(self) -> None:
        for name, table in vars(Ledger).items():
            if isinstance(table, _OnFirstUse):
                vars(self).pop(name, None)
