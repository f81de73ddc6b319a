"""The statements that scheduling runs. Each reads through an index, and a bounded number of rows."""

from typing import Any

from sqlalchemy import ColumnElement, Table, bindparam, func, literal_column, select, text, tuple_

from partwise.ledger import schema
from partwise.ledger.dialects.lists import OneOf, OneOfKeys
from partwise.ledger.records import BACKFILL, LIVE, PRIORITIES
from partwise.ledger.schema import attempts, backfills, dag_states, events, links, members, partitions, runs, turns
from partwise.ledger.statements import Statement


def matching(table: Table, *names: str) -> list[ColumnElement[bool]]:
    """Each of these columns equals the parameter of its name."""
    return [table.c[name] == bindparam(name) for name in names]


def in_state(table: Table, state: str) -> ColumnElement[bool]:
    """Spelled out, since a partial index is used only if the statement repeats its condition."""
    return table.c.state == literal_column(f"'{state}'")


def _delete(table: Table, *names: str) -> Statement:
    return Statement(table.delete().where(*matching(table, *names)))


def _update(table: Table, by: list[str], names: list[str], **computed: Any) -> Statement:
    """Sets each of `names` to the parameter of its name, where the `by` columns equal the parameters `of_...`."""
    where = [table.c[name] == bindparam(f"of_{name}") for name in by]
    return Statement(table.update().where(*where).values({name: bindparam(name) for name in names} | computed))


def _due(table: Table) -> Statement:
    return Statement(select(table).where(table.c.due_at <= bindparam("now")).order_by(table.c.due_at).limit(LIMIT))


def _of_priority(table: Table, priority: int) -> ColumnElement[bool]:
    return table.c.priority == literal_column(str(priority))


def _earliest(table: Table, *where: ColumnElement[bool]) -> Any:
    return select(func.min(table.c.due_at)).where(table.c.due_at.is_not(None), *where).scalar_subquery()


def _first(column: ColumnElement[Any], *where: ColumnElement[bool], by: ColumnElement[Any]) -> Any:
    return select(column).where(*where).order_by(by).limit(literal_column("1")).scalar_subquery()


LIMIT = bindparam("limit", type_=schema.counters.c.id.type)

# Definitions

ALL_ASSETS = Statement(select(schema.assets).order_by(schema.assets.c.name))
ALL_DAGS = Statement(select(schema.dags).order_by(schema.dags.c.name))
ALL_FILES = Statement(select(schema.files))
FILE_ERRORS = Statement(
    select(schema.files.c.error).where(schema.files.c.error.is_not(None)).order_by(schema.files.c.path)
)
ALL_SOURCE_SETS = Statement(select(schema.source_sets))
SOURCE_SET_DIGESTS = Statement(select(schema.source_sets.c.digest))
DELETE_FILE = _delete(schema.files, "path")
DELETE_SOURCE_SET = _delete(schema.source_sets, "digest")
UPDATE_ASSET = _update(schema.assets, ["id"], ["document", "active"])
UPDATE_DAG = _update(schema.dags, ["id"], ["document", "fingerprint", "sources", "warnings", "active"])

ALL_TOKENS = Statement(select(schema.tokens).order_by(schema.tokens.c.name))
DELETE_TOKEN = _delete(schema.tokens, "name")

# Events

STORED_IDS = Statement(select(events.c.external_id).where(OneOfKeys(events.c.asset_id, events.c.external_id, "ids")))
EVENTS_AFTER = Statement(
    select(events)
    .where(*matching(events, "asset_id"), events.c.id > bindparam("after"))
    .order_by(events.c.id)
    .limit(LIMIT)
)
EVENTS_BY_ID = Statement(select(events).where(OneOf(events.c.id, "ids")).order_by(events.c.id))
LINKS_BEHIND = Statement(
    select(links.c.event_id, links.c.identity, links.c.supersedes)
    .where(*matching(links, "partition_id", "generation", "asset_id"), links.c.event_id <= bindparam("last_event"))
    .order_by(links.c.event_id.desc())
)
FIRST_LINK = Statement(select(func.min(links.c.event_id)).where(*matching(links, "partition_id")))
DELETE_LINKS = _delete(links, "partition_id")
WATERMARKS = Statement(select(schema.watermarks).where(*matching(schema.watermarks, "asset_id")))
UPDATE_WATERMARK = _update(schema.watermarks, ["asset_id", "writer"], ["through", "reported_at"])
COUNT_WARNING = _update(
    schema.warnings,
    ["dag_id", "asset", "code"],
    ["key", "message", "last_at"],
    count=schema.warnings.c["count"] + bindparam("more"),
)
WATCHER_BY_NAME = Statement(select(schema.watchers).where(*matching(schema.watchers, "name")))
DESTINATION_BY_NAME = Statement(select(schema.destinations).where(*matching(schema.destinations, "name")))
DELETE_WARNINGS = _delete(schema.warnings, "dag_id")

# Partitions

PARTITION_BY_KEY = Statement(select(partitions).where(*matching(partitions, "dag_id", "key")))
PARTITIONS_BY_KEY = Statement(select(partitions).where(OneOfKeys(partitions.c.dag_id, partitions.c.key, "keys")))
PARTITIONS_DUE = _due(partitions)
PARTITIONS_IN_STATE = Statement(
    select(partitions)
    .where(*matching(partitions, "dag_id", "state"), partitions.c.key > bindparam("after"))
    .order_by(partitions.c.key)
    .limit(LIMIT)
)
PARTITIONS_BY_KEY_RANGE = Statement(
    select(partitions)
    .where(
        *matching(partitions, "dag_id"), partitions.c.key >= bindparam("first"), partitions.c.key <= bindparam("last")
    )
    .order_by(partitions.c.key)
    .limit(LIMIT)
)
PARTITIONS_BY_DATE = Statement(
    select(partitions)
    .where(
        *matching(partitions, "dag_id"),
        partitions.c.date < bindparam("end"),
        tuple_(partitions.c.date, partitions.c.id) > tuple_(bindparam("after_date"), bindparam("after_id")),
    )
    .order_by(partitions.c.date, partitions.c.id)
    .limit(LIMIT)
)
WAITING_BY_END = Statement(
    select(partitions)
    .where(
        *matching(partitions, "dag_id"),
        in_state(partitions, "waiting"),
        tuple_(partitions.c.end_at, partitions.c.id) > tuple_(bindparam("after_end"), bindparam("after_id")),
        partitions.c.end_at <= bindparam("last_end"),
        partitions.c.start_at < bindparam("starts_before"),
    )
    .order_by(partitions.c.end_at, partitions.c.id)
    .limit(LIMIT)
)
OVERDUE_ENDING_AT = Statement(
    select(partitions)
    .where(*matching(partitions, "dag_id", "end_at"), in_state(partitions, "waiting"), partitions.c.overdue)
    .limit(1)
)
RERUNS_PENDING = Statement(
    select(partitions).where(partitions.c.due_at.is_not(None), partitions.c.rerun_at.is_not(None))
)
RERUNS_WITHOUT_TIMER = Statement(
    select(partitions).where(
        *matching(partitions, "dag_id"),
        text(schema.FLAGGED),
        partitions.c.rerun_at.is_not(None),
        partitions.c.due_at.is_(None),
    )
)
DELETE_PARTITION = _delete(partitions, "id")
MEMBER_NUMBER = Statement(select(members.c.number).where(*matching(members, "partition_id", "asset_id", "identity")))
MEMBER_LABELS = Statement(
    select(members.c.number, members.c.label).where(*matching(members, "partition_id", "asset_id"))
)
DELETE_MEMBERS = _delete(members, "partition_id")
WAIVERS = Statement(
    select(schema.waivers).where(*matching(schema.waivers, "partition_id")).order_by(schema.waivers.c.id)
)
DELETE_WAIVERS = _delete(schema.waivers, "partition_id")
DAGS_DUE = _due(dag_states)
BACKFILLS_DUE = _due(backfills)

# Runs

_QUEUED = (*matching(runs, "dag_id"), in_state(runs, "queued"))
RUN_BY_REVISION = Statement(select(runs).where(*matching(runs, "partition_id", "revision")))
RUN_BY_NAME = Statement(select(runs).where(*matching(runs, "dag_id", "name"), runs.c.name.is_not(None)))
# In the order of the index of queued runs. Ordered by id, it would be answered from all the runs of the Dag.
QUEUED_OF_KEY = Statement(
    select(runs).where(*_QUEUED, *matching(runs, "priority", "key")).order_by(runs.c.sort_at, runs.c.id)
)
FIRST_RUN_TO_SEE = Statement(
    select(runs)
    .where(*matching(runs, "partition_id"), runs.c.last_event >= bindparam("event_id"))
    .order_by(runs.c.revision)
    .limit(1)
)
NEXT_QUEUED = Statement(
    select(runs).where(*_QUEUED, *matching(runs, "priority")).order_by(runs.c.sort_at, runs.c.id).limit(LIMIT)
)
PRIORITIES_QUEUED = Statement(
    select(*(_first(runs.c.priority, *_QUEUED, _of_priority(runs, each), by=runs.c.sort_at) for each in PRIORITIES))
)
RUNNING_COUNT = Statement(select(func.count()).where(*matching(runs, "dag_id"), in_state(runs, "running")))
RUNNING_RUNS = Statement(select(runs).where(*matching(runs, "dag_id"), in_state(runs, "running")))
BACKFILL_RUNS = Statement(select(runs).where(*matching(runs, "backfill_id", "state")))
BACKFILL_RUN_COUNT = Statement(select(func.count()).where(*matching(runs, "backfill_id", "state")))
DELETE_RUN = _delete(runs, "id")
HAS_TURN = Statement(select(turns.c.turn).where(*matching(turns, "dag_id", "priority")))
MOVE_TURN = _update(turns, ["dag_id", "priority"], ["turn"])
DELETE_TURN = _delete(turns, "dag_id", "priority")
ATTEMPTS_OF_RUN = Statement(select(attempts).where(*matching(attempts, "run_id")).order_by(attempts.c.id))
ATTEMPTS_READY = Statement(
    select(attempts)
    .where(in_state(attempts, "ready"), *matching(attempts, "priority"), attempts.c.due_at <= bindparam("now"))
    .order_by(attempts.c.due_at)
    .limit(LIMIT)
)
ATTEMPTS_RUNNING = Statement(select(attempts).where(in_state(attempts, "running")))

# The next timer of each kind. Then for each priority: when an attempt can next start, and the Dag whose turn it is.
AGENDA = Statement(
    select(
        *(_earliest(table) for table in (partitions, dag_states, backfills)),
        *(
            column
            for priority in (LIVE, BACKFILL)
            for column in (
                _earliest(attempts, in_state(attempts, "ready"), _of_priority(attempts, priority)),
                _first(turns.c.dag_id, _of_priority(turns, priority), by=turns.c.turn),
            )
        ),
    )
)
