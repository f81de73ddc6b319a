"""Periods with `by`, and the inputs without it that feed every value."""

from datetime import datetime

import pytest

import partwise as pw
from tests.support.chains import causes, failing_for, is_green, stale
from tests.support.periods import BY_ANY, BY_REGION, DAY, MINUTE, RATES, SALES, USAGE, Reads, october, states
from tests.support.pipelines import periodic

REGIONAL = pw.Asset("regional", period=BY_REGION)


@pytest.fixture
def read():
    return Reads(RATES)


def bill(read=None, rates=RATES):
    return periodic("bill", USAGE & rates, BY_ANY, body=read)


def test_a_shared_event_feeds_the_values_before_and_after_it_and_corrects_them_all(simulate, read):
    sim = simulate(bill(read))
    sim.emit(USAGE, "early|2026-10-05")
    sim.emit(RATES, "2026-10-05", extra={"version": 1})
    sim.emit(USAGE, "late|2026-10-05")
    assert read == {"early|2026-10-05": [1], "late|2026-10-05": [1]}
    sim.emit(RATES, "2026-10-05", extra={"version": 2})
    sim.emit(USAGE, "last|2026-10-05")
    sim.advance(MINUTE)
    assert list(read.values()) == [[2]] * 3 and len(sim.ran("bill")) == 5


@pytest.mark.parametrize("order", [1, -1])
def test_one_request_may_hold_a_shared_event_and_a_new_value(simulate, read, order):
    sim = simulate(bill(read))
    sim.call("emit", [{"asset": "rates", "key": "2026-10-05"}, {"asset": "usage", "key": "a|2026-10-05"}][::order])
    sim.advance(MINUTE)
    assert read == {"a|2026-10-05": october(5)} and len(sim.ran("bill")) == 1


def test_a_new_value_finds_shared_events_from_before_the_dag_and_before_a_change(simulate, read):
    sim = simulate(RATES, USAGE)
    sim.send("rates", october(3, 4, 5))
    sim.deploy(bill(read))
    sim.emit(USAGE, "a|2026-10-05")
    sim.deploy(bill(read, RATES.last(3)))
    sim.emit(USAGE, "b|2026-10-05")
    assert read == {"a|2026-10-05": october(5), "b|2026-10-05": october(3, 4, 5)}


def test_a_new_value_waits_for_a_shared_member_that_has_failed(simulate):
    broken = set()
    fx = periodic("fx", SALES, body=failing_for(broken))
    sim = simulate(fx, bill(rates=fx))
    sim.emit(SALES, "2026-10-05")
    sim.emit(USAGE, "a|2026-10-05")
    broken.add("2026-10-05")
    sim.rerun("fx", "2026-10-05")
    sim.emit(USAGE, "b|2026-10-05")
    assert stale(sim, "bill") == {"bill": ["a|2026-10-05"]}
    assert causes(sim, "bill", "b|2026-10-05") == [("failed", "fx", "2026-10-05")]
    broken.clear()
    sim.rerun("fx", "2026-10-05")
    sim.advance(MINUTE)
    assert is_green(sim, "bill", "a|2026-10-05") and is_green(sim, "bill", "b|2026-10-05")


def test_a_watermark_of_the_shared_input_holds_for_old_and_new_values(simulate):
    sim = simulate(bill())
    sim.emit(RATES, "2026-10-03")
    sim.emit(USAGE, "a|2026-10-05")
    sim.emit(RATES, complete_through="2026-10-06T00:00Z")
    sim.emit(USAGE, "b|2026-10-04")
    assert states(sim, "bill") == {"a|2026-10-05": "success", "b|2026-10-04": "success"}


def test_pruning_keeps_the_shared_events_of_recent_periods_and_of_values_that_wait(simulate, read):
    sim = simulate(bill(read, RATES.last(2)))
    sim.send("rates", october(1, 4, 20, 21))
    sim.emit(USAGE, "a|2026-10-05")
    sim.advance(10 * DAY)
    sim.prune(keep_days=5)
    sim.emit(RATES, "2026-10-05")
    sim.emit(USAGE, "a|2026-10-21")
    assert read == {"a|2026-10-05": october(4, 5), "a|2026-10-21": october(20, 21)}


def test_a_new_value_does_not_run_without_a_shared_event_that_was_pruned(simulate):
    sim = simulate(bill())
    sim.send("rates", october(4, 5))
    sim.advance(10 * DAY)
    sim.prune(keep_days=5)
    sim.emit(USAGE, "a|2026-10-05")
    assert sim.ran("bill") == [] and "pruned" in sim.why("bill", "a|2026-10-05")[0].message


def test_a_day_with_only_shared_members_is_excused_since_nothing_opens_it(simulate):
    weekdays = pw.Asset("usage", period=pw.Period("day", skip=["sat", "sun"], by=True))
    billed = periodic("bill", weekdays & RATES, BY_ANY)
    sim = simulate(billed, periodic("trend", billed.last(4), BY_ANY))
    sim.send("rates", october(2, 3, 4, 5))
    sim.send("usage", ["a|2026-10-02", "a|2026-10-05"])
    assert sim.progress("trend", "a|2026-10-05") == ("success", 2, 2, 4)


def test_a_shared_input_does_not_hide_when_the_values_began(simulate):
    cleaned = periodic("cleaned", USAGE, BY_ANY, start_date=datetime(2026, 10, 5))
    billed = periodic("bill", cleaned & RATES, BY_ANY)
    sim = simulate(cleaned, billed, periodic("trend", billed.last(3), BY_ANY))
    sim.send("rates", october(3, 4, 5))
    sim.emit(USAGE, "a|2026-10-05")
    assert sim.ran("trend") == ["a|2026-10-05"]


def test_a_line_may_begin_with_days_that_have_only_shared_members(simulate):
    weekdays = pw.Asset("usage", period=pw.Period("day", skip=["sat", "sun"], by=True))
    sim = simulate(periodic("bill", weekdays & RATES, BY_ANY, start_date=datetime(2026, 10, 3), depends_on_past=True))
    sim.send("rates", october(3, 4, 5))
    sim.emit(USAGE, "a|2026-10-05")
    assert sim.ran("bill") == [f"a|{day}" for day in october(3, 4, 5)]


def test_a_value_that_is_listed_later_finds_what_has_come(simulate):
    sim = simulate(periodic("bill", USAGE & RATES, BY_REGION))
    sim.emit(RATES, "2026-10-05")
    assert "List it in by=" in sim.emit(USAGE, "asia|2026-10-04").warnings[0].message
    sim.deploy(periodic("bill", USAGE & RATES, pw.Period("day", by=["asia", "eu", "us"])))
    sim.emit(USAGE, "asia|2026-10-05")
    sim.emit(RATES, "2026-10-04")
    assert sim.ran("bill") == ["asia|2026-10-05", "asia|2026-10-04"]


def test_a_reader_without_values_waits_for_each_in_each_period_of_its_span(simulate):
    sim = simulate(periodic("total", REGIONAL.last(2)))
    sim.emit(REGIONAL, "eu", start="2026-10-04T00:00Z", end="2026-10-06T00:00Z")
    sim.emit(REGIONAL, "us|2026-10-04")
    assert sim.partition("total", "2026-10-05").missing == {"regional": ["us|2026-10-05"]}
    sim.waive("total", "2026-10-05", ["us|2026-10-05"])
    assert sim.progress("total", "2026-10-05") == ("success", 3, 1, 4)


@pytest.mark.parametrize("key", ["2026-10-05", "asia|2026-10-05", "eu|", "eu|yesterday"])
def test_a_key_without_a_listed_value_and_a_time_warns(simulate, key):
    sim = simulate(periodic("total", REGIONAL))
    sim.emit(REGIONAL, "eu|2026-10-05")
    assert [each.code for each in sim.emit(REGIONAL, key).warnings] == ["unmappable"]
    assert sim.progress("total", "2026-10-05") == ("waiting", 1, 0, 2)
