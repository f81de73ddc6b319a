from datetime import UTC, datetime

import pytest

import partwise as pw
from partwise.errors import Conflict
from tests.support.pipelines import days, hours, keys_from, reader
from tests.support.scenes import (
    HOUR,
    MINUTE,
    ORDERS,
    SLOTS,
    at,
    counts,
    deploy_only,
    emit_only,
    fire_timers_once,
    hourly,
    take,
)


@pytest.mark.parametrize(("catchup", "state"), [(False, "skipped"), (True, "success")])
def test_a_new_dag_counts_history_and_runs_it_only_with_catchup(simulate, catchup, state):
    sim = simulate(ORDERS)
    sim.emit("orders", "2026-10-06T07:00", complete_through=at("09:30"))
    sim.deploy(hourly(catchup=catchup))
    assert [each.state for each in sim.partitions("hourly")] == [state, state, "waiting"]
    sim.send("orders", SLOTS[6:])
    assert sim.progress("hourly", HOUR) == ("success", 6, 6, 12)


def test_time_before_the_start_date_is_skipped_even_with_catchup(simulate):
    sim = simulate(hourly(catchup=True, start_date=datetime(2026, 10, 6, 9, tzinfo=UTC)))
    sim.send("orders", keys_from("2026-10-06T08:00", 24))
    assert [each.state for each in sim.partitions("hourly")] == ["skipped", "success"]


def test_a_changed_step_reworks_waiting_partitions_and_leaves_those_that_ran(simulate):
    sim = simulate(hourly())
    sim.send("orders", keys_from("2026-10-06T08:00", 12) + SLOTS[::2])
    sim.deploy(hourly(hours(10 * MINUTE)))
    sim.advance(MINUTE)
    assert sim.ran("hourly") == ["2026-10-06T08", HOUR]
    assert [(each.received, each.required, each.stale) for each in sim.partitions("hourly")] == [
        (12, 12, False),
        (6, 6, False),
    ]


def test_partitions_that_the_new_mapper_never_prints_go_away(simulate):
    sim = simulate(hourly())
    sim.emit("orders", SLOTS[0])
    sim.deploy(hourly(days()))
    assert [(each.key, each.received) for each in sim.partitions("hourly")] == [("2026-10-06", 1)]


def test_the_same_definitions_touch_nothing_and_bad_ones_change_nothing(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[:11])
    version = sim.engine.registry.version
    sim.deploy(hourly())
    with pytest.raises(ValueError, match=r"(?i)cycle"):
        sim.deploy(reader("a", pw.Asset("b")), reader("b", pw.Asset("a")))
    sim.emit("orders", SLOTS[11])
    assert (sim.engine.registry.version, sim.ran("hourly")) == (version, [HOUR])


def test_a_long_replay_survives_a_restart_and_a_second_deploy_and_loses_no_live_event(simulate):
    other = reader("other", pw.Asset("clicks"))
    sim = simulate(hourly(hours(MINUTE)), other)
    sim.send("orders", keys_from("2026-09-01T00:00", 12 * 200))
    deploy_only(sim, hourly(hours(10 * MINUTE)), other)
    fire_timers_once(sim)
    with pytest.raises(Conflict, match="worked out again"):
        sim.trigger("hourly", HOUR, force=True)
    emit_only(sim, "orders", SLOTS)
    emit_only(sim, "clicks", ["eu"])
    assert [each.dag for each in take(sim, 5)] == ["other"]
    deploy_only(sim, hourly(), other)
    fire_timers_once(sim)
    sim.pause("hourly")
    sim.restart()
    assert counts(sim, "hourly") == {"queued": 201}
    assert {(each.received, each.required) for each in sim.partitions("hourly")} == {(12, 12)}


def test_a_new_deadline_applies_to_partitions_that_already_wait(simulate):
    sim = simulate(hourly())
    sim.emit("orders", SLOTS[0])
    sim.advance(30 * MINUTE)
    sim.deploy(hourly(overdue_after=10 * MINUTE))
    assert sim.partition("hourly", HOUR).overdue
    sim.deploy(hourly())
    assert not sim.partition("hourly", HOUR).overdue


def test_a_dag_that_comes_back_does_the_rerun_that_it_owed(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.emit("orders", SLOTS[0])
    sim.deploy(ORDERS)
    sim.advance(5 * MINUTE)
    sim.deploy(hourly())
    sim.advance(MINUTE)
    assert (sim.ran("hourly"), counts(sim, "hourly")) == ([HOUR, HOUR], {"success": 1})


class Shards(pw.Window):
    listed = ()

    def to_upstream(self, _):
        return list(self.listed)


def whole(monkeypatch, *shards):
    monkeypatch.setattr(Shards, "listed", shards)
    return reader("whole", ORDERS, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=Shards()))


@pytest.mark.parametrize(("shards", "missing"), [("ac", ["c"]), ("bcd", ["c", "d"]), ("ab", None)])
def test_a_custom_window_that_lists_other_members_is_counted_again(simulate, monkeypatch, shards, missing):
    sim = simulate(whole(monkeypatch, "b", "c"))
    sim.send("orders", ["a", "b"])
    sim.deploy(whole(monkeypatch, *shards))
    assert sim.partition("whole", "all").missing.get("orders") == missing
    assert sim.ran("whole") == ([] if missing else ["all"])


@pytest.mark.parametrize("has_run", [False, True])
def test_so_is_one_that_changes_with_no_deploy(simulate, monkeypatch, has_run):
    sim = simulate(whole(monkeypatch, "b", "c"))
    sim.send("orders", ["b", "c"][: 1 + has_run])
    whole(monkeypatch, "a", "c")
    sim.restart()
    sim.emit("orders", "c")
    sim.advance(2 * MINUTE)
    assert sim.partition("whole", "all").missing == {"orders": ["a"]}
    assert [run.partial for run in sim.runs("whole")] == [False, True] * has_run
