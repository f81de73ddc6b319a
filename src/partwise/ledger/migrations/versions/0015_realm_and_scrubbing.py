"""Notes whether the ledger has ever had a token, and that its definitions may hold secrets."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("counters", sa.Column("realm", Number, nullable=False, server_default="0"))
    op.add_column("counters", sa.Column("unscrubbed", Number, nullable=False, server_default="0"))
    op.execute("UPDATE counters SET unscrubbed = 1 WHERE changes > 0")
    op.execute(
        f"UPDATE counters SET realm = {1 + secrets.randbelow(1 << 48)} WHERE EXISTS (SELECT 1 FROM tokens) "
        "OR EXISTS (SELECT 1 FROM audit WHERE action IN ('create token', 'revoke token'))"
    )
