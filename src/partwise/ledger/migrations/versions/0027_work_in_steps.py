"""Adds what long work needs to go on in steps, and indexes for the runs that `.latest()` waits for."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_COPY_READS = sa.text("""
    INSERT INTO custom_reads SELECT DISTINCT links.asset_id, events.key, links.partition_id
    FROM partitions JOIN links ON links.partition_id = partitions.id JOIN events ON events.id = links.event_id
    WHERE partitions.dag_id = :dag_id AND partitions.first_started_at IS NOT NULL AND events.key IS NOT NULL
    ON CONFLICT DO NOTHING
""")


def upgrade() -> None:
    op.create_table(
        "run_backlog",
        sa.Column("id", Number, autoincrement=False),
        *(sa.Column(name, Number, nullable=False) for name in ("dag_id", "run_id", "asset_id")),
        sa.Column("content", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_run_backlog"),
    )
    op.create_index("ix_run_backlog_owner", "run_backlog", ["dag_id", "id", "run_id", "asset_id"])
    op.add_column("counters", sa.Column("backlog", Number, nullable=False, server_default="0"))
    op.add_column("dag_states", sa.Column("unmarked", sa.Text))
    op.drop_index("ix_partitions_awaiting", "partitions")
    _index_where("ix_partitions_awaiting", "partitions", "awaited_run IS NOT NULL", "dag_id", "awaited_run")
    _index_where("ix_runs_oldest", "runs", "state = 'queued'", "dag_id", "priority", "id")
    _copy_custom_reads()
    op.create_index("ix_custom_reads_partition", "custom_reads", ["partition_id", "asset_id"])


def _index_where(name: str, table: str, condition: str, *columns: str) -> None:
    op.create_index(name, table, list(columns), sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))


def _copy_custom_reads() -> None:
    """Note what the runs so far have read through custom mappers, as each run now does when it starts."""
    connection = op.get_bind()
    for dag_id, document in connection.execute(sa.text("SELECT id, document FROM dags WHERE active")).all():
        if _names_custom_class(json.loads(document)["schedule"].get("inputs", {})):
            connection.execute(_COPY_READS, {"dag_id": dag_id})


def _names_custom_class(stored: Any) -> bool:
    if isinstance(stored, dict):
        kind = stored.get("type")
        return (isinstance(kind, str) and ":" in kind) or any(map(_names_custom_class, stored.values()))
    return isinstance(stored, list) and any(map(_names_custom_class, stored))
