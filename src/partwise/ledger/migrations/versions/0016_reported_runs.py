"""Adds what is known of the runs that other systems report in OpenLineage events."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "reported_runs",
        sa.Column("id", Key),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("facts", sa.Text, nullable=False),
        sa.Column("waits_for", Key),
        sa.Column("notice", sa.Text),
        sa.Column("last_at", Number, nullable=False),
        sa.Column("due_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reported_runs")),
    )
    op.create_index("ix_reported_runs_due", "reported_runs", ["due_at"])
    for name, column, given in (("waiting", "waits_for", "waits_for"), ("noticed", "last_at", "notice")):
        where = sa.text(f"{given} IS NOT NULL")
        op.create_index(
            f"ix_reported_runs_{name}", "reported_runs", [column], sqlite_where=where, postgresql_where=where
        )
