import pytest

import partwise as pw
from partwise.errors import Conflict, InvalidValue
from tests.support import chains
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, hourly


def test_a_waiver_releases_one_dag_and_keeps_its_reason(simulate):
    sim = simulate(hourly(), reader("strict", ORDERS, hours()))
    sim.send("orders", SLOTS[:11])
    sim.waive("hourly", HOUR, ["2026-10-06T11:55+02:00"], reason="lost in transit")
    assert sim.progress("hourly", HOUR) == ("success", 11, 1, 12)
    assert (sim.runs("hourly")[0].partial, sim.runs("strict")) == (False, [])
    (waiver,) = sim.call("why", "hourly", HOUR)["waivers"]
    assert (waiver["reason"], waiver["members"][0]["key"]) == ("lost in transit", SLOTS[11])
    sim.emit("orders", SLOTS[11])
    sim.advance(MINUTE)
    assert (sim.progress("hourly", HOUR), sim.ran("hourly")) == (("success", 12, 0, 12), [HOUR, HOUR])


def test_a_bad_waiver_is_refused_by_name_and_leaves_nothing(simulate):
    sim = simulate(hourly())
    for arguments, message in [
        ({"members": [SLOTS[0], "2026-10-06T10:00"]}, "does not expect '2026-10-06T10:00'"),
        ({"members": ["2026-10-06T09:07"]}, "does not expect"),
        ({"asset": "order"}, "Did you mean 'orders'"),
        ({"reason": " "}, "reason is blank"),
    ]:
        with pytest.raises(InvalidValue, match=message):
            sim.waive("hourly", HOUR, **arguments)
    assert sim.partitions("hourly") == sim.call("audit")["items"] == []
    sim.emit("orders", SLOTS[0])
    with pytest.raises(Conflict, match="nothing to waive"):
        sim.waive("hourly", HOUR, [SLOTS[0]])


def test_a_waiver_keeps_its_time_when_the_step_changes(simulate):
    sim = simulate(hourly())
    sim.waive("hourly", HOUR, SLOTS[:3])
    for minutes, excused in [(1, 15), (10, 1), (30, 0), (5, 3)]:
        sim.deploy(hourly(hours(minutes * MINUTE)))
        assert sim.progress("hourly", HOUR) == ("waiting", 0, excused, 60 // minutes)


def test_a_waiver_stays_in_its_lane(simulate):
    regions = pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=pw.SegmentWindow(["eu", "us"]))
    sim = simulate(hourly(pw.ProductMapper(hours(30 * MINUTE), regions)))
    sim.waive("hourly", f"{HOUR}|all", [f"{SLOTS[0]}|eu", f"{SLOTS[6]}|eu"])
    sim.deploy(hourly(pw.ProductMapper(hours(60 * MINUTE), regions)))
    assert sim.partition("hourly", f"{HOUR}|all").missing == {"orders": [f"{SLOTS[0]}|us"]}


def test_a_dry_run_says_that_a_member_is_missing_because_its_run_failed(simulate):
    sim = simulate(*chains.chain({chains.MIDDLE}))
    sim.send("orders", chains.SHIFTS[:2])
    (warning,) = sim.call("waive", "daily", chains.DAY, "down", dry_run=True)["warnings"]
    assert f"hourly {chains.MIDDLE} failed in run" in warning
    assert sim.call("waive", "daily", chains.DAY, "down", [chains.SHIFTS[2]], dry_run=True)["warnings"] == []
