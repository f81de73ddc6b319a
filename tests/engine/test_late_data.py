from datetime import timedelta

import pytest

import partwise as pw
from partwise.errors import Conflict
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, counts, emit_only, fail, hourly, take


def revisions(sim, dag):
    return [run.revision for run in sim.runs(dag)]


def test_corrections_make_one_rerun_that_flows_downstream(simulate):
    first = hourly()
    sim = simulate(first, reader("report", first))
    sim.send("orders", SLOTS)
    sim.emit("orders", SLOTS[0])
    sim.advance(timedelta(seconds=29))
    sim.emit("orders", SLOTS[1])
    assert (sim.partition("hourly", HOUR).stale, revisions(sim, "hourly")) == (True, [1])
    sim.advance(timedelta(seconds=1))
    assert (counts(sim, "hourly"), counts(sim, "report")) == ({"success": 1}, {"success": 1, "stale": 1})
    sim.advance(10 * MINUTE)
    assert revisions(sim, "hourly") == revisions(sim, "report") == [1, 2]


def test_mark_stale_and_data_past_within_only_mark(simulate):
    marked = reader("marked", ORDERS, on_late=pw.MarkStale())
    sim = simulate(marked, reader("bounded", ORDERS, on_late=pw.Rerun(within=5 * MINUTE)))
    for _ in range(3):
        sim.emit("orders", "eu")
        sim.advance(4 * MINUTE)
    assert (revisions(sim, "marked"), revisions(sim, "bounded")) == ([1], [1, 2])
    assert counts(sim, "marked") == counts(sim, "bounded") == {"success": 1, "stale": 1}


def test_data_joins_a_queued_run_and_follows_a_running_one(simulate):
    sim = simulate(reader("job", ORDERS))
    emit_only(sim, "orders", ["eu"])
    emit_only(sim, "orders", ["eu"])
    assert counts(sim, "job") == {"queued": 1}
    (running,) = take(sim, 1)
    sim.emit("orders", "eu", final=False)
    sim.advance(5 * MINUTE)
    assert counts(sim, "job") == {"running": 1, "stale": 1}
    sim._run(running)
    sim.advance(MINUTE)
    assert revisions(sim, "job") == [1, 2]


def test_late_data_reruns_a_failed_partition_and_not_a_cancelled_one(simulate):
    sim = simulate(reader("job", ORDERS, body=fail))
    emit_only(sim, "orders", ["cancelled"])
    sim.call("cancel_run", take(sim, 1)[0].run)
    sim.emit("orders", "failed")
    sim.send("orders", ["cancelled", "failed"])
    sim.advance(MINUTE)
    assert sim.ran("job") == ["cancelled", "failed", "failed"]
    with pytest.raises(Conflict, match="nothing to cancel"):
        sim.call("cancel_partition", "job", "cancelled")


def test_watermarks_and_waivers_are_not_late_data(simulate):
    sim = simulate(hourly(hours(policy=pw.MinimumCount(1))))
    sim.emit("orders", SLOTS[0])
    sim.waive("hourly", HOUR, [SLOTS[1]])
    sim.emit("orders", complete_through=at("10:00"))
    sim.advance(MINUTE)
    assert (revisions(sim, "hourly"), sim.partition("hourly", HOUR).stale) == ([1], False)


def test_partial_flows_downstream_until_a_complete_rerun_has(simulate):
    first = hourly()
    second = reader("second", first)
    sim = simulate(first, second, reader("third", second))
    sim.send("orders", SLOTS[:11])
    sim.trigger("hourly", HOUR, force=True)
    dags = ["hourly", "second", "third"]
    sim.emit("orders", SLOTS[11])
    for cleared in range(4):
        assert [sim.partition(dag, HOUR).partial for dag in dags] == [False] * cleared + [True] * (3 - cleared)
        sim.advance(timedelta(seconds=30))
    assert [run.missing for run in sim.runs("third")] == [{}, {}]
