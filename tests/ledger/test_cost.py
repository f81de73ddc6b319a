"""What the database does for a piece of work must not grow with what it already holds. Steps are counted, not time."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.actions import controls, waivers
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish, preload_attempts
from partwise.engine.timers import agenda_of, fire_due
from partwise.execution.wire import Report
from partwise.ledger.sql import Sql
from partwise.partitions.instants import parse_instant
from partwise.planning.dispatching import Capacity
from partwise.planning.events import Event
from partwise.views.status import overview
from tests.support.costs import steps_of
from tests.support.pipelines import hours, keys_from, reader

HOUR = timedelta(hours=1)


def send(tx, *events):
    ingest(tx, Batch(events, tx.registry))


def run_all(tx):
    while assignments := claim(tx, Claimant(0), Capacity(8)):
        for each in assignments:
            finish(tx, Outcome(Report(each.attempt, each.token), tx.registry))
    agenda_of(tx)


def complete_an_hour(tx, hour):
    send(tx, *(Event("halves", key, id=key) for key in keys_from(hour, 2, HOUR / 2)))
    run_all(tx)


def open_two_hours(tx, hour):
    send(tx, Event("halves", hour), Event("halves", hour.replace("2026", "2024")))


def close_by_watermark(tx, hour):
    send(tx, Event("marked", hour, complete_through=parse_instant(f"{hour[:13]}:59:59.999999Z", "time") + 1))
    run_all(tx)


def correct_an_hour(tx, hour):
    complete_an_hour(tx, hour)
    send(tx, Event("halves", hour))
    controls.rerun(tx, "tester", "hourly", hour[:13])
    run_all(tx)


def waive_a_slot(tx, hour):
    send(tx, Event("halves", hour))
    waivers.waive(tx, "tester", "hourly", hour[:13], None, None, "lost")
    fire_due(tx)
    run_all(tx)


@pytest.mark.parametrize(
    "action", [complete_an_hour, open_two_hours, close_by_watermark, correct_an_hour, waive_a_slot]
)
def test_history_and_waiting_partitions_add_no_work(simulate, action):
    sim = simulate(
        reader("hourly", pw.Asset("halves"), hours(HOUR / 2)), reader("closed", pw.Asset("marked"), hours(HOUR / 2))
    )
    unused = iter(keys_from("2026-01-01", 500, HOUR))

    def cost():
        return steps_of(sim, lambda tx: action(tx, next(unused)))

    early = max(cost() for _ in range(12))  # PostgreSQL settles on its plans while the tables are nearly empty
    sim.send("halves", keys_from("2025-01-01", 300, HOUR))
    for _ in range(200):
        sim.engine.transact(lambda tx: action(tx, next(unused)))
    assert min(cost() for _ in range(3)) <= 1.2 * early + 5


def test_counting_partitions_reads_none_of_them(simulate):
    sim = simulate(reader("hourly", pw.Asset("halves"), hours(HOUR / 2), version="1"))

    def count(tx):
        return tx.ledger.partitions.oldest_waits(), overview(tx)

    sim.send("halves", keys_from("2024-01-01", 3, HOUR / 2))
    early = max(steps_of(sim, count) for _ in range(12))
    sim.send("halves", keys_from("2025-01-01", 100, HOUR / 2) + keys_from("2025-02-01", 300, HOUR))
    assert min(steps_of(sim, count) for _ in range(3)) <= 1.2 * early + 5


def test_finishing_and_claiming_four_runs_takes_as_many_queries_as_two(simulate, monkeypatch):
    sim = simulate(reader("each", pw.Asset("items"), pw.IdentityMapper()))
    sim.engine.transact(lambda tx: send(tx, *(Event("items", f"item-{number}") for number in range(30))))
    run_statement, statements = Sql._with_values, []
    monkeypatch.setattr(Sql, "_with_values", lambda *arguments: statements.append(1) or run_statement(*arguments))

    def queries(count):
        running = sim.engine.transact(lambda tx: claim(tx, Claimant(0), Capacity(count)))
        statements.clear()
        with sim.engine.write() as tx:
            preload_attempts(tx, [each.attempt for each in running])
            for each in running:
                finish(tx, Outcome(Report(each.attempt, each.token), tx.registry))
            assert len(claim(tx, Claimant(0), Capacity(count))) == count
        return len(statements)

    assert queries(4) == queries(2)
