"""Tasks that may still run after their attempts have ended. tests/production/test_strays.py has real processes."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.runs import leases
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.recovery import recover
from partwise.engine.runs.results import finish
from partwise.execution.wire import Report
from partwise.partitions.instants import ALWAYS, SECOND
from partwise.planning.dispatching import Capacity
from partwise.planning.strays import Lookout
from tests.support.pipelines import dates_from, periodic, reader
from tests.support.scenes import MINUTE, ORDERS, emit_only, take

LEASE = 30 * SECOND


def lease(sim):
    """Claim the next attempt as a remote worker does. None if none may start."""
    return sim.engine.transact(lambda tx: leases.lease_next(tx, "", LEASE, Capacity(1)))


def heartbeat(sim, task):
    return sim.engine.transact(lambda tx: leases.renew_lease(tx, task.attempt, task.token, LEASE, 0, b""))


def report(sim, task):
    sim.engine.transact(lambda tx: finish(tx, Outcome(Report(task.attempt, task.token), tx.registry)))


def pass_time(sim, seconds):
    """Move the clock on and give up what has fallen silent, starting nothing."""
    sim._now += seconds * SECOND
    sim.engine.transact(lambda tx: recover(tx, Lookout(tx.now, LEASE, 1, (), (), ALWAYS, ALWAYS)))


def cancel(sim, task):
    sim.call("cancel_run", task.run, settle=False)


def cancelled_and_asked_again(sim, dag, key):
    emit_only(sim, "orders", [key])
    cancel(sim, task := lease(sim))
    sim.call("rerun", dag, key, settle=False)
    return task


def lost_and_replaced(sim):
    task = lease(sim)
    pass_time(sim, 31)
    sim.advance(timedelta(0))
    return task


def same_version(context):
    context["outlet_events"][pw.Asset("load")].version = "same"


def test_a_rerun_waits_for_the_cancelled_task_and_why_says_so(simulate):
    sim = simulate(reader("load", ORDERS))
    cancelled = cancelled_and_asked_again(sim, "load", "a")
    sim.emit("orders", "b")
    assert [run.state for run in sim.runs("load")] == ["cancelled", "running", "success"]
    (cause,) = sim.why("load", "a")
    assert cause.message == "load a waits until the task read of run 1 has stopped, or its lease has run out."
    sim.pause("load")
    sim.resume("load")
    sim.restart()
    assert sim.partition("load", "a").state == "running"
    report(sim, cancelled)
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["cancelled", "success", "success"]


def test_a_stopping_task_holds_its_partition_for_as_long_as_it_renews_its_lease(simulate):
    sim = simulate(reader("load", ORDERS))
    cancelled = cancelled_and_asked_again(sim, "load", "a")
    pass_time(sim, 20)
    assert not heartbeat(sim, cancelled)
    pass_time(sim, 20)
    assert lease(sim) is None
    pass_time(sim, 11)
    assert lease(sim).revision == 2


def test_a_stopping_task_keeps_its_slot_even_if_its_run_is_pruned(simulate):
    sim = simulate(reader("load", ORDERS, pool=pw.Pool("one", 1)))
    emit_only(sim, "orders", ["a", "b"])
    cancel(sim, cancelled := lease(sim))
    sim.advance(MINUTE)
    sim.prune(keep_days=0)
    assert "load a (read, run 1, stopping)" in sim.why("load", "b")[0].message
    assert ("one", False, 1) in sim.engine.look(lambda tx: tx.ledger.attempts.pool_use())
    report(sim, cancelled)
    assert lease(sim).partition_key == "b"


def test_each_partition_of_a_cancelled_batch_waits_and_so_does_a_batch_that_takes_one_in(simulate):
    first, second, third = dates_from("2026-10-01", 3)
    orders = pw.Asset("orders", period="day")
    sim = simulate(periodic("load", orders, batch=3))
    emit_only(sim, "orders", [second, third])
    cancel(sim, cancelled := lease(sim))
    sim.call("rerun", "load", third, settle=False)
    assert lease(sim) is None
    sim.call("cancel_partition", "load", third, settle=False)
    emit_only(sim, "orders", [first])
    sim.call("rerun", "load", second, settle=False)
    assert lease(sim) is None
    report(sim, cancelled)
    assert [partition["key"] for partition in lease(sim).batch] == [first, second]


def test_a_simulated_task_may_cancel_its_own_run_and_ask_for_another(simulate):
    def start_over(context):
        if context["partition"].revision == 1:
            sim.cancel("load", "a")
            sim.rerun("load", "a")

    sim = simulate(reader("load", ORDERS, body=start_over))
    sim.emit("orders", "a")
    assert [run.state for run in sim.runs("load")] == ["cancelled", "success"]


@pytest.mark.parametrize("sign_of_life", [heartbeat, report])
@pytest.mark.parametrize("on_late", [None, pw.MarkStale()])
def test_a_lost_task_that_ran_on_makes_all_run_again_whatever_the_version(simulate, sign_of_life, on_late):
    load = reader("load", ORDERS, body=same_version, on_late=on_late)
    sim = simulate(load, reader("total", load))
    emit_only(sim, "orders", ["a"])
    lost = lost_and_replaced(sim)
    assert sim.ran("total") == ["a"]
    sign_of_life(sim, lost)
    assert sim.partition("load", "a").stale and sim.partition("total", "a").stale
    report(sim, lost)
    sim.advance(MINUTE)
    assert sim.ran("load") == sim.ran("total") == ["a", "a"]
    assert not sim.partition("total", "a").stale
    assert "ran on after its replacement" in sim.call("run", lost.run)["attempts"][0]["error"]


def test_a_lost_task_that_returns_beside_its_replacement_is_waited_for_and_causes_one_rerun(simulate):
    sim = simulate(reader("load", ORDERS))
    emit_only(sim, "orders", ["a"])
    lost = lease(sim)
    pass_time(sim, 31)
    replacement = lease(sim)
    heartbeat(sim, lost)
    report(sim, replacement)
    assert lease(sim) is None
    heartbeat(sim, lost)
    report(sim, lost)
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["success", "success"]


def test_a_lost_task_that_returns_before_its_replacement_starts_only_delays_that(simulate):
    sim = simulate(reader("load", ORDERS))
    emit_only(sim, "orders", ["a"])
    lost = lease(sim)
    pass_time(sim, 31)
    heartbeat(sim, lost)
    assert lease(sim) is None
    report(sim, lost)
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["success"]


def test_a_cancelled_task_that_outlives_its_lease_makes_the_rerun_stale(simulate):
    sim = simulate(reader("load", ORDERS))
    cancelled = cancelled_and_asked_again(sim, "load", "a")
    pass_time(sim, 31)
    sim.advance(MINUTE)
    report(sim, cancelled)
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["cancelled", "success", "success"]


def test_a_report_that_is_sent_twice_or_with_another_token_changes_nothing(simulate):
    sim = simulate(reader("load", ORDERS))
    cancelled = cancelled_and_asked_again(sim, "load", "a")
    sim.engine.transact(lambda tx: finish(tx, Outcome(Report(cancelled.attempt, "other"), tx.registry)))
    assert take(sim, 1) == []
    report(sim, cancelled)
    report(sim, again := lease(sim))
    report(sim, again)
    report(sim, cancelled)
    assert not sim.partition("load", "a").stale


@pytest.mark.parametrize("is_triggered", [True, False])
def test_a_run_with_no_key_is_repeated_and_so_are_its_readers(simulate, is_triggered):
    @pw.asset(schedule=pw.PartitionAtRuntime() if is_triggered else [ORDERS])
    def load(self, outlet_events):
        outlet_events[self].add_partitions("a")
        outlet_events[self].version = "same"

    sim = simulate(load, reader("total", load))
    if is_triggered:
        sim.call("trigger", "load", settle=False)
    else:
        emit_only(sim, "orders", [None])
    report(sim, lost_and_replaced(sim))
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["success", "success"]
    assert sim.ran("total") == ["a", "a"]


def test_a_run_with_no_key_does_not_run_beside_its_repeat(simulate):
    sim = simulate(pw.asset(name="load", schedule=None)(lambda: None))
    sim.call("trigger", "load", settle=False)
    lost = lease(sim)
    pass_time(sim, 31)
    replacement = lease(sim)
    report(sim, lost)
    assert lease(sim) is None
    report(sim, replacement)
    sim.advance(MINUTE)
    assert [run.state for run in sim.runs("load")] == ["cancelled", "success"]
