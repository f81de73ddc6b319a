"""The tables. Times are microseconds since 1970, and JSON is text. Ids come from `counters`, not from the database."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

# The newest migration. A test holds that migrating gives exactly these tables.
REVISION = "0001"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite makes only a column declared INTEGER the row's own id.
_Number = BigInteger().with_variant(Integer(), "sqlite")
_Key = Text().with_variant(Text(collation="C"), "postgresql")

FLAGGED = "(stale OR overdue OR partial)"


def _id() -> Column[int]:
    return Column("id", _Number, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any, *, key: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, primary_key=key, autoincrement=False)


def _refers(name: str, table: str, *, key: bool = False, nullable: bool = False) -> Column[int]:
    target = ForeignKey(f"{table}.id", deferrable=True, initially="DEFERRED")
    return Column(name, _Number, target, nullable=nullable, primary_key=key, autoincrement=False)


def _index_where(name: str, condition: str, *columns: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(condition), postgresql_where=text(condition))


counters = Table(
    "counters",
    metadata,
    _id(),
    *(
        _required(name, _Number)
        for name in ("changes", "catalog", "revocations", "event", "partition", "run", "start", "attempt", "other")
    ),
)

source_sets = Table("source_sets", metadata, _required("digest", _Key, key=True), _required("content", Text))

files = Table(
    "files",
    metadata,
    _required("path", _Key, key=True),
    Column("document", Text),
    Column("sources", _Key),
    Column("error", Text),
)

assets = Table(
    "assets",
    metadata,
    _id(),
    _required("name", _Key),
    _required("document", Text),
    _required("active", Boolean),
    _required("created_at", _Number),
    Column("horizon", _Number),  # its events from before this may have been pruned
    UniqueConstraint("name"),
)

# The writer "" holds the asset's own watermark.
watermarks = Table(
    "watermarks",
    metadata,
    _refers("asset_id", "assets", key=True),
    _required("writer", _Key, key=True),
    _required("through", _Number),
    _required("reported_at", _Number),
)

watchers = Table(
    "watchers",
    metadata,
    _id(),
    _required("name", _Key),
    Column("polled_at", _Number),
    Column("failing_since", _Number),
    Column("error", Text),
    Column("warned_at", _Number),
    Column("warning", Text),
    Column("cursor", Text),
    UniqueConstraint("name"),
)

dags = Table(
    "dags",
    metadata,
    _id(),
    _required("name", _Key),
    _required("document", Text),
    _required("fingerprint", Text),
    Column("sources", _Key),
    _required("warnings", Text),
    _required("active", Boolean),
    UniqueConstraint("name"),
)

dag_states = Table(
    "dag_states",
    metadata,
    _refers("id", "dags", key=True),
    _required("paused", Boolean),
    _required("generation", _Number),
    _required("feeds", Text),
    Column("replay", Text),
    Column("clock_since", _Number),
    Column("tick_at", _Number),
    Column("due_at", _Number),
    _index_where("ix_dag_states_due", "due_at IS NOT NULL", "due_at"),
)

events = Table(
    "events",
    metadata,
    _id(),
    _required("asset_id", _Number),
    Column("key", _Key),
    Column("start_at", _Number),
    Column("end_at", _Number),
    _required("final", Boolean),
    Column("complete_through", _Number),
    Column("writer", _Key),
    Column("external_id", _Key),
    Column("extra", Text),
    _required("partial", Boolean),
    _required("stored_at", _Number),
    Column("run_id", _Number),
    Column("asset_watermark", _Number),  # set if this event moved it
    _required("history", Boolean),
    Index("ix_events_asset", "asset_id", "id"),
    _index_where("uq_events_external_id", "external_id IS NOT NULL", "asset_id", "external_id", unique=True),
    _index_where("ix_events_run", "run_id IS NOT NULL", "run_id"),
)

partitions = Table(
    "partitions",
    metadata,
    _id(),
    _required("dag_id", _Number),
    Column("key", _Key),
    _required("generation", _Number),
    _required("opened_at", _Number),
    Column("date", _Number),
    Column("start_at", _Number),
    Column("end_at", _Number),
    Column("zone", Text),
    _required("state", Text),
    _required("revision", _Number),
    Column("due_at", _Number),
    Column("rerun_at", _Number),
    Column("first_started_at", _Number),
    _required("stale", Boolean),
    _required("overdue", Boolean),
    _required("partial", Boolean),
    _required("history", Boolean),
    _required("alerted", Boolean),
    _required("pruned", Boolean),
    _required("background", Boolean),
    Column("frozen", Text),
    _required("progress", Text),
    UniqueConstraint("dag_id", "key"),
    Index("ix_partitions_state", "dag_id", "state", "key"),
    _index_where("ix_partitions_date", "date IS NOT NULL", "dag_id", "date", "id"),
    _index_where("ix_partitions_waiting", "state = 'waiting'", "dag_id", "end_at", "id"),
    _index_where("ix_partitions_due", "due_at IS NOT NULL", "due_at"),
    _index_where("ix_partitions_flagged", FLAGGED, "dag_id", "key"),
)

# Which events stand behind which partition, under one generation of its Dag's mappers.
links = Table(
    "links",
    metadata,
    *(_required(name, _Number, key=True) for name in ("partition_id", "generation", "asset_id", "event_id")),
    _required("identity", _Key, key=True),
    _required("supersedes", Boolean),
    sqlite_with_rowid=False,
)

# The keys of a RuntimeWindow, numbered as they appear.
members = Table(
    "members",
    metadata,
    *(_required(name, _Number, key=True) for name in ("partition_id", "asset_id")),
    _required("identity", _Key, key=True),
    _required("number", _Number),
    _required("label", Text),
    sqlite_with_rowid=False,
)

waivers = Table(
    "waivers",
    metadata,
    _id(),
    _refers("partition_id", "partitions"),
    _required("asset", Text),
    _required("members", Text),
    _required("reason", Text),
    _required("actor", Text),
    _required("made_at", _Number),
    Index("ix_waivers_partition", "partition_id"),
)

warnings = Table(
    "warnings",
    metadata,
    _refers("dag_id", "dags", key=True),
    _required("asset", _Key, key=True),
    _required("code", _Key, key=True),
    _required("count", _Number),
    Column("key", Text),
    _required("message", Text),
    _required("last_at", _Number),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    _required("dag_id", _Number),
    _refers("partition_id", "partitions", nullable=True),
    Column("key", _Key),
    _required("revision", _Number),
    _required("cause", Text),
    _required("priority", _Number),
    _required("sort_at", _Number),
    _required("queued_at", _Number),
    Column("backfill_id", _Number),
    Column("state_before", Text),
    _required("state", Text),
    Column("started_at", _Number),
    Column("ended_at", _Number),
    Column("start_order", _Number),
    Column("generation", _Number),
    Column("last_event", _Number),
    _required("partial", Boolean),
    Column("error", Text),
    Column("missing", Text),
    Column("name", _Key),
    UniqueConstraint("partition_id", "revision"),
    Index("ix_runs_dag", "dag_id", "id"),
    _index_where("uq_runs_live", "state IN ('queued', 'running')", "partition_id", unique=True),
    _index_where("uq_runs_name", "name IS NOT NULL", "dag_id", "name", unique=True),
    _index_where("ix_runs_queued", "state = 'queued'", "dag_id", "priority", "sort_at", "id"),
    _index_where("ix_runs_running", "state = 'running'", "dag_id"),
    _index_where("ix_runs_backfill", "backfill_id IS NOT NULL", "backfill_id", "state"),
)

# The Dags that may have a run to start, in the order in which they get a worker.
turns = Table(
    "turns",
    metadata,
    _required("dag_id", _Number, key=True),
    _required("priority", _Number, key=True),
    _required("turn", _Number),
    Index("ix_turns_order", "priority", "turn"),
)

attempts = Table(
    "attempts",
    metadata,
    _id(),
    _refers("run_id", "runs"),
    _required("task", Text),
    _required("number", _Number),
    _required("priority", _Number),
    _required("due_at", _Number),
    _required("state", Text),
    Column("token", Text),
    Column("owner", _Number),
    Column("started_at", _Number),
    Column("ended_at", _Number),
    _required("output_size", _Number),
    Column("error", Text),
    Column("result", Text),
    UniqueConstraint("run_id", "task", "number"),
    _index_where("ix_attempts_ready", "state = 'ready'", "priority", "due_at"),
    _index_where("ix_attempts_running", "state = 'running'", "owner"),
)

output = Table(
    "output",
    metadata,
    _refers("attempt_id", "attempts", key=True),
    _required("end_position", _Number, key=True),
    _required("data", LargeBinary),
)

backfills = Table(
    "backfills",
    metadata,
    _id(),
    _refers("dag_id", "dags"),
    _required("selection", Text),
    _required("created_at", _Number),
    Column("due_at", _Number),
    Column("cursor", Text),
    _required("state", Text),
    _required("not_ready", _Number),
    _index_where("ix_backfills_due", "due_at IS NOT NULL", "due_at"),
)

outbox = Table(
    "outbox",
    metadata,
    _id(),
    _required("at", _Number),
    _required("kind", Text),
    _required("dag_id", _Number),
    Column("key", Text),
    Column("run_id", _Number),
)

destinations = Table(
    "destinations",
    metadata,
    _id(),
    _required("name", _Key),
    _required("sent_through", _Number),
    _required("busy_until", _Number),
    _required("failures", _Number),
    UniqueConstraint("name"),
)

tokens = Table(
    "tokens",
    metadata,
    _required("name", _Key, key=True),
    _required("hash", _Key),
    _required("scopes", Text),
    _required("created_at", _Number),
    UniqueConstraint("hash"),
)

audit = Table(
    "audit",
    metadata,
    _id(),
    _required("at", _Number),
    _required("actor", Text),
    _required("action", Text),
    Column("dag", _Key),
    Column("key", _Key),
    _required("detail", Text),
    Index("ix_audit_dag", "dag", "id"),
)
