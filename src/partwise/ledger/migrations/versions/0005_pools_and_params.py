"""Adds what pools need, a run's params and the progress of its tasks, and a line of attempts for each Dag."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for name, kind in (("conf", sa.Text()), ("tasks", sa.Text()), ("follows_failed", Number), ("pool", Key)):
        op.add_column("runs", sa.Column(name, kind))
    op.add_column("runs", sa.Column("parked", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("attempts", sa.Column("dag_id", Number))
    op.add_column("attempts", sa.Column("pool", Key))
    op.drop_index("ix_runs_queued", "runs")
    _index("ix_runs_queued", "runs", "state = 'queued'", ["dag_id", "priority", "parked", "sort_at", "id"])
    _index("ix_runs_parked", "runs", "parked", ["dag_id", "pool", "priority", "sort_at", "id"])
    _index("ix_attempts_in_line", "attempts", "state = 'ready' AND due_at = 0", ["dag_id", "priority", "id"])
    _index("ix_attempts_pool", "attempts", "pool IS NOT NULL", ["pool", "due_at", "priority", "id"])


def _index(name: str, table: str, condition: str, columns: list[str]) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))
