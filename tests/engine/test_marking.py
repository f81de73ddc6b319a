"""`--mark-success`: history that was built elsewhere."""

from datetime import datetime

import pytest

import partwise as pw
from partwise.engine.actions import backfill, backfill_targets
from tests.support.amending import replay
from tests.support.chains import is_green
from tests.support.periods import HOUR, SALES, october, states
from tests.support.pipelines import dates_from, periodic
from tests.support.scenes import fail, fire_timers_once

SEPTEMBER = dates_from("2026-09-01", 10)
MARK = {"first": SEPTEMBER[0], "last": SEPTEMBER[-1], "mark_success": True}
PAST = {"start_date": datetime(2026, 9, 1), "depends_on_past": True}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    for module in (backfill, backfill_targets):
        monkeypatch.setattr(module, "STEP", 3)


def causes_of_runs(sim, dag):
    return [run["cause"] for run in sim.call("runs", dag)["items"]]


@pytest.mark.parametrize(
    "options", [{}, {"batch": 4}, PAST, PAST | {"batch": 4}], ids=["plain", "batch", "past", "both"]
)
@pytest.mark.parametrize("has_data", [False, True])
def test_no_task_runs_and_each_event_is_emitted_once_across_a_restart(simulate, options, has_data):
    load = periodic("load", SALES, body=fail, version="1", **options)
    sim = simulate(SALES)
    sim.send("sales", SEPTEMBER[1:] if has_data else [])
    sim.deploy(load, periodic("copy", load))
    sim.call("backfill", "load", settle=False, **MARK)
    fire_timers_once(sim)
    sim.restart()
    replay(sim)
    sim.advance(HOUR)
    assert [event.partition_key for event in sim.events("load")] == sim.ran("copy") == SEPTEMBER
    assert causes_of_runs(sim, "load") == ["marked"] * 10
    assert all(is_green(sim, "copy", key) and not sim.partition("load", key).outdated for key in SEPTEMBER)


def test_the_day_after_a_marked_past_runs_for_real(simulate):
    sim = simulate(periodic("balance", SALES, **PAST))
    sim.send("sales", dates_from("2026-09-05", 7))
    sim.call("backfill", "balance", **MARK)
    assert causes_of_runs(sim, "balance") == ["marked"] * 10 + ["ready"]


def test_it_marks_a_paused_dag_and_takes_the_place_of_queued_runs(simulate):
    sim = simulate(periodic("load", SALES, body=fail))
    sim.pause("load")
    sim.send("sales", SEPTEMBER[:2])
    sim.call("backfill", "load", **MARK)
    sim.resume("load")
    assert states(sim, "load") == dict.fromkeys(SEPTEMBER, "success")


def test_time_that_has_not_ended_needs_force(simulate):
    sim = simulate(periodic("load", SALES))
    assert sim.call("backfill", "load", keys=october(5, 6), mark_success=True)["not_ready"] == 1
    assert sim.ran("load") == october(5)
    sim.call("backfill", "load", keys=october(5, 6), mark_success=True, force=True)
    assert sim.ran("load") == october(5, 6)


def test_data_for_a_marked_partition_is_late_and_its_rerun_says_what_it_lacks(simulate):
    sim = simulate(periodic("load", pw.Asset("sales", period="12h")))
    sim.call("backfill", "load", keys=october(1), mark_success=True)
    sim.emit("sales", "2026-10-01T00:00")
    sim.advance(HOUR)
    assert (sim.ran("load"), sim.partition("load", "2026-10-01").partial) == (october(1, 1), True)
    sim.emit("sales", "2026-10-01T12:00")
    sim.advance(HOUR)
    assert sim.ran("load") == october(1, 1, 1) and is_green(sim, "load", "2026-10-01")


@pytest.mark.parametrize("which", ["failed", "stale", "outdated"])
def test_it_settles_what_was_mended_by_hand(simulate, which):
    sim = simulate(periodic("load", SALES, body=fail if which == "failed" else None, version="1"))
    sim.emit("sales", "2026-10-01")
    sim.deploy(periodic("load", SALES, body=fail, version="2"))
    if which == "stale":
        sim.retract("sales", "2026-10-01")
    sim.backfill("load", which=which, mark_success=True)
    sim.advance(HOUR)
    assert is_green(sim, "load", "2026-10-01") and not sim.partition("load", "2026-10-01").outdated
    assert sim.call("audit")["items"][-1]["detail"]["mark_success"]


def test_cancelling_it_lets_the_dag_go_on(simulate):
    sim = simulate(periodic("balance", SALES, **PAST))
    sim.send("sales", SEPTEMBER[1:])
    sim.call("cancel_backfill", sim.call("backfill", "balance", settle=False, **MARK)["id"])
    assert causes_of_runs(sim, "balance") == ["marked"] * 3 + ["ready"] * 7
