"""The schedule `After(delay)`, which runs each period by the clock."""

from datetime import datetime

import pytest

import partwise as pw
from tests.support.chains import causes
from tests.support.periods import BUSINESS_DAY, BY_REGION, DAY, HOUR, MINUTE, SALES, october
from tests.support.pipelines import periodic


def export(hours=2, period="day", **options):
    return periodic("export", pw.After(hours * HOUR), period, **options)


def test_it_begins_with_the_first_period_that_ends_after_the_deploy(simulate):
    sim = simulate(export(12, BY_REGION))
    sim.advance(DAY + 2 * HOUR - MINUTE)
    assert sim.ran("export") == [] and causes(sim, "export", "eu|2026-10-06")[0][0] == "scheduled"
    sim.advance(MINUTE)
    assert sim.ran("export") == ["eu|2026-10-06", "us|2026-10-06"]


def test_it_catches_up_between_its_dates_on_the_days_that_it_does_not_skip(simulate):
    dates = {"start_date": datetime(2026, 10, 1), "end_date": datetime(2026, 10, 6)}
    sim = simulate(export(period=BUSINESS_DAY, catchup=True, **dates))
    sim.advance(3 * DAY)
    assert sim.ran("export") == october(1, 2, 5, 6)


def test_an_outage_loses_no_period(simulate):
    sim = simulate(export())
    sim.restart(down_for=3 * DAY)
    assert sim.ran("export") == october(6, 7, 8)


@pytest.mark.parametrize(("before", "after"), [(2, 12), (12, 2), (12, 40), (40, 2), (12, 11), (2, 0)])
def test_a_new_delay_runs_each_period_once(simulate, before, after):
    sim = simulate(export(before))
    sim.advance(2 * DAY)
    sim.deploy(export(after))
    sim.advance(3 * DAY)
    assert sim.ran("export") == october(*range(6, {40: 9, 12: 10, 11: 10}.get(after, 11)))


@pytest.mark.parametrize("change", [{"end_date": datetime(2027, 1, 1)}, {"period": pw.Period("day", skip=["sun"])}])
def test_a_period_that_waits_for_its_delay_outlives_a_change(simulate, change):
    sim = simulate(export(12))
    sim.advance(DAY)
    sim.deploy(export(12, **change))
    sim.advance(DAY + 2 * HOUR)
    assert sim.ran("export") == october(6, 7)


def test_a_new_period_begins_with_the_first_that_ends_after_the_deploy(simulate):
    sim = simulate(export(1))
    sim.advance(DAY)
    sim.deploy(export(1, "6h"))
    sim.advance(3 * HOUR)
    assert sim.ran("export") == ["2026-10-06", "2026-10-07T06:00:00"]


def test_a_later_end_date_starts_the_clock_again(simulate):
    sim = simulate(export(end_date=datetime(2026, 10, 6)))
    sim.advance(3 * DAY)
    sim.deploy(export())
    sim.advance(DAY)
    assert sim.ran("export") == october(6, 9)


def test_a_backfill_runs_only_the_periods_whose_time_has_come(simulate):
    sim = simulate(export(12))
    sim.backfill("export", *october(3, 7))
    assert sim.ran("export") == october(3, 4)


def test_its_readers_can_tell_why_a_period_from_before_the_deploy_is_missing(simulate):
    sim = simulate(source := export(), periodic("report", source & SALES))
    sim.emit(SALES, "2026-10-05")
    assert causes(sim, "report", "2026-10-05") == [("not_run", "export", "2026-10-05")]


def test_why_promises_a_run_only_for_the_periods_that_the_clock_will_run(simulate):
    sim = simulate(export(12, end_date=datetime(2026, 10, 6)))
    assert [sim.why("export", day)[0].kind for day in october(5, 6, 7)] == ["not_run", "scheduled", "not_run"]
