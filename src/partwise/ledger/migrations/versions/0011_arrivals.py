"""Adds the last periods that have come of each asset from outside."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "arrivals",
        *(sa.Column(name, Number, nullable=False, autoincrement=False) for name in ("asset_id", "start_at", "came_at")),
        sa.PrimaryKeyConstraint("asset_id", "start_at", name="pk_arrivals"),
        sqlite_with_rowid=False,
    )
