"""Adds the processes that may still run although their attempts have ended, and a count of those that are stopping."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    states = " OR ".join(f"state = {state!r}" for state in ("stopping", "lost", "overlapping"))
    op.create_table(
        "strays",
        sa.Column("id", Number, autoincrement=False),
        sa.Column("run_id", Number, nullable=False),
        sa.Column("dag_id", Number, nullable=False),
        sa.Column("partition_keys", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("owner", Number, nullable=False),
        sa.Column("pool", sa.Text),
        sa.Column("started_at", Number, nullable=False),
        sa.Column("lease_ends_at", Number, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_strays")),
        sa.CheckConstraint(states, name=op.f("ck_strays_state")),
    )
    is_stopping = sa.text("state <> 'lost'")
    op.create_index("ix_strays_stopping", "strays", ["id"], sqlite_where=is_stopping, postgresql_where=is_stopping)
    op.create_index("ix_strays_run", "strays", ["run_id"])
    op.add_column("counters", sa.Column("stopping", Number, nullable=False, server_default="0"))
