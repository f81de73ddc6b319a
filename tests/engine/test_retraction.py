"""Retracting data: which members are missing again, what runs again, and what its task is given."""

from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.errors import Conflict, InvalidValue
from tests.support.amending import UPHEAVALS, Given, prune_and_replay, replay
from tests.support.chains import DAY as MONDAY
from tests.support.chains import MIDDLE, SHIFTS, causes, chain, is_green, stale
from tests.support.periods import BY_ANY, BY_REGION, CUSTOMERS, DAY, MINUTE, RATES, SALES, USAGE, october, states
from tests.support.pipelines import dates_from, hours, periodic, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, fire_timers_once, hourly, take

BAD = SLOTS[7]
GOOD = [key for key in SLOTS if key != BAD]
A_WHILE = 10 * MINUTE


@pytest.fixture(params=UPHEAVALS)
def upheaval(request):
    return UPHEAVALS[request.param]


@pytest.mark.parametrize("spelling", [BAD, "2026-10-06T09:35", "2026-10-06T11:35:00+02:00"])
def test_any_spelling_of_a_key_is_missing_again(simulate, spelling):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.retract("orders", spelling)
    assert sim.partition("hourly", HOUR).missing == {"orders": [BAD]}
    assert len(sim.events("orders")) == 12


def test_the_rerun_waits_for_final_data_and_is_given_only_that(simulate, upheaval):
    sim = simulate(hourly(body=(given := Given(ORDERS))))
    sim.send("orders", [*SLOTS, BAD])
    sim.retract("orders", BAD)
    upheaval(sim)
    sim.emit("orders", BAD, final=False)
    sim.emit("orders", complete_through=at("10:00"))
    sim.advance(A_WHILE)
    assert (sim.ran("hourly"), causes(sim, "hourly", HOUR)) == ([HOUR], [("missing", "orders", BAD)])
    sim.emit("orders", BAD, extra={"n": "mended"})
    sim.advance(A_WHILE)
    assert (sim.ran("hourly"), given[HOUR]) == ([HOUR] * 2, [*GOOD, "mended"])
    assert is_green(sim, "hourly", HOUR)


def test_a_waived_rerun_is_given_no_event_of_the_member(simulate, upheaval):
    sim = simulate(hourly(body=(given := Given(ORDERS))))
    sim.send("orders", [*SLOTS, BAD])
    sim.retract("orders", BAD)
    upheaval(sim)
    sim.waive("hourly", HOUR)
    sim.advance(A_WHILE)
    assert (given[HOUR], sim.progress("hourly", HOUR)) == (GOOD, ("success", 11, 1, 12))


def test_the_same_id_again_stays_a_duplicate(simulate):
    sim = simulate(hourly())
    sim.emit("orders", BAD, id="batch-7")
    sim.retract("orders", BAD)
    assert sim.emit("orders", BAD, id="batch-7").duplicates == 1
    assert sim.partition("hourly", HOUR).received == 0


def test_a_policy_that_holds_without_the_member_reruns_without_it(simulate):
    sim = simulate(hourly(hours(policy=pw.MinimumCount(-1)), body=(given := Given(ORDERS))))
    sim.send("orders", SLOTS)
    sim.retract("orders", BAD)
    sim.advance(A_WHILE)
    assert (given[HOUR], sim.partition("hourly", HOUR).partial) == (GOOD, True)


def test_it_holds_all_that_follows_and_each_runs_once_more(simulate, upheaval):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.retract("orders", SHIFTS[1])
    sim.emit("orders", SHIFTS[0])
    upheaval(sim)
    sim.advance(A_WHILE)
    assert stale(sim) == {"hourly": [MIDDLE], "daily": [MONDAY], "report": [MONDAY]}
    assert (sim.ran("daily"), causes(sim, "report", MONDAY)) == ([MONDAY], [("missing", "orders", SHIFTS[1])])
    sim.emit("orders", SHIFTS[1])
    sim.advance(A_WHILE)
    assert (stale(sim), sim.ran("daily"), sim.ran("report")) == ({}, [MONDAY] * 2, [MONDAY] * 2)


def test_during_a_run_it_leaves_the_result_stale(simulate):
    def retract_once(context):
        if context["partition"].revision == 1:
            sim.retract("orders", BAD)

    sim = simulate(hourly(body=retract_once), reader("report", pw.Asset("hourly")))
    sim.send("orders", SLOTS)
    sim.advance(A_WHILE)
    assert (sim.partition("hourly", HOUR).stale, sim.ran("report")) == (True, [])


# Ranges


def test_part_of_a_slot_makes_it_missing_until_that_part_comes(simulate, upheaval):
    sim = simulate(hourly())
    sim.emit("orders", start=at("09:00"), end=at("10:00"))
    sim.retract("orders", start=at("09:32"), end=at("09:41"))
    upheaval(sim)
    assert sim.partition("hourly", HOUR).missing == {"orders": SLOTS[6:9]}
    sim.emit("orders", start=at("09:32"), end=at("09:41"))
    sim.advance(A_WHILE)
    assert sim.ran("hourly") == [HOUR] * 2 and is_green(sim, "hourly", HOUR)


def test_a_stretch_that_is_retracted_in_parts_is_not_given(simulate, upheaval):
    sim = simulate(hourly(body=(given := Given(ORDERS))))
    sim.emit("orders", start=at("09:00"), end=at("09:30"))
    sim.emit("orders", start=at("09:30"), end=at("10:00"))
    sim.retract("orders", start=at("09:00"), end=at("09:15"))
    sim.retract("orders", start=at("09:15"), end=at("09:30"))
    upheaval(sim)
    sim.waive("hourly", HOUR)
    sim.advance(A_WHILE)
    assert given[HOUR] == ["09:30-10:00"]


def test_no_watermark_excuses_a_range_that_had_no_partition_yet(simulate, upheaval):
    sim = simulate(hourly())
    sim.emit("orders", "2026-10-06T07:00")
    sim.retract("orders", start=at("09:30"), end=at("09:40"))
    upheaval(sim)
    sim.emit("orders", complete_through=at("10:00"))
    assert sim.partition("hourly", HOUR).missing == {"orders": SLOTS[6:8]}
    assert "retraction" in sim.why("hourly", HOUR)[0].message


def test_a_range_that_is_left_open_does_not_disarm_later_watermarks(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.retract("orders", start=at("09:30"), end="2099-01-01T00:00Z")
    sim.advance(3 * DAY)
    sim.emit("orders", complete_through="2026-10-09T10:00Z")
    assert is_green(sim, "hourly", "2026-10-09T09") and not is_green(sim, "hourly", HOUR)


def by_region():
    mapper = pw.ProductMapper(pw.IdentityMapper(), hours(30 * MINUTE))
    return reader("regional", ORDERS, mapper)


REGIONAL = [f"{region}|2026-10-06T09:{minute}" for region in ("eu", "us") for minute in ("00", "30")]


@pytest.mark.parametrize(("key", "regions"), [(None, ["eu", "us"]), ("eu|2026-10-06T09:30", ["eu"]), ("eu", ["eu"])])
def test_beside_a_range_a_key_says_whose_time_it_is(simulate, upheaval, key, regions):
    sim = simulate(by_region())
    sim.send("orders", REGIONAL)
    sim.retract("orders", key, start=at("09:30"), end=at("10:00"))
    upheaval(sim)
    missing = [key for each in sim.partitions("regional") for key in each.missing.get("orders", ())]
    assert missing == [f"{region}|2026-10-06T09:30:00" for region in regions]


@pytest.mark.parametrize("key", ["eu", "eu|2026-10-02"])
@pytest.mark.parametrize("period", [BY_REGION, BY_ANY], ids=["listed", "any"])
def test_a_range_of_one_value(simulate, period, key):
    source = pw.Asset("usage", period=period)
    sim = simulate(periodic("bill", source, period), reader("copy", source))
    sim.send("usage", [f"{region}|{day}" for region in ("eu", "us") for day in october(1, 2, 3, 4)])
    sim.retract("usage", key, start="2026-10-02T00:00Z", end="2026-10-04T00:00Z")
    assert stale(sim, "bill", "copy") == {dag: [f"eu|{day}" for day in october(2, 3)] for dag in ("bill", "copy")}


@pytest.mark.parametrize("key", ["1234", "1234|2026-10-02"])
def test_a_range_of_one_value_marks_pruned_partitions(simulate, key):
    sim = simulate(reader("copy", USAGE), periodic("bill", USAGE, BY_ANY))
    sim.send("usage", ["1234|2026-10-02", "5678|2026-10-02"])
    sim.advance(DAY)
    sim.prune(keep_days=0)
    sim.retract("usage", key, start="2026-10-02T00:00Z", end="2026-10-04T00:00Z")
    assert stale(sim, "bill", "copy") == {dag: ["1234|2026-10-02"] for dag in ("bill", "copy")}


def test_a_range_reaches_keys_whose_time_only_their_mapper_can_read(simulate):
    sim = simulate(reader("copy", ORDERS, pw.ProductMapper(pw.IdentityMapper(), pw.StartOfDayMapper(), delimiter="/")))
    sim.send("orders", ["eu/2026-10-01", "eu/2026-10-02"])
    sim.retract("orders", start="2026-10-02T00:00Z", end="2026-10-03T00:00Z")
    assert stale(sim, "copy") == {"copy": ["eu/2026-10-02"]}


def test_a_key_outside_the_range_is_refused(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    with pytest.raises(InvalidValue, match="each with its own"):
        sim.retract("orders", "2026-10-06T07:00", start=at("09:30"), end=at("09:40"))
    assert is_green(sim, "hourly", HOUR)


@pytest.mark.parametrize("asset", [ORDERS, pw.Asset("orders", period="day")], ids=["no period", "period"])
def test_a_range_reaches_dates_that_are_matched_as_text(simulate, upheaval, asset):
    sim = simulate(reader("copy", asset))
    sim.send("orders", [*october(1, 2, 3), "misc"])
    sim.retract("orders", start="2026-10-02T00:00Z", end="2026-10-03T00:00Z")
    upheaval(sim)
    sim.advance(A_WHILE)
    assert (stale(sim, "copy"), len(sim.ran("copy"))) == ({"copy": october(2)}, 4)


@pytest.mark.parametrize(
    "second", [{"key": "2026-10-05T15:00"}, {"start": "2026-10-05T12:00Z", "end": "2026-10-05T18:00Z"}]
)
def test_a_member_that_several_keys_fill_is_missing_only_when_none_is_left(simulate, upheaval, second):
    sim = simulate(reader("daily", ORDERS, pw.StartOfDayMapper(), body=(given := Given(ORDERS))))
    sim.send("orders", ["2026-10-05T03:00", "2026-10-05T15:00"])
    sim.retract("orders", "2026-10-05T03:00:00")
    upheaval(sim)
    sim.advance(A_WHILE)
    assert given[MONDAY] == ["2026-10-05T15:00"] and is_green(sim, "daily", MONDAY)
    sim.retract("orders", **second)
    upheaval(sim)
    sim.advance(A_WHILE)
    assert (len(sim.ran("daily")), sim.progress("daily", MONDAY)) == (2, ("success", 0, 0, 1))


def test_a_day_in_a_trailing_span_and_an_asset_that_is_read_twice(simulate, upheaval):
    sim = simulate(periodic("trend", SALES.last(2) & SALES.shift(-1), body=(given := Given(SALES))))
    sim.send("sales", october(1, 2, 3, 4))
    sim.retract("sales", "2026-10-02")
    upheaval(sim)
    assert stale(sim, "trend") == {"trend": october(2, 3)}
    sim.waive("trend", "2026-10-03")
    sim.advance(A_WHILE)
    assert given["2026-10-03"] == october(3)


def test_part_of_a_day_reaches_all_that_the_day_fans_out_to(simulate):
    sim = simulate(
        reader("each", ORDERS, pw.FanOutMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.DayWindow()))
    )
    sim.send("orders", october(1, 2))
    sim.retract("orders", start="2026-10-01T03:00Z", end="2026-10-01T04:00Z")
    assert stale(sim, "each") == {"each": [f"2026-10-01T{hour:02}" for hour in range(24)]}


# Other kinds of input


def gather(**options):
    window = pw.RuntimeWindow(pw.Asset("tenants"))
    return reader("gather", ORDERS, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=window), **options)


def test_a_declared_key_is_waited_for_until_its_declaration_is_retracted_too(simulate, upheaval):
    sim = simulate(gather(body=(given := Given(ORDERS))))
    sim.send("tenants", ["a", "b"])
    sim.send("orders", ["a", "b"])
    sim.retract("orders", "b")
    upheaval(sim)
    sim.advance(A_WHILE)
    assert (sim.ran("gather"), sim.partition("gather", "all").missing) == (["all"], {"orders": ["b"]})
    sim.retract("tenants", "b")
    upheaval(sim)
    sim.advance(A_WHILE)
    assert (given["all"], sim.progress("gather", "all")) == (["a"], ("success", 1, 0, 1))


def test_retracting_a_mistaken_declaration_starts_the_first_run(simulate):
    sim = simulate(gather())
    sim.send("tenants", ["a", "typo"])
    sim.emit("orders", "a")
    sim.retract("tenants", "typo")
    assert is_green(sim, "gather", "all")


@pytest.mark.parametrize("what", [{"key": "2026-10-02"}, {"start": "2026-10-02T00:00Z", "end": "2026-10-03T00:00Z"}])
def test_a_shared_input_is_missing_for_values_that_appear_later(simulate, upheaval, what):
    sim = simulate(periodic("bill", USAGE & RATES, BY_ANY, body=(given := Given(RATES))))
    sim.emit("rates", "2026-10-02")
    sim.emit("usage", "old|2026-10-02")
    sim.retract("rates", **what)
    upheaval(sim)
    sim.emit("usage", "new|2026-10-02")
    sim.emit("rates", complete_through="2026-10-04T00:00Z")
    assert [(each.state, each.missing) for each in sim.partitions("bill")] == [
        (state, {"rates": october(2)}) for state in ("waiting", "success")
    ]
    sim.emit("rates", "2026-10-02", extra={"n": "mended"})
    sim.emit("usage", "last|2026-10-02")
    sim.advance(A_WHILE)
    assert given == {f"{value}|2026-10-02": ["mended"] for value in ("old", "new", "last")}


def test_a_keyed_latest_falls_back_to_the_key_before_and_only_its_readers_rerun(simulate, upheaval):
    sim = simulate(periodic("report", SALES & CUSTOMERS.latest(), body=(given := Given(CUSTOMERS))))
    for day, key in zip(october(1, 2), ("good", "bad"), strict=True):
        sim.emit("customers", key)
        sim.emit("sales", day)
    sim.retract("customers", "bad")
    upheaval(sim)
    assert stale(sim, "report") == {"report": october(2)}
    sim.emit("sales", "2026-10-03")
    sim.advance(A_WHILE)
    assert (given, stale(sim, "report")) == ({key: ["good"] for key in october(1, 2, 3)}, {})


def test_pruning_keeps_the_latest_that_a_retracted_range_falls_back_to(simulate):
    sim = simulate(periodic("report", SALES & RATES.latest(), body=(given := Given(RATES))))
    sim.send("rates", october(1, 2))
    sim.retract("rates", start="2026-10-02T00:00Z", end="2026-10-03T00:00Z")
    sim.advance(DAY)
    prune_and_replay(sim)
    sim.emit("sales", "2026-10-02")
    assert given == {"2026-10-02": october(1)}


def test_a_keyless_latest_is_waited_for_again(simulate, upheaval):
    sim = simulate(periodic("report", SALES & CUSTOMERS.latest(), body=(given := Given(CUSTOMERS))))
    for day, name in zip(october(1, 2), ("good", "bad"), strict=True):
        sim.emit("customers", extra={"n": name})
        sim.emit("sales", day)
    sim.retract("customers")
    upheaval(sim)
    sim.emit("sales", "2026-10-03")
    sim.advance(A_WHILE)
    assert (stale(sim, "report"), sim.ran("report")) == ({"report": october(2)}, october(1, 2))
    sim.emit("customers", extra={"n": "mended"})
    sim.advance(A_WHILE)
    assert list(given.values()) == [["good"], ["mended"], ["mended"]]
    assert stale(sim, "report") == {}


def test_a_forced_run_is_given_no_latest_that_was_replaced_or_retracted(simulate):
    sim = simulate(periodic("report", SALES & CUSTOMERS.latest(), body=(given := Given(CUSTOMERS))))
    for name in ("replaced", "bad"):
        sim.emit("customers", extra={"n": name})
        sim.trigger("report", "2026-10-01", force=True)
    sim.retract("customers")
    sim.trigger("report", "2026-10-01", force=True)
    assert given == {"2026-10-01": []}


def test_an_event_that_is_read_both_in_a_span_and_as_the_latest(simulate):
    sim = simulate(periodic("report", SALES & SALES.latest(), body=(given := Given(SALES))))
    sim.send("sales", october(1, 2))
    sim.retract("sales", "2026-10-02")
    sim.waive("report", "2026-10-02")
    sim.advance(A_WHILE)
    assert given == {key: october(1) for key in october(1, 2)}


def unpartitioned(schedule, body=None):
    @pw.asset(name="joined", schedule=schedule)
    def joined(context):
        return body and body(context)

    return joined


def test_a_dag_with_no_partitions_waits_again_and_is_not_given_it(simulate, upheaval):
    sim = simulate(unpartitioned(ORDERS & CUSTOMERS, given := Given(ORDERS)))
    sim.emit("orders", "bad")
    sim.retract("orders", "bad")
    upheaval(sim)
    sim.emit("customers")
    assert sim.runs("joined") == []
    sim.emit("orders", "good")
    assert given == {None: ["good"]}


def test_the_queued_run_of_a_dag_with_no_partitions_is_withdrawn(simulate):
    sim = simulate(unpartitioned(ORDERS))
    sim.pause("joined")
    sim.emit("orders")
    sim.retract("orders")
    sim.resume("joined")
    assert sim.runs("joined") == []


def test_with_nothing_named_it_takes_only_the_newest_event_from_a_dag_with_no_partitions(simulate):
    sim = simulate(unpartitioned(ORDERS & CUSTOMERS, given := Given(ORDERS)))
    for name in ("good", "bad"):
        sim.emit("orders", extra={"n": name})
    sim.retract("orders")
    sim.emit("customers")
    assert given == {None: ["good"]}


def test_what_a_dag_wrote_is_missing_until_that_runs_again(simulate, upheaval):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.retract("hourly", MIDDLE)
    upheaval(sim)
    sim.advance(A_WHILE)
    assert stale(sim) == {"daily": [MONDAY], "report": [MONDAY]}
    (cause,) = sim.call("why", "report", MONDAY)["causes"]
    assert cause["commands"] == [f"partwise rerun hourly {MIDDLE}"]
    sim.rerun("hourly", MIDDLE)
    sim.advance(A_WHILE)
    assert (stale(sim), sim.ran("report")) == ({}, [MONDAY] * 2)


@pytest.mark.parametrize("what", [{"key": "2026-10-02"}, {"start": "2026-10-02T06:00Z", "end": "2026-10-02T07:00Z"}])
def test_what_a_dag_with_a_past_wrote_is_stale_from_there_on_until_it_runs_again(simulate, what):
    sim = simulate(periodic("balance", SALES, start_date=datetime(2026, 10, 1), depends_on_past=True))
    sim.send("sales", october(1, 2, 3))
    assert sim.retract("balance", **what, dry_run=True) == {"balance": 3}  # with the one that waits
    sim.retract("balance", **what)
    sim.emit("sales", "2026-10-04")
    sim.advance(A_WHILE)
    assert stale(sim, "balance") == {"balance": october(2, 3, 4)}
    (cause,) = sim.call("why", "balance", "2026-10-04")["causes"]
    assert cause["commands"] == ["partwise rerun balance 2026-10-02"]
    sim.rerun("balance", "2026-10-02")
    assert stale(sim, "balance") == {}


def test_a_correction_flows_through_the_past_once_it_has_come(simulate):
    sim = simulate(periodic("balance", SALES, start_date=datetime(2026, 10, 1), depends_on_past=True))
    sim.send("sales", october(1, 2, 3))
    sim.retract("sales", "2026-10-02")
    sim.emit("sales", "2026-10-04")
    sim.advance(A_WHILE)
    assert (sim.ran("balance"), stale(sim, "balance")) == (october(1, 2, 3), {"balance": october(2, 3)})
    sim.emit("sales", "2026-10-02")
    sim.advance(A_WHILE)
    assert sim.ran("balance")[3:] == october(2, 3, 4)


@pytest.mark.parametrize("what", [{"key": BAD}, {"start": at("09:35"), "end": at("09:40")}])
@pytest.mark.parametrize("then", [[hourly(asset=CUSTOMERS)], []], ids=["another input", "removed"])
def test_it_marks_what_was_built_on_a_former_input(simulate, what, then):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.deploy(ORDERS, *then)
    effect = sim.call("retract", "orders", "bad", **({"keys": [BAD]} if "key" in what else what))
    assert sim.partition("hourly", HOUR).stale
    assert (effect["affected"], effect["warnings"]) == ({"hourly": 1}, [])


# Runs that have not started


def test_a_queued_run_is_withdrawn(simulate):
    sim = simulate(hourly())
    sim.pause("hourly")
    sim.send("orders", SLOTS)
    sim.retract("orders", BAD)
    sim.resume("hourly")
    assert (sim.runs("hourly"), sim.progress("hourly", HOUR)) == ([], ("waiting", 11, 0, 12))


def test_a_run_by_hand_is_deferred_and_a_new_one_is_refused(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.pause("hourly")
    sim.rerun("hourly", HOUR)
    sim.retract("orders", BAD)
    sim.resume("hourly")
    assert sim.ran("hourly") == [HOUR]
    sim.emit("orders", BAD)
    sim.advance(A_WHILE)
    assert [run["cause"] for run in sim.call("runs")["items"]] == ["ready", "rerun"]
    sim.retract("orders", BAD)
    with pytest.raises(Conflict, match=f"misses {BAD}"):
        sim.rerun("hourly", HOUR)
    sim.trigger("hourly", HOUR, force=True)
    assert sim.runs("hourly")[-1].missing == {"orders": [BAD]}


def test_a_backfill_drops_its_run_as_not_ready(simulate):
    sim = simulate(periodic("copy", SALES))
    sim.send("sales", october(1, 2))
    sim.pause("copy")
    backfill = sim.call("backfill", "copy", keys=october(1, 2), which="all")["id"]
    sim.retract("sales", "2026-10-02")
    sim.resume("copy")
    ended = sim.call("backfill_progress", backfill)
    assert (ended["state"], ended["runs"]["success"], ended["not_ready"]) == ("done", 1, 1)


def test_it_outlasts_a_backfill_that_is_cancelled(simulate):
    sim = simulate(hourly())
    sim.pause("hourly")
    sim.emit("orders", BAD)
    sim.retract("orders", BAD)
    sim.call("cancel_backfill", sim.call("backfill", "hourly", keys=[HOUR], force=True)["id"])
    sim.emit("orders", complete_through=at("10:00"))
    assert sim.partition("hourly", HOUR).missing == {"orders": [BAD]}


# Only marked


def test_with_mark_stale_it_holds_nobody(simulate):
    sim = simulate(*chain(on_late=pw.MarkStale()))
    sim.send("orders", SHIFTS[:2])
    sim.retract("orders", SHIFTS[1])
    sim.emit("orders", SHIFTS[2])
    assert (sim.ran("report"), stale(sim)["report"]) == ([MONDAY], [MONDAY])
    sim.emit("orders", SHIFTS[1])
    sim.advance(A_WHILE)
    assert (len(sim.ran("hourly")), causes(sim, "report", MONDAY)) == (3, [("marked", "hourly", MIDDLE)])


@pytest.mark.parametrize("what", [{"key": SHIFTS[1]}, {"start": f"{SHIFTS[1]}Z", "end": f"{SHIFTS[2]}Z"}])
def test_a_pruned_partition_is_only_marked(simulate, what):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.advance(DAY)
    sim.prune(keep_days=0)
    sim.retract("orders", **what)
    sim.emit("orders", SHIFTS[1])
    sim.advance(A_WHILE)
    assert stale(sim) == {"hourly": [MIDDLE], "daily": [MONDAY], "report": [MONDAY]}
    assert len(sim.ran("hourly")) == 3


# What it outlasts


def test_it_outlasts_pruning_and_the_rerun_gets_the_other_events(simulate):
    sim = simulate(hourly(body=(given := Given(ORDERS))))
    sim.send("orders", SLOTS)
    sim.retract("orders", BAD)
    sim.advance(DAY)
    prune_and_replay(sim)
    assert sim.partition("hourly", HOUR).missing == {"orders": [BAD]}
    sim.emit("orders", BAD)
    sim.advance(A_WHILE)
    assert given[HOUR] == [*GOOD, BAD] and is_green(sim, "hourly", HOUR)


def test_a_later_reader_misses_it_too(simulate):
    sim = simulate(ORDERS)
    sim.send("orders", SLOTS)
    sim.retract("orders", BAD)
    sim.emit("orders", complete_through=at("10:00"))
    sim.deploy(hourly(catchup=True))
    assert sim.progress("hourly", HOUR) == ("waiting", 11, 0, 12)


def test_a_replay_after_it_was_mended_changes_nothing(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.retract("orders", BAD)
    sim.emit("orders", BAD)
    sim.advance(A_WHILE)
    replay(sim)
    sim.advance(A_WHILE)
    assert sim.ran("hourly") == [HOUR] * 2 and is_green(sim, "hourly", HOUR)


@pytest.mark.parametrize("by_keys", [True, False], ids=["keys", "range"])
def test_it_goes_in_steps_that_outlast_a_restart_and_keep_later_events_in_order(simulate, monkeypatch, by_keys):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 4)
    sim, month = simulate(periodic("copy", SALES)), dates_from("2026-09-01", 14)
    sim.send("sales", month[:-1])
    sim.call("emit", {"asset": "sales", "key": month[-1]}, settle=False)
    what = {"keys": month} if by_keys else {"start": "2026-09-01T00:00Z", "end": "2026-09-15T00:00Z"}
    sim.call("retract", "sales", "bad", settle=False, **what)
    assert 0 < len(stale(sim, "copy")["copy"]) <= 4
    assert take(sim, 1) == []
    sim.call("emit", {"asset": "sales", "key": month[-2]}, settle=False)
    fire_timers_once(sim)
    sim.restart()
    sim.advance(timedelta(hours=1))
    assert (stale(sim, "copy"), states(sim, "copy")[month[-1]]) == ({"copy": month[:-2]}, "waiting")


# Mistakes


def test_one_that_affects_nothing_warns(simulate):
    sim = simulate(hourly())
    sim.emit("orders", SLOTS[0])
    assert "never sent" in sim.call("retract", "orders", "bad", keys=[BAD])["warnings"][0]
    assert "Dag 'hourly'" in sim.call("retract", "orders", "bad", keys=["nonsense"])["warnings"][0]


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ({}, "Say what to retract"),
        ({"key": []}, "keys is empty"),
        ({"start": at("09:00")}, "end"),
        ({"start": at("10:00"), "end": at("09:00")}, "end"),
        ({"key": BAD, "complete_through": at("09:00")}, "either data or a watermark"),
        ({"key": BAD, "writer": "a"}, "complete_through"),
        ({"key": BAD, "reason": " "}, "reason"),
    ],
)
def test_a_wrong_request_is_refused_and_not_audited(simulate, what, message):
    sim = simulate(hourly())
    with pytest.raises(InvalidValue, match=message):
        sim.retract("orders", **what)
    assert sim.call("audit")["items"] == []


def test_it_is_audited(simulate):
    sim = simulate(hourly())
    sim.call("retract", "orders", "corrupt", keys=[BAD])
    sim.call("retract", "orders", "down", start=at("09:00"), end=at("10:00"))
    assert [(each["actor"], each["action"], each["detail"]) for each in sim.call("audit")["items"]] == [
        ("tester", "retract", {"asset": "orders", "reason": "corrupt", "count": 1, "keys": [BAD]}),
        ("tester", "retract", {"asset": "orders", "reason": "down", "start": at("09:00"), "end": at("10:00")}),
    ]
