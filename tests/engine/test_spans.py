"""Inputs that are spans of time, together with stretches, watermarks, waivers, deadlines and backfills."""

from datetime import datetime

import pytest

import partwise as pw
from tests.support.chains import causes, is_green, stale
from tests.support.periods import (
    BUSINESS_DAY,
    BY_REGION,
    CUSTOMERS,
    DAY,
    HOUR,
    MINUTE,
    RATES,
    SALES,
    TRADES,
    Reads,
    october,
    states,
)
from tests.support.pipelines import dates_from, days, hours, keys_from, periodic, reader

BERLIN_HOUR = pw.Period("hour", timezone="Europe/Berlin")


def midnight(day):
    return f"2026-10-{day:02}T00:00Z"


def test_a_task_is_told_each_span_in_the_zone_of_its_period(simulate):
    seen = {}

    def body(context):
        partition = context["partition"]
        seen.update(partition.spans, own=(partition.start, partition.end), by_asset=partition.spans[RATES])
        seen["by_input"] = partition.spans[SALES.shift(-7)]
        with pytest.raises(KeyError, match=r"sales\.shift\(-7\)"):
            partition.spans[SALES]

    schedule = SALES.to_date("month") & SALES.shift(-7) & RATES.last(2) & CUSTOMERS.latest()
    sim = simulate(periodic("report", schedule, pw.Period("day", timezone="Europe/Berlin"), body=body))
    sim.trigger("report", "2026-10-25", force=True)
    assert sim.runs("report")[0].error is None
    assert {name: [f"{each:%d %H%z}" for each in span] for name, span in seen.items()} == {
        "own": ["25 00+0200", "26 00+0100"],
        "sales.to_date('month')": ["01 00+0200", "26 00+0100"],
        "sales.shift(-7)": ["18 00+0200", "19 00+0200"],
        "by_input": ["18 00+0200", "19 00+0200"],
        "rates.last(2)": ["24 00+0200", "26 00+0100"],
        "by_asset": ["24 00+0200", "26 00+0100"],
    }


def test_an_asset_that_is_read_twice_gives_the_newest_event_of_each_key_once(simulate):
    sim = simulate(periodic("trend", SALES.last(2) & SALES.shift(-1) & SALES.shift(-3), body=(read := Reads(SALES))))
    sim.send("sales", october(4, 5))
    assert sim.partition("trend", "2026-10-05").missing == {"sales": october(2)}
    sim.send("sales", october(2))
    assert read == {"2026-10-05": october(4, 5, 2)}
    sim.emit(SALES, "2026-10-04T00:00:00Z", extra={"version": "mended"})
    sim.advance(MINUTE)
    assert read == {"2026-10-05": [*october(5, 2), "mended"]} and sim.ran("trend") == october(5, 5)


def test_one_waiver_excuses_a_key_in_each_span_that_misses_it(simulate):
    sim = simulate(periodic("trend", SALES.last(3) & SALES.shift(-1)))
    sim.send("sales", october(3, 5))
    assert causes(sim, "trend", "2026-10-05") == [("missing", "sales", "2026-10-04")]
    sim.waive("trend", "2026-10-05", october(4))
    assert sim.ran("trend") == october(5)


def test_a_correction_runs_each_partition_whose_span_holds_it_once(simulate):
    daily = periodic("daily", SALES)
    sim = simulate(daily, periodic("trend", daily.last(3), start_date=datetime(2026, 10, 1)))
    sim.send("sales", ["2026-09-29", "2026-09-30", *october(1, 2, 3, 4, 5)])
    sim.send("sales", october(2))
    assert stale(sim, "trend") == {"trend": october(2, 3, 4)}
    sim.advance(5 * MINUTE)
    assert sim.ran("trend") == october(1, 2, 3, 4, 5, 2, 3, 4) and stale(sim, "trend") == {}


@pytest.mark.parametrize(
    ("read", "ran"),
    [
        (SALES, october(1, 2, 3)),
        (SALES.shift(-2), october(3, 4, 5)),
        (SALES.shift(1), ["2026-09-30", *october(1, 2)]),
        (SALES.to_date("month"), october(1, 2, 3)),
        (SALES.to_date("month").shift(-1), october(2, 3, 4)),
        (SALES.last(2), october(2, 3)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("by", ["watermark", "stretch"])
def test_a_watermark_or_a_stretch_completes_the_spans_that_it_covers(simulate, read, ran, by):
    sim = simulate(periodic("report", read))
    if by == "stretch":
        sim.emit(SALES, start=midnight(1), end="2026-10-04T12:00Z")
    else:
        sim.emit(SALES, "2026-10-01")
        sim.emit(SALES, complete_through="2026-10-04T12:00Z")
    assert sorted(sim.ran("report")) == ran
    assert all(is_green(sim, "report", key) for key in ran)


def test_a_touch_completes_nothing_and_is_late_data_for_each_span_that_holds_it(simulate):
    sim = simulate(periodic("report", SALES.to_date("month").shift(-1)))
    sim.emit(SALES, start=midnight(1), end=midnight(4), final=False)
    assert sim.ran("report") == []
    sim.emit(SALES, complete_through=midnight(4))
    sim.emit(SALES, start="2026-10-02T10:00Z", end="2026-10-02T11:00Z", final=False)
    sim.advance(MINUTE)
    assert sim.ran("report") == october(2, 3, 4, 3, 4)


def test_a_waiver_holds_for_its_own_partition_and_outlives_a_change_of_span(simulate):
    sim = simulate(periodic("report", SALES.to_date("month") & RATES))
    sim.send("sales", october(1, 3, 4))
    sim.waive("report", "2026-10-03", october(2), asset=SALES)
    sim.deploy(periodic("report", SALES.last(3) & RATES))
    sim.send("rates", october(3, 4))
    assert sim.ran("report") == october(3)
    assert sim.partition("report", "2026-10-04").missing == {"sales": october(2)}


def test_a_waiver_outlives_a_second_read_of_its_asset(simulate):
    sim = simulate(periodic("report", SALES.last(2) & RATES))
    sim.send("sales", october(1, 4))
    sim.waive("report", "2026-10-04", october(3), asset=SALES)
    sim.deploy(periodic("report", SALES.last(2) & SALES.shift(-3) & RATES))
    assert sim.partition("report", "2026-10-04").missing == {"rates": october(4)}


def test_an_input_with_no_members_holds_and_a_partition_with_none_is_excused_all_the_way_down(simulate):
    first = periodic("first", TRADES)
    second = periodic("second", first)
    sim = simulate(first, second, periodic("both", second & SALES), periodic("trend", second.last(4)))
    sim.send("trades", october(2, 5))
    sim.send("sales", october(3))
    assert (sim.ran("second"), sim.ran("both"), sim.ran("trend")) == (october(2, 5), october(3), october(5))
    assert sim.progress("trend", "2026-10-05") == ("success", 2, 2, 4) and is_green(sim, "trend", "2026-10-05")
    assert "no members" in sim.why("second", "2026-10-03")[0].message


def test_a_partition_whose_members_are_all_excused_is_not_opened_and_is_excused(simulate):
    daily = periodic("daily", SALES, start_date=datetime(2026, 10, 3))
    before = periodic("before", daily.shift(-1))
    sim = simulate(daily, before, periodic("trend", before.last(3)))
    sim.send("sales", october(1, 2, 3))
    sim.backfill("before", *october(1, 5))
    assert (sim.ran("before"), sim.ran("trend")) == (october(4), october(4))


def test_the_days_before_the_first_period_of_a_weekly_writer_are_excused(simulate):
    @pw.asset.multi(outlets=[RATES], period="week", schedule=pw.After(HOUR), start_date=datetime(2026, 10, 1))
    def weekly(context, outlet_events):
        outlet_events[RATES].add_partitions(dates_from(f"{context['partition'].start:%F}", 7))

    sim = simulate(weekly, periodic("trend", RATES.last(7)))
    sim.advance(6 * DAY)
    assert sim.ran("trend") == october(*range(5, 12))


def test_why_says_when_a_span_is_too_short_for_its_wait_policy(simulate):
    sim = simulate(periodic("report", SALES.to_date("month").wait(pw.MinimumCount(3))))
    sim.send("sales", october(1, 2))
    (cause,) = sim.call("why", "report", "2026-10-02")["causes"]
    assert "at least 3 of sales.to_date('month'), which has only 2" in cause["message"]
    assert cause["commands"] == ["partwise trigger report 2026-10-02 --force"]


def test_an_earlier_start_date_of_the_writer_is_late_data_for_the_spans_that_were_excused(simulate):
    def graph(day):
        daily = periodic("daily", SALES, start_date=datetime(2026, 10, day))
        return daily, periodic("trend", daily.last(3), body=read)

    read = Reads("daily")
    sim = simulate(*graph(3))
    sim.send("sales", october(1, 2, 3))
    sim.deploy(*graph(1))
    sim.backfill("daily", *october(1, 2))
    sim.advance(MINUTE)
    assert sorted(read["2026-10-03"]) == october(1, 2, 3) and is_green(sim, "trend", "2026-10-03")


def test_a_mapper_reads_a_dag_with_a_period_and_back(simulate):
    hourly = periodic("hourly", pw.Asset("orders", period="30m"), "hour")
    daily = reader("daily", hourly, days())
    sim = simulate(hourly, daily, periodic("tomorrow", daily.shift(-1)))
    sim.send("orders", keys_from("2026-10-04", 48, HOUR / 2))
    assert sim.ran("tomorrow") == october(5)


def test_a_dag_that_changes_from_a_mapper_to_a_period_goes_on_where_it_was(simulate):
    orders, keys = pw.Asset("orders", period="30m"), keys_from("2026-10-05", 4, HOUR / 2)
    sim = simulate(reader("hourly", orders, hours(HOUR / 2)))
    sim.send("orders", keys[:3])
    sim.deploy(periodic("hourly", orders, "hour"))
    sim.send("orders", [keys[3], keys[0]])
    sim.advance(MINUTE)
    assert sim.ran("hourly") == ["2026-10-05T00", "2026-10-05T01", "2026-10-05T00"] and stale(sim, "hourly") == {}


def test_a_holiday_that_is_added_upstream_frees_the_spans_that_waited_for_it(simulate):
    def graph(*skip):
        daily = periodic("daily", pw.Asset("sales", period=pw.Period("day", skip=skip)))
        return daily, periodic("trend", daily.last(3))

    sim = simulate(*graph())
    sim.send("sales", october(2, 4))
    sim.deploy(*graph("2026-10-03"))
    assert sim.ran("trend") == october(4)


def test_the_identity_mapper_keeps_to_its_dates_on_the_keys_that_read_as_a_time(simulate):
    sim = simulate(reader("copy", SALES, start_date=datetime(2026, 10, 2), end_date=datetime(2026, 10, 3)))
    sim.send("sales", [*october(1, 2, 4), "2026-10-03T00:00Z", "other"])
    assert sorted(sim.ran("copy")) == ["2026-10-02", "2026-10-03T00:00Z", "other"]


def test_monday_reads_the_weekend_and_a_holiday_since_the_previous_period(simulate):
    period = pw.Period("day", skip=["sat", "sun", "2026-10-02"])
    sim = simulate(periodic("close", SALES.since_previous(), period, body=(read := Reads(SALES))))
    sim.send("sales", october(1, 2, 3, 4, 5))
    assert read == {"2026-10-01": october(1), "2026-10-05": october(2, 3, 4, 5)}


def test_data_for_a_skipped_day_feeds_nothing_and_warns_once(simulate):
    sim = simulate(periodic("daily", TRADES & TRADES.shift(-1)))
    assert [each.code for each in sim.emit(TRADES, "2026-10-03").warnings] == ["off_grid"]
    assert sim.partitions("daily") == []
    assert [each["count"] for each in sim.call("status")["dags"][0]["warnings"]] == [1]


def test_a_deadline_counts_from_the_end_of_the_span(simulate):
    late = SALES.shift(1).wait(pw.WaitForAll() | pw.After(2 * HOUR))
    sim = simulate(periodic("report", RATES & late), now="2026-10-05T10:00Z")
    sim.emit(RATES, "2026-10-05")
    sim.advance(DAY + 15 * HOUR)
    assert sim.ran("report") == []
    sim.advance(HOUR)
    assert [(run.partition_key, run.missing) for run in sim.runs("report")] == [("2026-10-05", {"sales": october(6)})]


@pytest.mark.parametrize("make", [periodic, reader], ids=["span", "identity"])
def test_a_dead_producer_is_overdue_on_all_but_the_days_that_it_skips(simulate, make):
    sim = simulate(make("report", TRADES, overdue_after=HOUR), now="2026-10-02T10:00Z")
    sim.advance(4 * DAY)
    assert [each.key for each in sim.partitions("report") if each.overdue] == october(2, 5)


def test_a_backfill_runs_the_business_days_of_a_range_for_each_value_or_for_one(simulate):
    sim = simulate(SALES)
    sim.send("sales", october(1, 2, 3, 4, 5))
    sim.deploy(periodic("report", SALES.last(2), pw.Period("day", skip=BUSINESS_DAY.skip, by=BY_REGION.by)))
    assert sim.ran("report") == []
    sim.backfill("report", "us|2026-10-01", "us|2026-10-05")
    assert sim.ran("report") == ["us|2026-10-02", "us|2026-10-05"]
    sim.backfill("report", "2026-10-01", "2026-10-04")
    assert sim.ran("report")[2:] == ["eu|2026-10-02"]


def test_the_readers_of_an_hour_that_repeats_wait_for_both_passes(simulate):
    hourly = periodic("hourly", pw.Asset("orders", period="30m"), BERLIN_HOUR)
    daily = periodic("daily", hourly, pw.Period("day", timezone="Europe/Berlin"))
    sim = simulate(hourly, daily, periodic("utc", hourly, "hour"), now="2026-10-26T10:00Z")
    sim.send("orders", [key for key in keys_from("2026-10-24T22:00", 50, HOUR / 2) if key != "2026-10-25T01:30:00"])
    assert states(sim, "hourly")["2026-10-25T02"] == "waiting"
    assert causes(sim, "daily", "2026-10-25") == [("missing", "orders", "2026-10-25T01:30:00")]
    assert sim.emit("orders", "2026-10-25T01:30").warnings == []
    assert sim.progress("daily", "2026-10-25") == ("success", 25, 0, 25) and len(sim.ran("utc")) == 25


def test_a_dag_with_the_period_of_its_asset_follows_it_through_a_repeated_hour(simulate):
    source = pw.Asset("source", period=BERLIN_HOUR)
    sim = simulate(periodic("copy", source, BERLIN_HOUR), now="2026-10-26T10:00Z")
    sim.emit(source, "2026-10-25T02:00+02:00")
    assert sim.partition("copy", "2026-10-25T02").missing == {"source": ["2026-10-25T02+01:00"]}
    sim.emit(source, "2026-10-25T02+01:00")
    assert sim.ran("copy") == ["2026-10-25T02"]


@pytest.mark.parametrize(
    ("period", "key", "advice"),
    [
        (BUSINESS_DAY, "2026-10-03", "next key is '2026-10-05'"),
        (BUSINESS_DAY, "2026-10-05T00:00", "Write '2026-10-05'"),
        ("0 6 * * *", "2026-10-05", "Write '2026-10-05T06:00:00'"),
        ("0 6 * * *", "2026-10-05T03:00", "Write '2026-10-04T06:00:00'"),
        ("month", "2026-10-31", "Write '2026-10'"),
    ],
)
def test_a_key_that_the_period_does_not_print_is_refused_with_the_right_one(simulate, period, key, advice):
    sim = simulate(periodic("report", SALES, period))
    with pytest.raises(ValueError, match=advice):
        sim.trigger("report", key, force=True)
