from datetime import UTC, datetime

import pytest

import partwise as pw
from partwise.errors import InvalidValue
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, counts, emit_only, fire_timers_once, hourly, take


def test_a_watermark_opens_and_closes_quiet_hours_and_never_moves_back(simulate):
    sim = simulate(hourly())
    sim.emit("orders", "2026-10-06T07:10")
    sim.emit("orders", complete_through=at("09:30"))
    sim.emit("orders", complete_through=at("08:00"))
    assert [(each.state, each.received, each.excused) for each in sim.partitions("hourly")] == [
        ("success", 1, 11),
        ("success", 0, 12),
        ("waiting", 0, 6),
    ]


def test_the_slowest_writer_decides_once_all_have_reported(simulate):
    sim = simulate(hourly(asset=pw.Asset("orders", writers=["a", "b"])))
    sim.emit("orders", SLOTS[0], complete_through=at("10:00"), writer="a")
    assert sim.progress("hourly", HOUR) == ("waiting", 1, 0, 12)
    sim.emit("orders", complete_through=at("09:30"), writer="b")
    sim.emit("orders", complete_through=at("09:00"), writer="a")
    assert sim.progress("hourly", HOUR) == ("waiting", 1, 5, 12)
    with pytest.raises(InvalidValue, match="writer is missing"):
        sim.emit("orders", complete_through=at("10:00"))
    sim.emit("orders", complete_through=at("10:05"), writer="b")
    assert [each.state for each in sim.partitions("hourly")] == ["success"]


def test_before_the_first_watermark_touched_slots_finish_and_none_is_excused(simulate):
    sim = simulate(hourly())
    sim.emit("orders", complete_through=at("10:00"))
    assert sim.ran("hourly") == [HOUR]
    sim.emit("orders", "2026-10-06T05:00", final=False)
    assert sim.progress("hourly", "2026-10-06T05") == ("waiting", 1, 0, 12)
    assert len(sim.partitions("hourly")) == 2


def test_quiet_partitions_open_only_for_a_fixed_set_of_other_parts(simulate):
    fixed = reader("fixed", ORDERS, pw.ProductMapper(pw.AllowedKeyMapper(["eu", "us"]), hours()))
    sim = simulate(fixed, reader("free", ORDERS, pw.ProductMapper(pw.IdentityMapper(), hours())))
    sim.emit("orders", f"eu|{SLOTS[0]}", complete_through=at("10:00"))
    assert sorted(sim.ran("fixed")) == [f"eu|{HOUR}", f"us|{HOUR}"]
    assert sim.ran("free") == [f"eu|{HOUR}"]


def test_a_slot_across_the_hour_holds_both_hours_until_it_is_passed(simulate):
    sim = simulate(hourly(hours(25 * MINUTE, origin=datetime(2026, 10, 6, 8, tzinfo=UTC))))
    sim.emit("orders", "2026-10-06T08:00", complete_through=at("09:00"))
    assert sim.progress("hourly", "2026-10-06T08") == ("waiting", 1, 1, 3)
    sim.emit("orders", complete_through=at("09:15"))
    assert sim.ran("hourly") == ["2026-10-06T08"]
    assert sim.progress("hourly", HOUR) == ("waiting", 0, 1, 3)


def test_a_sliding_week_is_not_excused_for_days_before_the_first_data(simulate):
    window = pw.WeekWindow(direction=pw.Window.Direction.BACKWARD)
    sim = simulate(reader("week", ORDERS, pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=window)))
    sim.emit("orders", "2026-09-28")
    sim.emit("orders", complete_through=at("00:00"))
    assert sim.ran("week") == ["2026-10-04", "2026-10-05"]
    assert sim.partition("week", "2026-10-03").missing == {"orders": ["2026-09-27T00:00:00"]}


def test_a_jump_of_months_goes_in_steps_while_another_dag_runs(simulate):
    sim = simulate(hourly(), reader("other", pw.Asset("clicks")))
    sim.pause("hourly")
    sim.emit("orders", "2026-07-06T10:00")
    sim.call("emit", {"asset": "orders", "complete_through": at("10:00")}, settle=False)
    emit_only(sim, "clicks", ["eu"])
    assert [each.dag for each in take(sim, 5)] == ["other"]
    fire_timers_once(sim)
    assert 0 < counts(sim, "hourly")["queued"] <= 1_001
    sim.restart()
    assert counts(sim, "hourly") == {"queued": 92 * 24}
