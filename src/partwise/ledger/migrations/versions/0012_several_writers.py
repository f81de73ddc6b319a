"""Lets a key have several writers, and adds what tells whether a run overlapped a rewrite.

Lineage had only each key's newest writer. The others are worked out from the stored links. A partition that may hold
rows which such a writer has removed since is marked stale, and no run is started for it.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_EDGE = "child_id, input_id, asset_id, identity, parent_id, generation, event_id, key, doubt, rebuilding_since, partial"

# For each edge, the newest event that every other partition emitted for its key, unless a retraction has hidden that.
_EARLIER_WRITERS = """
CREATE TABLE earlier_writers AS
SELECT edge.child_id, edge.input_id, edge.asset_id, edge.identity, events.partition_id AS parent_id, edge.generation,
    max(events.id) AS event_id, edge.key
FROM (
    SELECT links.partition_id, links.generation, links.asset_id, links.identity
    FROM links JOIN events ON events.id = links.event_id
    WHERE links.supersedes AND events.partition_id IS NOT NULL
    GROUP BY 1, 2, 3, 4 HAVING min(events.partition_id) <> max(events.partition_id)
) AS shared
JOIN lineage AS edge ON edge.child_id = shared.partition_id AND edge.generation = shared.generation
    AND edge.asset_id = shared.asset_id
    AND shared.identity IN (edge.identity, edge.identity || ' in ' || CAST(edge.input_id AS TEXT))
JOIN links ON links.partition_id = shared.partition_id AND links.generation = shared.generation
    AND links.asset_id = shared.asset_id AND links.identity = shared.identity AND links.supersedes
JOIN events ON events.id = links.event_id AND events.partition_id <> edge.parent_id
JOIN partitions AS parent ON parent.id = events.partition_id
WHERE NOT EXISTS (SELECT 1 FROM former_writers WHERE asset_id = edge.asset_id AND dag_id = parent.dag_id)
    AND NOT EXISTS (SELECT 1 FROM amendments WHERE asset_id = edge.asset_id AND kind = 'retraction'
        AND id > events.id AND id IN (SELECT event_id FROM links WHERE partition_id = edge.child_id))
GROUP BY 1, 2, 3, 4, 5, 6, 8
"""
_RUNS_OF = "FROM runs JOIN run_partitions ON run_partitions.run_id = runs.id WHERE run_partitions.partition_id ="
_HAS_DROPPED = f"EXISTS (SELECT 1 {_RUNS_OF} parent_id AND runs.state = 'success' AND runs.last_event >= event_id)"
_DROPPED_AT = f"(SELECT min(ended_at) {_RUNS_OF} parent_id AND runs.state = 'success' AND runs.last_event >= event_id)"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")  # a table with checks pending cannot be altered
    _add_tables()
    _note_former_writers()
    _keep_custom_reads()
    _order_runs_and_versions()
    _rebuild_pruned_events()
    _rebuild_lineage()
    _add_earlier_writers()
    # The first scheduler then has each failed partition count as writing an outlet that it shares.
    op.execute("UPDATE partitions SET due_at = 0 WHERE state = 'failed' AND due_at IS NULL")


def _add_tables() -> None:
    _create("pruned_ids", [_number("asset_id"), _key("digest")])
    _create("custom_reads", [_number("asset_id"), _key("key"), _number("partition_id")])
    _create("former_writers", [_number("asset_id"), _number("dag_id")], _number("last_event"), sqlite_with_rowid=True)
    _create(
        "keys_read",
        [_number("asset_id"), _key("value"), *map(_number, ("end_at", "start_at", "partition_id"))],
        sa.Column("key", sa.Text),
        _number("event_id"),
        sa.Column("replaced_by", Number),
    )
    op.create_index("ix_keys_read_partition", "keys_read", ["partition_id", "replaced_by"])


def _note_former_writers() -> None:
    asset_names = dict(_rows("SELECT id, name FROM assets"))
    outlets = {
        dag_id: {asset for task in json.loads(document)["tasks"] for asset in task["outlets"]}
        for dag_id, document in _rows("SELECT id, document FROM dags WHERE active")
    }
    written = _rows(
        "SELECT asset_id, dag_id, max(id), max(last_event) FROM ("
        "SELECT asset_id, partition_id, id FROM events "
        "UNION ALL SELECT asset_id, partition_id, event_id FROM pruned_events"
        ") AS emitted JOIN (SELECT id AS partition_id, dag_id, last_event FROM partitions) AS writers "
        "USING (partition_id) GROUP BY 1, 2"
    )
    for asset_id, dag_id, last_emitted, last_read in written:
        if asset_names[asset_id] not in outlets.get(dag_id, ()):
            op.execute(f"INSERT INTO former_writers VALUES ({asset_id}, {dag_id}, {max(last_emitted, last_read or 0)})")


def _keep_custom_reads() -> None:
    former = _rows(
        "SELECT dag_id, assets.id, mapper FROM former_inputs JOIN assets ON assets.name = former_inputs.asset"
    )
    for dag_id, asset_id in {
        (dag_id, asset_id) for dag_id, asset_id, mapper in former if _is_custom(json.loads(mapper))
    }:
        op.execute(
            "INSERT INTO custom_reads SELECT DISTINCT links.asset_id, events.key, links.partition_id FROM links "
            "JOIN events ON events.id = links.event_id JOIN partitions ON partitions.id = links.partition_id "
            f"WHERE dag_id = {dag_id} AND links.asset_id = {asset_id} AND events.key IS NOT NULL "
            "AND first_started_at IS NOT NULL"
        )


def _is_custom(stored: Any) -> bool:
    if isinstance(stored, dict):
        return ":" in str(stored.get("type", "")) or any(map(_is_custom, stored.values()))
    return isinstance(stored, list) and any(map(_is_custom, stored))


def _order_runs_and_versions() -> None:
    for table, name in (("runs", "end_order"), ("versions", "writer_id"), ("versions", "event_id")):
        op.add_column(table, sa.Column(name, Number, nullable=False, server_default="0"))
    # Only a partition whose parent is in doubt now can have overlapped a rewrite that is still to report.
    op.execute(
        "UPDATE runs SET end_order = (SELECT start FROM counters) WHERE id IN (SELECT run_id FROM run_partitions "
        "WHERE partition_id IN (SELECT id FROM partitions WHERE doubts IS NOT NULL))"
    )
    edge = (
        "FROM lineage WHERE child_id = versions.partition_id AND lineage.input_id = versions.input_id "
        "AND lineage.identity = versions.identity"
    )
    op.execute(
        f"UPDATE versions SET writer_id = (SELECT max(parent_id) {edge}), "
        f"event_id = (SELECT max(lineage.event_id) {edge}) WHERE EXISTS (SELECT 1 {edge})"
    )


def _rebuild_pruned_events() -> None:
    kept = _set_aside("pruned_events")
    _create(
        "pruned_events",
        [
            _number("asset_id"),
            _key("key"),
            _number("start_at"),
            _number("end_at"),
            _flag("final"),
            _number("partition_id"),
        ],
        _number("event_id"),
        _flag("partial"),
        sa.Column("version", sa.Text),
    )
    op.execute(
        "INSERT INTO pruned_events SELECT asset_id, key, start_at, end_at, final, coalesce(partition_id, 0), event_id, "
        f"partial, version FROM {kept}"
    )
    op.drop_table(kept)
    op.create_index("ix_pruned_events_order", "pruned_events", ["asset_id", "event_id"])


def _rebuild_lineage() -> None:
    kept = _set_aside("lineage")
    _create(
        "lineage",
        [*map(_number, ("child_id", "input_id", "asset_id")), _key("identity"), _number("parent_id")],
        *map(_number, ("generation", "event_id")),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("doubt", sa.Text),
        sa.Column("rebuilding_since", Number),
        _flag("partial"),
        sa.Column("write", sa.Text, nullable=False),
        _one_of("doubt", "marked", "rebuilding", "failed"),
        _one_of("write", "emitted", "expected", "retracted", "dropped"),
    )
    op.execute(
        f"INSERT INTO lineage SELECT {_EDGE}, CASE WHEN doubt IS NOT NULL AND {_HAS_DROPPED} THEN 'dropped' "
        f"ELSE 'emitted' END FROM {kept}"
    )
    op.drop_table(kept)
    op.create_index("ix_lineage_parent", "lineage", ["parent_id"])
    op.create_index("ix_lineage_key", "lineage", ["asset_id", "key", "parent_id"])
    told = ("event_id", "key", "doubt", "rebuilding_since", "partial", "write")
    for name, condition, columns in (
        ("doubt", "doubt IS NOT NULL", ["child_id", "input_id", "doubt", "generation", "rebuilding_since"]),
        ("dropped", "write = 'dropped'", ["input_id", "child_id", "generation", *told]),
        ("partial", "partial", ["child_id", "partial", "generation"]),
    ):
        where = sa.text(condition)
        op.create_index(f"ix_lineage_{name}", "lineage", columns, sqlite_where=where, postgresql_where=where)


def _add_earlier_writers() -> None:
    """Add their edges as current. Each writer is made due, so the first scheduler tells its readers its trust."""
    op.execute(_EARLIER_WRITERS)
    op.execute(
        "INSERT INTO lineage SELECT child_id, input_id, asset_id, identity, parent_id, generation, event_id, key, "
        "NULL, NULL, (SELECT partial FROM events WHERE id = event_id), 'emitted' "
        f"FROM earlier_writers WHERE NOT {_HAS_DROPPED}"
    )
    op.execute(
        "UPDATE partitions SET has_children = TRUE, spreading = TRUE, due_at = 0 "
        "WHERE id IN (SELECT parent_id FROM earlier_writers)"
    )
    op.execute(
        "UPDATE partitions SET late = TRUE, stale = TRUE, spreading = TRUE, due_at = 0, "
        "trust = CASE WHEN trust = 'current' THEN 'marked' ELSE trust END WHERE id IN ("
        f"SELECT child_id FROM earlier_writers WHERE {_DROPPED_AT} > (SELECT max(started_at) {_RUNS_OF} child_id))"
    )
    op.drop_table("earlier_writers")
    op.execute("DELETE FROM partition_counts WHERE name = 'stale'")
    op.execute(
        "INSERT INTO partition_counts SELECT dag_id, CAST('stale' AS TEXT), count(*) FROM partitions "
        "WHERE (stale OR overdue OR partial) AND stale AND key IS NOT NULL GROUP BY 1"
    )


def _set_aside(table: str) -> str:
    """Move a table's rows to a plain one, which frees the names of its constraints. Returns that one's name."""
    op.execute(f"CREATE TABLE former_{table} AS SELECT * FROM {table}")
    op.drop_table(table)
    return f"former_{table}"


def _create(table: str, key: list[sa.Column[Any]], *rest: Any, sqlite_with_rowid: bool = False) -> None:
    primary = sa.PrimaryKeyConstraint(*(column.name for column in key), name=f"pk_{table}")
    op.create_table(table, *key, *rest, primary, sqlite_with_rowid=sqlite_with_rowid)


def _one_of(column: str, *choices: str) -> sa.CheckConstraint:
    condition = " OR ".join(f"{column} = {choice!r}" for choice in choices)
    return sa.CheckConstraint(condition, name=op.f(f"ck_lineage_{column}"))


def _number(name: str) -> sa.Column[Any]:
    return sa.Column(name, Number, nullable=False, autoincrement=False)


def _key(name: str) -> sa.Column[Any]:
    return sa.Column(name, Key, nullable=False)


def _flag(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean, nullable=False)


def _rows(query: str) -> list[Any]:
    return list(op.get_bind().exec_driver_sql(query))
