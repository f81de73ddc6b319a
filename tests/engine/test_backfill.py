import pytest

import partwise as pw
from partwise.errors import InvalidValue
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, counts, fail, hourly, take

DAY = {"first": "2026-10-06", "last": "2026-10-06"}


def with_history(simulate, keys, definition):
    sim = simulate(ORDERS)
    sim.send("orders", keys)
    sim.deploy(definition)
    return sim


def test_missing_failed_and_all_choose_by_state(simulate):
    sim = with_history(
        simulate, list("abcd"), reader("job", ORDERS, body=lambda c: c["partition_key"] == "b" and fail(c))
    )
    for which, expected in [("missing", "abc"), ("missing", ""), ("failed", "b"), ("all", "abc")]:
        before = len(sim.runs("job"))
        assert sim.call("preview_backfill", "job", first="a", last="c", which=which)["keys"] == list(expected)
        started = sim.call("backfill", "job", first="a", last="c", which=which)
        assert sorted(sim.ran("job")[before:]) == list(expected)
        assert sim.call("backfill_progress", started["id"])["state"] == "done"


def test_a_date_stands_for_its_day_and_what_is_not_ready_needs_force(simulate):
    sim = with_history(simulate, SLOTS, hourly())
    assert sim.call("preview_backfill", "hourly", **DAY) == {
        "dag": "hourly",
        "total": 1,
        "not_ready": 23,
        "keys": [HOUR],
        "affected": {"hourly": 1},
        "more_affected": False,
    }
    assert sim.runs("hourly") == []
    sim.call("backfill", "hourly", first="2026-10-06T08", last=HOUR, force=True)
    assert [(run.partition_key, run.partial) for run in sim.runs("hourly")] == [("2026-10-06T08", True), (HOUR, False)]


def test_a_range_of_composite_keys_stays_in_its_lane(simulate):
    keys = [f"{region}|2026-10-06T0{hour}" for region in ("eu", "us") for hour in (1, 2, 3)]
    sim = with_history(simulate, keys, hourly(pw.ProductMapper(pw.IdentityMapper(), pw.StartOfHourMapper())))
    assert sim.call("preview_backfill", "hourly", first=keys[0], last=keys[1])["keys"] == keys[:2]
    assert sim.call("preview_backfill", "hourly", **DAY)["total"] == 6


def test_a_range_stays_in_its_lane_in_a_dag_that_takes_its_keys_as_they_come(simulate):
    keys = [f"{region}|2026-10-06T0{hour}" for region in ("eu", "us") for hour in (1, 2, 3)]
    first = reader("first", ORDERS, pw.ProductMapper(pw.IdentityMapper(), pw.StartOfHourMapper()))
    sim = simulate(first, reader("second", first))
    sim.send("orders", keys)
    assert sim.call("preview_backfill", "second", first=keys[0], last=keys[1], which="all")["keys"] == keys[:2]


def test_a_bad_selection_is_refused(simulate):
    sim = simulate(hourly())
    for selection, message in [
        ({"first": "2026-10-07", "last": "2026-10-06"}, "Swap them"),
        ({"first": HOUR}, "both ends"),
        ({"first": "soup", "last": HOUR}, "neither a key"),
        (DAY | {"which": "some"}, "one of missing, failed, stale"),
    ]:
        with pytest.raises(InvalidValue, match=message):
            sim.call("backfill", "hourly", **selection)
    assert sim.call("backfills")["items"] == []


def test_years_are_queued_a_few_at_a_time_behind_live_work(simulate):
    sim = simulate(hourly())
    sim.pause("hourly")
    started = sim.call("backfill", "hourly", first="2020-01-01", last="2025-12-31", force=True)
    assert counts(sim, "hourly") == {"queued": 250}
    sim.send("orders", SLOTS)
    sim.call("resume", "hourly", settle=False)
    assert [each.partition_key for each in take(sim, 2)] == [HOUR, "2020-01-01T00"]
    assert sim.call("cancel_backfill", started["id"])["state"] == "cancelled"
    assert counts(sim, "hourly") == {"running": 2, "partial": 1}


def test_it_goes_on_after_a_restart(simulate):
    keys = [f"2026-{month:02}-01T00" for month in (7, 8, 9)]
    sim = with_history(simulate, keys, hourly(pw.StartOfHourMapper()))
    started = sim.call("backfill", "hourly", first=keys[0], last=keys[-1], settle=False)
    assert started["runs"]["queued"] == 1
    sim.restart()
    assert sim.ran("hourly") == keys
    assert sim.call("backfill_progress", started["id"])["not_ready"] == 62 * 24 - 2


@pytest.mark.parametrize("correction_first", [True, False])
def test_cancelling_it_loses_no_rerun(simulate, correction_first):
    sim = simulate(reader("job", ORDERS))
    sim.send("orders", ["eu", "us"])
    sim.pause("job")
    sim.send("orders", ["eu"] * correction_first)
    started = sim.call("backfill", "job", keys=["eu", "us"], which="all")
    sim.send("orders", ["eu"] * (not correction_first))
    sim.call("cancel_backfill", started["id"])
    sim.resume("job")
    sim.advance(MINUTE)
    assert (sim.ran("job"), counts(sim, "job")) == (["eu", "us", "eu"], {"success": 2})


def test_cancelling_it_withdraws_a_forced_run_that_data_has_not_completed(simulate):
    sim = simulate(hourly())
    sim.pause("hourly")
    started = sim.call("backfill", "hourly", keys=["2026-10-06T08", HOUR], force=True)
    sim.send("orders", ["2026-10-06T08:00", *SLOTS])
    sim.call("cancel_backfill", started["id"])
    sim.resume("hourly")
    assert (sim.ran("hourly"), sim.progress("hourly", "2026-10-06T08")) == ([HOUR], ("waiting", 1, 0, 12))


def test_cancelling_it_closes_what_it_opened_so_that_no_deadline_runs_it(simulate):
    sim = simulate(hourly(hours(policy=pw.After(MINUTE))), now=at("08:30"))
    sim.pause("hourly")
    started = sim.call("backfill", "hourly", force=True, **DAY)
    sim.advance(40 * MINUTE)
    sim.call("cancel_backfill", started["id"])
    sim.resume("hourly")
    sim.advance(60 * MINUTE)
    assert sim.ran("hourly") == ["2026-10-06T08", HOUR]


def test_what_a_backfill_causes_downstream_yields_to_live_work_too(simulate):
    job = reader("job", ORDERS)
    sim = simulate(ORDERS)
    sim.send("orders", ["a", "b", "c"])
    sim.deploy(job, reader("report", job))
    sim.pause("report")
    sim.call("backfill", "job", keys=["a", "b"])
    sim.emit("orders", "z")
    sim.resume("report")
    assert sim.ran("report") == ["z", "a", "b"]

    sim.pause("report")
    sim.call("backfill", "job", keys=["a", "b"], which="all")
    sim.advance(MINUTE)
    sim.send("orders", ["b", "y"])
    sim.advance(5 * MINUTE)
    sim.resume("report")
    assert sim.ran("report")[3:] == ["b", "y", "a"]
