from datetime import UTC, datetime

import pytest

import partwise as pw
from tests.support.scenes import MINUTE, at, counts, scheduled


def ticking(cron="0 * * * *", timezone="UTC", run_immediately=False, run_offset=None, **options):
    schedule = pw.CronPartitionTimetable(
        cron, timezone=timezone, run_immediately=run_immediately, run_offset=run_offset, key_format="%Y-%m-%dT%H"
    )
    return scheduled("tick", schedule, **options)


def hours_run(sim):
    return [int(key[-2:]) for key in sim.ran("tick")]


def today(hour):
    return datetime(2026, 10, 6, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start_date": today(7)}, [11, 12]),
        ({"start_date": today(8), "catchup": True, "end_date": today(11)}, [8, 9, 10, 11]),
        ({"start_date": today(12)}, [12]),
        ({"run_immediately": True, "run_offset": -1}, [9, 10, 11]),
        ({"run_immediately": 10 * MINUTE}, [11, 12]),
    ],
)
def test_which_ticks_run(simulate, options, expected):
    sim = simulate(ticking(**options), now=at("10:30"))
    sim.advance(120 * MINUTE)
    assert hours_run(sim) == expected


def test_ticks_missed_while_down_or_paused_all_run(simulate):
    sim = simulate(ticking(), now=at("10:30"))
    sim.restart(down_for=120 * MINUTE)
    sim.deploy(ticking())
    sim.pause("tick")
    sim.advance(120 * MINUTE)
    assert hours_run(sim) == [11, 12]
    sim.resume("tick")
    assert hours_run(sim) == [11, 12, 13, 14]


@pytest.mark.parametrize(("cron", "expected"), [("0 * * * *", [1, 1, 2]), ("0 1 * * *", [1])])
def test_when_the_clock_goes_back_only_an_hourly_job_ticks_twice(simulate, cron, expected):
    sim = simulate(ticking(cron, "America/New_York"), now="2026-11-01T04:30:00Z")
    sim.advance(180 * MINUTE)
    assert hours_run(sim) == expected


def test_a_backfill_leaves_the_ticks_to_come_to_the_clock(simulate):
    sim = simulate(ticking(), now=at("02:30"))
    assert sim.call("backfill", "tick", first="2026-10-06", last="2026-10-06")["not_ready"] == 21
    sim.advance(60 * MINUTE)
    assert hours_run(sim) == [0, 1, 2, 3]


def test_cancelling_a_backfill_loses_no_tick(simulate):
    sim = simulate(ticking(), now=at("10:30"))
    sim.pause("tick")
    started = sim.call("backfill", "tick", first="2026-10-06T10", last="2026-10-06T12", force=True)
    sim.advance(60 * MINUTE)
    sim.call("cancel_backfill", started["id"])
    sim.resume("tick")
    assert (hours_run(sim), counts(sim, "tick")) == ([11], {"success": 1})
