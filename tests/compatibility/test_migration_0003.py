"""Ledgers from before periods, whose Dags get one from their timetables when they are upgraded."""

from datetime import timedelta

import pytest
from sqlalchemy import MetaData, select

import partwise as pw
from partwise.ledger.migrate import VERSION_TABLE, run_migrations
from tests.compatibility.release_0_1 import timetables
from tests.compatibility.test_release_0_1 import STORED
from tests.support.databases import connect, restore
from tests.support.pipelines import periodic


def rows_by_table(connection):
    (tables := MetaData()).reflect(connection)
    return {
        name: [dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()]
        for name, table in tables.tables.items()
        if name != VERSION_TABLE.name
    }


def test_it_keeps_every_row(database_url):
    with connect(database_url) as connection:
        restore(connection, STORED / "every_state.sql", "0001")
        run_migrations(connection, "0001", "0002")
        before = rows_by_table(connection)
        run_migrations(connection, "0002", "0003")
        partitions = [row | {"awaited_run": None} for row in before["partitions"]]
        assert partitions and rows_by_table(connection) == before | {"partitions": partitions, "shared_events": []}


@pytest.fixture
def runs_before(database_url):
    with connect(database_url) as connection:
        tables = restore(connection, STORED / "timetables.sql", "0001")
        return len(connection.execute(select(tables["runs"])).all())


def runs_after(sim, count):
    return sorted((run["dag"], run["partition_key"]) for run in sim.call("runs", limit=1000)["items"][count:])


def test_the_upgrade_replays_no_dag_and_runs_nothing_again(runs_before, simulate):
    sim = simulate(*timetables.definitions)
    sim.advance(timedelta(hours=1))
    with sim.engine.read() as tx:
        dags = tx.registry.graph.dags.values()
        assert [dag.name for dag in dags if dag.period is None] == ["joined"]
        assert {tx.state_of(dag).generation for dag in dags} == {1}
    assert runs_after(sim, runs_before) == []
    assert not any(dag["partitions"][flag] for dag in sim.call("status")["dags"] for flag in ("stale", "overdue"))


def test_its_dags_go_on_and_a_dag_with_a_period_reads_what_they_wrote(runs_before, simulate):
    sim = simulate(*timetables.definitions)
    period = pw.Period("day", timezone=timetables.NEW_YORK)
    sim.deploy(*timetables.definitions, periodic("trend", timetables.daily.last(3), period))
    sim.emit("orders", "2026-10-05T12:00")
    sim.emit("regional", "us|2026-10-04T12:00")
    sim.advance(timedelta(days=1))
    assert runs_after(sim, runs_before) == [
        ("by_region", "us|2026-10-04"),
        ("daily", "2026-10-05"),
        ("dated", "2026-10-05"),
        ("export", "2026-10-06"),
        ("joined", "2026-10-05"),
        ("trend", "2026-10-05"),
        ("watched", "2026-10-06"),
    ]
