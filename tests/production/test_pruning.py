from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.maintenance.pruning import Pruning
from tests.support.chains import DAY, MIDDLE, SHIFTS, chain, is_green, stale
from tests.support.pipelines import days, hours, keys_from, reader

orders, MONTH = pw.Asset("orders"), timedelta(days=30)


def prune(rig, *, dry_run=False):
    pruning = Pruning(rig.engine, 7, dry_run=dry_run)
    list(pruning.steps("tester"))
    return pruning.counts


def test_finished_history_goes_and_a_waiting_partition_keeps_all_that_it_has(simulate):
    seen = []

    def hourly(policy=None):
        return reader(
            "hourly",
            orders,
            hours(policy=policy),
            body=lambda c: seen.append(len(c["triggering_asset_events"][orders])),
        )

    rig = simulate(hourly())
    rig.send("orders", keys_from("2026-10-06T07:00", 35))
    rig.call("rerun", "hourly", "2026-10-06T08")
    rig.advance(MONTH)
    rig.send("orders", keys_from("2026-11-05T07:00", 12))
    before, preview = rig.partitions("hourly"), prune(rig, dry_run=True)
    assert len(rig.events("orders")) == 47
    assert prune(rig) == preview and (preview.partitions, preview.runs, preview.attempts) == (2, 1, 3)
    assert len(rig.events("orders")) == 1 + 11 + 12  # the earliest, the waiting hour's, and the recent
    assert rig.partitions("hourly") == before and prune(rig).events == 0

    rig.deploy(hourly(pw.MinimumCount(12)))
    assert rig.partitions("hourly") == before
    rig.emit("orders", "2026-10-06T09:55")
    assert (rig.partition("hourly", "2026-10-06T09").state, seen[-1]) == ("success", 12)


def test_time_before_the_horizon_never_runs_on_what_is_left(simulate):
    rig = simulate(reader("hourly", orders, hours()))
    rig.send("orders", keys_from("2026-10-05T07:00", 24))
    rig.advance(MONTH)
    prune(rig)
    rig.emit("orders", "2026-10-05T08:05")
    rig.deploy(
        reader("hourly", orders, hours()), reader("daily", orders, days(policy=pw.MinimumCount(1)), catchup=True)
    )
    rig.advance(timedelta(hours=1))
    assert rig.partition("hourly", "2026-10-05T08").stale and len(rig.runs("hourly")) == 2
    assert (rig.partition("daily", "2026-10-05").state, rig.runs("daily")) == ("skipped", [])
    with pytest.raises(ValueError, match="were pruned"):
        rig.call("rerun", "hourly", "2026-10-05T08")
    rig.trigger("hourly", "2026-10-05T08", force=True)
    assert len(rig.runs("hourly")) == 3


def test_watermarks_and_declared_keys_of_waiting_partitions_survive_a_later_replay(simulate):
    other, tenants, loaded = pw.Asset("other"), pw.Asset("tenants"), pw.Asset("loaded")

    def definitions(cap):
        rollup = {
            "upstream_mapper": pw.FixedKeyMapper("all"),
            "window": pw.RuntimeWindow(tenants),
            "max_downstream_keys": cap,
        }
        joined = reader("joined", orders & other, hours(policy=pw.MinimumCount(12) if cap else None))
        return joined, reader("gather", loaded, pw.RollupMapper(**rollup))

    rig = simulate(*definitions(None))
    for hour in ("07", "08", "09"):
        rig.emit("orders", complete_through=f"2026-10-06T{hour}:00Z")
    rig.send("tenants", ["a", "b"])
    rig.emit("loaded", "a")
    rig.advance(MONTH)
    before = rig.partitions("joined"), rig.partitions("gather")
    assert prune(rig).events == 1
    rig.deploy(*definitions(5))
    assert (rig.partitions("joined"), rig.partitions("gather")) == before


def test_routine_pruning_skips_no_live_partition_even_across_deploys(simulate):
    month = pw.RollupMapper(upstream_mapper=pw.StartOfMonthMapper(), window=pw.MonthWindow())
    monthly = reader("monthly", orders, month)
    rig = simulate(monthly, reader("invoice", monthly, pw.StartOfMonthMapper()), now="2026-09-01T00:00Z")
    for number, first in enumerate(["2026-08-01", "2026-09-01"]):
        rig.send("orders", keys_from(first, 31 - number, timedelta(days=1)))
        rig.advance(MONTH)
        rig.prune(keep_days=7)
        rig.deploy(monthly, reader("invoice", monthly, pw.StartOfMonthMapper(max_downstream_keys=number + 1)))
    assert rig.ran("invoice") == ["2026-08", "2026-09"]


def test_what_was_built_on_what_outlives_its_events(simulate):
    rig = simulate(*chain())
    rig.send("orders", SHIFTS)
    rig.advance(MONTH)
    rig.prune(keep_days=7)
    rig.deploy(*chain(policy=pw.MinimumCount(3)))
    assert rig.events("hourly")[1:] == rig.events("daily") == []
    rig.emit("orders", SHIFTS[1])
    assert stale(rig) == {"hourly": [MIDDLE], "daily": [DAY], "report": [DAY]}
    for dag, key in [("hourly", MIDDLE), ("daily", DAY), ("report", DAY)]:
        (cause,) = rig.call("why", "report", DAY)["causes"]
        assert cause["commands"] == [f"partwise trigger {dag} {key} --force"]
        rig.trigger(dag, key, force=True)
    assert is_green(rig, "report", DAY)


def test_a_failure_that_holds_others_is_kept_with_all_that_it_holds(simulate):
    broken = set()
    rig = simulate(*chain(broken))
    rig.send("orders", SHIFTS)
    broken.add(MIDDLE)
    rig.rerun("hourly", MIDDLE)
    rig.advance(MONTH)
    rig.prune(keep_days=7)
    broken.clear()
    rig.rerun("hourly", MIDDLE)
    rig.advance(timedelta(hours=1))
    assert is_green(rig, "report", DAY)


def test_the_run_before_a_queued_one_stays_since_that_may_be_withdrawn(simulate):
    rig = simulate(reader("job", orders, body=lambda _: 1 / 0))
    rig.emit("orders", "eu")
    rig.advance(MONTH)
    rig.pause("job")
    backfill = rig.call("backfill", "job", keys=["eu"], which="failed")
    rig.prune(keep_days=7)
    rig.call("cancel_backfill", backfill["id"])
    assert "ZeroDivisionError" in rig.why("job", "eu")[0].message


def test_a_partition_with_no_time_is_not_run_on_what_is_left_either(simulate):
    rig = simulate(orders)
    rig.emit("orders", "eu")
    rig.advance(MONTH)
    rig.prune(keep_days=7)
    rig.emit("orders", "us")
    rig.deploy(reader("all", orders, pw.FixedKeyMapper("all"), catchup=True), reader("each", orders, catchup=True))
    assert (rig.ran("all"), rig.ran("each")) == ([], ["us"])


def test_a_failed_partition_that_others_wait_for_still_runs_again_on_a_correction(simulate):
    broken = {MIDDLE}
    rig = simulate(*chain(broken))
    rig.send("orders", SHIFTS)
    rig.advance(MONTH)
    prune(rig)
    broken.clear()
    rig.emit("orders", SHIFTS[1])
    rig.advance(timedelta(minutes=5))
    assert is_green(rig, "report", DAY)


def test_the_id_of_a_pruned_event_is_still_a_duplicate_also_after_a_rename(simulate):
    rig = simulate(reader("each", orders))
    events = [{"asset": "orders", "key": f"key-{number}", "id": f"row-{number}"} for number in range(3)]
    rig.call("emit", events[:2])
    rig.advance(MONTH)
    assert prune(rig).events == 4  # with those of its reader
    rig.deploy(reader("each", pw.Asset("sales", renamed_from="orders")))
    receipt = rig.call("emit", events)
    assert (receipt.accepted, receipt.duplicates, stale(rig, "each")) == (1, 2, {})
