"""The record of a partition, and the queries that find partitions or set their timers."""

import json
from bisect import insort
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import bindparam, case, func, or_, select, text, tuple_

from partwise.jsontext import to_json
from partwise.ledger.clauses import LIMIT, equals, first_of, matching, page_by_id, selecting, selecting_due
from partwise.ledger.dialects.lists import OneOf, OneOfKeys
from partwise.ledger.paging import Paging
from partwise.ledger.partition_counts import PartitionCounts
from partwise.ledger.partition_filters import counting_by_search, page_in_date_order, page_in_key_order
from partwise.ledger.schema.definitions import dag_states
from partwise.ledger.schema.partitions import FLAGGED, partitions, waivers
from partwise.ledger.schema.runs import run_partitions
from partwise.ledger.spellings import spellings_of
from partwise.ledger.sql import Row, Sql, Statement
from partwise.ledger.store import JSON, Codec, Mapping, Store, enum_codec
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Dating
from partwise.partitions.spans import Span
from partwise.planning.readiness import Doubt
from partwise.planning.reasons import NoRun
from partwise.planning.states import NEW, OUTDATED, Flag, Life, Priority, Shortfall, State, Trust, Which, is_outdated
from partwise.planning.timings import UNKNOWN, Came, Timing


@dataclass(slots=True)
class PartitionRow:
    id: int
    dag_id: int
    key: str | None
    generation: int  # of the Dag's mappers under which its progress was counted
    opened_at: int
    date: int | None = None
    start_at: int | None = None
    end_at: int | None = None
    zone: str | None = None
    run_id: int | None = None  # its queued or running run
    due_at: int | None = None
    has_parents: bool = False
    has_children: bool = False  # with `depends_on_past`, true from its first write: the next one can read that
    spreading: bool = False  # some of its children have yet to be told of its trust
    doubts: dict[str, Doubt] | None = None  # by input: a digest of its edges that are in doubt
    frozen: dict[str, dict[str, Any]] | None = None  # how it stood under earlier mappers, until new data comes
    progress: dict[str, dict[str, Any]] = field(default_factory=dict)  # by input
    timing: Timing = UNKNOWN
    life: Life = NEW

    def set_dating(self, dating: Dating | None) -> None:
        self.date, self.start_at, self.end_at = dating[:3] if dating else (None, None, None)
        self.zone = dating.zone.name if dating else None

    def rename_inputs(self, names: dict[str, str]) -> None:
        """Rename the partition's inputs. `names` has the new name of each input that has one, by its former name."""
        self.progress = {names.get(name, name): value for name, value in self.progress.items()}
        self.frozen = self.frozen and {names.get(name, name): value for name, value in self.frozen.items()}
        self.doubts = self.doubts and {names.get(name, name): value for name, value in self.doubts.items()}


class Cell(NamedTuple):
    """The few columns of a partition that a calendar shows, so that thousands can be read at once."""

    key: str
    state: str
    stale: bool
    overdue: bool
    partial: bool
    built_by: str | None
    reads_more: bool
    date: int | None
    zone: str | None


class KeyPaging(NamedTuple):
    """A page of partitions in order of Dag and key, or the reverse, beyond the position `after`."""

    limit: int
    after: tuple[int, str] | None = None
    reverse: bool = False


_OWN = [column.name for column in fields(PartitionRow)][:-1]
_own_values = attrgetter(*_OWN)
assert partitions.columns.keys() == [*_OWN, *Life._fields]


def _make(*values: Any) -> PartitionRow:
    return PartitionRow(*values[: len(_OWN)], life=Life._make(values[len(_OWN) :]))  # type: ignore[misc]


def _read_doubts(stored: str) -> dict[str, Doubt]:
    return {name: Doubt(since, failed and int(failed, 16)) for name, (since, failed) in json.loads(stored).items()}


def _write_doubts(doubts: dict[str, Doubt]) -> str:
    return to_json({name: [since, failed and f"{failed:x}"] for name, (since, failed) in doubts.items()})


def _read_timing(stored: str) -> Timing:
    is_history, due_at, ready_at, succeeded_at, came = json.loads(stored)
    return Timing(is_history, due_at, ready_at, succeeded_at, tuple(map(Came._make, came)))


_COLUMNS = partitions.c
_OF_DAG = _COLUMNS.dag_id == bindparam("dag_id")
_HAS_KEY = _COLUMNS.key.is_not(None)
_WAITING = equals(_COLUMNS.state, State.WAITING)
_LAST_KEY = "\U0010ffff" * 2

_BY_KEY = selecting(partitions, "dag_id", "key")
_STALE_WITH_TRUST = Statement(
    select(partitions).where(_OF_DAG, text(FLAGGED), text("stale"), *matching(partitions, "trust")).limit(LIMIT)
)
_BY_KEYS = Statement(select(partitions).where(OneOfKeys(_COLUMNS.dag_id, _COLUMNS.key, "keys")))
_WITH_RUN = select(partitions, run_partitions.c.run_id).join(
    run_partitions, run_partitions.c.partition_id == _COLUMNS.id
)
_OF_RUN = Statement(_WITH_RUN.where(*matching(run_partitions, "run_id")))
_OF_RUNS = Statement(_WITH_RUN.where(OneOf(run_partitions.c.run_id, "ids")))
_DUE = selecting_due(partitions)
_KEY_RANGE = (
    select(partitions)
    .where(_OF_DAG, _COLUMNS.key >= bindparam("first"), _COLUMNS.key <= bindparam("last"))
    .limit(LIMIT)
)
_BY_KEY_RANGE = Statement(_KEY_RANGE.order_by(_COLUMNS.key)), Statement(_KEY_RANGE.order_by(_COLUMNS.key.desc()))
_BY_DATE = Statement(
    select(partitions)
    .where(
        _OF_DAG,
        _COLUMNS.date < bindparam("end"),
        tuple_(_COLUMNS.date, _COLUMNS.id) > tuple_(bindparam("after_date"), bindparam("after_id")),
    )
    .order_by(_COLUMNS.date, _COLUMNS.id)
    .limit(LIMIT)
)
_EARLIER = (
    select(partitions)
    .where(_OF_DAG, tuple_(_COLUMNS.date, _COLUMNS.id) < tuple_(bindparam("date"), bindparam("id")))
    .where(_COLUMNS.date.is_not(None))
    .order_by(_COLUMNS.date.desc(), _COLUMNS.id.desc())
    .limit(LIMIT)
)
_EARLIER_NOT_WAITING = Statement(_EARLIER.where(or_(~_WAITING, _COLUMNS.id.in_(select(waivers.c.partition_id)))))
_EARLIER_WITH_TRUST = Statement(_EARLIER.where(OneOf(_COLUMNS.trust, "trusts")))
_STARTS = Statement(
    select(_COLUMNS.start_at)
    .where(_OF_DAG, _COLUMNS.date >= bindparam("start"), _COLUMNS.date < bindparam("end"))
    .distinct()
)
_MUST_BE_READY = text("must_be_ready")  # as its index spells it
_BY_END = (
    select(partitions)
    .where(
        _OF_DAG,
        tuple_(_COLUMNS.end_at, _COLUMNS.id) > tuple_(bindparam("after_end"), bindparam("after_id")),
        _COLUMNS.end_at <= bindparam("last_end"),
        _COLUMNS.start_at < bindparam("starts_before"),
    )
    .order_by(_COLUMNS.end_at, _COLUMNS.id)
    .limit(LIMIT)
)
_AWAITING_DATA = [
    Statement(_BY_END.where(_WAITING)),
    Statement(_BY_END.where(_MUST_BE_READY, ~_WAITING)),
    Statement(_BY_END.where(equals(_COLUMNS.shortfall, Shortfall.OWN), ~_COLUMNS.must_be_ready)),
]
_WAITING_BY_END = select(partitions).where(_OF_DAG, _WAITING, _HAS_KEY, _COLUMNS.end_at <= bindparam("by")).limit(LIMIT)
_FIRST_AND_LAST_WAITING = [
    Statement(_WAITING_BY_END.order_by(_COLUMNS.end_at, _COLUMNS.id)),
    Statement(_WAITING_BY_END.order_by(_COLUMNS.end_at.desc(), _COLUMNS.id.desc())),
]
_UNCOUNTED_RERUNS = Statement(
    select(partitions)
    .where(_OF_DAG, _MUST_BE_READY, _COLUMNS.rerun_at.is_not(None), _COLUMNS.generation != bindparam("generation"))
    .limit(LIMIT)
)
_LAST_SUCCESSES = Statement(
    select(partitions)
    .where(_OF_DAG, _COLUMNS.date.is_not(None), _COLUMNS.built_by.is_not(None))
    .order_by(_COLUMNS.date.desc(), _COLUMNS.id.desc())
    .limit(LIMIT)
)
_DATE_BEFORE = Statement(select(func.max(_COLUMNS.date)).where(_OF_DAG, _COLUMNS.date < bindparam("date")))
_DATE_AT = Statement(
    select(_COLUMNS.date)
    .where(_OF_DAG, _COLUMNS.date >= bindparam("start"))
    .order_by(_COLUMNS.date)
    .limit(LIMIT)
    .offset(bindparam("skipped", type_=LIMIT.type))
)
_QUEUED_ALIKE = Statement(
    select(_COLUMNS.run_id)
    .where(_OF_DAG, equals(_COLUMNS.state, State.QUEUED), _COLUMNS.revision == 1)
    .where(_COLUMNS.key >= bindparam("first"), _COLUMNS.key <= bindparam("last"))
    .where(_COLUMNS.key.like(bindparam("ending"), escape="!"))
    .limit(LIMIT)
)
_RERUNS_AFTER = Statement(select(partitions).where(_COLUMNS.due_at.is_not(None), _COLUMNS.rerun_at > bindparam("now")))
_WAKE = partitions.update().values(due_at=bindparam("at"))
_WAKE_IN_DAG = _WAKE.where(_COLUMNS.dag_id == bindparam("of_dag"))
_WAKE_UNSETTLED = Statement(
    _WAKE_IN_DAG.where(
        or_(
            _COLUMNS.trust != Trust.CURRENT.value,
            _COLUMNS.run_id.is_not(None),
            _COLUMNS.deferred > 0,
            _COLUMNS.doubts.is_not(None),
        )
    )
)
_WAKE_HELD = Statement(_WAKE_IN_DAG.where(_COLUMNS.doubts.is_not(None)))
_WAKE_AWAITING = Statement(
    _WAKE_IN_DAG.where(_COLUMNS.awaited_run.is_not(None), _COLUMNS.awaited_run < bindparam("before"))
)
_AHEAD = _COLUMNS.opened_at > bindparam("at")
_WAKE_TIMED = Statement(
    _WAKE.where(or_(_COLUMNS.due_at > bindparam("at"), _COLUMNS.overdue, _AHEAD)).values(
        opened_at=case((_AHEAD, bindparam("at")), else_=_COLUMNS.opened_at)
    )
)
_POSTPONE = Statement(
    partitions.update()
    .where(_COLUMNS.dag_id == bindparam("of_dag"), _COLUMNS.due_at < bindparam("until"))
    .values(due_at=bindparam("until"))
)
_OLDEST_WAITS = Statement(
    select(
        dag_states.c.id,
        first_of(_COLUMNS.opened_at, _COLUMNS.dag_id == dag_states.c.id, _WAITING, by=_COLUMNS.opened_at),
    )
)
_CELLS = select(*(_COLUMNS[name] for name in Cell._fields)).where(_OF_DAG, _HAS_KEY).limit(LIMIT)
_CELLS_BY_KEY = Statement(_CELLS.order_by(_COLUMNS.key.desc()))
_CELLS_BY_DATE = Statement(
    _CELLS.where(_COLUMNS.date >= bindparam("start"), _COLUMNS.date < bindparam("end")).order_by(
        _COLUMNS.date.desc(), _COLUMNS.id.desc()
    )
)
_LAST_DATE = select(func.max(_COLUMNS.date)).where(
    _COLUMNS.dag_id == dag_states.c.id, _HAS_KEY, _COLUMNS.date.is_not(None)
)
_LAST_DATES = Statement(select(dag_states.c.id, _LAST_DATE.scalar_subquery()).where(OneOf(dag_states.c.id, "dag_ids")))


class Partitions(Store[PartitionRow]):
    _mapping = Mapping(
        partitions,
        _make,
        lambda row: _own_values(row) + row.life,
        doubts=Codec(_read_doubts, _write_doubts),
        frozen=JSON,
        progress=JSON,
        timing=Codec(_read_timing, to_json),
        state=enum_codec(State),
        state_before=enum_codec(State),
        priority=enum_codec(Priority),
        trust=enum_codec(Trust),
        shortfall=enum_codec(Shortfall),
        no_run=enum_codec(NoRun),
    )

    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self._by_key: dict[tuple[int, str], PartitionRow | None] = {}
        self._of_run: dict[int, list[PartitionRow]] = {}
        self._counts = PartitionCounts(sql)

    def by_key(self, dag_id: int, key: str) -> PartitionRow | None:
        if (dag_id, key) not in self._by_key:
            self.preload_keys(dag_id, [key])
        return self._by_key[dag_id, key]

    def preload_keys(self, dag_id: int, keys: Iterable[str]) -> None:
        absent = [key for key in keys if (dag_id, key) not in self._by_key]
        self._by_key.update(dict.fromkeys([(dag_id, key) for key in absent]))
        if len(absent) == 1:
            found = self._look_up(_BY_KEY, dag_id=dag_id, key=absent[0])
        else:
            found = self._look_up(_BY_KEYS, dag_id=dag_id, keys=absent) if absent else []
        self._by_key.update({(dag_id, row.key or ""): row for row in found})

    def add(self, row: PartitionRow) -> None:
        self._by_key[row.dag_id, row.key or ""] = self.save(row)

    def delete(self, record: PartitionRow) -> None:
        self._by_key[record.dag_id, record.key or ""] = None
        super().delete(record)

    def release_key(self, row: PartitionRow) -> None:
        """Leave the row without a key, so that another can have it."""
        self._by_key[row.dag_id, row.key or ""] = row.key = None
        self.save(row)

    def of_run(self, run_id: int) -> list[PartitionRow]:
        """Return a run's partitions, in order of time."""
        if run_id not in self._of_run:
            self.preload_runs([run_id])
        return self._of_run[run_id]

    def holds_run(self, run_id: int) -> bool:
        """Tell whether `of_run` needs no query."""
        return run_id in self._of_run

    def preload_runs(self, run_ids: Iterable[int]) -> None:
        absent = [run_id for run_id in run_ids if run_id not in self._of_run]
        self._of_run.update({run_id: [] for run_id in absent})
        if len(absent) == 1:
            found = self._sql.written_rows(_OF_RUN, run_id=absent[0])
        else:
            found = self._sql.written_rows(_OF_RUNS, ids=absent) if absent else []
        for (*_, run_id), row in zip(found, self._adopt([row[:-1] for row in found]), strict=True):
            insort(self._of_run[run_id], row, key=_date)

    def attach(self, row: PartitionRow, run_id: int, revision: int | None) -> None:
        """Make a run a run of the partition. A deferred run has no revision yet."""
        insort(self._of_run.setdefault(run_id, []), row, key=_date)
        self._sql.add(run_partitions, [(run_id, row.id, revision)])

    def due(self, now: int, limit: int) -> list[PartitionRow]:
        return self._select(_DUE, now=now, limit=limit)

    def by_key_range(
        self, dag_id: int, first: str, last: str, limit: int, *, reverse: bool = False
    ) -> list[PartitionRow]:
        """Return a Dag's partitions from one key to another. Both ends are included."""
        return self._select(_BY_KEY_RANGE[reverse], dag_id=dag_id, first=first, last=last, limit=limit)

    def by_date(self, dag_id: int, after: tuple[int, int], end: int, limit: int) -> list[PartitionRow]:
        """Return a Dag's partitions beyond a date and an id, and before the date `end`."""
        return self._select(_BY_DATE, dag_id=dag_id, after_date=after[0], after_id=after[1], end=end, limit=limit)

    def earlier_not_waiting(self, dag_id: int, before: tuple[int, int], limit: int) -> list[PartitionRow]:
        """Return the partitions before a date and an id that do not wait, or that have a waiver, the latest first."""
        return self._select(_EARLIER_NOT_WAITING, dag_id=dag_id, date=before[0], id=before[1], limit=limit)

    def earlier_with_trust(
        self, dag_id: int, before: tuple[int, int], limit: int, trusts: Iterable[Trust]
    ) -> list[PartitionRow]:
        """Return the partitions before a date and an id that have one of these trusts. The latest comes first."""
        wanted = {"date": before[0], "id": before[1], "trusts": [trust.value for trust in trusts]}
        return self._select(_EARLIER_WITH_TRUST, dag_id=dag_id, **wanted, limit=limit)

    def starts(self, dag_id: int, start: int, end: int) -> list[int]:
        """Return the distinct starts of the partitions whose date is in `[start, end)`, sorted."""
        return sorted(self._sql.column(_STARTS, dag_id=dag_id, start=start, end=end))

    def date_before(self, dag_id: int, date: int) -> int | None:
        """Return the latest date of an open partition before this one."""
        return self._sql.number(_DATE_BEFORE, dag_id=dag_id, date=date)

    def date_from(self, dag_id: int, start: int, skipped: int = 0) -> int | None:
        """Return the date of a Dag's first partition from `start` on, after skipping so many."""
        return self._sql.number(_DATE_AT, dag_id=dag_id, start=start, skipped=skipped, limit=1)

    def awaiting_data_by_end(
        self, dag_id: int, after: tuple[int, int], last_end: int, starts_before: int, limit: int
    ) -> list[PartitionRow]:
        """Return those that wait, have lost members or ran without some, beyond an end and an id."""
        bounds = {"after_end": after[0], "after_id": after[1], "last_end": last_end, "starts_before": starts_before}
        found = (
            row for statement in _AWAITING_DATA for row in self._select(statement, dag_id=dag_id, **bounds, limit=limit)
        )
        return sorted(found, key=lambda row: (row.end_at, row.id))[:limit]

    def waiting_by_end(self, dag_id: int, by: int, limit: int, *, reverse: bool = False) -> list[PartitionRow]:
        """Return a Dag's waiting partitions whose time ends by an instant."""
        return self._select(_FIRST_AND_LAST_WAITING[reverse], dag_id=dag_id, by=by, limit=limit)

    def first_runs_queued(self, dag_id: int, prefix: str, suffix: str, limit: int) -> list[int]:
        """Return the ids of the queued first runs of the partitions whose keys begin and end so."""
        ending = "%" + "".join(f"!{character}" if character in "%_!" else character for character in suffix)
        keys = {"first": prefix, "last": prefix + _LAST_KEY, "ending": ending}
        return self._sql.column(_QUEUED_ALIKE, dag_id=dag_id, **keys, limit=limit)

    def uncounted_reruns(self, dag_id: int, generation: int, limit: int) -> list[PartitionRow]:
        """Return the partitions whose re-run waits for lost members, and that were counted under another generation."""
        return self._select(_UNCOUNTED_RERUNS, dag_id=dag_id, generation=generation, limit=limit)

    def with_rerun_after(self, now: int) -> list[PartitionRow]:
        return self._select(_RERUNS_AFTER, now=now)

    def any_stale(self, dag_id: int, trust: Trust) -> bool:
        """Tell whether a Dag has a stale partition with this trust."""
        return self._first(_STALE_WITH_TRUST, dag_id=dag_id, trust=trust.value, limit=1) is not None

    def wake_unsettled(self, dag_id: int, now: int) -> None:
        """Make those due that are in doubt, have a parent that is, or have a run that has not ended."""
        self._set_timers(_WAKE_UNSETTLED, of_dag=dag_id, at=now)

    def wake_held(self, dag_id: int, now: int) -> None:
        """Make those due that have a parent in doubt."""
        self._set_timers(_WAKE_HELD, of_dag=dag_id, at=now)

    def wake_awaiting_runs(self, dag_id: int, now: int, before: int = NEVER) -> None:
        """Make those due that wait for the runs that write a `.latest()` input, but only for runs before an id."""
        self._set_timers(_WAKE_AWAITING, of_dag=dag_id, at=now, before=before)

    def wake_timed(self, now: int) -> None:
        """Make every partition due that has a timer or is overdue, and have none opened later than now."""
        self._set_timers(_WAKE_TIMED, at=now)

    def postpone(self, dag_id: int, until: int) -> None:
        """Have none of the Dag's timers fire before this."""
        self._set_timers(_POSTPONE, of_dag=dag_id, until=until)

    def page(
        self,
        paging: KeyPaging,
        dag_id: int | None = None,
        key: str | None = None,
        state: State | Flag | None = None,
        containing: str | None = None,
    ) -> list[PartitionRow]:
        """Return one page of partitions, by key. `containing` matches in any case."""
        flag = state if isinstance(state, Flag) else None
        filters = {"dag_id": dag_id, "key": key, "state": None if flag or state is None else state.value}
        return self._page(paging, [flag] if flag else [], **filters, **spellings_of(containing))

    def page_outdated(
        self, paging: KeyPaging, dag_id: int, version: str | None, key: str | None, containing: str | None
    ) -> list[PartitionRow]:
        return self._page(paging, [OUTDATED], version, dag_id=dag_id, key=key, **spellings_of(containing))

    def last_successes(self, dag_id: int, limit: int) -> list[PartitionRow]:
        """Return the last partitions that have succeeded: by date or, if they have none, by key."""
        dated = self._select(_LAST_SUCCESSES, dag_id=dag_id, limit=limit)
        return dated or self.page(KeyPaging(limit, reverse=True), dag_id, state=State.SUCCESS)

    def page_undated(self, paging: KeyPaging, dag_id: int) -> list[PartitionRow]:
        return self._page(paging, ["undated"], dag_id=dag_id)

    def _page(
        self, paging: KeyPaging, conditions: list[str], version: str | None = None, /, **filters: object
    ) -> list[PartitionRow]:
        given = {name: value for name, value in filters.items() if value is not None}
        after_dag, after_key = paging.after or ((NEVER, _LAST_KEY) if paging.reverse else (0, ""))
        position = {"after_dag": after_dag, "after_key": after_key, "limit": paging.limit}
        statement = page_in_key_order((*given, *conditions), paging.reverse)
        return self._select(statement, **given, **position, version=version)

    def page_by_id(self, paging: Paging, dag_id: int | None = None) -> list[PartitionRow]:
        return self._adopt(page_by_id(self._sql, partitions, paging, dag_id=dag_id))

    def page_by_date(
        self,
        dag_id: int,
        dates: Span,
        after: tuple[int, int],
        limit: int,
        which: Which,
        version: str | None,
        reverse: bool,
    ) -> list[PartitionRow]:
        """Return the partitions with a date in `dates`, beyond a date and an id.

        Some that `which` does not mean are left out.
        """
        bounds = {"start": dates[0], "end": dates[1], "after_date": after[0], "after_id": after[1]}
        return self._select(page_in_date_order(which, reverse), dag_id=dag_id, **bounds, version=version, limit=limit)

    def outdated_count(self, dag_id: int, version: str | None) -> int:
        return self._counts.outdated(dag_id, version)

    def counts(self) -> dict[tuple[int, str], int]:
        """Count each Dag's partitions in each state, with each flag, and outdated by inputs. Zeros are left out."""
        return self._counts.all()

    def counts_containing(self, dag_id: int, version: str | None, containing: str) -> Counter[str]:
        """Count a Dag's partitions that have a text in their key: in each state, with each flag, and outdated."""
        spellings = spellings_of(containing)
        rows = self._sql.rows(counting_by_search(tuple(spellings)), dag_id=dag_id, **spellings)
        counts = Counter[str]()
        for count, state, built_by, reads_more, *flags in rows:
            kinds = [state, *compress(Flag, flags)]
            if is_outdated(built_by, version, reads_more=reads_more):
                kinds.append(OUTDATED)
            counts.update(dict.fromkeys(kinds, count))
        return counts

    def store_counts(self) -> None:
        self._counts.store()

    def oldest_waits(self) -> dict[int, int]:
        """Return, for each Dag, when its oldest waiting partition was opened."""
        return {dag_id: at for dag_id, at in self._sql.rows(_OLDEST_WAITS) if at is not None}

    def cells_by_date(self, dag_id: int, start: int, end: int, limit: int) -> list[Cell]:
        """Return a calendar's cells for a Dag's partitions in a time range, the latest first."""
        return self._sql.records(Cell, _CELLS_BY_DATE, dag_id=dag_id, start=start, end=end, limit=limit)

    def last_dates(self, dag_ids: Iterable[int]) -> dict[int, int | None]:
        """Return the date of each Dag's latest partition."""
        return dict(self._sql.rows(_LAST_DATES, dag_ids=list(dag_ids)))

    def cells_by_key(self, dag_id: int, limit: int) -> list[Cell]:
        """Return a calendar's cells for a Dag's partitions, the last key first."""
        return self._sql.records(Cell, _CELLS_BY_KEY, dag_id=dag_id, limit=limit)

    def _note_change(self, old: Row | None, new: Row | None) -> None:
        self._counts.note(old, new)

    def _set_timers(self, statement: Statement, **parameters: int) -> None:
        """Run a statement that changes timers.

        The records in hand are read again, since they would otherwise keep their old timers.
        """
        if self._sql.change(statement, **parameters) and self._records:
            for row in self._sql.rows(self._mapping.by_ids, ids=list(self._records)):
                self._stored[row[0]] = row
                self._records[row[0]].due_at = row[_OWN.index("due_at")]


def _date(row: PartitionRow) -> int:
    return row.date or 0
