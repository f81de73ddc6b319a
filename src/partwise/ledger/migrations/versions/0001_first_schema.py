"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "assets",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", Number, nullable=False),
        sa.Column("horizon", Number),
        sa.PrimaryKeyConstraint("id", name="pk_assets"),
        sa.UniqueConstraint("name", name="uq_assets_name"),
    )
    op.create_table(
        "audit",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("dag", Key),
        sa.Column("key", Key),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
    op.create_index("ix_audit_dag", "audit", ["dag", "id"])
    op.create_table(
        "counters",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("changes", Number, nullable=False),
        sa.Column("catalog", Number, nullable=False),
        sa.Column("revocations", Number, nullable=False),
        sa.Column("event", Number, nullable=False),
        sa.Column("partition", Number, nullable=False),
        sa.Column("run", Number, nullable=False),
        sa.Column("start", Number, nullable=False),
        sa.Column("attempt", Number, nullable=False),
        sa.Column("other", Number, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_counters"),
    )
    op.create_table(
        "dags",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("sources", Key),
        sa.Column("warnings", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dags"),
        sa.UniqueConstraint("name", name="uq_dags_name"),
    )
    op.create_table(
        "destinations",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("sent_through", Number, nullable=False),
        sa.Column("busy_until", Number, nullable=False),
        sa.Column("failures", Number, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_destinations"),
        sa.UniqueConstraint("name", name="uq_destinations_name"),
    )
    op.create_table(
        "events",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("asset_id", Number, nullable=False),
        sa.Column("key", Key),
        sa.Column("start_at", Number),
        sa.Column("end_at", Number),
        sa.Column("final", sa.Boolean(), nullable=False),
        sa.Column("complete_through", Number),
        sa.Column("writer", Key),
        sa.Column("external_id", Key),
        sa.Column("extra", sa.Text()),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("stored_at", Number, nullable=False),
        sa.Column("run_id", Number),
        sa.Column("asset_watermark", Number),
        sa.Column("history", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_asset", "events", ["asset_id", "id"])
    op.create_index("ix_events_run", "events", ["run_id"], **where("run_id IS NOT NULL"))
    op.create_index(
        "uq_events_external_id", "events", ["asset_id", "external_id"], unique=True, **where("external_id IS NOT NULL")
    )
    op.create_table(
        "files",
        sa.Column("path", Key, nullable=False),
        sa.Column("document", sa.Text()),
        sa.Column("sources", Key),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("path", name="pk_files"),
    )
    op.create_table(
        "links",
        sa.Column("partition_id", Number, nullable=False),
        sa.Column("generation", Number, nullable=False),
        sa.Column("asset_id", Number, nullable=False),
        sa.Column("event_id", Number, nullable=False),
        sa.Column("identity", Key, nullable=False),
        sa.Column("supersedes", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("partition_id", "generation", "asset_id", "event_id", "identity", name="pk_links"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "members",
        sa.Column("partition_id", Number, nullable=False),
        sa.Column("asset_id", Number, nullable=False),
        sa.Column("identity", Key, nullable=False),
        sa.Column("number", Number, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("partition_id", "asset_id", "identity", name="pk_members"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "outbox",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("at", Number, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("run_id", Number),
        sa.PrimaryKeyConstraint("id", name="pk_outbox"),
    )
    op.create_table(
        "partitions",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("key", Key),
        sa.Column("generation", Number, nullable=False),
        sa.Column("opened_at", Number, nullable=False),
        sa.Column("date", Number),
        sa.Column("start_at", Number),
        sa.Column("end_at", Number),
        sa.Column("zone", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("revision", Number, nullable=False),
        sa.Column("due_at", Number),
        sa.Column("rerun_at", Number),
        sa.Column("first_started_at", Number),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("overdue", sa.Boolean(), nullable=False),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("history", sa.Boolean(), nullable=False),
        sa.Column("alerted", sa.Boolean(), nullable=False),
        sa.Column("pruned", sa.Boolean(), nullable=False),
        sa.Column("background", sa.Boolean(), nullable=False),
        sa.Column("frozen", sa.Text()),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_partitions"),
        sa.UniqueConstraint("dag_id", "key", name="uq_partitions_dag_id_key"),
    )
    op.create_index("ix_partitions_date", "partitions", ["dag_id", "date", "id"], **where("date IS NOT NULL"))
    op.create_index("ix_partitions_due", "partitions", ["due_at"], **where("due_at IS NOT NULL"))
    op.create_index("ix_partitions_flagged", "partitions", ["dag_id", "key"], **where("(stale OR overdue OR partial)"))
    op.create_index("ix_partitions_state", "partitions", ["dag_id", "state", "key"])
    op.create_index("ix_partitions_waiting", "partitions", ["dag_id", "end_at", "id"], **where("state = 'waiting'"))
    op.create_table(
        "source_sets",
        sa.Column("digest", Key, nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_source_sets"),
    )
    op.create_table(
        "tokens",
        sa.Column("name", Key, nullable=False),
        sa.Column("hash", Key, nullable=False),
        sa.Column("scopes", sa.Text(), nullable=False),
        sa.Column("created_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_tokens"),
        sa.UniqueConstraint("hash", name="uq_tokens_hash"),
    )
    op.create_table(
        "turns",
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("priority", Number, nullable=False),
        sa.Column("turn", Number, nullable=False),
        sa.PrimaryKeyConstraint("dag_id", "priority", name="pk_turns"),
    )
    op.create_index("ix_turns_order", "turns", ["priority", "turn"])
    op.create_table(
        "watchers",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("polled_at", Number),
        sa.Column("failing_since", Number),
        sa.Column("error", sa.Text()),
        sa.Column("warned_at", Number),
        sa.Column("warning", sa.Text()),
        sa.Column("cursor", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_watchers"),
        sa.UniqueConstraint("name", name="uq_watchers_name"),
    )
    op.create_table(
        "backfills",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("selection", sa.Text(), nullable=False),
        sa.Column("created_at", Number, nullable=False),
        sa.Column("due_at", Number),
        sa.Column("cursor", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("not_ready", Number, nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_id"], ["dags.id"], name="fk_backfills_dag_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("id", name="pk_backfills"),
    )
    op.create_index("ix_backfills_due", "backfills", ["due_at"], **where("due_at IS NOT NULL"))
    op.create_table(
        "dag_states",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("generation", Number, nullable=False),
        sa.Column("feeds", sa.Text(), nullable=False),
        sa.Column("replay", sa.Text()),
        sa.Column("clock_since", Number),
        sa.Column("tick_at", Number),
        sa.Column("due_at", Number),
        sa.ForeignKeyConstraint(["id"], ["dags.id"], name="fk_dag_states_id", initially="DEFERRED", deferrable=True),
        sa.PrimaryKeyConstraint("id", name="pk_dag_states"),
    )
    op.create_index("ix_dag_states_due", "dag_states", ["due_at"], **where("due_at IS NOT NULL"))
    op.create_table(
        "runs",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("partition_id", Number),
        sa.Column("key", Key),
        sa.Column("revision", Number, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("priority", Number, nullable=False),
        sa.Column("sort_at", Number, nullable=False),
        sa.Column("queued_at", Number, nullable=False),
        sa.Column("backfill_id", Number),
        sa.Column("state_before", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("start_order", Number),
        sa.Column("generation", Number),
        sa.Column("last_event", Number),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("missing", sa.Text()),
        sa.Column("name", Key),
        sa.ForeignKeyConstraint(
            ["partition_id"], ["partitions.id"], name="fk_runs_partition_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("partition_id", "revision", name="uq_runs_partition_id_revision"),
    )
    op.create_index("ix_runs_backfill", "runs", ["backfill_id", "state"], **where("backfill_id IS NOT NULL"))
    op.create_index("ix_runs_dag", "runs", ["dag_id", "id"])
    op.create_index("ix_runs_queued", "runs", ["dag_id", "priority", "sort_at", "id"], **where("state = 'queued'"))
    op.create_index("ix_runs_running", "runs", ["dag_id"], **where("state = 'running'"))
    op.create_index("uq_runs_live", "runs", ["partition_id"], unique=True, **where("state IN ('queued', 'running')"))
    op.create_index("uq_runs_name", "runs", ["dag_id", "name"], unique=True, **where("name IS NOT NULL"))
    op.create_table(
        "waivers",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("partition_id", Number, nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("members", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("made_at", Number, nullable=False),
        sa.ForeignKeyConstraint(
            ["partition_id"], ["partitions.id"], name="fk_waivers_partition_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("id", name="pk_waivers"),
    )
    op.create_index("ix_waivers_partition", "waivers", ["partition_id"])
    op.create_table(
        "warnings",
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("asset", Key, nullable=False),
        sa.Column("code", Key, nullable=False),
        sa.Column("count", Number, nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("last_at", Number, nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_id"], ["dags.id"], name="fk_warnings_dag_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("dag_id", "asset", "code", name="pk_warnings"),
    )
    op.create_table(
        "watermarks",
        sa.Column("asset_id", Number, nullable=False),
        sa.Column("writer", Key, nullable=False),
        sa.Column("through", Number, nullable=False),
        sa.Column("reported_at", Number, nullable=False),
        sa.ForeignKeyConstraint(
            ["asset_id"], ["assets.id"], name="fk_watermarks_asset_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("asset_id", "writer", name="pk_watermarks"),
    )
    op.create_table(
        "attempts",
        sa.Column("id", Number, autoincrement=False, nullable=False),
        sa.Column("run_id", Number, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("number", Number, nullable=False),
        sa.Column("priority", Number, nullable=False),
        sa.Column("due_at", Number, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("token", sa.Text()),
        sa.Column("owner", Number),
        sa.Column("started_at", Number),
        sa.Column("ended_at", Number),
        sa.Column("output_size", Number, nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("result", sa.Text()),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_attempts_run_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("id", name="pk_attempts"),
        sa.UniqueConstraint("run_id", "task", "number", name="uq_attempts_run_id_task_number"),
    )
    op.create_index("ix_attempts_ready", "attempts", ["priority", "due_at"], **where("state = 'ready'"))
    op.create_index("ix_attempts_running", "attempts", ["owner"], **where("state = 'running'"))
    op.create_table(
        "output",
        sa.Column("attempt_id", Number, nullable=False),
        sa.Column("end_position", Number, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["attempt_id"], ["attempts.id"], name="fk_output_attempt_id", initially="DEFERRED", deferrable=True
        ),
        sa.PrimaryKeyConstraint("attempt_id", "end_position", name="pk_output"),
    )
    names = ("changes", "catalog", "revocations", "event", "partition", "run", "start", "attempt", "other")
    op.bulk_insert(sa.table("counters", *map(sa.column, ("id", *names))), [{"id": 1, **dict.fromkeys(names, 0)}])
