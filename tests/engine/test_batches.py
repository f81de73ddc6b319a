"""`batch`: which partitions share a run, what its task is told, and how each of them fares."""

from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from tests.support.chains import is_green, stale
from tests.support.periods import BUSINESS_DAY, BY_ANY, BY_REGION, DAY, MINUTE, SALES, TRADES, USAGE, october, states
from tests.support.pipelines import dates_from, hours, keys_from, periodic, reader
from tests.support.scenes import ORDERS, take

A_WHILE = 10 * MINUTE
PAST = {"start_date": datetime(2026, 10, 1), "depends_on_past": True}


class Calls(list):
    """A task's body that notes the keys of each call, keeps its last context, and fails for those in `broken`."""

    def __init__(self):
        self.broken, self.context = set(), None

    def __call__(self, context):
        self.append([each.key for each in context["partitions"]])
        self.context = context
        self.read = {asset.name: [each.partition_key for each in events] for asset, events in _events(context)}
        if self.broken.intersection(self[-1]):
            raise RuntimeError("broken")

    def __bool__(self):
        return True


def _events(context):
    return context["triggering_asset_events"].items()


@pytest.fixture
def calls():
    return Calls()


def midnight(day):
    return datetime(2026, 10, day, tzinfo=UTC)


def test_the_task_is_told_of_each_partition_and_of_their_whole_time(simulate, calls):
    read = SALES.last(2).wait(pw.MinimumCount(1))
    sim = simulate(periodic("load", read, body=calls, batch=5))
    sim.send("sales", october(2, 1))
    context, whole = calls.context, calls.context["partition"]
    assert (context["partition_key"], context["partition_date"], whole.key) == (None, None, None)
    assert (whole.start, whole.end, whole.spans[SALES]) == (midnight(1), midnight(4), (midnight(1) - DAY, midnight(4)))
    assert [(each.key, each.missing, each.partial, each.spans[SALES].end) for each in context["partitions"]] == [
        ("2026-10-01", {"sales": ["2026-09-30"]}, True, midnight(2)),
        ("2026-10-02", {}, False, midnight(3)),
        ("2026-10-03", {"sales": october(3)}, True, midnight(4)),
    ]
    assert calls.read == {"sales": october(2, 1)}
    assert [each.partial for each in sim.partitions("load")] == [True, False, True]


def test_each_event_is_as_partial_as_its_own_partition(simulate):
    load = periodic("load", SALES.last(2).wait(pw.MinimumCount(1)), batch=5)
    sim = simulate(load, periodic("copy", load))
    sim.send("sales", october(1, 2))
    assert [each.partial for each in sim.partitions("copy")] == [True, False, True]


@pytest.mark.parametrize(
    "dag",
    [
        lambda body: periodic("load", USAGE, BY_ANY, body=body, batch=9),
        lambda body: periodic("load", pw.Asset("usage", period=BY_REGION), BY_REGION, body=body, batch=9),
        lambda body: reader("load", USAGE, body=body, batch=9),
        lambda body: reader(
            "load", pw.Asset("usage"), pw.ProductMapper(pw.IdentityMapper(), pw.StartOfDayMapper()), body=body, batch=9
        ),
    ],
    ids=["any", "listed", "text", "product"],
)
def test_values_and_gaps_part_batches(simulate, calls, dag):
    sim = simulate(dag(calls))
    wanted = [["eu|2026-10-01", "eu|2026-10-02"], ["eu|2026-10-04"], ["us|2026-10-02", "us|2026-10-03"]]
    sim.send("usage", [key for batch in wanted for key in batch])
    assert sorted(calls) == wanted


def test_it_passes_over_skipped_days(simulate, calls):
    sim = simulate(periodic("load", TRADES, BUSINESS_DAY, body=calls, batch=9))
    sim.send("trades", october(1, 2, 5))
    assert calls == [october(1, 2, 5)]


def test_keys_with_no_time_run_alone(simulate, calls):
    sim = simulate(reader("load", ORDERS, body=calls, batch=9))
    sim.send("orders", ["a", "b"])
    assert (calls, calls.context["partition_key"]) == ([["a"], ["b"]], None)


def test_rollups_and_sliding_windows(simulate, calls):
    week = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.WeekWindow(direction="backward"))
    sim = simulate(
        reader("load", SALES, week, body=calls, batch=9), reader("hourly", ORDERS, hours(), body=calls, batch=9)
    )
    sim.send("sales", dates_from("2026-09-25", 9))
    sim.send("orders", keys_from("2026-10-06T07:00", 24))
    assert calls == [october(1, 2, 3), ["2026-10-06T07", "2026-10-06T08"]]


@pytest.mark.parametrize(
    "schedule",
    [
        {"schedule": pw.CronPartitionTimetable("0 3 * * *", timezone="UTC", key_format="%Y-%m-%d"), "period": None},
        {"schedule": pw.After(timedelta(hours=3))},
    ],
    ids=["cron", "after"],
)
def test_the_clock_catches_up_in_batches(simulate, calls, schedule):
    sim = simulate(periodic("load", **schedule, body=calls, batch=3, catchup=True, start_date=datetime(2026, 10, 1)))
    assert calls[0] == october(1, 2, 3) and calls[1][:2] == october(4, 5)
    sim.advance(DAY)
    assert [len(each) for each in calls[2:]] == [1]


@pytest.mark.parametrize(
    ("newest_first", "wanted"), [(False, [(1, 2), (3, 4), (5,)]), (True, [(4, 5), (2, 3), (1,)])], ids=["old", "new"]
)
def test_a_backfill_runs_in_batches_and_counts_partitions(simulate, calls, newest_first, wanted):
    sim = simulate(periodic("load", SALES, body=calls, batch=2))
    started = sim.call("backfill", "load", first="2026-10-01", last="2026-10-05", force=True, newest_first=newest_first)
    assert calls == [october(*each) for each in wanted]
    assert sim.call("backfill_progress", started["id"])["runs"]["success"] == 5


def test_live_work_and_a_backfill_keep_apart(simulate, calls):
    sim = simulate(periodic("load", SALES, body=calls, batch=9))
    sim.pause("load")
    sim.backfill("load", "2026-10-01", "2026-10-02", force=True)
    sim.send("sales", october(3, 4))
    sim.resume("load")
    assert calls == [october(3, 4), october(1, 2)]


def test_reruns_and_first_runs_share_a_batch_and_keep_their_revisions(simulate, calls):
    sim = simulate(periodic("load", SALES, body=calls, batch=9))
    sim.emit("sales", "2026-10-02")
    sim.pause("load")
    sim.send("sales", october(1, 2, 3))
    sim.advance(A_WHILE)
    sim.resume("load")
    assert [each.revision for each in calls.context["partitions"]] == [1, 2, 1]
    assert [len(sim.call("runs", "load", key)["items"]) for key in october(1, 2, 3)] == [1, 2, 1]


def test_a_retry_has_the_same_partitions(simulate, calls):
    sim = simulate(periodic("load", SALES, body=calls, batch=9, default_args={"retries": 1, "retry_delay": MINUTE}))
    calls.broken.add("2026-10-02")
    sim.send("sales", october(1, 2))
    calls.broken.clear()
    sim.emit("sales", "2026-10-03")
    sim.restart(A_WHILE)
    assert calls == [october(1, 2), october(3), october(1, 2)]
    assert set(states(sim, "load").values()) == {"success"}


def test_data_that_comes_during_it_is_late_for_its_own_partition(simulate, calls):
    def correct_once(context):
        calls(context)
        if len(calls) == 1:
            sim.emit("sales", "2026-10-02")

    sim = simulate(periodic("load", SALES, body=correct_once, batch=9))
    sim.send("sales", october(1, 2, 3))
    sim.advance(A_WHILE)
    assert calls == [october(1, 2, 3), october(2)]


def test_the_id_of_a_run_that_joined_stands_for_the_batch(simulate):
    sim = simulate(periodic("load", SALES, batch=9))
    first, second = (sim.call("trigger", "load", key, force=True, settle=False)["id"] for key in october(1, 2))
    take(sim, 2)
    shown = sim.call("run", second, settle=False)
    assert (shown["id"], shown["partition_keys"]) == (first, october(1, 2))
    sim.call("cancel_run", second)
    assert states(sim, "load") == dict.fromkeys(october(1, 2), "cancelled")


def test_a_queued_partition_is_cancelled_alone(simulate, calls):
    sim = simulate(periodic("load", SALES, body=calls, batch=9))
    sim.pause("load")
    sim.send("sales", october(1, 2, 3))
    sim.cancel("load", "2026-10-02")
    sim.resume("load")
    assert calls == [october(1), october(3)]


def test_a_retracted_partition_does_not_join(simulate, calls):
    sim = simulate(periodic("load", SALES, body=calls, batch=9))
    sim.send("sales", october(1, 2, 3))
    sim.retract("sales", october(1, 2, 3))
    sim.send("sales", october(1, 3))
    sim.advance(A_WHILE)
    assert calls[1:] == [october(1), october(3)]


def test_keys_chosen_at_run_time_are_built_on_their_own_partition(simulate):
    def write(context):
        context["outlet_events"]["load"].add_partitions(f"acme|{each.key}" for each in context["partitions"])

    load = periodic("load", SALES, body=write, batch=9)
    sim = simulate(load, reader("copy", load))
    sim.send("sales", october(1, 2))
    sim.emit("sales", "2026-10-02")
    assert stale(sim, "copy") == {"copy": ["acme|2026-10-02"]}


def test_a_key_of_no_one_partition_fails_the_batch(simulate):
    sim = simulate(periodic("load", SALES, body=lambda c: c["outlet_events"]["load"].add_partitions("acme"), batch=9))
    sim.send("sales", october(1, 2))
    assert "lies in no one partition" in sim.runs("load")[0].error


def test_a_batch_outlasts_pruning_while_it_is_some_partitions_last_run(simulate):
    sim = simulate(periodic("load", SALES, batch=9))
    sim.send("sales", october(1, 2))
    sim.rerun("load", "2026-10-01")
    sim.advance(DAY)
    sim.prune(keep_days=0)
    assert [run.partition_keys for run in sim.runs("load")] == [october(1, 2), october(1)]


# With depends_on_past


def test_first_runs_join_their_predecessor_and_are_not_run_again(simulate, calls):
    sim = simulate(periodic("balance", SALES, body=calls, batch=3, **PAST))
    sim.send("sales", october(1, 2, 3, 4, 5))
    sim.advance(A_WHILE)
    assert calls == [october(1, 2, 3), october(4, 5)]
    assert calls.read == {"sales": october(4, 5), "balance": october(3)}
    assert all(is_green(sim, "balance", key) for key in october(1, 2, 3, 4, 5))


def test_a_partition_that_lacks_data_ends_the_batch(simulate, calls):
    sim = simulate(periodic("balance", SALES, body=calls, batch=9, **PAST))
    sim.send("sales", october(1, 2, 4))
    sim.emit("sales", "2026-10-03")
    assert calls == [october(1, 2), october(3, 4)]


@pytest.mark.parametrize("on_late", [None, pw.MarkStale()], ids=["retracted", "only marked"])
def test_a_successor_that_would_not_run_again_does_not_join(simulate, calls, on_late):
    sim = simulate(periodic("balance", SALES, body=calls, batch=9, on_late=on_late, **PAST))
    sim.send("sales", october(1, 2, 3))
    if on_late is None:
        sim.retract("sales", "2026-10-02")
    sim.rerun("balance", "2026-10-01")
    assert (calls[1:], stale(sim, "balance")) == ([october(1)], {"balance": october(2, 3)})


def test_a_correction_flows_forward_in_batches(simulate, calls):
    sim = simulate(periodic("balance", SALES, body=calls, batch=3, **PAST))
    sim.send("sales", october(1, 2, 3, 4, 5))
    sim.emit("sales", "2026-10-02")
    sim.advance(A_WHILE)
    assert (calls[2:], stale(sim, "balance")) == ([october(2, 3, 4), october(5)], {})


@pytest.mark.parametrize("is_first_run", [True, False], ids=["first", "again"])
@pytest.mark.parametrize("mend", ["rerun", "backfill"])
def test_a_failed_batch_holds_what_follows_and_is_mended_from_its_start(simulate, calls, mend, is_first_run):
    sim = simulate(periodic("balance", SALES, body=calls, batch=3, **PAST))
    if not is_first_run:
        sim.send("sales", october(1, 2, 3, 4))
    calls.broken.add("2026-10-02")
    sim.send("sales", october(1, 2, 3, 4))
    sim.advance(A_WHILE)
    assert list(states(sim, "balance").values())[:4] == ["failed"] * 3 + ["waiting" if is_first_run else "success"]
    calls.broken.clear()
    calls.clear()
    sim.rerun("balance", "2026-10-01") if mend == "rerun" else sim.backfill("balance", which="failed")
    sim.advance(A_WHILE)
    assert calls == [october(1, 2, 3), october(4)]
    assert all(is_green(sim, "balance", key) for key in october(1, 2, 3, 4))


def test_new_data_does_not_run_a_partition_before_its_failed_predecessor(simulate, calls):
    sim = simulate(periodic("balance", SALES, body=calls, batch=3, **PAST))
    calls.broken.add("2026-10-01")
    sim.send("sales", october(1, 2, 3))
    sim.emit("sales", "2026-10-02")
    sim.advance(A_WHILE)
    assert calls == [october(1, 2, 3)]


def test_a_partial_predecessor_makes_the_rest_partial(simulate):
    sim = simulate(periodic("balance", SALES, batch=9, **PAST))
    sim.send("sales", october(2, 3))
    sim.trigger("balance", "2026-10-01", force=True)
    assert [each.partial for each in sim.partitions("balance")[:3]] == [True] * 3
    sim.emit("sales", "2026-10-01")
    sim.advance(A_WHILE)
    assert [each.partial for each in sim.partitions("balance")[:3]] == [False] * 3


def test_the_clock_catches_up_on_its_past_in_batches(simulate, calls):
    simulate(periodic("balance", pw.After(timedelta(hours=3)), body=calls, batch=3, **PAST))
    assert calls == [october(1, 2, 3), october(4, 5)]
