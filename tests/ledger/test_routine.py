"""Routine transactions share their records. That saves queries, and must change nothing else."""

import random
from contextlib import closing, suppress
from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.actions import controls
from partwise.engine.core import Engine
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.engine.timers import fire_due
from partwise.execution.wire import Report
from partwise.ledger import schema
from partwise.ledger.database import Database
from partwise.ledger.sql import Sql
from partwise.partitions.instants import SECOND
from partwise.planning.dispatching import Capacity
from partwise.planning.events import Event
from tests.support.databases import connect
from tests.support.pipelines import days, hours, keys_from, reader
from tests.support.rig import Rig

HOUR = timedelta(hours=1)
KEYS = keys_from("2026-01-01", 12, HOUR / 2)
COMPARED = ("partitions", "runs", "attempts", "lineage", "links", "dag_queue", "partition_counts", "counters")


def pipeline():
    again, hourly = pw.Rerun(timedelta(0)), pw.Asset("hourly")
    schedule = pw.PartitionedAssetTimetable(pw.Asset("halves"), None, hours(HOUR / 2), on_late=again)
    with pw.DAG("hourly", schedule=schedule) as retrying:
        pw.task(lambda: None, task_id="total", outlets=[hourly], retries=1, retry_delay=timedelta(seconds=3))()
    each = reader("each", hourly, pw.IdentityMapper(), on_late=again, max_active_runs=2)
    return retrying, each, reader("daily", each, days(HOUR, pw.MinimumCount(2)), on_late=again)


def send(tx, asset, *keys):
    ingest(tx, Batch([Event(asset, key) for key in keys], tx.registry))


def routine_step(tx, chance, running):
    """Returns the assignments that are running afterwards."""
    send(tx, "halves", *chance.sample(KEYS, chance.choice([0, 0, 0, 1, 2])))
    ending = chance.sample(running, chance.randint(0, len(running)))
    for each in ending:
        written = {"dest_asset_key": {"name": each.dag}, "partition_key": each.partition_key, "extra": {}}
        error = "broken" if chance.random() < 0.2 else None
        finish(tx, Outcome(Report(each.attempt, each.token, error, [written]), tx.registry))
    left = [each for each in running if each not in ending]
    return left + claim(tx, Claimant(1), Capacity(4 - len(left)))


def ledger_after_history(url, seed, *, is_routine):
    chance, running = random.Random(seed), []
    with Rig(url, *pipeline()) as sim, closing(Database.at(url)) as database:
        other = Engine(database, sim.engine.clock)
        for _ in range(150):
            sim._now += SECOND
            with suppress(ArithmeticError), sim.engine.write(is_routine=is_routine) as tx:
                started = routine_step(tx, chance, running)
                if chance.random() < 0.05:
                    raise ArithmeticError
                running = started
            if chance.random() < 0.2:
                with chance.choice([sim.engine, other]).write() as tx:
                    controls.set_paused(tx, "tester", chance.choice(["hourly", "each"]), paused=chance.random() < 0.3)
                    fire_due(tx)
    with connect(url) as connection:
        tables = map(schema.metadata.tables.get, COMPARED)
        queries = (table.select().with_only_columns(*(c for c in table.c if c.name != "token")) for table in tables)
        return [sorted(map(repr, connection.execute(query))) for query in queries]


@pytest.mark.parametrize("seed", range(3))
def test_they_store_the_same_beside_other_writers_and_failed_transactions(database_url, tmp_path, seed):
    shared = ledger_after_history(database_url, seed, is_routine=True)
    assert shared == ledger_after_history(f"sqlite:///{tmp_path / 'plain.db'}", seed, is_routine=False)
    assert len(shared[COMPARED.index("runs")]) > 30


def test_one_that_follows_another_reads_only_the_counters(simulate, monkeypatch):
    engine = simulate(reader("each", pw.Asset("items"), pw.IdentityMapper())).engine
    engine.transact(lambda tx: send(tx, "items", "a", "b", "c"))
    run_statement, statements, running = Sql._with_values, [], []
    monkeypatch.setattr(Sql, "_with_values", lambda *arguments: statements.append(1) or run_statement(*arguments))
    for _ in range(3):
        statements.clear()
        with engine.write(is_routine=True) as tx:
            for each in running:
                finish(tx, Outcome(Report(each.attempt, each.token), tx.registry))
            running = claim(tx, Claimant(1), Capacity(1))
    assert (running[0].partition_key, len(statements)) == ("c", 1)
