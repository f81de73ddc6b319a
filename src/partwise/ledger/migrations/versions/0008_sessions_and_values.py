"""Adds the sessions of the pages, and how far each value of a key has come."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sessions",
        *(sa.Column(name, Key, nullable=False) for name in ("hash", "token_hash")),
        sa.Column("ends_at", Number, nullable=False),
        sa.PrimaryKeyConstraint("hash", name="pk_sessions"),
    )
    op.create_table(
        "key_values",
        sa.Column("dag_id", Number, nullable=False, autoincrement=False),
        sa.Column("value", Key, nullable=False),
        *(sa.Column(name, Number, nullable=False) for name in ("first_date", "last_date", "opened")),
        sa.PrimaryKeyConstraint("dag_id", "value", name="pk_key_values"),
        sqlite_with_rowid=False,
    )
