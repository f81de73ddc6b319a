from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.maintenance.pruning import Pruning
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
