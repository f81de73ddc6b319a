"""A task's events count together with its success, also when it takes several transactions to store them."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.engine.timers import fire_due
from partwise.execution.wire import Report
from partwise.planning.dispatching import Capacity
from tests.support.pipelines import hours, keys_from, reader, writer

AT_ONCE = 5
SLOTS = keys_from("2026-01-01", 24)
orders, refunds = pw.Asset("orders"), pw.Asset("refunds")


@pytest.fixture(autouse=True)
def few_at_once(monkeypatch):
    monkeypatch.setattr(limits, "TASK_EVENTS_AT_ONCE", AT_ONCE)


def writing(keys=SLOTS, outlet=orders, extra=None, **options):
    def body(context):
        context["outlet_events"][outlet].add_partitions(keys)
        context["outlet_events"][outlet].extra = extra or {}

    return writer("load", pw.PartitionedAtRuntime(), outlet, body, **options)


def eager_reader(asset=orders):
    return reader("hourly", asset, hours(policy=pw.MinimumCount(1)))


def payload(keys, asset="orders"):
    return {"dest_asset_key": {"name": asset}, "extra": {}, "keys": [[key, None, None] for key in keys]}


def take(sim):
    return sim.engine.transact(lambda tx: claim(tx, Claimant(0), Capacity(8)))


def report(sim, assignment, *payloads):
    reported = Report(assignment.attempt, assignment.token, events=list(payloads))
    sim.engine.transact(lambda tx: finish(tx, Outcome(reported, tx.registry)))


def half_stored(sim):
    """Leave the writer's task succeeded, with one step of its events stored."""
    sim.call("trigger", "load", settle=False)
    (assignment,) = take(sim)
    report(sim, assignment, payload(SLOTS))
    sim.engine.transact(fire_due)
    assert len(sim.events(orders)) == AT_ONCE


def builds(sim):
    return [(run.partition_key, run.revision, run.partial) for run in sim.runs("hourly")]


BUILT_ONCE = [("2026-01-01T00", 1, False), ("2026-01-01T01", 1, False)]


def test_no_reader_starts_on_some_of_them(simulate):
    sim = simulate(writing(extra={"rows": 3}), eager_reader())
    sim.trigger("load")
    sim.advance(timedelta(hours=1))
    assert [(event.partition_key, event.extra) for event in sim.events(orders)] == [(key, {"rows": 3}) for key in SLOTS]
    assert (builds(sim), sim.runs("load")[0].state) == (BUILT_ONCE, "success")


def test_the_run_and_its_next_task_wait_for_the_last_of_them(simulate):
    seen = []
    sim = simulate(writing(check=lambda _: seen.append(len(sim.events(orders)))), eager_reader())
    half_stored(sim)
    assert (take(sim), sim.runs("load")[0].state) == ([], "running")
    sim.call("status")
    assert (seen, sim.runs("load")[0].state) == ([len(SLOTS)], "success")


def cancel(sim):
    sim.call("cancel_run", 1, settle=False)


UPSETS = {
    "a restart": lambda sim: sim.restart(),
    "a cancelled run": cancel,
    "a cancelled run that is pruned": lambda sim: (cancel(sim), sim.prune(keep_days=0)),
    "a paused writer": lambda sim: sim.pause("load"),
    "a removed writer": lambda sim: sim.deploy(eager_reader()),
}


@pytest.mark.parametrize("upset", UPSETS.values(), ids=UPSETS)
def test_all_are_stored_once_whatever_happens_meanwhile(simulate, upset):
    sim = simulate(writing(), eager_reader())
    half_stored(sim)
    upset(sim)
    sim.advance(timedelta(hours=1))
    assert builds(sim) == BUILT_ONCE
    assert [partition.received for partition in sim.partitions("hourly")] == [12, 12]


def test_they_follow_their_asset_to_a_new_name(simulate):
    sim = simulate(writing(), eager_reader())
    half_stored(sim)
    sales = pw.Asset("sales", renamed_from="orders")
    sim.deploy(writing(outlet=sales), eager_reader(sales))
    assert ([event.partition_key for event in sim.events(sales)], builds(sim)) == (SLOTS, BUILT_ONCE)


def test_a_task_beside_it_does_not_end_the_run_early(simulate):
    with pw.DAG("load", schedule=pw.PartitionedAtRuntime()) as dag:
        pw.task(task_id="many", outlets=[orders])(lambda: None)()
        pw.task(task_id="one", outlets=[refunds])(lambda: None)()
    sim = simulate(dag, eager_reader())
    sim.call("trigger", "load", settle=False)
    many, one = sorted(take(sim), key=lambda assignment: assignment.task)
    report(sim, many, payload(SLOTS))
    report(sim, one, payload(["a"], "refunds"))
    assert sim.runs("load")[0].state == "running"
    sim.call("status")
    assert (sim.runs("load")[0].state, builds(sim)) == ("success", BUILT_ONCE)


def test_a_bad_key_among_them_fails_the_task_and_stores_none(simulate):
    sim = simulate(writing(), eager_reader())
    sim.call("trigger", "load", settle=False)
    report(sim, *take(sim), payload([*SLOTS, "x" * 5_000]))
    sim.call("status")
    assert (sim.runs("load")[0].state, sim.events(orders)) == ("failed", [])


def test_a_fan_in_waits_for_all_the_keys_that_a_task_declares(simulate):
    tenants = [f"tenant-{number}" for number in range(3 * AT_ONCE)]
    each = reader("each", orders)
    window = pw.RuntimeWindow(orders)
    total = reader("total", each, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=window))
    sim = simulate(writing(tenants), each, total)
    sim.trigger("load")
    sim.advance(timedelta(hours=1))
    assert (sim.ran("total"), sim.partition("total", "all").received) == (["all"], len(tenants))


def test_much_extra_is_stored_in_steps_too(simulate, monkeypatch):
    monkeypatch.setattr(limits, "TASK_EXTRA_AT_ONCE", 100)
    sim = simulate(writing())
    sim.call("trigger", "load", settle=False)
    report(sim, *take(sim), payload("abc") | {"extra": {"text": "x" * 80}})
    stored = []
    for _ in range(3):
        sim.engine.transact(fire_due)
        stored.append(len(sim.events(orders)))
    assert stored == [1, 2, 3]


def test_a_worker_may_send_a_payload_for_each_key(simulate):
    sim = simulate(writing(), eager_reader())
    sim.call("trigger", "load", settle=False)
    outlet = {"dest_asset_key": {"name": "orders"}, "extra": {}}
    report(sim, *take(sim), *(outlet | {"partition_key": key, "version": "v1"} for key in SLOTS))
    sim.call("status")
    assert [(event.partition_key, event.version) for event in sim.events(orders)] == [(key, "v1") for key in SLOTS]
