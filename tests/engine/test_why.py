import shlex
from datetime import datetime

import pytest

import partwise as pw
from tests.support.chains import failing_for
from tests.support.pipelines import days, hours, keys_from, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, deploy_only, emit_only, fail, hourly, scheduled, take


def causes(sim, dag, key):
    return sim.call("why", dag, key, settle=False)["causes"]


def kinds(sim, dag, key):
    return [(cause["kind"], cause["commands"][-1:]) for cause in causes(sim, dag, key)]


def test_it_follows_the_graph_to_the_source_and_joins_gaps_across_hours(simulate):
    first = hourly()
    sim = simulate(first, reader("daily", first, days()))
    day = keys_from("2026-10-05T00:00", 288)
    sim.send("orders", day[:5] + day[6:30] + day[60:])
    single, gap = causes(sim, "daily", "2026-10-05")
    assert [step["key"] for step in single["path"]] == ["2026-10-05", "2026-10-05T00"]
    assert single["commands"] == [f"partwise emit orders {day[5]}", "partwise waive hourly 2026-10-05T00 --reason WHY"]
    assert (gap["key"], gap["last_key"], gap["count"]) == (day[30], day[59], 30)
    *words, start, _, end = gap["commands"][0].split()
    assert words == ["partwise", "emit", "orders", "--start"]
    assert [cause.key for cause in sim.why("daily", "2026-10-05")] == [day[5], *day[30:60]]
    sim.emit("orders", day[5])
    sim.emit("orders", start=start, end=end)
    assert (sim.ran("daily"), causes(sim, "daily", "2026-10-05")) == (["2026-10-05"], [])


def test_it_names_the_state_of_the_upstream_partition(simulate):
    first = reader("first", ORDERS, body=fail, max_active_runs=1)
    sim = simulate(first, reader("second", first))
    sim.emit("orders", "failed")
    assert kinds(sim, "second", "failed") == [("failed", ["partwise rerun first failed"])]
    emit_only(sim, "orders", ["a", "b"])
    (running,) = take(sim, 2)
    assert kinds(sim, "second", "a") == [("running", [f"partwise logs {running.run} --follow"])]
    assert "max_active_runs of 1" in causes(sim, "second", "b")[0]["message"]
    sim.pause("first")
    assert kinds(sim, "second", "b") == [("paused", ["partwise resume first"])]
    sim.call("cancel_partition", "first", "b")
    assert kinds(sim, "second", "b") == [("cancelled", ["partwise rerun first b"])]


def test_it_names_skipped_replaying_and_silent_producers(simulate):
    def elsewhere(context):
        context["outlet_events"][pw.Asset("first")].add_partitions("other")

    sim = simulate(ORDERS)
    sim.emit("orders", "old")
    first = reader("first", ORDERS, body=elsewhere)
    sim.deploy(first, reader("second", first))
    sim.emit("orders", "new")
    assert kinds(sim, "second", "old") == [("skipped", ["partwise trigger first old"])]
    assert kinds(sim, "second", "new") == [("not_emitted", ["partwise rerun first new"])]
    deploy_only(sim, first, reader("second", first & ORDERS))
    assert kinds(sim, "second", "old") == [("replaying", [])]


def test_it_tells_a_tick_to_come_from_one_that_never_ran(simulate):
    source = scheduled("orders", pw.CronPartitionTimetable("*/30 * * * *", timezone="UTC"))
    sim = simulate(source, hourly(hours(30 * MINUTE), source), now=at("09:10"))
    assert kinds(sim, "hourly", HOUR) == [("not_run", [f"partwise trigger orders {SLOTS[0]}"]), ("scheduled", [])]


def test_it_names_the_stalled_writer(simulate):
    sim = simulate(hourly(asset=pw.Asset("orders", writers=["a", "b"])))
    sim.emit("orders", SLOTS[0], complete_through=at("10:00"), writer="a")
    missing, writer = causes(sim, "hourly", HOUR)
    assert (missing["count"], writer["kind"]) == (11, "writer")
    assert "'b' of 'orders' has never reported" in writer["message"]
    sim.emit("orders", writer="b", complete_through=writer["commands"][0].split()[-1])
    assert sim.ran("hourly") == [HOUR]


def test_an_input_whose_alternative_has_come_is_no_cause(simulate):
    a, b, c = map(pw.Asset, "abc")
    sim = simulate(reader("mixed", (a | b) & c))
    sim.emit("a", "x")
    assert [cause.asset for cause in sim.why("mixed", "x")] == ["c"]
    assert [cause.asset for cause in sim.why("mixed", "y")] == ["a", "b", "c"]


def test_a_cancelled_wait_is_released_with_force(simulate):
    sim = simulate(hourly())
    sim.emit("orders", SLOTS[0])
    sim.call("cancel_partition", "hourly", HOUR)
    assert kinds(sim, "hourly", HOUR) == [("cancelled", [f"partwise trigger hourly {HOUR} --force"])]


def test_commands_quote_keys_for_a_shell(simulate):
    sim = simulate(reader("job", ORDERS))
    assert causes(sim, "job", "-a $b")[0]["commands"] == [
        "partwise emit -- orders '-a $b'",
        "partwise waive --reason WHY -- job '-a $b'",
    ]


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H", "%Y-%m-%d %H:%M", "%Y%m%dT%H%M", "%Y-%m-%dT%H:%M:%SZ"])
def test_it_finds_the_failed_hour_however_its_key_is_spelled(simulate, spelling):
    keys = [f"{datetime(2026, 10, 5, hour):{spelling}}" for hour in (0, 8, 16)]
    first = reader("first", ORDERS, body=failing_for({keys[1]}))
    sim = simulate(first, reader("daily", first, days(8 * 60 * MINUTE)))
    sim.send("orders", keys)
    assert kinds(sim, "daily", "2026-10-05") == [("failed", [shlex.join(["partwise", "rerun", "first", keys[1]])])]


def test_a_missing_key_is_spelled_as_its_neighbours_are(simulate):
    first = reader("first", ORDERS)
    sim = simulate(first, reader("daily", first, days(8 * 60 * MINUTE)))
    sim.send("orders", ["2026-10-05T00", "2026-10-05T16"])
    assert causes(sim, "daily", "2026-10-05")[0]["commands"][0] == "partwise emit orders 2026-10-05T08"


def test_a_queued_run_of_a_dag_that_replays_does_not_wait_for_a_worker(simulate):
    sim = simulate(reader("copy", ORDERS))
    emit_only(sim, "orders", "a")
    assert causes(sim, "copy", "a")[0]["message"].endswith("it waits for a worker.")
    deploy_only(sim, reader("copy", ORDERS | pw.Asset("refunds")))
    assert kinds(sim, "copy", "a") == [("replaying", [])]


def test_it_names_the_start_date_of_a_dag_with_no_partitions(simulate):
    with pw.DAG("export", schedule=pw.Asset("users"), start_date=datetime(2026, 10, 8)) as export:
        pw.task(lambda: None, task_id="copy")()
    sim = simulate(export)
    sim.emit("users")
    (waiting,) = sim.partitions("export")
    assert sim.why("export", waiting.key)[0].message.endswith("start_date, 2026-10-08T00:00:00Z.")
