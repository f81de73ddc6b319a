"""However much a request feeds, each transaction does a bounded amount of work. Work is counted, not timed."""

import weakref
from dataclasses import replace
from datetime import timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.engine.partitions.partition import Partition
from partwise.engine.timers import fire_due
from partwise.engine.transaction import Transaction
from partwise.partitions.matching.timed import SlotMatcher
from partwise.planning.requests import is_quick_to_place
from tests.support.pipelines import days, hours, keys_from, periodic, reader

ORDERS, HOUR, SECOND = pw.Asset("orders"), timedelta(hours=1), timedelta(seconds=1)
AT_ONCE = 600


@pytest.fixture
def most_work(monkeypatch):
    """Scales the limits down. `most_work()` is the most that one writing transaction has done."""
    monkeypatch.setattr(limits, "WORK_AT_ONCE", AT_ONCE)
    monkeypatch.setattr(limits, "WORK_IN_A_STEP", 150)
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 10)
    begun, begin = [], Transaction.__init__

    def noting(tx, *arguments, **options):
        begin(tx, *arguments, **options)
        begun.append(tx)

    monkeypatch.setattr(Transaction, "__init__", noting)
    return lambda: max(tx.work for tx in begun if tx.writes)


class ToTenants(pw.PartitionMapper):
    tenants = ()

    def to_downstream(self, key):
        return list(self.tenants)


def states(sim, dag):
    return [each.state for each in sim.partitions(dag)]


def test_stretches_are_stored_whole_and_applied_in_steps(simulate, most_work):
    sim = simulate(reader("hourly", ORDERS, hours()))
    sim.pause("hourly")
    ends = keys_from("2026-01-01", 7, 24 * HOUR)
    stretches = [{"asset": "orders", "start": f"{ends[n]}Z", "end": f"{ends[n + 1]}Z"} for n in range(6)]
    assert sim.call("emit", stretches, settle=False).accepted == 6
    assert (len(sim.events("orders")), sim.partitions("hourly")) == (6, [])
    sim.restart()
    assert states(sim, "hourly") == ["queued"] * 144
    assert most_work() <= AT_ONCE


def test_no_run_starts_on_half_of_a_request(simulate, most_work):
    sim = simulate(reader("hourly", ORDERS, hours(policy=pw.MinimumCount(1))))
    slots = keys_from("2026-01-01", 12 * 40)
    sim.send("orders", slots[::12] + [key for key in slots if key not in slots[::12]])
    assert [(run.revision, run.partial) for run in sim.runs("hourly")] == [(1, False)] * 40
    assert most_work() <= AT_ONCE


def test_many_readers_take_a_request_in_turn(simulate, most_work):
    sim = simulate(*(reader(f"hourly_{number}", ORDERS, hours()) for number in range(30)))
    sim.send("orders", keys_from("2026-01-01", 23))
    assert {tuple(states(sim, f"hourly_{number}")) for number in range(30)} == {("success", "waiting")}
    assert most_work() <= AT_ONCE


def test_a_watermark_and_a_retraction_for_many_readers_go_in_steps(simulate, most_work):
    names = [f"hourly_{number}" for number in range(20)]
    sim = simulate(*(reader(name, ORDERS, hours()) for name in names))
    sim.emit("orders", "2026-10-06T00:00", complete_through="2026-10-06T08:00Z")
    assert {tuple(states(sim, name)) for name in names} == {("success",) * 8}
    sim.retract("orders", complete_through="2026-10-06T00:00Z")
    assert all(each.stale for name in names for each in sim.partitions(name))
    assert most_work() <= 2 * AT_ONCE


def test_a_reply_lists_so_many_warnings_and_counts_the_rest(simulate, most_work, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_WARNINGS", 10)
    sim = simulate(*(reader(f"hourly_{number}", ORDERS, hours()) for number in range(4)))
    events = [{"asset": "orders", "key": f"bad {number}", "id": number} for number in range(300)]
    reply = sim.call("emit", events[:-1]).to_json()
    assert (len(reply["warnings"]), reply["warnings_omitted"]) == (10, 4 * 299 - 10)
    again = sim.call("emit", events)
    assert ([each.key for each in again.warnings], again.warnings_omitted) == (["bad 299"], 3)
    assert [dag["warnings"][0]["count"] for dag in sim.call("status")["dags"]] == [300] * 4
    assert most_work() <= AT_ONCE


def test_a_backfilled_task_with_many_events_feeds_work_that_stays_behind_live_work(simulate, most_work):
    @pw.asset(name="orders", schedule=pw.PartitionedAtRuntime())
    def orders(self, outlet_events):
        outlet_events[self].add_partitions(keys_from("2026-01-01", 100, HOUR))

    sim = simulate(orders, reader("hourly", orders, hours(HOUR)))
    sim.pause("hourly")
    sim.call("backfill", "orders", keys=["all"], force=True)
    assert states(sim, "hourly") == ["queued"] * 100
    sim.emit("orders", "2026-10-01T00:00")
    sim.resume("hourly")
    assert sim.ran("hourly")[0] == "2026-10-01T00"
    assert most_work() <= AT_ONCE


def test_a_deploy_over_many_waiting_partitions_goes_in_steps(simulate, most_work):
    sim = simulate(reader("hourly", ORDERS, hours()))
    sim.send("orders", keys_from("2026-01-01", 150, HOUR))
    sim.pause("hourly")
    sim.deploy(reader("hourly", ORDERS, hours(HOUR / 2)))
    assert {(each.received, each.required) for each in sim.partitions("hourly")} == {(1, 2)}
    assert most_work() <= AT_ONCE


def test_a_small_request_is_applied_before_its_reply_while_another_dag_catches_up(simulate, most_work):
    sim = simulate(reader("hourly", ORDERS, hours()), reader("small", pw.Asset("other"), hours(HOUR)))
    sim.call("emit", [{"asset": "orders", "key": key} for key in keys_from("2026-01-01", 100, HOUR)], settle=False)
    sim.engine.transact(fire_due)
    sim.call("emit", {"asset": "other", "key": "2026-01-01T00:00"}, settle=False)
    assert states(sim, "small") == ["queued"]
    assert 0 < len(sim.partitions("hourly")) < 100


def test_a_run_names_what_it_lacks_only_if_its_task_asks(simulate, monkeypatch):
    monkeypatch.setattr(limits, "STORED_MISSING", 1_500)
    named, print_slot, read = [], SlotMatcher.lay_out, []

    def lay_out(matcher, partition):
        layout = print_slot(matcher, partition)
        return replace(layout, label=lambda *member: named.append(member) or layout.label(*member))

    monkeypatch.setattr(SlotMatcher, "lay_out", lay_out)
    mapper = days(10 * SECOND, pw.MinimumCount(1))
    asking = reader("asking", pw.Asset("other"), mapper, body=lambda context: read.append(context["partition"].missing))
    sim = simulate(reader("daily", ORDERS, mapper), asking)
    sim.emit("orders", "2026-01-01T00:00:10")
    assert sim.call("runs", "daily")["items"][0]["partial"] and len(named) < 8_639
    sim.emit("other", "2026-01-01T00:00:10")
    slots = keys_from("2026-01-01", 8_640, 10 * SECOND)
    assert read == [{"other": slots[:1] + slots[2:]}] == [sim.runs("asking")[0].missing]


def minutes_of_a_day():
    window = pw.DayWindow(step=timedelta(minutes=10))
    printer = pw.StartOfHourMapper(output_format="%Y-%m-%dT%H:%M")
    return pw.FanOutMapper(
        upstream_mapper=pw.StartOfDayMapper(), window=window, downstream_mapper=printer, max_downstream_keys=200
    )


def test_one_wide_event_reaches_each_partition_once_in_steps(simulate, most_work, monkeypatch):
    monkeypatch.setattr(limits, "DOWNSTREAM_KEYS", 20)
    sim = simulate(reader("wide", ORDERS, minutes_of_a_day()))
    sim.call("emit", [{"asset": "orders", "key": "2026-01-05T00:00"}], settle=False)
    sim.engine.transact(fire_due)
    assert 0 < len(sim.partitions("wide")) < 144
    sim.restart()
    sim.advance(HOUR)
    assert [run.revision for run in sim.runs("wide")] == [1] * 144
    assert most_work() <= AT_ONCE


YEARLY = pw.Asset("yearly", period="year")
CHANGES_OF_A_YEAR = {
    "a correction": lambda sim: sim.call("emit", [{"asset": "yearly", "key": "2025"}], settle=False),
    "a retraction": lambda sim: sim.call("retract", "yearly", "wrong", ["2025"], settle=False),
    "a retracted stretch": lambda sim: sim.call(
        "retract", "yearly", "wrong", start="2025-01-01T00:00Z", end="2026-01-01T00:00Z", settle=False
    ),
}


@pytest.mark.parametrize("change", CHANGES_OF_A_YEAR.values(), ids=CHANGES_OF_A_YEAR)
def test_what_was_built_on_a_dropped_input_is_marked_in_steps(simulate, most_work, monkeypatch, change):
    monkeypatch.setattr(limits, "DOWNSTREAM_KEYS", 10)
    sim = simulate(periodic("weekly", YEARLY, "week"))
    sim.send("yearly", ["2023", "2024", "2025"])
    sim.deploy(periodic("weekly", pw.Asset("other", period="week"), "week"), YEARLY)
    change(sim)
    assert sum(partition.stale for partition in sim.partitions("weekly")) < 52
    sim.call("emit", [{"asset": "yearly", "key": "2023"}], settle=False)  # while the first is unfinished
    sim.restart()
    fresh = [
        partition.key for partition in sim.partitions("weekly") if partition.state == "success" and not partition.stale
    ]
    assert (len(fresh), {key[:4] for key in fresh}) == (52, {"2024"})
    assert most_work() <= AT_ONCE


def test_a_writers_end_rechecks_only_the_readers_of_latest_that_it_frees(simulate, monkeypatch):
    by_tenant = pw.Period("day", by=True)
    profiles = periodic("profiles", pw.Asset("signups", period=by_tenant), period=by_tenant)
    sim = simulate(
        profiles, periodic("report", pw.Asset("sales", period=by_tenant) & profiles.latest(), period=by_tenant)
    )
    sim.emit("signups", "first|2026-10-01")
    decided, decide = [], Partition.__init__
    monkeypatch.setattr(Partition, "__init__", lambda *given, **options: decided.append(1) or decide(*given, **options))

    def decisions(day, tenants):
        decided.clear()
        keys = [f"tenant-{number}|{day}" for number in range(tenants)]
        sim.call("emit", [{"asset": asset, "key": key} for asset in ("signups", "sales") for key in keys])
        return len(decided)

    assert decisions("2026-10-03", 40) <= 12 * decisions("2026-10-02", 4)
    assert states(sim, "report") == ["success"] * 44


def test_a_partition_is_freed_without_a_garbage_collection(simulate):
    sim = simulate(reader("hourly", ORDERS, hours()))
    with sim.engine.read() as tx:
        partition = Partition.of(tx, tx.registry.graph.dags["hourly"], "2026-10-06T09")
        assert partition.inputs.member_status("orders").missing
        reference = weakref.ref(partition)
        del partition
        assert reference() is None


@pytest.mark.parametrize(("cap", "is_quick"), [(None, True), (10, True), (30_000, False)])
def test_a_key_that_may_feed_thousands_is_not_placed_on_the_event_loop(simulate, cap, is_quick):
    mapper = pw.FanOutMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.DayWindow(), max_downstream_keys=cap)
    graph = simulate(reader("wide", ORDERS, mapper)).engine.registry.graph
    assert is_quick_to_place({"asset": "orders", "key": "2026-10-05"}, graph) is is_quick


def test_a_custom_mapper_is_asked_again_about_a_wide_key(simulate, monkeypatch):
    monkeypatch.setattr(limits, "DOWNSTREAM_KEYS", 2)
    monkeypatch.setattr(ToTenants, "tenants", ["a", "b", "c"])
    sim = simulate(reader("wide", ORDERS, ToTenants(max_downstream_keys=10)))
    sim.emit("orders", "all")
    ToTenants.tenants.append("d")
    sim.emit("orders", "all")
    assert [partition.key for partition in sim.partitions("wide")] == ["a", "b", "c", "d"]
