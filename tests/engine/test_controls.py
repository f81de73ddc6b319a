import pytest

import partwise as pw
from partwise.errors import Conflict, InvalidValue
from tests.support.pipelines import hours, keys_from, reader
from tests.support.scenes import HOUR, MINUTE, SLOTS, counts, emit_only, hourly, take


def test_a_waiting_partition_needs_force_and_a_live_one_is_refused(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[:11])
    with pytest.raises(Conflict, match=f"{SLOTS[11]}.*force"):
        sim.trigger("hourly", HOUR)
    with pytest.raises(Conflict, match="has not run yet"):
        sim.call("rerun", "hourly", HOUR)
    with pytest.raises(InvalidValue, match="Give the partition's key"):
        sim.trigger("hourly")
    with pytest.raises(InvalidValue, match="cannot have the partition"):
        sim.trigger("hourly", "soup", force=True)
    sim.call("trigger", "hourly", HOUR, force=True, settle=False)
    with pytest.raises(Conflict, match="already queued"):
        sim.trigger("hourly", HOUR, force=True)
    sim.restart()
    sim.call("rerun", "hourly", HOUR)
    assert [(run.revision, run.missing) for run in sim.runs("hourly")] == [(n, {"orders": SLOTS[11:]}) for n in (1, 2)]


def test_a_cancelled_run_emits_nothing_even_if_its_task_ends_well(simulate):
    sim = simulate(hourly())
    emit_only(sim, "orders", SLOTS)
    (running,) = take(sim, 1)
    sim.call("cancel_run", running.run)
    sim._run(running)
    assert (counts(sim, "hourly"), sim.events("hourly")) == ({"cancelled": 1}, [])
    with pytest.raises(Conflict, match="already ended"):
        sim.call("cancel_run", running.run)


def test_cancelling_a_wait_or_a_pending_rerun_stops_it(simulate):
    sim = simulate(hourly())
    sim.send("orders", [*SLOTS, "2026-10-06T08:00"])
    sim.emit("orders", SLOTS[0])
    for key in (HOUR, "2026-10-06T08"):
        sim.call("cancel_partition", "hourly", key)
    sim.send("orders", keys_from("2026-10-06T08:00", 12))
    sim.advance(MINUTE)
    assert (sim.ran("hourly"), counts(sim, "hourly")) == ([HOUR], {"success": 1, "cancelled": 1, "stale": 1})


def test_a_pause_survives_a_restart_and_a_deploy(simulate):
    sim = simulate(hourly())
    sim.pause("hourly")
    sim.restart()
    sim.deploy(hourly(hours(policy=pw.MinimumCount(11))))
    sim.send("orders", SLOTS)
    assert sim.progress("hourly", HOUR) == ("queued", 12, 0, 12)
    sim.resume("hourly")
    assert sim.ran("hourly") == [HOUR]


def test_max_active_runs_starts_the_oldest_first_and_drops_none(simulate):
    sim = simulate(hourly(pw.StartOfHourMapper(), max_active_runs=2))
    keys = [f"2026-10-06T0{hour}" for hour in (7, 3, 9, 1)]
    emit_only(sim, "orders", keys)
    started = take(sim, 10)
    assert [each.partition_key for each in started] == sorted(keys)[:2]
    assert take(sim, 10) == []
    sim._run(started[0])
    sim.advance(MINUTE)
    assert sim.ran("hourly") == sorted(keys)


def test_dags_take_turns_so_that_a_long_queue_starves_none(simulate):
    sim = simulate(reader("bulk", pw.Asset("many")), reader("trickle", pw.Asset("few")))
    emit_only(sim, "many", list("abcdefgh"))
    started = []
    for key in "xyz":
        emit_only(sim, "few", [key])
        started.append(sorted(each.dag for each in take(sim, 2)))
    assert started == [["bulk", "trickle"]] * 3


def test_stuck_partitions_delay_no_other(simulate):
    sim = simulate(hourly())
    sim.send("orders", keys_from("2026-01-01T00:00", 600, 60 * MINUTE))
    sim.send("orders", SLOTS)
    assert counts(sim, "hourly") == {"waiting": 600, "success": 1}


def test_every_control_is_audited(simulate):
    sim = simulate(hourly())
    sim.call("pause", "hourly")
    sim.call("waive", "hourly", HOUR, "quiet")
    sim.call("cancel_partition", "hourly", HOUR)
    sim.call("resume", "hourly")
    sim.call("trigger", "hourly", HOUR)
    sim.call("rerun", "hourly", HOUR)
    sim.call("backfill", "hourly", keys=[HOUR])
    trail = sim.call("audit", dag="hourly")["items"]
    assert [each["action"] for each in trail] == ["pause", "waive", "cancel", "resume", "trigger", "rerun", "backfill"]
    assert {each["actor"] for each in trail} == {"tester"}
    assert (trail[1]["key"], trail[1]["detail"]["reason"], trail[1]["detail"]["count"]) == (HOUR, "quiet", 12)
