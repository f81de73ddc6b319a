"""What was built on events that are in doubt is stale, and `why` names the root."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise import limits
from tests.support.chains import DAY, MIDDLE, SHIFTS, causes, chain, is_green, stale
from tests.support.pipelines import days, reader
from tests.support.scenes import MINUTE, ORDERS, counts, emit_only, scheduled, take


def test_a_correction_shows_all_the_way_down_by_the_time_of_its_reply(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    emit_only(sim, "orders", [SHIFTS[1]])
    assert stale(sim) == {"hourly": [MIDDLE], "daily": [DAY], "report": [DAY]}
    assert causes(sim, "report", DAY) == [("rerun_pending", "hourly", MIDDLE)]
    sim.advance(5 * MINUTE)
    assert stale(sim) == {} and sim.ran("report") == [DAY, DAY]


@pytest.mark.parametrize(
    ("on_late", "because"), [(pw.MarkStale(), "MarkStale"), (pw.Rerun(within=MINUTE), "past the `within`")]
)
def test_a_partition_that_is_only_marked_is_named_with_the_command_that_mends_all(simulate, on_late, because):
    sim = simulate(*chain(on_late=on_late))
    sim.send("orders", SHIFTS)
    sim.advance(2 * MINUTE)
    sim.emit("orders", SHIFTS[1])
    sim.advance(60 * MINUTE)
    (cause,) = sim.call("why", "report", DAY)["causes"]
    assert (cause["kind"], cause["commands"]) == ("marked", [f"partwise rerun hourly {MIDDLE}"])
    assert because in cause["message"] and len(cause["path"]) == 3
    sim.rerun("hourly", MIDDLE)
    sim.advance(5 * MINUTE)
    assert is_green(sim, "report", DAY)


def test_a_paused_dag_is_the_root(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.pause("hourly")
    sim.emit("orders", SHIFTS[1])
    for _ in range(2):  # while the re-run is pending, and once it is queued
        assert causes(sim, "report", DAY) == [("paused", "hourly", MIDDLE)]
        sim.advance(MINUTE)


def test_a_cancelled_rerun_is_only_marked(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.call("rerun", "hourly", MIDDLE, settle=False)
    take(sim, 1)
    sim.cancel("hourly", MIDDLE)
    assert causes(sim, "report", DAY) == [("cancelled", "hourly", MIDDLE)]
    sim.rerun("daily", DAY)
    assert sim.ran("daily") == [DAY, DAY] and sim.partition("daily", DAY).stale


@pytest.mark.parametrize("by_backfill", [True, False])
def test_a_run_that_is_withdrawn_before_it_starts_ends_its_doubt(simulate, by_backfill):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.pause("hourly")
    asked = (
        sim.call("backfill", "hourly", keys=[MIDDLE], which="all")
        if by_backfill
        else sim.call("rerun", "hourly", MIDDLE)
    )
    assert stale(sim) == {"daily": [DAY], "report": [DAY]}
    sim.call("cancel_backfill" if by_backfill else "cancel_run", asked["id"])
    sim.resume("hourly")
    sim.advance(60 * MINUTE)
    assert is_green(sim, "hourly", MIDDLE) and is_green(sim, "report", DAY) and sim.ran("report") == [DAY]


def test_cancelling_a_queued_rerun_that_data_called_for_ends_no_doubt(simulate):
    sim = simulate(*chain())
    sim.send("orders", SHIFTS)
    sim.pause("hourly")
    sim.emit("orders", SHIFTS[1])
    sim.advance(MINUTE)
    sim.cancel("hourly", MIDDLE)
    assert sim.partition("hourly", MIDDLE).state == "cancelled" and sim.partition("report", DAY).stale


def finder(tenants):
    def find(context):
        context["outlet_events"][pw.Asset("tenants")].add_partitions(tenants)

    found = reader("tenants", ORDERS, body=find)
    return found, reader("load", found)


def test_what_was_built_on_a_key_that_is_no_longer_emitted_stays_stale(simulate):
    tenants = ["acme", "bolt"]
    sim = simulate(*finder(tenants))
    sim.emit("orders", "monday")
    tenants.remove("bolt")
    sim.emit("orders", "monday")
    assert stale(sim, "load") == {"load": ["acme", "bolt"]}
    sim.advance(5 * MINUTE)
    assert stale(sim, "load") == {"load": ["bolt"]}
    assert causes(sim, "load", "bolt") == [("not_emitted", "tenants", "bolt")]
    tenants.append("bolt")
    sim.rerun("tenants", "monday")
    sim.advance(5 * MINUTE)
    assert stale(sim, "load") == {}


def test_dags_with_no_partitions_are_never_held(simulate):
    broken = set()
    hourly, daily, _ = chain(broken)
    sim = simulate(hourly, daily, scheduled("digest", hourly & pw.Asset("go")))
    sim.send("orders", SHIFTS)
    broken.add(MIDDLE)
    sim.rerun("hourly", MIDDLE)
    sim.emit("go")
    assert [run.state for run in sim.runs("digest")] == ["success"]
    assert counts(sim, "digest") == {}


def test_past_the_limit_the_rest_is_marked_in_steps_that_survive_a_restart(simulate, monkeypatch):
    monkeypatch.setattr(limits, "DESCENDANTS_AT_ONCE", 5)
    tenants, load = finder([f"tenant {number}" for number in range(8)])
    sim = simulate(tenants, load, reader("report", load))
    sim.emit("orders", "monday")
    emit_only(sim, "orders", ["monday"])
    assert [len(keys) for keys in stale(sim, "load", "report").values()] == [8]
    sim.restart()
    assert [len(keys) for keys in stale(sim, "load", "report").values()] == [8, 8]
    sim.advance(5 * MINUTE)
    assert stale(sim, "load", "report") == {} and len(sim.ran("report")) == 16


def test_a_removed_dag_is_only_marked_and_makes_up_for_it_when_it_comes_back(simulate):
    hourly, daily, report = chain()
    sim = simulate(hourly, daily, report)
    sim.send("orders", SHIFTS)
    sim.deploy(ORDERS, daily, report)
    sim.emit("orders", SHIFTS[1])
    assert causes(sim, "report", DAY) == [("marked", "hourly", MIDDLE)]
    sim.deploy(hourly, daily, report)
    sim.advance(5 * MINUTE)
    assert stale(sim) == {} and sim.ran("report") == [DAY, DAY]


def test_a_partition_is_judged_by_the_inputs_that_it_had_when_it_ran(simulate):
    other = pw.Asset("other")
    sim = simulate(reader("copy", ORDERS), other)
    sim.send("orders", ["eu", "us"])
    sim.send("other", ["eu", "us"])
    sim.deploy(ORDERS, reader("copy", other))
    assert is_green(sim, "copy", "eu")
    sim.rerun("copy", "us")
    sim.send("orders", ["eu", "us"])
    sim.advance(5 * MINUTE)
    assert stale(sim, "copy") == {"copy": ["eu"]} and sim.ran("copy") == ["eu", "us", "us"]


def test_a_swapped_input_that_has_no_events_needs_force_and_gives_a_partial_run(simulate):
    sim = simulate(reader("daily", ORDERS, days(timedelta(hours=8))))
    sim.send("orders", SHIFTS)
    sim.emit("orders", SHIFTS[0])
    sim.deploy(reader("daily", pw.Asset("other"), days(timedelta(hours=8))))
    sim.advance(5 * MINUTE)
    with pytest.raises(ValueError, match="no events from the inputs"):
        sim.rerun("daily", DAY)
    sim.trigger("daily", DAY, force=True)
    assert [run.missing for run in sim.runs("daily")] == [{}, {"other": SHIFTS}]
    assert sim.progress("daily", DAY) == ("success", 0, 0, 3)
