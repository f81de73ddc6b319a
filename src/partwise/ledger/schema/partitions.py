"""The tables of partitions, and of what each has read."""

from sqlalchemy import Boolean, Column, Index, Text, UniqueConstraint

from partwise.ledger.schema.columns import (
    Number,
    SortedText,
    checks,
    false_by_default,
    id_column,
    index_where,
    one_of,
    refers,
    required,
    table,
    zero_by_default,
)
from partwise.planning.states import State, Trust
from partwise.planning.writers import Write

FLAGGED = "(stale OR overdue OR partial)"

# The columns from `state` on are the fields of `planning.states.Life`.
partitions = table(
    "partitions",
    id_column(),
    required("dag_id", Number),
    Column("key", SortedText),
    required("generation", Number),
    required("opened_at", Number),
    *(Column(name, Number) for name in ("date", "start_at", "end_at")),
    Column("zone", Text),
    Column("run_id", Number),
    Column("due_at", Number),
    *(required(name, Boolean) for name in ("has_parents", "has_children", "spreading")),
    Column("doubts", Text),
    Column("frozen", Text),
    required("progress", Text),
    Column("timing", Text, nullable=False, server_default="[true,null,null,null,[]]"),  # a `planning.timings.Timing`
    required("state", Text),
    required("revision", Number),
    Column("state_before", Text),
    required("deferred", Number),
    *(Column(name, Number) for name in ("priority", "rerun_at", "first_started_at", "last_event")),
    *(required(name, Boolean) for name in ("late", "stale", "overdue", "partial", "history", "alerted", "pruned")),
    required("trust", Text),
    *(Column(name, Number) for name in ("rebuilding_since", "stale_since", "held_since", "awaited_run")),
    false_by_default("must_be_ready"),
    Column("shortfall", Text),
    Column("built_by", Text),
    false_by_default("reads_more"),
    Column("no_run", Text),
    UniqueConstraint("dag_id", "key"),
    one_of("state", State),
    one_of("trust", Trust),
    *checks(
        live_run="(run_id IS NOT NULL) = (state = 'queued' OR state = 'running')",
        state_before="(state_before IS NOT NULL) = (state = 'queued')",
        waiting="state = 'waiting' OR NOT history",
        overdue="NOT overdue OR built_by IS NULL AND state <> 'success' AND state <> 'skipped'",
        started="first_started_at IS NULL OR NOT (state = 'waiting' OR state = 'skipped')",
        not_started=(
            "first_started_at IS NOT NULL OR (state <> 'running' AND state <> 'success' AND state <> 'failed' "
            "AND rerun_at IS NULL AND trust = 'current' AND NOT (stale OR partial))"
        ),
        stale="(stale OR NOT late) AND NOT (stale AND trust = 'current')",
        rebuilding="(rebuilding_since IS NOT NULL) = (trust = 'rebuilding')",
    ),
    Index("ix_partitions_state", "dag_id", "state", "key"),
    index_where("ix_partitions_date", "date IS NOT NULL", "dag_id", "date", "id"),
    index_where("ix_partitions_waiting", "state = 'waiting'", "dag_id", "end_at", "id"),
    index_where("ix_partitions_opened", "state = 'waiting'", "dag_id", "opened_at"),
    index_where("ix_partitions_due", "due_at IS NOT NULL", "due_at"),
    index_where("ix_partitions_flagged", FLAGGED, "dag_id", "key"),
    index_where("ix_partitions_doubting", "doubts IS NOT NULL", "dag_id"),
    index_where("ix_partitions_awaiting", "awaited_run IS NOT NULL", "dag_id", "awaited_run"),
    index_where("ix_partitions_must_be_ready", "must_be_ready", "dag_id", "end_at", "id"),
    index_where("ix_partitions_lacking", "shortfall = 'own'", "dag_id", "end_at", "id"),
)

# How many partitions with a key have each state, each flag and each version. See `ledger.partition_counts`.
partition_counts = table(
    "partition_counts",
    required("dag_id", Number, primary=True),
    required("name", SortedText, primary=True),
    required("count", Number),
    sqlite_with_rowid=False,
)

# The columns are described in `ledger.key_values.KeyValue`.
key_values = table(
    "key_values",
    required("dag_id", Number, primary=True),
    required("value", SortedText, primary=True),
    *(required(name, Number) for name in ("first_date", "last_date", "opened")),
    sqlite_with_rowid=False,
)

# The keys of a RuntimeWindow, numbered as they appear.
members = table(
    "members",
    *(required(name, Number, primary=True) for name in ("partition_id", "input_id")),
    required("identity", SortedText, primary=True),
    required("number", Number),
    required("label", Text),
    sqlite_with_rowid=False,
)

waivers = table(
    "waivers",
    id_column(),
    refers("partition_id", "partitions"),
    required("input", Text),
    required("members", Text),
    required("reason", Text),
    required("actor", Text),
    required("made_at", Number),
    zero_by_default("last_event"),
    Index("ix_waivers_partition", "partition_id"),
)

# Which events stand behind which partition, under one generation of its Dag's mappers.
links = table(
    "links",
    *(required(name, Number, primary=True) for name in ("partition_id", "generation", "asset_id", "event_id")),
    required("identity", SortedText, primary=True),
    required("supersedes", Boolean),
    sqlite_with_rowid=False,
)

# The version of the newest event of each key that a partition reads. Pruning keeps these.
versions = table(
    "versions",
    *(required(name, Number, primary=True) for name in ("partition_id", "input_id")),
    required("identity", SortedText, primary=True),
    required("member", Number),
    required("version", Text),
    *(zero_by_default(name) for name in ("writer_id", "event_id")),
    sqlite_with_rowid=False,
)

_TOLD = ("event_id", "key", "doubt", "rebuilding_since", "partial", "write")

lineage = table(
    "lineage",
    *(required(name, Number, primary=True) for name in ("child_id", "input_id", "asset_id")),
    required("identity", SortedText, primary=True),
    required("parent_id", Number, primary=True),
    *(required(name, Number) for name in ("generation", "event_id")),
    required("key", Text),
    Column("doubt", Text),  # null while the event is current
    Column("rebuilding_since", Number),
    required("partial", Boolean),
    required("write", Text),
    one_of("doubt", [Trust.MARKED, Trust.REBUILDING, Trust.FAILED]),
    one_of("write", Write),
    Index("ix_lineage_parent", "parent_id"),
    Index("ix_lineage_key", "asset_id", "key", "parent_id"),
    # Each holds all the columns that its queries need, or SQLite reads all of a child's edges instead.
    index_where("ix_lineage_dropped", "write = 'dropped'", "input_id", "child_id", "generation", *_TOLD),
    index_where("ix_lineage_partial", "partial", "child_id", "partial", "generation"),
    index_where(
        "ix_lineage_doubt", "doubt IS NOT NULL", "child_id", "input_id", "doubt", "generation", "rebuilding_since"
    ),
    sqlite_with_rowid=False,
)

# What the runs of Dags with no partitions read. The columns are described in `ledger.keys_read.KeyRead`.
keys_read = table(
    "keys_read",
    required("asset_id", Number, primary=True),
    required("value", SortedText, primary=True),
    *(required(name, Number, primary=True) for name in ("end_at", "start_at", "partition_id")),
    Column("key", Text),
    required("event_id", Number),
    Column("replaced_by", Number),
    Index("ix_keys_read_partition", "partition_id", "replaced_by"),
    sqlite_with_rowid=False,
)

# The keys that runs have read through a custom mapper. They outlast `links`, and the mapper.
custom_reads = table(
    "custom_reads",
    required("asset_id", Number, primary=True),
    required("key", SortedText, primary=True),
    required("partition_id", Number, primary=True),
    Index("ix_custom_reads_partition", "partition_id", "asset_id"),
    sqlite_with_rowid=False,
)
