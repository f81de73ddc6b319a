"""Adds the counts of partitions, and the events on which a custom mapper has failed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_FLAGGED = "(stale OR overdue OR partial) AND"


def upgrade() -> None:
    op.add_column("dag_states", sa.Column("retry_at", Number))
    op.create_table(
        "unplaced_events",
        *(sa.Column(name, Number, nullable=False, autoincrement=False) for name in ("dag_id", "event_id", "asset_id")),
        sa.Column("key", Key, nullable=False),
        sa.Column("is_history", sa.Boolean, nullable=False),
        *(sa.Column(name, Number, nullable=False) for name in ("tries", "due_at")),
        sa.PrimaryKeyConstraint("dag_id", "event_id", name="pk_unplaced_events"),
    )
    op.create_index("ix_unplaced_events_key", "unplaced_events", ["dag_id", "asset_id", "key", "event_id"])
    op.create_index("ix_unplaced_events_due", "unplaced_events", ["dag_id", "due_at", "event_id"])
    waiting = sa.text("state = 'waiting'")
    op.create_index(
        "ix_partitions_opened", "partitions", ["dag_id", "opened_at"], sqlite_where=waiting, postgresql_where=waiting
    )
    op.create_table(
        "partition_counts",
        sa.Column("dag_id", Number, nullable=False, autoincrement=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("count", Number, nullable=False),
        sa.PrimaryKeyConstraint("dag_id", "name", name="pk_partition_counts"),
        sqlite_with_rowid=False,
    )
    _count("state", "")
    _count("'built by ' || built_by", "built_by IS NOT NULL AND")
    for flag in ("stale", "overdue", "partial"):
        _count(f"CAST('{flag}' AS TEXT)", f"{_FLAGGED} {flag} AND")


def _count(name: str, condition: str) -> None:
    op.execute(
        f"INSERT INTO partition_counts SELECT dag_id, {name}, count(*) FROM partitions "
        f"WHERE {condition} key IS NOT NULL GROUP BY 1, 2"
    )
