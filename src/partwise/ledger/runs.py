"""Runs, and the partitions that each one is for."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import bindparam, exists, func, or_, select, text

from partwise.authoring.params import Params
from partwise.jsontext import to_json
from partwise.ledger.clauses import LIMIT, deleting, equals, in_id_order, matching, selecting, updating
from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.paging import Paging
from partwise.ledger.queue_cache import QueueCache
from partwise.ledger.schema.definitions import dags
from partwise.ledger.schema.partitions import partitions
from partwise.ledger.schema.runs import joined_runs, run_partitions, runs
from partwise.ledger.searches import RunSearch
from partwise.ledger.sql import Sql, Statement
from partwise.ledger.store import JSON, Codec, Mapping, Store, enum_codec
from partwise.partitions.instants import NEVER
from partwise.planning.states import Priority, RunCause, RunState
from partwise.planning.task_order import TaskProgress
from partwise.planning.writers import RunOrder


class InBatch(NamedTuple):
    """One of a run's partitions, as it stood when the run started."""

    key: str
    revision: int
    missing: dict[str, list[str]]
    partial: bool


@dataclass(slots=True)
class Run:
    id: int
    dag_id: int
    key: str | None  # this and `revision` are those of its first partition
    revision: int  # 0 while it is deferred
    cause: RunCause
    priority: Priority
    sort_at: int  # the lowest starts first
    queued_at: int
    forced: bool = False
    backfill_id: int | None = None
    state: RunState = RunState.QUEUED
    started_at: int | None = None
    ended_at: int | None = None
    start_order: int | None = None
    generation: int | None = None
    last_event: int | None = None  # its tasks see the events up to this one
    partial: bool = False
    error: str | None = None
    missing: dict[str, list[str]] | None = None
    name: str | None = None  # given by whoever triggered it, and unique in its Dag
    version: str | None = None  # its Dag's, when it started
    batch: list[InBatch] | None = None  # in order of time, if it has started in a Dag with `batch`
    conf: Params | None = None  # the params that it was given
    tasks: TaskProgress | None = None  # while it runs
    follows_failed: int | None = None  # the failed run whose successful tasks it keeps
    pool: str | None = None  # the share of a pool that it has waited for, while it is queued
    parked: bool = False  # it still does, and so is passed over
    end_order: int = 0  # the `start_order` of the last run that started before it ended

    @property
    def order(self) -> RunOrder:
        return RunOrder(self.start_order or 0, None if self.ended_at is None else self.end_order)

    @property
    def keys(self) -> list[str]:
        return [part.key for part in self.batch] if self.batch else [] if self.key is None else [self.key]

    def revision_of(self, key: str | None) -> int:
        return next((part.revision for part in self.batch or () if part.key == key), self.revision)


class RunFilter(NamedTuple):
    """`since` and `until` go by when a run started or, if it has not, when it was queued."""

    state: RunState | None = None
    since: int | None = None
    until: int | None = None
    backfill_id: int | None = None
    dag_ids: list[int] | None = None


ANY_RUN = RunFilter()


_QUEUED = (*matching(runs, "dag_id"), equals(runs.c.state, RunState.QUEUED))
_RUNNING = (*matching(runs, "dag_id"), equals(runs.c.state, RunState.RUNNING))
_SUCCEEDED = equals(runs.c.state, RunState.SUCCESS)
_JOINED = select(runs).join(run_partitions, run_partitions.c.run_id == runs.c.id)
_OF_PARTITION = _JOINED.where(*matching(run_partitions, "partition_id"))
_UNFINISHED = (RunState.QUEUED, RunState.RUNNING)
_STARTABLE = (Priority.LIVE, Priority.BACKFILL)

_BY_REVISION = Statement(_OF_PARTITION.where(*matching(run_partitions, "revision")))
_BY_NAME = Statement(select(runs).where(*matching(runs, "dag_id", "name"), runs.c.name.is_not(None)))
_UNNUMBERED = Statement(_OF_PARTITION.where(run_partitions.c.revision.is_(None)))
_SEEING = _OF_PARTITION.where(runs.c.last_event >= bindparam("event_id")).order_by(run_partitions.c.revision).limit(1)
_FIRST_TO_SEE = Statement(_SEEING)
_FIRST_SUCCESS_TO_SEE = Statement(_SEEING.where(_SUCCEEDED))
_LAST_STARTED = Statement(
    _OF_PARTITION.where(runs.c.start_order.is_not(None), run_partitions.c.revision.is_not(None))
    .order_by(run_partitions.c.revision.desc())
    .limit(1)
)
_FIRST_UNFINISHED = Statement(
    select(runs)
    .where(*matching(runs, "dag_id"), runs.c.id > bindparam("after"), runs.c.start_order.is_not(None))
    .where(~_SUCCEEDED)
    .order_by(runs.c.id)
    .limit(1)
)
_SCHEDULED_BETWEEN = Statement(
    select(func.min(runs.c.sort_at), func.max(runs.c.sort_at)).where(
        *matching(runs, "dag_id"), equals(runs.c.cause, RunCause.SCHEDULE)
    )
)
_LAST_SUCCESS = Statement(
    _OF_PARTITION.where(_SUCCEEDED, runs.c.last_event < bindparam("event_id"))
    .order_by(run_partitions.c.revision.desc())
    .limit(1)
)
_LAST_ENDED_AT = Statement(_OF_PARTITION.with_only_columns(func.max(runs.c.ended_at)))
_COUNT_OF = Statement(select(func.count()).where(*matching(run_partitions, "partition_id")))
_STARTING_ORDER = ("parked", "sort_at", "id")
_NEXT_QUEUED = Statement(
    select(runs).where(*_QUEUED, *matching(runs, "priority")).order_by(*_STARTING_ORDER).limit(LIMIT)
)
_PARKED = select(runs).where(*matching(runs, "dag_id"), text("parked"))  # as its index spells it
_FIRST_PARKED = Statement(
    _PARKED.where(*matching(runs, "pool")).order_by(runs.c.priority, runs.c.sort_at, runs.c.id).limit(1)
)
_ALL_PARKED = Statement(_PARKED)
_PARKED_COUNTS = Statement(select(runs.c.pool, func.count()).where(text("parked")).group_by(runs.c.pool))
_QUEUED_COUNT = Statement(
    select(func.count()).where(equals(runs.c.state, RunState.QUEUED), runs.c.priority != Priority.ON_HOLD.value)
)
_OLDEST_RUNNING = Statement(select(func.min(runs.c.id)).where(*_RUNNING))
_OLDEST_QUEUED = Statement(select(func.min(runs.c.id)).where(*_QUEUED, equals(runs.c.priority, Priority.LIVE)))
_RUNNING_IDS = Statement(select(runs.c.id).where(*_RUNNING))
_ALL_RUNNING = Statement(select(runs).where(equals(runs.c.state, RunState.RUNNING)))
_RUNNING_RUNS = Statement(select(runs).where(*_RUNNING))
_OF_BACKFILL = selecting(runs, "backfill_id", "state")
_BACKFILL_COUNT = Statement(select(func.count()).where(*matching(runs, "backfill_id", "state")))
_BACKFILL_STATES = Statement(
    _JOINED.with_only_columns(runs.c.state, func.count()).where(*matching(runs, "backfill_id")).group_by(runs.c.state)
)
_AMONG_DAGS = select(dags.c.id).where(OneOf(dags.c.id, "dag_ids"))
_OF_THAT_DAG = exists().where(runs.c.dag_id == dags.c.id)
_DAGS_WITH_ANY = Statement(_AMONG_DAGS.where(_OF_THAT_DAG))
_DAGS_AT_WORK = Statement(
    _AMONG_DAGS.where(or_(*(_OF_THAT_DAG.where(equals(runs.c.state, state)) for state in _UNFINISHED)))
)
_RENUMBER = updating(run_partitions, ["run_id", "partition_id"], ["revision"])
_DETACH = deleting(run_partitions, "run_id")
_JOINED_TO = Statement(select(joined_runs.c.run_id).where(*matching(joined_runs, "id")))
_FORGET_JOINED = deleting(joined_runs, "run_id")


class Runs(Store[Run]):
    _mapping = Mapping(
        runs,
        Run,
        cause=enum_codec(RunCause),
        priority=enum_codec(Priority),
        state=enum_codec(RunState),
        missing=JSON,
        conf=JSON,
        tasks=Codec(TaskProgress.from_text, TaskProgress.to_text),
        batch=Codec(lambda stored: list(map(InBatch._make, json.loads(stored))), to_json),
    )

    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self._queues: dict[int, dict[Priority, QueueCache[Run]]] = defaultdict(dict)  # by Dag
        self._may_be_running: dict[int, set[int]] = {}  # ids, by Dag

    def save(self, record: Run) -> Run:
        for queue in self._queues[record.dag_id].values():
            queue.note(record)
        self._may_be_running.get(record.dag_id, set()).add(record.id)
        return super().save(record)

    def renumber(self, run: Run, partition_id: int, revision: int | None) -> None:
        self._sql.change(_RENUMBER, of_run_id=run.id, of_partition_id=partition_id, revision=revision)

    def delete(self, record: Run) -> None:
        self._sql.change(_DETACH, run_id=record.id)
        if record.batch:
            self._sql.change(_FORGET_JOINED, run_id=record.id)
        for queue in self._queues[record.dag_id].values():
            queue.forget(record)
        self._may_be_running.get(record.dag_id, set()).discard(record.id)
        super().delete(record)

    def join(self, queued: Run, batch: Run) -> None:
        """Delete a run whose partition has started in another's batch, and let its id stand for that."""
        self.delete(queued)
        self._sql.add(joined_runs, [(queued.id, batch.id)])

    def find_or_batch(self, run_id: int) -> Run | None:
        """Return the run with this id, or the batch that it joined."""
        if (run := self.find(run_id)) or not 0 < run_id < 2**63:
            return run
        return self.find(self._sql.value(_JOINED_TO, id=run_id) or 0)

    def by_revision(self, partition_id: int, revision: int) -> Run | None:
        return self._first(_BY_REVISION, partition_id=partition_id, revision=revision)

    def by_name(self, dag_id: int, name: str) -> Run | None:
        return self._first(_BY_NAME, dag_id=dag_id, name=name)

    def deferred(self, partition_id: int) -> list[Run]:
        """Return a partition's deferred runs, in the order of starting: forced ones first, and then the oldest."""
        found = (run for run in self._select(_UNNUMBERED, partition_id=partition_id) if run.state is RunState.QUEUED)
        return sorted(found, key=lambda run: (not run.forced, run.id))

    def first_to_see(self, partition_id: int, event_id: int) -> Run | None:
        """Return the partition's first run that started after an event."""
        return self._first(_FIRST_TO_SEE, partition_id=partition_id, event_id=event_id)

    def first_success_to_see(self, partition_id: int, event_id: int) -> Run | None:
        """Return the partition's first successful run that started after an event."""
        return self._first(_FIRST_SUCCESS_TO_SEE, partition_id=partition_id, event_id=event_id)

    def last_started(self, partition_id: int) -> Run | None:
        return self._first(_LAST_STARTED, partition_id=partition_id)

    def first_unfinished(self, dag_id: int, after: int) -> Run | None:
        """Return the Dag's first run after an id that has started and has not succeeded."""
        return self._first(_FIRST_UNFINISHED, dag_id=dag_id, after=after)

    def scheduled_between(self, dag_id: int) -> tuple[int, int] | None:
        """Return the time from the first to just after the last tick for which a Dag with no partitions has a run."""
        ((first, last),) = self._sql.rows(_SCHEDULED_BETWEEN, dag_id=dag_id)
        return None if first is None else (first, last + 1)

    def count_of(self, partition_id: int) -> int:
        return int(self._sql.value(_COUNT_OF, partition_id=partition_id))

    def last_ended_at(self, partition_id: int) -> int | None:
        return self._sql.number(_LAST_ENDED_AT, partition_id=partition_id)

    def next_queued(self, dag_id: int, priority: Priority, limit: int) -> list[Run]:
        """Return a Dag's next queued runs, in the order of starting. Those that wait for a pool come last."""

        def is_queued(run: Run) -> bool:
            return run.state is RunState.QUEUED and run.priority is priority and run.dag_id == dag_id

        if priority not in (queues := self._queues[dag_id]):
            parameters = {"dag_id": dag_id, "priority": priority.value}
            queues[priority] = QueueCache(self, _NEXT_QUEUED, parameters, is_queued, attrgetter(*_STARTING_ORDER))
        return queues[priority].first(limit)

    def first_parked(self, dag_id: int, share: str) -> Run | None:
        return self._first(_FIRST_PARKED, dag_id=dag_id, pool=share)

    def parked(self, dag_id: int) -> list[Run]:
        return self._select(_ALL_PARKED, dag_id=dag_id)

    def parked_counts(self) -> dict[str, int]:
        """Count the runs that wait for each share of a pool."""
        return dict(self._sql.rows(_PARKED_COUNTS))

    def priorities_queued(self, dag_id: int) -> list[Priority]:
        """Return the priorities at which a Dag has a run that waits for a worker."""
        return [priority for priority in _STARTABLE if self.next_queued(dag_id, priority, 1)]

    def queued_count(self) -> int:
        """Return how many runs are queued in all Dags, without the deferred."""
        return int(self._sql.value(_QUEUED_COUNT))

    def running(self, dag_id: int) -> list[Run]:
        return self._select(_RUNNING_RUNS, dag_id=dag_id)

    def all_running(self) -> list[Run]:
        return self._select(_ALL_RUNNING)

    def dags_with_any(self, dag_ids: list[int]) -> set[int]:
        """Return those of these Dags that have a run."""
        return set(self._sql.column(_DAGS_WITH_ANY, dag_ids=dag_ids))

    def dags_at_work(self, dag_ids: list[int]) -> set[int]:
        """Return those of these Dags that have a run which is queued or running."""
        return set(self._sql.column(_DAGS_AT_WORK, dag_ids=dag_ids))

    def oldest_in_progress(self, dag_id: int, *, or_queued: bool) -> int | None:
        """Return the id of the Dag's oldest run that is running or, if wanted, queued as live work."""
        statements = (_OLDEST_RUNNING, _OLDEST_QUEUED) if or_queued else (_OLDEST_RUNNING,)
        return min(filter(None, (self._sql.value(statement, dag_id=dag_id) for statement in statements)), default=None)

    def last_success(self, partition_id: int, *, before_event: int = NEVER) -> Run | None:
        """Return the partition's latest successful run, among those that started before an event."""
        return self._first(_LAST_SUCCESS, partition_id=partition_id, event_id=before_event)

    def running_count(self, dag_id: int) -> int:
        if (ids := self._may_be_running.get(dag_id)) is None:
            ids = {run_id for (run_id,) in self._sql.written_rows(_RUNNING_IDS, dag_id=dag_id)}
            ids.update(run.id for run in self.unwritten if run.dag_id == dag_id)
        held = self._records
        self._may_be_running[dag_id] = {
            run_id for run_id in ids if run_id not in held or held[run_id].state is RunState.RUNNING
        }
        return len(self._may_be_running[dag_id])

    def queued_by_backfill(self, backfill_id: int) -> list[Run]:
        return self._select(_OF_BACKFILL, backfill_id=backfill_id, state=RunState.QUEUED.value)

    def queued_count_of_backfill(self, backfill_id: int) -> int:
        return int(self._sql.value(_BACKFILL_COUNT, backfill_id=backfill_id, state=RunState.QUEUED.value))

    def counts_of_backfill(self, backfill_id: int) -> dict[RunState, int]:
        """Count a backfill's runs by state. A batch counts once for each of its partitions."""
        counts: dict[str, int] = dict(self._sql.rows(_BACKFILL_STATES, backfill_id=backfill_id))
        return {state: counts.get(state, 0) for state in RunState}

    def page(
        self, paging: Paging, dag_id: int | None = None, wanted: RunFilter = ANY_RUN, *, key: str | None = None
    ) -> list[Run]:
        return self._page(paging, wanted, dag_id=dag_id, key=key)

    def page_of_partition(self, partition_id: int, paging: Paging, wanted: RunFilter = ANY_RUN) -> list[Run]:
        return self._page(paging, wanted, partition_id=partition_id)

    def _page(self, paging: Paging, wanted: RunFilter, **filters: object) -> list[Run]:
        every = filters | wanted._asdict() | {"state": wanted.state and wanted.state.value}
        given = {name: value for name, value in every.items() if value is not None}
        return self._select(_page(tuple(given), paging.reverse), **given, after=paging.position, limit=paging.limit)

    def search(self) -> RunSearch[Run]:
        return RunSearch(self._sql, self._mapping.record)


@cache
def _page(filters: tuple[str, ...], reverse: bool) -> Statement:
    at = func.coalesce(runs.c.started_at, runs.c.queued_at)
    with_key = select(run_partitions.c.run_id).join(partitions).where(*matching(partitions, "key"))
    special = {
        "key": runs.c.id.in_(with_key),
        "since": at >= bindparam("since"),
        "until": at < bindparam("until"),
        "dag_ids": OneOf(runs.c.dag_id, "dag_ids"),
    }
    plain = matching(runs, *(name for name in filters if name in ("dag_id", "state", "backfill_id")))
    query, order = (_OF_PARTITION, run_partitions.c.run_id) if "partition_id" in filters else (select(runs), runs.c.id)
    query = query.where(*plain, *(special[name] for name in filters if name in special))
    return in_id_order(query, order, reverse=reverse)
