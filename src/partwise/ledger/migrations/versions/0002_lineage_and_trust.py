"""Gives inputs ids, lets a run have several partitions, and adds lineage, trust and the checks on states.

Lineage is worked out from the links that are stored. Trust is only sketched: each partition that may be in doubt is
made due, and the first scheduler works out the rest by the rules. That starts no run.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

PRIORITIES = (0, 1, 2)

# For each key that a partition reads, its newest final event, if a partition's run emitted that.
EDGES = """
FROM (
    SELECT partition_id, generation, asset_id, identity, max(event_id) AS event_id FROM links
    WHERE supersedes AND asset_id IN (SELECT asset_id FROM events WHERE run_id IS NOT NULL)
    GROUP BY partition_id, generation, asset_id, identity
) AS newest
JOIN events ON events.id = newest.event_id AND events.partition_id IS NOT NULL
JOIN partitions AS child ON child.id = newest.partition_id AND child.generation = newest.generation
    AND child.key <> '(next run)'
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")  # a table with checks pending cannot be altered
        op.execute("SET LOCAL jit = off")
    _add_run_partitions()
    _note_who_emitted()
    _add_inputs()
    _add_lineage()
    _add_lives()
    _check_runs()
    _change_the_rest()


def _add_run_partitions() -> None:
    op.create_table(
        "run_partitions",
        _required("run_id"),
        _required("partition_id"),
        sa.Column("revision", Number),
        sa.PrimaryKeyConstraint("run_id", "partition_id", name="pk_run_partitions"),
        _refers("run_partitions", "run_id", "runs"),
        _refers("run_partitions", "partition_id", "partitions"),
        sa.UniqueConstraint("partition_id", "revision", name="uq_run_partitions_partition_id_revision"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO run_partitions SELECT id, partition_id, revision FROM runs WHERE partition_id IS NOT NULL")
    op.execute(
        "INSERT INTO run_partitions SELECT runs.id, partitions.id, NULL FROM runs "
        "JOIN partitions ON partitions.dag_id = runs.dag_id AND partitions.key = runs.key WHERE runs.priority = 2"
    )


def _note_who_emitted() -> None:
    op.add_column("events", sa.Column("partition_id", Number))
    op.execute(
        "UPDATE events SET partition_id = "
        "(SELECT partition_id FROM runs WHERE runs.id = events.run_id AND runs.key IS NOT NULL) "
        "WHERE run_id IS NOT NULL"
    )


def _add_inputs() -> None:
    """Until now an input was known by its asset, whose name it keeps."""
    inputs = op.create_table(
        "inputs",
        _required("id"),
        _required("dag_id"),
        _required("name", Key),
        _required("asset_id"),
        sa.PrimaryKeyConstraint("id", name="pk_inputs"),
        _refers("inputs", "dag_id", "dags"),
        _refers("inputs", "asset_id", "assets"),
        sa.UniqueConstraint("dag_id", "name", name="uq_inputs_dag_id_name"),
    )
    asset_ids = dict(_rows("SELECT name, id FROM assets"))
    read = {
        (dag_id, asset_ids[name])
        for dag_id, document in _rows("SELECT id, document FROM dags")
        for name in _assets_in(json.loads(document)["schedule"].get("condition", {}))
    }
    # Partitions that ran under earlier definitions may have read others.
    read.update(_rows(f"SELECT DISTINCT child.dag_id, newest.asset_id {EDGES}"))
    read.update(_rows("SELECT DISTINCT dag_id, asset_id FROM members JOIN partitions ON partitions.id = partition_id"))
    ((last_id,),) = _rows("SELECT other FROM counters")
    names = {asset_id: name for name, asset_id in asset_ids.items()}
    numbered = enumerate(sorted(read), last_id + 1)
    op.bulk_insert(inputs, [{"id": n, "dag_id": d, "name": names[a], "asset_id": a} for n, (d, a) in numbered])
    op.execute(f"UPDATE counters SET other = {last_id + len(read)}")
    op.alter_column("members", "asset_id", new_column_name="input_id")
    op.execute(
        "UPDATE members SET input_id = (SELECT inputs.id FROM inputs JOIN partitions USING (dag_id) "
        "WHERE partitions.id = members.partition_id AND inputs.asset_id = members.input_id)"
    )
    op.alter_column("waivers", "asset", new_column_name="input")


def _add_lineage() -> None:
    op.create_table(
        "lineage",
        *map(_required, ("child_id", "input_id", "asset_id")),
        _required("identity", Key),
        *map(_required, ("parent_id", "generation", "event_id")),
        _required("key", sa.Text()),
        sa.Column("doubt", sa.Text()),
        sa.Column("rebuilding_since", Number),
        sa.PrimaryKeyConstraint("child_id", "input_id", "asset_id", "identity", name="pk_lineage"),
        sa.CheckConstraint(_one_of("doubt", "marked", "rebuilding", "failed"), name=op.f("ck_lineage_doubt")),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO lineage SELECT child.id, inputs.id, newest.asset_id, newest.identity, events.partition_id, "
        f"newest.generation, newest.event_id, events.key, NULL, NULL {EDGES} "
        "JOIN inputs ON inputs.dag_id = child.dag_id AND inputs.asset_id = newest.asset_id"
    )
    op.create_index("ix_lineage_parent", "lineage", ["parent_id"])
    in_doubt = ["child_id", "input_id", "doubt", "rebuilding_since"]
    op.create_index("ix_lineage_doubt", "lineage", in_doubt, **_where("doubt IS NOT NULL"))


def _add_lives() -> None:
    flags = ("has_parents", "has_children", "spreading", "late")
    defaults: dict[str, tuple[Any, str]] = dict.fromkeys(flags, (sa.Boolean(), "FALSE"))
    defaults |= {"deferred": (Number, "0"), "trust": (sa.Text(), "'current'")}
    for name, (kind, default) in defaults.items():
        op.add_column("partitions", sa.Column(name, kind, nullable=False, server_default=sa.text(default)))
    for name in ("run_id", "priority", "last_event", "rebuilding_since", "stale_since", "held_since"):
        op.add_column("partitions", sa.Column(name, Number))
    for name in ("doubts", "state_before"):
        op.add_column("partitions", sa.Column(name, sa.Text()))
    _fill_lives()
    states = ("waiting", "queued", "running", "success", "failed", "cancelled", "skipped")
    _alter(
        "partitions",
        without_default=list(defaults),
        drop=["background"],
        state=_one_of("state", *states),
        trust=_one_of("trust", "current", "marked", "rebuilding", "failed"),
        live_run="(run_id IS NOT NULL) = (state = 'queued' OR state = 'running')",
        state_before="(state_before IS NOT NULL) = (state = 'queued')",
        waiting="state = 'waiting' OR NOT (overdue OR history)",
        started="first_started_at IS NULL OR NOT (state = 'waiting' OR state = 'skipped')",
        not_started=(
            "first_started_at IS NOT NULL OR (state <> 'running' AND state <> 'success' AND state <> 'failed' "
            "AND rerun_at IS NULL AND trust = 'current' AND NOT (stale OR partial))"
        ),
        stale="(stale OR NOT late) AND NOT (stale AND trust = 'current')",
        rebuilding="(rebuilding_since IS NOT NULL) = (trust = 'rebuilding')",
    )
    op.create_index("ix_partitions_doubting", "partitions", ["dag_id"], **_where("doubts IS NOT NULL"))


def _fill_lives() -> None:
    own = "FROM runs WHERE runs.partition_id = partitions.id"
    live = f"{own} AND runs.revision = partitions.revision"
    for change in (
        f"""last_event = coalesce((SELECT max(runs.last_event) {own}), 0), late = stale,
            has_children = EXISTS (SELECT 1 FROM lineage WHERE parent_id = partitions.id)
            WHERE first_started_at IS NOT NULL""",
        "has_parents = TRUE WHERE id IN (SELECT child_id FROM lineage)",
        "overdue = FALSE, history = FALSE WHERE state <> 'waiting' AND (overdue OR history)",
        "priority = CASE WHEN background THEN 1 ELSE 0 END WHERE rerun_at IS NOT NULL",
        f"run_id = (SELECT runs.id {live}) WHERE state = 'queued' OR state = 'running'",
        # A pending re-run now stays noted until its run starts.
        f"""state_before = (SELECT coalesce(runs.state_before, 'waiting') {live}),
            rerun_at = coalesce(rerun_at, (SELECT queued_at {live} AND cause = 'late_data')) WHERE state = 'queued'""",
        # As a join, PostgreSQL reads all queued runs for each partition: the new table has no statistics yet.
        """deferred = (
                SELECT count(*) FROM run_partitions WHERE run_partitions.partition_id = partitions.id
                AND (SELECT priority = 2 AND state = 'queued' FROM runs WHERE runs.id = run_partitions.run_id)
            ) WHERE state = 'queued' OR state = 'running'""",
        "trust = 'marked' WHERE stale",
        """due_at = 0, spreading = has_children WHERE first_started_at IS NOT NULL
            AND (stale OR state <> 'success' OR (has_children AND revision > 1))""",
    ):
        op.execute(f"UPDATE partitions SET {change}")


def _check_runs() -> None:
    op.add_column("runs", sa.Column("forced", sa.Boolean(), nullable=False, server_default=sa.text("FALSE")))
    # Nothing held a run that someone had asked for, and an upgrade must not begin to.
    op.execute("UPDATE runs SET forced = TRUE WHERE state = 'queued' AND cause IN ('trigger', 'rerun', 'backfill')")
    op.drop_index("uq_runs_live", "runs")
    _alter(
        "runs",
        without_default=["forced"],
        drop=["partition_id", "state_before"],
        state=_one_of("state", "queued", "running", "success", "failed", "cancelled"),
        cause=_one_of("cause", "ready", "schedule", "late_data", "trigger", "rerun", "backfill"),
        priority=_one_of("priority", *PRIORITIES),
        started="state = 'cancelled' OR (started_at IS NULL) = (state = 'queued')",
        ended="(ended_at IS NULL) = (state = 'queued' OR state = 'running')",
    )
    attempt_states = _one_of("state", "ready", "running", "success", "failed", "interrupted", "cancelled")
    _alter("attempts", state=attempt_states, priority=_one_of("priority", *PRIORITIES))


def _change_the_rest() -> None:
    _alter("backfills", state=_one_of("state", "planning", "planned", "cancelled"))
    _alter("outbox", kind=_one_of("kind", "overdue", "still_overdue", "failed", "recovered"))
    op.add_column("counters", sa.Column("clock", Number, nullable=False, server_default=sa.text("0")))
    op.execute("UPDATE counters SET clock = coalesce((SELECT max(queued_at) FROM runs), 0)")
    _alter("counters", without_default=["clock"])
    op.alter_column("dag_states", "feeds", new_column_name="watermarks")
    for name in ("owed_ticks", "timer_error"):
        op.add_column("dag_states", sa.Column(name, sa.Text()))
    op.create_table(
        "former_inputs",
        _required("dag_id"),
        _required("digest", Key),
        _required("asset", sa.Text()),
        _required("mapper", sa.Text()),
        *map(_required, ("generation", "last_event")),
        sa.Column("last_date", Number),
        sa.PrimaryKeyConstraint("dag_id", "digest", name="pk_former_inputs"),
        _refers("former_inputs", "dag_id", "dags"),
    )
    op.create_table(
        "dag_queue",
        *map(_required, ("dag_id", "priority", "place")),
        sa.PrimaryKeyConstraint("dag_id", "priority", name="pk_dag_queue"),
    )
    op.create_index("ix_dag_queue_order", "dag_queue", ["priority", "place"])
    op.execute("INSERT INTO dag_queue SELECT dag_id, priority, turn FROM turns")
    op.drop_table("turns")
    op.create_table(
        "pruned_events",
        _required("asset_id"),
        _required("key", Key),
        *map(_required, ("start_at", "end_at")),
        _required("final", sa.Boolean()),
        _required("event_id"),
        _required("partial", sa.Boolean()),
        sa.Column("partition_id", Number),
        sa.PrimaryKeyConstraint("asset_id", "key", "start_at", "end_at", "final", name="pk_pruned_events"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_pruned_events_order", "pruned_events", ["asset_id", "event_id"])


def _alter(table: str, without_default: list[str] | None = None, drop: list[str] | None = None, **checks: str) -> None:
    """SQLite rebuilds the table for any of these, so they are done together."""
    with op.batch_alter_table(table) as batch:
        for name in without_default or ():
            batch.alter_column(name, server_default=None)
        for name in drop or ():
            if name == "partition_id":
                batch.drop_constraint("uq_runs_partition_id_revision", type_="unique")
            batch.drop_column(name)
        for name, condition in checks.items():
            batch.create_check_constraint(op.f(f"ck_{table}_{name}"), condition)


def _assets_in(condition: Any) -> list[str]:
    if isinstance(condition, str):
        return [condition]
    return [name for parts in condition.values() for part in parts for name in _assets_in(part)]


def _rows(query: str) -> list[Any]:
    return [tuple(row) for row in op.get_bind().exec_driver_sql(query)]


def _required(name: str, kind: Any = Number) -> sa.Column[Any]:
    return sa.Column(name, kind, autoincrement=False, nullable=False)


def _refers(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, initially="DEFERRED", deferrable=True)


def _one_of(column: str, *choices: object) -> str:
    return " OR ".join(f"{column} = {choice!r}" for choice in choices)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}
