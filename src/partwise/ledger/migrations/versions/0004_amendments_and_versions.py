"""Adds amendments, the versions of events and of Dags, batches, and what a rename needs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_TEXT_COLUMNS = {
    "dag_states": ("amended", "renaming"),
    "events": ("version",),
    "pruned_events": ("version",),
    "partitions": ("shortfall", "built_by"),
    "runs": ("version", "batch"),
}
_RUNS = "SELECT 1 FROM run_partitions JOIN runs ON runs.id = run_partitions.run_id WHERE partition_id = partitions.id"
_LATEST_RUN = (
    f"{_RUNS} AND run_partitions.revision = partitions.revision - CASE partitions.state WHEN 'queued' THEN 1 ELSE 0 END"
)


def upgrade() -> None:
    for table, flag in (("partitions", "must_be_ready"), ("lineage", "partial")):
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    for table, names in _TEXT_COLUMNS.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Text))
    _create_tables()
    _describe_earlier_runs()


def _create_tables() -> None:
    flagged = sa.text("must_be_ready")
    columns = ["dag_id", "end_at", "id"]
    op.create_index(
        "ix_partitions_must_be_ready", "partitions", columns, sqlite_where=flagged, postgresql_where=flagged
    )
    kinds = " OR ".join(f"kind = {kind!r}" for kind in ("retraction", "set_back", "waiver", "waiver_undone"))
    op.create_table(
        "amendments",
        *_numbers("id", "asset_id"),
        *_texts("kind", "keys"),
        *(sa.Column(name, Number) for name in ("start_at", "end_at")),
        *_numbers("first_event"),
        *_texts("reason", "actor"),
        *_numbers("made_at"),
        sa.PrimaryKeyConstraint("id", name="pk_amendments"),
        sa.CheckConstraint(kinds, name=op.f("ck_amendments_kind")),
    )
    op.create_index("ix_amendments_asset", "amendments", ["asset_id", "id"])
    op.create_table(
        "versions",
        *_numbers("partition_id", "input_id"),
        sa.Column("identity", Key, nullable=False),
        *_numbers("member"),
        *_texts("version"),
        sa.PrimaryKeyConstraint("partition_id", "input_id", "identity", name="pk_versions"),
        sqlite_with_rowid=False,
    )
    op.create_table("joined_runs", *_numbers("id", "run_id"), sa.PrimaryKeyConstraint("id", name="pk_joined_runs"))
    op.create_index("ix_joined_runs_run", "joined_runs", ["run_id"])


def _describe_earlier_runs() -> None:
    op.execute(
        "UPDATE partitions SET built_by = '' "
        f"WHERE state = 'success' OR (first_started_at IS NOT NULL AND EXISTS ({_RUNS} AND runs.state = 'success'))"
    )
    op.execute(
        f"UPDATE partitions SET shortfall = CASE WHEN EXISTS ({_LATEST_RUN} AND NOT runs.partial) THEN NULL "
        f"WHEN EXISTS ({_LATEST_RUN} AND runs.missing IS NULL) THEN 'upstream' ELSE 'own' END WHERE partial"
    )
    op.execute(
        "UPDATE lineage SET partial = true WHERE event_id IN "
        "(SELECT id FROM events WHERE partial UNION SELECT event_id FROM pruned_events WHERE partial)"
    )


def _numbers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, Number, nullable=False, autoincrement=False) for name in names]


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]
