"""Indexes the events of runs by key, to find all the partitions that have written one."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    where = sa.text("partition_id IS NOT NULL")
    op.create_index("ix_events_written", "events", ["asset_id", "key"], sqlite_where=where, postgresql_where=where)
