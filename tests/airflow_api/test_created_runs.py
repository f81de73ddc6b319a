"""The runs that an event is listed with, where its readers have periods."""

from partwise import limits
from partwise.server.airflow.events import list_events
from partwise.server.airflow.requests import EventQuery
from tests.support.periods import BY_ANY, CUSTOMERS, RATES, USAGE
from tests.support.pipelines import periodic


def test_an_event_names_each_run_that_it_fed_however_many_steps_that_took(simulate, monkeypatch):
    monkeypatch.setattr(limits, "DOWNSTREAM_KEYS", 5)
    sim = simulate(periodic("hourly", RATES, "hour"), periodic("bill", USAGE & RATES & CUSTOMERS.latest(), BY_ANY))
    tenants = [f"t{number}|2026-10-05" for number in range(7)]
    sim.emit(CUSTOMERS)
    sim.send("usage", tenants[:3])
    sim.emit(RATES, "2026-10-05")
    sim.send("usage", tenants[3:])
    events = sim.engine.look(list_events, EventQuery())["asset_events"]
    created = {event["name"]: [run["partition_key"] for run in event["created_dagruns"]] for event in events}
    assert sorted(created["rates"]) == [*(f"2026-10-05T{hour:02}" for hour in range(24)), *tenants]
    assert created["customers"] == []
