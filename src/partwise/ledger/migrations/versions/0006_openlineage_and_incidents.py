"""Adds what OpenLineage needs in both directions, the open incidents of paging services, and watchers' backlogs."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("counters", sa.Column("report_runs_until", Number, nullable=False, server_default="0"))
    op.create_table(
        "incident_members",
        sa.Column("destination", Key, nullable=False),
        sa.Column("dag_id", Number, nullable=False, autoincrement=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("incident", Key, nullable=False),
        sa.PrimaryKeyConstraint("destination", "dag_id", "key", "incident", name="pk_incident_members"),
    )
    op.create_index("ix_incident_members_incident", "incident_members", ["destination", "incident"])
    op.create_table(
        "run_reports",
        sa.Column("id", Number, nullable=False, autoincrement=False),
        sa.Column("run_id", Number, nullable=False),
        sa.Column("is_end", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_run_reports"),
    )
    op.create_table(
        "watcher_backlog",
        sa.Column("watcher_id", Number, nullable=False, autoincrement=False),
        sa.Column("step", Number, nullable=False, autoincrement=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("watcher_id", "step", name="pk_watcher_backlog"),
    )
    op.create_table(
        "unknown_datasets",
        sa.Column("digest", Key, nullable=False),
        sa.Column("uri", sa.Text, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("last_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_unknown_datasets"),
    )
