"""One transaction: its time, the definitions that it sees, and the records that it has in hand."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Table

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.registry import Registry
from partwise.jsontext import to_json
from partwise.ledger import queries, schema, store
from partwise.ledger.records import BACKFILL, LIVE, DagState, EventRow, Partition
from partwise.ledger.statements import Row, Statement, Transaction
from partwise.ledger.store import Store
from partwise.partitions.instants import ALWAYS, MINUTE, NEVER


class Timekeeping(NamedTuple):
    """Whether this process fires timers, and since when. One that does not leaves them for a scheduler."""

    fires: bool
    holds_before: int = ALWAYS
    longest_retry_delay: int = NEVER

    def held(self, due: int) -> int:
        """A timer that passed while the server was down waits a minute, so that producers can send what they queued."""
        return self.holds_before + MINUTE if ALWAYS < due <= self.holds_before else due


class Agenda(NamedTuple):
    """When there is next something to do."""

    timers: int
    attempts: int  # `ALWAYS` if a run may be waiting for a worker
    changes: int
    revocations: int
    starts: int


class Line(NamedTuple):
    """What waits for a worker at one priority."""

    priority: int
    attempt_at: int  # when an attempt of a run that has started is next due
    dag_id: int | None  # the Dag whose turn it is to start a run


class Work:
    def __init__(self, tx: Transaction, now: int, timekeeping: Timekeeping, registry: Registry) -> None:
        self.tx = tx
        self.now = now
        self.timekeeping = timekeeping
        self.registry = registry
        self._counters = Store(tx, store.COUNTERS)
        self.counters = self._counters.save(self._counters[1])
        self.dag_states = Store(tx, store.DAG_STATES)
        self.partitions = Store(tx, store.PARTITIONS)
        self.runs = Store(tx, store.RUNS)
        self.attempts = Store(tx, store.ATTEMPTS)
        self.backfills = Store(tx, store.BACKFILLS)
        self.watchers = Store(tx, store.WATCHERS)
        self.destinations = Store(tx, store.DESTINATIONS)
        self._stores = (
            self.dag_states,
            self.partitions,
            self.runs,
            self.attempts,
            self.backfills,
            self.watchers,
            self.destinations,
        )
        self.turns: set[tuple[int, int]] = set()  # known to be in the table
        self._by_key: dict[tuple[int, str], Partition | None] = {}
        self._new_rows: dict[Table, list[Row]] = defaultdict(list)
        self._upcoming: tuple[int, list[Line]] = (NEVER, [])
        self._upcoming_as_of = -1  # in changed rows

    def next_id(self, counter: str) -> int:
        value: int = getattr(self.counters, counter) + 1
        setattr(self.counters, counter, value)
        return value

    def state_of(self, dag: DagSpec) -> DagState:
        return self.dag_states[self.registry.dag_ids[dag.name]]

    def is_due(self, due: int) -> bool:
        return due == ALWAYS or (self.timekeeping.fires and self.timekeeping.held(due) <= self.now)

    def new_rows(self, table: Table) -> list[Row]:
        """Rows to insert, in one batch, before the next statement that could read them."""
        return self._new_rows[table]

    def rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        self.flush()
        return self.tx.rows(statement, **parameters)

    def events(self, statement: Statement, **parameters: Any) -> list[EventRow]:
        return list(map(EventRow._make, self.rows(statement, **parameters)))

    def value(self, statement: Statement, **parameters: Any) -> Any:
        self.flush()
        return self.tx.value(statement, **parameters)

    def change(self, statement: Statement, **parameters: Any) -> int:
        self.flush()
        return self.tx.change(statement, **parameters)

    def find_partition(self, dag_id: int, key: str) -> Partition | None:
        if (dag_id, key) not in self._by_key:
            self.preload_partitions(dag_id, [key])
        return self._by_key[dag_id, key]

    def preload_partitions(self, dag_id: int, keys: Iterable[str]) -> None:
        absent = [key for key in keys if (dag_id, key) not in self._by_key]
        self._by_key.update(dict.fromkeys([(dag_id, key) for key in absent]))
        if len(absent) == 1:
            found = self.partitions.select(queries.PARTITION_BY_KEY, dag_id=dag_id, key=absent[0])
        else:
            found = self.partitions.select(queries.PARTITIONS_BY_KEY, dag_id=dag_id, keys=absent) if absent else []
        self._by_key.update({(dag_id, partition.key or ""): partition for partition in found})

    def name_partition(self, dag_id: int, key: str, partition: Partition | None) -> None:
        """Note that a key has come to mean this partition, or none."""
        self._by_key[dag_id, key] = partition

    def close_next_run(self, partition: Partition) -> None:
        """For a Dag without partitions: the events from now on are gathered for another run."""
        self.partitions.save(partition).key = None
        self.name_partition(partition.dag_id, NEXT_RUN, None)

    def audit(self, actor: str, action: str, dag: str | None, key: str | None = None, **detail: Any) -> None:
        self.new_rows(schema.audit).append((self.next_id("other"), self.now, actor, action, dag, key, to_json(detail)))

    def agenda(self) -> Agenda:
        """Call it last: it counts the change that this transaction is about to commit."""
        timers, lines = self._look_ahead()
        attempts = min(line.attempt_at if line.dag_id is None else ALWAYS for line in lines)
        counters = self.counters
        return Agenda(timers, attempts, counters.changes + self.tx.wrote, counters.revocations, counters.start)

    def lines(self) -> list[Line]:
        """The most urgent first."""
        return self._look_ahead()[1]

    def _look_ahead(self) -> tuple[int, list[Line]]:
        self.flush()
        if self._upcoming_as_of != self.tx.changed_rows:
            *timers, live_at, live_dag, backfill_at, backfill_dag = self.tx.rows(queries.AGENDA)[0]
            lines = [Line(LIVE, _earliest([live_at]), live_dag), Line(BACKFILL, _earliest([backfill_at]), backfill_dag)]
            self._upcoming, self._upcoming_as_of = (_earliest(timers), lines), self.tx.changed_rows
        return self._upcoming

    def flush(self) -> None:
        for records in self._stores:
            records.flush()
        for table, rows in self._new_rows.items():
            if rows:
                self.tx.insert(table, rows)
                rows.clear()

    def finish(self) -> None:
        self.flush()
        self.counters.changes += self.tx.wrote
        self._counters.flush()


def _earliest(instants: list[int | None]) -> int:
    return min([NEVER if instant is None else instant for instant in instants])
