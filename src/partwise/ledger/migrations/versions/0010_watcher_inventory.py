"""Adds the digests of the files in each watched partition. Each watcher fills in its own at its next poll."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "watcher_inventory",
        sa.Column("watcher_id", Number, nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("watcher_id", "name", name=op.f("pk_watcher_inventory")),
    )
