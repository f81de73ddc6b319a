"""The tables. Times are microseconds since 1970, and JSON is text. Ids come from `counters`, not from the database."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from partwise.planning.amendments import AmendmentKind
from partwise.planning.states import AlertKind, AttemptState, BackfillState, Priority, RunCause, RunState, State, Trust
from partwise.planning.strays import StrayState
from partwise.planning.writers import Write

# The newest migration. A test holds that migrating gives exactly these tables.
REVISION = "0017"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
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


def _refers(name: str, table: str, *, key: bool = False) -> Column[int]:
    target = ForeignKey(f"{table}.id", deferrable=True, initially="DEFERRED")
    return Column(name, _Number, target, nullable=False, primary_key=key, autoincrement=False)


def _index_where(name: str, condition: str, *columns: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(condition), postgresql_where=text(condition))


def _one_of(column: str, choices: Iterable[Enum]) -> CheckConstraint:
    # Not IN, for which SQLite builds a table each time that a row is written.
    return CheckConstraint(" OR ".join(f"{column} = {choice.value!r}" for choice in choices), column)


def _checks(**conditions: str) -> list[CheckConstraint]:
    return [CheckConstraint(condition, name) for name, condition in conditions.items()]


counters = Table(
    "counters",
    metadata,
    _id(),
    *(
        _required(name, _Number)
        for name in ("changes", "catalog", "revocations", "event", "partition", "run", "start", "attempt", "other")
    ),
    _required("clock", _Number),
    Column("report_runs_until", _Number, nullable=False, server_default="0"),
    Column("stopping", _Number, nullable=False, server_default="0"),
    Column("realm", _Number, nullable=False, server_default="0"),
    Column("unscrubbed", _Number, nullable=False, server_default="0"),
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
    Column("horizon", _Number),  # release 0.1 may have pruned its events from before this, and kept nothing of them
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

# The events that a watcher's cursor has passed, and that are still to be stored, a step in each row.
watcher_backlog = Table(
    "watcher_backlog",
    metadata,
    _required("watcher_id", _Number, key=True),
    _required("step", _Number, key=True),
    _required("content", LargeBinary),
)

# What each partition of a watcher's storage held when the watcher last saw it change.
watcher_inventory = Table(
    "watcher_inventory",
    metadata,
    _required("watcher_id", _Number, key=True),
    _required("name", _Key, key=True),
    _required("record", Text),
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

inputs = Table(
    "inputs",
    metadata,
    _id(),
    _refers("dag_id", "dags"),
    _required("name", _Key),
    _refers("asset_id", "assets"),
    UniqueConstraint("dag_id", "name"),
)

# The columns are described in `definitions.FormerInput`.
former_inputs = Table(
    "former_inputs",
    metadata,
    _refers("dag_id", "dags", key=True),
    _required("digest", _Key, key=True),
    _required("asset", Text),  # the input's name
    _required("mapper", Text),
    _required("generation", _Number),
    _required("last_event", _Number),
    Column("last_date", _Number),
)

# The columns are described in `definitions.FormerReading`.
former_readings = Table(
    "former_readings",
    metadata,
    *(_required(name, _Number, key=True) for name in ("dag_id", "last_start")),
    _required("reading", Text),
)

dag_states = Table(
    "dag_states",
    metadata,
    _refers("id", "dags", key=True),
    _required("paused", Boolean),
    _required("generation", _Number),
    _required("watermarks", Text),
    Column("replay", Text),
    Column("clock_since", _Number),
    Column("tick_at", _Number),
    Column("due_at", _Number),
    Column("owed_ticks", Text),
    Column("timer_error", Text),
    Column("amended", Text),
    Column("renaming", Text),
    Column("retry_at", _Number),
    Column("outdating_after", _Number),
    Column("catching_up", Text),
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
    Column("partition_id", _Number),  # whose run emitted it
    _required("history", Boolean),
    Column("asset_watermark", _Number),  # set if this event moved it
    Column("version", Text),
    Column("empty", Boolean, nullable=False, server_default=false()),
    Index("ix_events_asset", "asset_id", "id"),
    _index_where("uq_events_external_id", "external_id IS NOT NULL", "asset_id", "external_id", unique=True),
    _index_where("ix_events_run", "run_id IS NOT NULL", "run_id"),
    _index_where("ix_events_written", "partition_id IS NOT NULL", "asset_id", "key"),
)

# The newest pruned event of each key or stretch, from each writer. One that had no key has "", one with no stretch has
# 0 and 0, and source data has the partition 0.
pruned_events = Table(
    "pruned_events",
    metadata,
    _required("asset_id", _Number, key=True),
    _required("key", _Key, key=True),
    _required("start_at", _Number, key=True),
    _required("end_at", _Number, key=True),
    _required("final", Boolean, key=True),
    _required("partition_id", _Number, key=True),
    _required("event_id", _Number),
    _required("partial", Boolean),
    Column("version", Text),
    Index("ix_pruned_events_order", "asset_id", "event_id"),
    sqlite_with_rowid=False,
)

# A digest of the id that each pruned event had, so that it is still a duplicate when it is sent again.
pruned_ids = Table(
    "pruned_ids",
    metadata,
    _required("asset_id", _Number, key=True),
    _required("digest", _Key, key=True),
    sqlite_with_rowid=False,
)

# The columns are described in `ledger.unplaced.Unplaced`.
unplaced_events = Table(
    "unplaced_events",
    metadata,
    *(_required(name, _Number, key=True) for name in ("dag_id", "event_id")),
    _required("asset_id", _Number),
    _required("key", _Key),
    _required("is_history", Boolean),
    *(_required(name, _Number) for name in ("tries", "due_at")),
    Index("ix_unplaced_events_key", "dag_id", "asset_id", "key", "event_id"),
    Index("ix_unplaced_events_due", "dag_id", "due_at", "event_id"),
)

# They are numbered among the events, and never pruned. The columns are described in `planning.amendments.Amendment`.
amendments = Table(
    "amendments",
    metadata,
    _id(),
    _required("asset_id", _Number),
    _required("kind", Text),
    _required("keys", Text),
    *(Column(name, _Number) for name in ("start_at", "end_at")),
    _required("first_event", _Number),
    _required("reason", Text),
    _required("actor", Text),
    _required("made_at", _Number),
    _one_of("kind", AmendmentKind),
    Index("ix_amendments_asset", "asset_id", "id"),
)

# The columns from `state` on are the fields of `planning.states.Life`.
partitions = Table(
    "partitions",
    metadata,
    _id(),
    _required("dag_id", _Number),
    Column("key", _Key),
    _required("generation", _Number),
    _required("opened_at", _Number),
    *(Column(name, _Number) for name in ("date", "start_at", "end_at")),
    Column("zone", Text),
    Column("run_id", _Number),
    Column("due_at", _Number),
    *(_required(name, Boolean) for name in ("has_parents", "has_children", "spreading")),
    Column("doubts", Text),
    Column("frozen", Text),
    _required("progress", Text),
    _required("state", Text),
    _required("revision", _Number),
    Column("state_before", Text),
    _required("deferred", _Number),
    *(Column(name, _Number) for name in ("priority", "rerun_at", "first_started_at", "last_event")),
    *(_required(name, Boolean) for name in ("late", "stale", "overdue", "partial", "history", "alerted", "pruned")),
    _required("trust", Text),
    *(Column(name, _Number) for name in ("rebuilding_since", "stale_since", "held_since", "awaited_run")),
    Column("must_be_ready", Boolean, nullable=False, server_default=false()),
    Column("shortfall", Text),
    Column("built_by", Text),
    Column("reads_more", Boolean, nullable=False, server_default=false()),
    Column("no_run", Text),
    UniqueConstraint("dag_id", "key"),
    _one_of("state", State),
    _one_of("trust", Trust),
    *_checks(
        live_run="(run_id IS NOT NULL) = (state = 'queued' OR state = 'running')",
        state_before="(state_before IS NOT NULL) = (state = 'queued')",
        waiting="state = 'waiting' OR NOT (overdue OR history)",
        started="first_started_at IS NULL OR NOT (state = 'waiting' OR state = 'skipped')",
        not_started=(
            "first_started_at IS NOT NULL OR (state <> 'running' AND state <> 'success' AND state <> 'failed' "
            "AND rerun_at IS NULL AND trust = 'current' AND NOT (stale OR partial))"
        ),
        stale="(stale OR NOT late) AND NOT (stale AND trust = 'current')",
        rebuilding="(rebuilding_since IS NOT NULL) = (trust = 'rebuilding')",
    ),
    Index("ix_partitions_state", "dag_id", "state", "key"),
    _index_where("ix_partitions_date", "date IS NOT NULL", "dag_id", "date", "id"),
    _index_where("ix_partitions_waiting", "state = 'waiting'", "dag_id", "end_at", "id"),
    _index_where("ix_partitions_opened", "state = 'waiting'", "dag_id", "opened_at"),
    _index_where("ix_partitions_due", "due_at IS NOT NULL", "due_at"),
    _index_where("ix_partitions_flagged", FLAGGED, "dag_id", "key"),
    _index_where("ix_partitions_doubting", "doubts IS NOT NULL", "dag_id"),
    _index_where("ix_partitions_awaiting", "awaited_run IS NOT NULL", "dag_id"),
    _index_where("ix_partitions_must_be_ready", "must_be_ready", "dag_id", "end_at", "id"),
    _index_where("ix_partitions_lacking", "shortfall = 'own'", "dag_id", "end_at", "id"),
)

# How many partitions with a key have each state, each flag and each version. See `ledger.partition_counts`.
partition_counts = Table(
    "partition_counts",
    metadata,
    _required("dag_id", _Number, key=True),
    _required("name", _Key, key=True),
    _required("count", _Number),
    sqlite_with_rowid=False,
)

# The columns are described in `ledger.key_values.KeyValue`.
key_values = Table(
    "key_values",
    metadata,
    _required("dag_id", _Number, key=True),
    _required("value", _Key, key=True),
    *(_required(name, _Number) for name in ("first_date", "last_date", "opened")),
    sqlite_with_rowid=False,
)

# The last periods that have come of each asset from outside, and when each first did.
arrivals = Table(
    "arrivals",
    metadata,
    *(_required(name, _Number, key=True) for name in ("asset_id", "start_at")),
    _required("came_at", _Number),
    sqlite_with_rowid=False,
)

_TOLD = ("event_id", "key", "doubt", "rebuilding_since", "partial", "write")

lineage = Table(
    "lineage",
    metadata,
    *(_required(name, _Number, key=True) for name in ("child_id", "input_id", "asset_id")),
    _required("identity", _Key, key=True),
    _required("parent_id", _Number, key=True),
    *(_required(name, _Number) for name in ("generation", "event_id")),
    _required("key", Text),
    Column("doubt", Text),  # null while the event is current
    Column("rebuilding_since", _Number),
    _required("partial", Boolean),
    _required("write", Text),
    _one_of("doubt", [Trust.MARKED, Trust.REBUILDING, Trust.FAILED]),
    _one_of("write", Write),
    Index("ix_lineage_parent", "parent_id"),
    Index("ix_lineage_key", "asset_id", "key", "parent_id"),
    # Each holds all the columns that its queries need, or SQLite reads all of a child's edges instead.
    _index_where("ix_lineage_dropped", "write = 'dropped'", "input_id", "child_id", "generation", *_TOLD),
    _index_where("ix_lineage_partial", "partial", "child_id", "partial", "generation"),
    _index_where(
        "ix_lineage_doubt", "doubt IS NOT NULL", "child_id", "input_id", "doubt", "generation", "rebuilding_since"
    ),
    sqlite_with_rowid=False,
)

# The columns are described in `definitions.FormerWriter`.
former_writers = Table(
    "former_writers",
    metadata,
    *(_required(name, _Number, key=True) for name in ("asset_id", "dag_id")),
    _required("last_event", _Number),
)

# What the runs of Dags with no partitions read. The columns are described in `ledger.keys_read.KeyRead`.
keys_read = Table(
    "keys_read",
    metadata,
    _required("asset_id", _Number, key=True),
    _required("value", _Key, key=True),
    *(_required(name, _Number, key=True) for name in ("end_at", "start_at", "partition_id")),
    Column("key", Text),
    _required("event_id", _Number),
    Column("replaced_by", _Number),
    Index("ix_keys_read_partition", "partition_id", "replaced_by"),
    sqlite_with_rowid=False,
)

# The keys that partitions read through a custom mapper, copied from `links` before those go. The mapper may go too.
custom_reads = Table(
    "custom_reads",
    metadata,
    _required("asset_id", _Number, key=True),
    _required("key", _Key, key=True),
    _required("partition_id", _Number, key=True),
    sqlite_with_rowid=False,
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

# The version of the newest event of each key that a partition reads. Pruning keeps these.
versions = Table(
    "versions",
    metadata,
    *(_required(name, _Number, key=True) for name in ("partition_id", "input_id")),
    _required("identity", _Key, key=True),
    _required("member", _Number),
    _required("version", Text),
    *(Column(name, _Number, nullable=False, server_default="0") for name in ("writer_id", "event_id")),
    sqlite_with_rowid=False,
)

# The events that feed every value of one of a Dag's periods, for the values that appear later.
shared_events = Table(
    "shared_events",
    metadata,
    *(_required(name, _Number, key=True) for name in ("input_id", "date", "event_id")),
    _required("end_at", _Number),
    sqlite_with_rowid=False,
)

# The keys of a RuntimeWindow, numbered as they appear.
members = Table(
    "members",
    metadata,
    *(_required(name, _Number, key=True) for name in ("partition_id", "input_id")),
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
    _required("input", Text),
    _required("members", Text),
    _required("reason", Text),
    _required("actor", Text),
    _required("made_at", _Number),
    Column("last_event", _Number, nullable=False, server_default="0"),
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
    Column("key", _Key),
    _required("revision", _Number),
    _required("cause", Text),
    *(_required(name, _Number) for name in ("priority", "sort_at", "queued_at")),
    _required("forced", Boolean),
    Column("backfill_id", _Number),
    _required("state", Text),
    *(Column(name, _Number) for name in ("started_at", "ended_at", "start_order", "generation", "last_event")),
    _required("partial", Boolean),
    Column("error", Text),
    Column("missing", Text),
    Column("name", _Key),
    Column("version", Text),
    Column("batch", Text),
    Column("conf", Text),
    Column("tasks", Text),
    Column("follows_failed", _Number),
    Column("pool", _Key),
    Column("parked", Boolean, nullable=False, server_default=false()),
    Column("end_order", _Number, nullable=False, server_default="0"),
    _one_of("state", RunState),
    _one_of("cause", RunCause),
    _one_of("priority", Priority),
    *_checks(
        started="state = 'cancelled' OR (started_at IS NULL) = (state = 'queued')",
        ended="(ended_at IS NULL) = (state = 'queued' OR state = 'running')",
    ),
    Index("ix_runs_dag", "dag_id", "id"),
    _index_where("uq_runs_name", "name IS NOT NULL", "dag_id", "name", unique=True),
    _index_where("ix_runs_queued", "state = 'queued'", "dag_id", "priority", "parked", "sort_at", "id"),
    _index_where("ix_runs_parked", "parked", "dag_id", "pool", "priority", "sort_at", "id"),
    _index_where("ix_runs_running", "state = 'running'", "dag_id"),
    _index_where("ix_runs_backfill", "backfill_id IS NOT NULL", "backfill_id", "state"),
)

run_partitions = Table(
    "run_partitions",
    metadata,
    _refers("run_id", "runs", key=True),
    _refers("partition_id", "partitions", key=True),
    Column("revision", _Number),  # null while the run is deferred
    UniqueConstraint("partition_id", "revision"),
    sqlite_with_rowid=False,
)

# The queued runs that started as part of another's batch. Whoever holds the id of one is shown the batch.
joined_runs = Table(
    "joined_runs",
    metadata,
    _id(),
    _required("run_id", _Number),
    Index("ix_joined_runs_run", "run_id"),
)

dag_queue = Table(
    "dag_queue",
    metadata,
    _required("dag_id", _Number, key=True),
    _required("priority", _Number, key=True),
    _required("place", _Number),
    Index("ix_dag_queue_order", "priority", "place"),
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
    Column("dag_id", _Number),
    Column("pool", _Key),
    UniqueConstraint("run_id", "task", "number"),
    _one_of("state", AttemptState),
    _one_of("priority", Priority),
    _index_where("ix_attempts_ready", "state = 'ready'", "priority", "due_at"),
    _index_where("ix_attempts_in_line", "state = 'ready' AND due_at = 0", "dag_id", "priority", "id"),
    _index_where("ix_attempts_pool", "pool IS NOT NULL", "pool", "due_at", "priority", "id"),
    _index_where("ix_attempts_running", "state = 'running'", "owner"),
)

# The columns are described in `ledger.strays.Stray`.
strays = Table(
    "strays",
    metadata,
    _id(),
    *(_required(name, _Number) for name in ("run_id", "dag_id")),
    *(_required(name, Text) for name in ("partition_keys", "task", "token")),
    _required("owner", _Number),
    Column("pool", Text),
    *(_required(name, _Number) for name in ("started_at", "lease_ends_at")),
    _required("state", Text),
    _one_of("state", StrayState),
    _index_where("ix_strays_stopping", "state <> 'lost'", "id"),
    Index("ix_strays_run", "run_id"),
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
    _one_of("state", BackfillState),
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
    _one_of("kind", AlertKind),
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

# The partitions that each incident at a paging service still waits for. A run with no key has "".
incident_members = Table(
    "incident_members",
    metadata,
    _required("destination", _Key, key=True),
    _required("dag_id", _Number, key=True),
    _required("key", _Key, key=True),
    _required("incident", _Key, key=True),
    Index("ix_incident_members_incident", "destination", "incident"),
)

# The starts and ends of runs that are still to be sent to an OpenLineage back end.
run_reports = Table("run_reports", metadata, _id(), _required("run_id", _Number), _required("is_end", Boolean))

# What the OpenLineage events of other systems' runs add up to so far.
reported_runs = Table(
    "reported_runs",
    metadata,
    _required("id", _Key, key=True),
    _required("job", Text),
    _required("facts", Text),
    Column("waits_for", _Key),
    Column("notice", Text),
    _required("last_at", _Number),
    _required("due_at", _Number),
    Index("ix_reported_runs_due", "due_at"),
    _index_where("ix_reported_runs_waiting", "waits_for IS NOT NULL", "waits_for"),
    _index_where("ix_reported_runs_noticed", "notice IS NOT NULL", "last_at"),
)

# The outputs of OpenLineage events that are no asset's. The key is a digest, since an index cannot hold a long URI.
unknown_datasets = Table(
    "unknown_datasets",
    metadata,
    _required("digest", _Key, key=True),
    _required("uri", Text),
    _required("job", Text),
    _required("last_at", _Number),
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

# Who is signed in to the pages. Like tokens, the cookies are stored as hashes.
sessions = Table(
    "sessions",
    metadata,
    _required("hash", _Key, key=True),
    _required("token_hash", _Key),
    _required("ends_at", _Number),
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
