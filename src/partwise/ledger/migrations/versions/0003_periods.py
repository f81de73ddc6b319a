"""Adds what inputs with periods need: the events that all values share, and a partition's wait for `.latest()`."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("partitions", sa.Column("awaited_run", Number))
    awaiting = sa.text("awaited_run IS NOT NULL")
    op.create_index(
        "ix_partitions_awaiting", "partitions", ["dag_id"], sqlite_where=awaiting, postgresql_where=awaiting
    )
    key = ("input_id", "date", "event_id")
    op.create_table(
        "shared_events",
        *(sa.Column(name, Number, nullable=False, autoincrement=False) for name in (*key, "end_at")),
        sa.PrimaryKeyConstraint(*key, name="pk_shared_events"),
        sqlite_with_rowid=False,
    )
