"""Adds what outdates a partition by its inputs, why one has no run, empty sets of keys, and catching up."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table, flag in (("events", "empty"), ("partitions", "reads_more")):
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("partitions", sa.Column("no_run", sa.Text))
    op.execute("UPDATE partitions SET no_run = 'pruned' WHERE pruned AND (late OR state = 'skipped')")
    op.add_column("dag_states", sa.Column("outdating_after", Number))
    op.add_column("dag_states", sa.Column("catching_up", sa.Text))
    op.create_table(
        "former_readings",
        *(sa.Column(name, Number, nullable=False, autoincrement=False) for name in ("dag_id", "last_start")),
        sa.Column("reading", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("dag_id", "last_start", name="pk_former_readings"),
    )
    lacking = sa.text("shortfall = 'own'")
    columns = ["dag_id", "end_at", "id"]
    op.create_index("ix_partitions_lacking", "partitions", columns, sqlite_where=lacking, postgresql_where=lacking)
    # The first scheduler ends `partial` where a watermark has passed, and sets a timer for a `start_date` to come.
    op.execute(
        "UPDATE partitions SET due_at = 0 "
        "WHERE due_at IS NULL AND (shortfall = 'own' OR (key = '(next run)' AND state = 'waiting'))"
    )
