"""No run starts on a member that is being rebuilt, or whose run has failed."""

import pytest

import partwise as pw
from partwise.errors import Conflict
from tests.support.chains import DAY, MIDDLE, SHIFTS, causes, chain, failing_for, is_green, stale
from tests.support.pipelines import reader
from tests.support.scenes import MINUTE, ORDERS, emit_only, take

SECOND = MINUTE / 60


def with_failed_rerun(simulate, shifts, *more, now="2026-10-06T00:00Z", **options):
    broken = set()
    sim = simulate(*chain(broken, **options), *more, now=now)
    sim.send("orders", shifts)
    broken.add(MIDDLE)
    sim.rerun("hourly", MIDDLE)
    return sim, broken


def test_a_complete_day_waits_for_the_hour_that_is_being_rebuilt(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS[:2])
    sim.send("orders", SHIFTS[1:])
    assert sim.progress("daily", DAY) == ("waiting", 3, 0, 3) and sim.runs("daily") == []
    assert causes(sim, "report", DAY) == [("rerun_pending", "hourly", MIDDLE)]
    sim.advance(MINUTE)
    assert sim.ran("daily") == [DAY] and is_green(sim, "report", DAY)


def test_it_is_held_between_retries_too(simulate):
    sim, broken = with_failed_rerun(simulate, SHIFTS[:2], default_args={"retries": 1})
    sim.emit("orders", SHIFTS[2])
    assert causes(sim, "daily", DAY) == [("running", "hourly", MIDDLE)]
    broken.clear()
    sim.advance(5 * MINUTE)
    assert sim.ran("daily") == [DAY]


@pytest.mark.parametrize("operator", [pw.Asset.__and__, pw.Asset.__or__])
def test_one_correction_gives_one_rerun_whatever_the_lengths_of_the_paths(simulate, operator):
    clean = reader("clean", ORDERS)
    slow = reader("slow", clean, on_late=pw.Rerun(delay=7 * MINUTE))
    slower = reader("slower", slow, on_late=pw.Rerun(delay=0 * MINUTE))
    sim = simulate(clean, slow, slower, reader("join", operator(clean, slower)))
    sim.emit("orders", "eu")
    sim.advance(60 * MINUTE)
    before = len(sim.ran("join"))
    sim.emit("orders", "eu")
    sim.advance(60 * MINUTE)
    assert len(sim.ran("join")) == before + 1 and is_green(sim, "join", "eu")


def test_a_later_rebuild_does_not_hold_it_and_its_run_is_stale_from_the_start(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS[:2])
    sim.send("orders", SHIFTS[1:])
    sim.advance(20 * SECOND)
    sim.emit("orders", SHIFTS[0])
    sim.advance(10 * SECOND)
    assert sim.ran("daily") == [DAY] and sim.partition("daily", DAY).stale and sim.runs("report") == []
    sim.advance(5 * MINUTE)
    assert sim.ran("daily") == [DAY, DAY] and sim.ran("report") == [DAY]


def test_corrections_during_each_rerun_of_one_hour_do_not_starve_the_day(simulate):
    sim = simulate(*chain(on_late=pw.Rerun(delay=0 * SECOND)))
    sim.send("orders", SHIFTS[:2])
    emit_only(sim, "orders", SHIFTS[1:])
    for _ in range(3):
        running = take(sim, 2)
        emit_only(sim, "orders", [SHIFTS[1]])
        for each in running:
            sim._run(each)
    assert sim.ran("daily") == [DAY]


def test_a_queued_run_is_taken_back_when_a_rebuild_begins_before_it_could_start(simulate):
    sim = simulate(*chain())
    sim.pause("daily")
    sim.send("orders", SHIFTS)
    for _ in range(2):
        assert sim.partition("daily", DAY).state == "queued"
        sim.emit("orders", SHIFTS[1])
        assert sim.partition("daily", DAY).state == "waiting"
        sim.advance(MINUTE)
    sim.emit("orders", SHIFTS[1])
    sim.resume("daily")
    sim.advance(5 * MINUTE)
    assert [run.revision for run in sim.runs("daily")] == [1] and is_green(sim, "daily", DAY)


def test_a_failed_member_is_missing_until_it_is_mended(simulate):
    sim, broken = with_failed_rerun(simulate, SHIFTS[:2])
    sim.emit("orders", SHIFTS[2], complete_through="2026-10-06T00:00Z")
    sim.emit("hourly", complete_through="2026-10-06T00:00Z")
    assert sim.partition("daily", DAY).missing == {"hourly": [SHIFTS[1]]}
    assert causes(sim, "report", DAY) == [("failed", "hourly", MIDDLE)]
    with pytest.raises(Conflict, match="held by a run that failed"):
        sim.trigger("daily", DAY)
    sim.emit("orders", SHIFTS[1])
    sim.advance(MINUTE)
    assert sim.runs("daily") == []
    broken.clear()
    sim.rerun("hourly", MIDDLE)
    assert is_green(sim, "report", DAY)


def test_it_holds_a_rerun_and_a_run_that_was_already_queued(simulate):
    broken = set()
    sim = simulate(*chain(broken))
    sim.send("orders", SHIFTS)
    sim.pause("daily")
    sim.emit("orders", SHIFTS[0])
    sim.advance(2 * MINUTE)
    broken.add(MIDDLE)
    sim.rerun("hourly", MIDDLE)
    sim.resume("daily")
    sim.advance(60 * MINUTE)
    assert len(sim.runs("daily")) == 1
    broken.clear()
    sim.rerun("hourly", MIDDLE)
    sim.advance(5 * MINUTE)
    assert len(sim.runs("daily")) == 2 and stale(sim) == {}


@pytest.mark.parametrize(("daily_on_late", "runs"), [(pw.Rerun(), 0), (pw.MarkStale(), 1)])
def test_what_is_built_on_a_failure_is_missing_down_to_one_that_is_only_marked(simulate, daily_on_late, runs):
    publish = reader("publish", pw.Asset("report") & pw.Asset("approved"))
    sim, _ = with_failed_rerun(simulate, SHIFTS, publish, daily_on_late=daily_on_late)
    sim.emit("approved", DAY)
    assert len(sim.runs("publish")) == runs and not is_green(sim, "publish", DAY)


def test_past_within_a_partition_lets_its_readers_go(simulate):
    publish = reader("publish", pw.Asset("report") & pw.Asset("approved"))
    sim, _ = with_failed_rerun(simulate, SHIFTS, publish, daily_on_late=pw.Rerun(within=10 * MINUTE))
    sim.emit("approved", DAY)
    sim.advance(10 * MINUTE)
    assert sim.runs("publish") == []
    sim.advance(SECOND)
    assert sim.ran("publish") == [DAY] and sim.partition("publish", DAY).stale


@pytest.mark.parametrize("release", ["policy", "waiver", "force"])
def test_a_run_that_does_without_the_failed_member_is_stale_and_lets_the_next_go_on(simulate, release):
    sim, _ = with_failed_rerun(
        simulate, SHIFTS[:2], policy=pw.WaitForAll() | pw.After(MINUTE) if release == "policy" else None
    )
    sim.emit("orders", SHIFTS[2])
    if release == "waiver":
        sim.waive("daily", DAY)
        assert sim.progress("daily", DAY)[1:] == (2, 1, 3)
    elif release == "force":
        sim.trigger("daily", DAY, force=True)
    sim.advance(MINUTE)
    assert [run.partial for run in sim.runs("daily")] == [release != "waiver"]
    assert sim.ran("report") == [DAY] and stale(sim) == {"daily": [DAY], "report": [DAY]}


def test_a_deadline_starts_a_first_run_on_time_and_no_rerun(simulate):
    slow = pw.Rerun(delay=60 * MINUTE)
    sim = simulate(*chain(on_late=slow, policy=pw.WaitForAll() | pw.After(10 * MINUTE)), now="2026-10-06T00:00Z")
    sim.send("orders", SHIFTS[:2])
    sim.send("orders", SHIFTS[1:])
    assert sim.call("why", "daily", DAY)["runs_at"] == "2026-10-06T00:10:00Z"
    sim.advance(10 * MINUTE - SECOND)
    assert sim.runs("daily") == []
    sim.advance(SECOND)
    sim.rerun("hourly", "2026-10-05T00")
    sim.advance(40 * MINUTE)
    assert sim.ran("daily") == [DAY] and sim.partition("daily", DAY).stale


def test_a_count_that_holds_without_the_member_is_no_deadline(simulate):
    sim = simulate(*chain(policy=pw.MinimumCount(2)))
    sim.emit("orders", SHIFTS[1])
    sim.send("orders", SHIFTS[:2])
    assert sim.runs("daily") == []


def test_a_run_by_hand_waits_for_the_rebuild_unless_it_is_forced(simulate):
    sim = simulate(*chain(daily_on_late=pw.MarkStale()))
    sim.send("orders", SHIFTS)
    sim.emit("orders", SHIFTS[1])
    asked = sim.call("rerun", "daily", DAY)
    assert (asked["state"], sim.partition("daily", DAY).state, len(sim.runs("daily"))) == ("queued", "success", 1)
    with pytest.raises(Conflict, match=f"already has run {asked['id']}"):
        sim.rerun("daily", DAY)
    sim.trigger("daily", DAY, force=True)
    assert len(sim.runs("daily")) == 2 and sim.partition("daily", DAY).stale
    sim.advance(5 * MINUTE)
    assert sim.call("run", asked["id"])["state"] == "success" and stale(sim) == {}


def test_cancelling_a_held_partition_cancels_the_run_that_waits_with_it(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS[:2])
    sim.send("orders", SHIFTS[1:])
    asked = sim.call("trigger", "daily", DAY)
    sim.cancel("daily", DAY)
    sim.advance(5 * MINUTE)
    assert (sim.partition("daily", DAY).state, sim.call("run", asked["id"])["state"]) == ("cancelled", "cancelled")


@pytest.mark.parametrize("fails", [False, True])
def test_a_backfill_follows_the_one_above_it_and_ends_if_that_fails(simulate, fails):
    broken = set()
    sim = simulate(*chain(broken))
    sim.send("orders", SHIFTS)
    broken.update([MIDDLE] * fails)
    sim.pause("hourly")
    sim.backfill("hourly", DAY, DAY, which="all")
    below = sim.call("backfill", "daily", keys=[DAY], which="all")
    sim.resume("hourly")
    sim.advance(5 * MINUTE)
    ended = sim.call("backfill_progress", below["id"])
    assert (ended["state"], ended["not_ready"], len(sim.runs("daily"))) == ("done", fails, 2 - fails)


def test_a_backfills_run_that_holds_live_work_becomes_live(simulate):
    clean = reader("clean", ORDERS)
    middle = reader("middle", clean)
    sim = simulate(clean, middle, reader("publish", middle & pw.Asset("approved")))
    sim.send("orders", list("abc"))
    sim.call("backfill", "clean", keys=list("abc"), which="all", settle=False)
    emit_only(sim, "approved", ["c"])
    assert [each.partition_key for each in take(sim, 3)] == ["c", "a", "b"]


def test_a_check_before_the_write_guards_all_that_follows(simulate):
    broken, written = {"eu"}, pw.Asset("written")
    with pw.DAG("load", schedule=pw.PartitionedAssetTimetable(assets=ORDERS)) as load:
        pw.task(task_id="check")(failing_for(broken))() >> pw.task(task_id="write", outlets=[written])(lambda: None)()
    sim = simulate(load, reader("publish", written & pw.Asset("approved")))
    sim.send("orders", ["eu", "us"])
    broken.add("us")
    sim.emit("orders", "us")
    sim.advance(MINUTE)
    sim.send("approved", ["eu", "us"])
    assert sim.runs("publish") == []


def test_a_replay_lets_no_held_partition_go(simulate):
    publish = reader("publish", pw.Asset("daily") & pw.Asset("approved"))
    sim, broken = with_failed_rerun(simulate, SHIFTS, publish)
    sim.emit("approved", DAY)
    sim.deploy(*chain(broken, policy=pw.MinimumCount(3)), publish)
    sim.advance(5 * MINUTE)
    assert sim.runs("publish") == [] and causes(sim, "publish", DAY) == [("failed", "hourly", MIDDLE)]
