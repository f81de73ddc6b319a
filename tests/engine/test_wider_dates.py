"""What a deploy brings inside the dates of a Dag with `catchup` is run, once."""

from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from partwise import limits
from tests.support.pipelines import dates_from, writer

DAYS = dates_from("2026-10-01", 5)
raw = pw.Asset("raw", period="day")
SCHEDULES = {
    "after": {"schedule": pw.After(timedelta(hours=1)), "period": "day"},
    "assets": {"schedule": raw, "period": "day"},
    "cron": {"schedule": pw.CronPartitionTimetable("@daily", timezone="UTC", key_format="%Y-%m-%d")},
}


def daily(options, first, last=5, **more):
    dates = {"start_date": datetime(2026, 10, first), "end_date": datetime(2026, 10, last)}
    return writer("daily", outlet=pw.Asset("out"), **options, **dates, **{"catchup": True} | more), raw


@pytest.mark.parametrize("options", SCHEDULES.values(), ids=SCHEDULES)
def test_both_ends_catch_up_and_nothing_runs_twice(simulate, options, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 1)
    sim = simulate(*daily(options, 3, 4))
    sim.send("raw", DAYS)
    sim.deploy(*daily(options, 4, 4))
    sim.deploy(*daily(options, 1))
    assert sorted(sim.ran("daily")) == DAYS


@pytest.mark.parametrize("options", SCHEDULES.values(), ids=SCHEDULES)
def test_without_catchup_nothing_does(simulate, options):
    sim = simulate(*daily(options, 3))
    sim.send("raw", DAYS)
    sim.deploy(*daily(options, 1, catchup=False))
    assert sim.ran("daily") == DAYS[2:]


@pytest.mark.parametrize("options", SCHEDULES.values(), ids=SCHEDULES)
def test_with_a_past_the_later_partitions_follow_the_new_ones(simulate, options):
    sim = simulate(*daily(options, 3, depends_on_past=True))
    sim.send("raw", DAYS)
    sim.deploy(*daily(options, 1, depends_on_past=True))
    sim.advance(timedelta(minutes=10))
    assert sim.ran("daily") == DAYS[2:] + DAYS


def test_the_ticks_of_a_dag_with_no_partitions_catch_up(simulate):
    sim = simulate(*daily({"schedule": "@daily"}, 3))
    for first in (4, 1):
        sim.deploy(*daily({"schedule": "@daily"}, first))
    assert len(sim.ran("daily")) == 5


def test_events_from_before_its_start_date_start_a_dag_with_no_partitions_then(simulate):
    sim = simulate(writer("export", raw, pw.Asset("out"), start_date=datetime(2026, 10, 8, tzinfo=UTC)))
    sim.emit(raw, DAYS[0])
    sim.restart()
    sim.advance(timedelta(days=1))
    assert sim.ran("export") == []
    sim.advance(timedelta(days=1))
    assert sim.ran("export") == [None]
