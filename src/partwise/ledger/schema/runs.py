"""The tables of runs, their attempts and their queues."""

from sqlalchemy import Boolean, Column, Index, LargeBinary, Text, UniqueConstraint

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
from partwise.planning.attempt_life import JobCall, Stage
from partwise.planning.states import AttemptState, BackfillState, Priority, RunCause, RunState
from partwise.planning.strays import StrayState

runs = table(
    "runs",
    id_column(),
    required("dag_id", Number),
    Column("key", SortedText),
    required("revision", Number),
    required("cause", Text),
    *(required(name, Number) for name in ("priority", "sort_at", "queued_at")),
    required("forced", Boolean),
    Column("backfill_id", Number),
    required("state", Text),
    *(Column(name, Number) for name in ("started_at", "ended_at", "start_order", "generation", "last_event")),
    required("partial", Boolean),
    Column("error", Text),
    Column("missing", Text),
    Column("name", SortedText),
    Column("version", Text),
    Column("batch", Text),
    Column("conf", Text),
    Column("tasks", Text),
    Column("follows_failed", Number),
    Column("pool", SortedText),
    false_by_default("parked"),
    zero_by_default("end_order"),
    one_of("state", RunState),
    one_of("cause", RunCause),
    one_of("priority", Priority),
    *checks(
        started="state = 'cancelled' OR (started_at IS NULL) = (state = 'queued')",
        ended="(ended_at IS NULL) = (state = 'queued' OR state = 'running')",
    ),
    Index("ix_runs_dag", "dag_id", "id"),
    index_where("uq_runs_name", "name IS NOT NULL", "dag_id", "name", unique=True),
    index_where("ix_runs_queued", "state = 'queued'", "dag_id", "priority", "parked", "sort_at", "id"),
    index_where("ix_runs_oldest", "state = 'queued'", "dag_id", "priority", "id"),
    index_where("ix_runs_parked", "parked", "dag_id", "pool", "priority", "sort_at", "id"),
    index_where("ix_runs_running", "state = 'running'", "dag_id"),
    index_where("ix_runs_backfill", "backfill_id IS NOT NULL", "backfill_id", "state"),
)

run_partitions = table(
    "run_partitions",
    refers("run_id", "runs", primary=True),
    refers("partition_id", "partitions", primary=True),
    Column("revision", Number),  # null while the run is deferred
    UniqueConstraint("partition_id", "revision"),
    sqlite_with_rowid=False,
)

# The queued runs that started as part of another's batch. Whoever holds the id of one is shown the batch.
joined_runs = table("joined_runs", id_column(), required("run_id", Number), Index("ix_joined_runs_run", "run_id"))

# The events of tasks that have succeeded, which are still to be stored. See `ledger.run_backlog.BacklogStep`.
run_backlog = table(
    "run_backlog",
    id_column(),
    *(required(name, Number) for name in ("dag_id", "run_id", "asset_id")),
    required("content", Text),
    Index("ix_run_backlog_owner", "dag_id", "id", "run_id", "asset_id"),
)

dag_queue = table(
    "dag_queue",
    required("dag_id", Number, primary=True),
    required("queue", SortedText, primary=True),
    required("priority", Number, primary=True),
    required("place", Number),
    required("since", Number),
)

# The columns are described in `ledger.served_queues.ServedQueue`.
served_queues = table(
    "served_queues",
    required("name", SortedText, primary=True),
    required("served_at", Number),
    required("keeps_one_free", Boolean),
)

# The columns are described in `ledger.attempts.Attempt` and `planning.attempt_life.AttemptLife`.
attempts = table(
    "attempts",
    id_column(),
    refers("run_id", "runs"),
    Column("dag_id", Number),
    required("task", Text),
    required("number", Number),
    Column("queue", SortedText, nullable=False, server_default="default"),
    required("priority", Number),
    required("output_size", Number),
    Column("result", Text),
    Column("outlets", Text),
    required("state", Text),
    Column("stage", Text),
    required("due_at", Number),
    Column("pool", SortedText),
    Column("token", Text),
    *(Column(name, Number) for name in ("owner", "lease_ends_at", "started_at", "ended_at")),
    Column("error", Text),
    Column("call", Text),
    zero_by_default("failed_calls"),
    Column("call_error", Text),
    UniqueConstraint("run_id", "task", "number"),
    one_of("state", AttemptState),
    one_of("priority", Priority),
    one_of("stage", Stage),
    one_of("call", JobCall),
    *checks(
        unfinished="(stage IS NOT NULL) = (state = 'ready' OR state = 'running' OR call IS NOT NULL)",
        started="stage IS NULL OR (state = 'ready') = (call IS NULL AND stage <> 'working')",
        held="state = 'ready' OR stage <> 'parked' AND stage <> 'held'",
        parked="stage <> 'parked' OR pool IS NOT NULL",
        leased="lease_ends_at IS NULL OR stage = 'working'",
    ),
    index_where("ix_attempts_delayed", "stage = 'delayed'", "due_at", "id"),
    index_where("ix_attempts_in_line", "stage = 'in_line'", "dag_id", "queue", "priority", "due_at", "id"),
    index_where("ix_attempts_held", "stage = 'held'", "dag_id", "id"),
    index_where("ix_attempts_pool", "pool IS NOT NULL", "pool", "stage", "priority", "id"),
    index_where("ix_attempts_working", "stage = 'working'", "owner"),
    index_where("ix_attempts_jobs", "call IS NOT NULL", "failed_calls"),
)

# The columns are described in `ledger.strays.Stray`.
strays = table(
    "strays",
    id_column(),
    *(required(name, Number) for name in ("run_id", "dag_id")),
    *(required(name, Text) for name in ("partition_keys", "task", "token")),
    required("owner", Number),
    Column("pool", Text),
    *(required(name, Number) for name in ("started_at", "lease_ends_at")),
    required("state", Text),
    one_of("state", StrayState),
    index_where("ix_strays_stopping", "state <> 'lost'", "id"),
    Index("ix_strays_run", "run_id"),
)

CHECK_WARNS = "NOT passed AND NOT blocking"

# The columns are described in `ledger.checks.Check`.
checks_table = table(
    "checks",
    required("dag_id", Number, primary=True),
    required("key", SortedText, primary=True),
    required("asset_id", Number, primary=True),
    required("name", SortedText, primary=True),
    required("task", Text),
    *(required(name, Boolean) for name in ("passed", "blocking")),
    Column("detail", Text),
    *(required(name, Number) for name in ("run_id", "at")),
    index_where("ix_checks_warning", CHECK_WARNS, "at"),
)

output = table(
    "output",
    refers("attempt_id", "attempts", primary=True),
    required("end_position", Number, primary=True),
    required("data", LargeBinary),
)

backfills = table(
    "backfills",
    id_column(),
    refers("dag_id", "dags"),
    required("selection", Text),
    required("created_at", Number),
    Column("due_at", Number),
    Column("cursor", Text),
    required("state", Text),
    required("not_ready", Number),
    one_of("state", BackfillState),
    index_where("ix_backfills_due", "due_at IS NOT NULL", "due_at"),
)
