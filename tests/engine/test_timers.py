"""Timers that fail, clocks that were wrong, and deploys that change what the clock owes."""

from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from partwise.catalog.cron_schedule import CronSpec
from partwise.errors import InvalidValue
from tests.support.pipelines import hours, keys_from, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, counts, deploy_only, hourly, scheduled

DAY = timedelta(days=1)


def ticking(cron="0 * * * *", name="tick", key_format="%Y-%m-%dT%H:%M", **options):
    return scheduled(name, pw.CronPartitionTimetable(cron, timezone="UTC", key_format=key_format), **options)


def times_run(sim, dag="tick"):
    return [key[11:] for key in sim.ran(dag)]


def warnings(sim, dag):
    return [each["code"] for found in sim.call("status")["dags"] if found["dag"] == dag for each in found["warnings"]]


def test_a_timer_that_raises_holds_up_only_its_own_dag_and_loses_nothing(simulate, monkeypatch):
    def partitions_of(spec, tick, right=CronSpec.partitions_of):
        keys, dating = right(spec, tick)
        if keys[0].endswith("11:30"):
            raise OverflowError("out of range")
        return keys, dating

    sim = simulate(ticking("*/15 * * * *", "bad"), ticking(name="good"), now=at("10:50"))
    with monkeypatch.context() as patch:
        patch.setattr(CronSpec, "partitions_of", partitions_of)
        sim.restart(down_for=45 * MINUTE)  # so that the ticks before the bad one are in its transaction
        sim.advance(30 * MINUTE)
        assert (times_run(sim, "good"), times_run(sim, "bad")) == (["11:00", "12:00"], [])
        assert (warnings(sim, "bad"), warnings(sim, "good")) == (["timer_failed"], [])
    sim.advance(MINUTE)
    assert times_run(sim, "bad") == ["11:00", "11:15", "11:30", "11:45", "12:00"] and warnings(sim, "bad") == []


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_was_ahead_silences_nothing(simulate, restarts):
    deadline = hourly(hours(policy=pw.WaitForAll() | pw.After(5 * MINUTE)))
    sim = simulate(ticking("0 12 * * *"), scheduled("plain", "0 12 * * *"), reader("job", pw.Asset("a")), deadline)
    sim.emit("a", "eu")
    sim.restart(down_for=3 * DAY)
    sim.emit("a", "eu")
    early = len(sim.ran("tick")), len(sim.runs("plain"))
    sim.set_clock_back(3 * DAY, restart=restarts)
    assert counts(sim, "tick") == {"success": 3, "stale": 3} and warnings(sim, "tick") == ["clock_was_ahead"]
    sim.advance(3 * 60 * MINUTE)
    assert (len(sim.ran("tick")), len(sim.runs("plain"))) == (early[0] + 1, early[1] + 1)
    assert counts(sim, "tick") == {"success": 3, "stale": 2}
    assert (sim.ran("job"), sim.ran("hourly")) == (["eu", "eu"], ["2026-10-06T10", "2026-10-06T11"])


def test_a_small_step_back_repeats_no_tick(simulate):
    sim = simulate(ticking(), now=at("10:59"))
    sim.advance(2 * MINUTE)
    sim.set_clock_back(5 * MINUTE)
    sim.advance(10 * MINUTE)
    assert times_run(sim) == ["11:00"] and warnings(sim, "tick") == []


def test_the_ticks_that_were_owed_run_after_the_expression_is_edited(simulate):
    sim = simulate(ticking(), now=at("10:10"))
    sim.restart(down_for=150 * MINUTE, settle=False)
    deploy_only(sim, ticking("45 * * * *"))
    sim.deploy(ticking("50 * * * *"))
    sim.advance(15 * MINUTE)
    assert times_run(sim) == ["11:00", "12:00", "12:50"]


def test_moving_the_start_date_withdraws_the_runs_queued_before_it(simulate):
    def definitions(hour):
        dates = {"start_date": datetime(2026, 10, 6, hour, tzinfo=UTC), "catchup": True}
        return ticking(**dates), scheduled("plain", "0 * * * *", **dates), hourly(pw.StartOfHourMapper(), **dates)

    sim = simulate(*definitions(11), now=at("10:30"))
    for dag in ("tick", "plain", "hourly"):
        sim.pause(dag)
    sim.advance(3 * 60 * MINUTE)
    sim.send("orders", keys_from("2026-10-06T11:00", 3, 60 * MINUTE))
    sim.deploy(*definitions(13))
    assert counts(sim, "tick") == counts(sim, "hourly") == {"skipped": 2, "queued": 1}
    assert len(sim.runs("plain")) == 1


def test_ticks_that_share_a_key_run_from_a_start_date_in_its_middle(simulate):
    sim = simulate(ticking(key_format="%Y-%m-%d", start_date=datetime(2026, 10, 6, 12, tzinfo=UTC)))
    sim.advance(2 * 60 * MINUTE)
    assert sim.ran("tick") == ["2026-10-06"]


@pytest.mark.parametrize(("catchup", "late_batch", "runs"), [(False, False, 0), (True, False, 1), (False, True, 1)])
def test_a_deadline_runs_history_only_with_catchup_or_new_data(simulate, catchup, late_batch, runs):
    sim = simulate(ORDERS, now=at("10:05"))
    sim.send("orders", ["2026-09-01T08:00", SLOTS[0]])
    sim.deploy(hourly(hours(policy=pw.WaitForAll() | pw.After(20 * MINUTE)), catchup=catchup))
    sim.send("orders", ["2026-09-01T08:05"] * late_batch)
    sim.advance(30 * MINUTE)
    assert sim.ran("hourly") == [HOUR] + ["2026-09-01T08"] * runs  # the first one's deadline was still to come


@pytest.mark.parametrize(
    ("schedule", "advice"), [("@daily", "CronPartitionTimetable"), (ORDERS, "trigger"), (None, "keys")]
)
def test_a_backfill_of_a_dag_with_no_partitions_is_refused_with_the_fix(simulate, schedule, advice):
    sim = simulate(scheduled("plain", schedule))
    with pytest.raises(InvalidValue, match=advice):
        sim.backfill("plain", "2026-09-01", "2026-09-03")
