"""Ledgers from before amendments and versions, whose partitions can be taken back and outdated once upgraded."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.ledger.migrate import run_migrations
from tests.compatibility.release_0_1 import every_state
from tests.compatibility.test_migration_0003 import rows_by_table
from tests.compatibility.test_release_0_1 import STORED
from tests.support.databases import connect, restore


@pytest.fixture
def rows_before(database_url):
    with connect(database_url) as connection:
        restore(connection, STORED / "every_state.sql", "0001")
        run_migrations(connection, "0001", "0003")
        return rows_by_table(connection)


def test_it_keeps_every_row(rows_before, database_url):
    with connect(database_url) as connection:
        run_migrations(connection, "0003", "0004")
        after = rows_by_table(connection)
    for table, rows in rows_before.items():
        assert [{name: new[name] for name in old} for old, new in zip(rows, after[table], strict=True)] == rows
    assert {table: after[table] for table in after.keys() - rows_before} == {
        table: [] for table in ("amendments", "versions", "joined_runs")
    }


def test_it_notes_why_a_partition_is_partial(database_url):
    with connect(database_url) as connection:
        restore(connection, STORED / "every_state.sql", "0001")
        run_migrations(connection, "0001", "0003")
        latest = "SELECT max(run_id) FROM run_partitions WHERE partition_id = {}"
        own, upstream = [row["id"] for row in rows_by_table(connection)["partitions"] if row["state"] == "success"][:2]
        for partition, missing in ((own, """'{"orders":["a"]}'"""), (upstream, "NULL")):
            connection.exec_driver_sql(f"UPDATE partitions SET partial = true WHERE id = {partition}")
            changed = f"partial = true, missing = {missing}"
            connection.exec_driver_sql(f"UPDATE runs SET {changed} WHERE id = ({latest.format(partition)})")
        run_migrations(connection, "0003", "0004")
        shortfalls = {row["id"]: row["shortfall"] for row in rows_by_table(connection)["partitions"]}
    assert (shortfalls[own], shortfalls[upstream]) == ("own", "upstream")


def test_all_that_has_ever_succeeded_is_outdated_by_a_first_version(rows_before, simulate):
    daily = pw.asset(
        name="daily", schedule=pw.PartitionedAssetTimetable(every_state.orders, None, every_state.by_day), version="1"
    )
    sim = simulate(daily(lambda: None), *every_state.definitions[1:])
    runs = sim.call("runs", "daily", state="success")["items"]
    built = {run["partition_key"] for run in runs} | {
        each.key for each in sim.partitions("daily") if each.state == "success"
    }
    assert {each.key for each in sim.partitions("daily") if each.outdated} == built != set()


def test_what_was_stored_before_can_be_retracted(rows_before, simulate):
    sim = simulate(*every_state.definitions)
    key = next(each.key for each in reversed(sim.partitions("report")) if each.state == "success" and not each.stale)
    sim.retract("orders", f"{key}T12:00")
    sim.advance(timedelta(minutes=5))
    assert sim.partition("report", key).stale
    assert sim.partition("daily", key).missing == {"orders": [f"{key}T12:00:00"]}
