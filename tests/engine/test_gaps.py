"""Watermarks that pass many empty partitions, and time that has not come."""

import shlex
from datetime import timedelta

import pytest

import partwise as pw
from partwise import limits
from tests.support.pipelines import days, hours, keys_from, reader
from tests.support.scenes import MINUTE, ORDERS, at, counts, hourly, take

HOUR = 60 * MINUTE


def codes(receipt):
    return [warning.code for warning in receipt.warnings]


@pytest.mark.parametrize(("empty", "expected"), [(100, []), (101, ["long_gap"])])
def test_a_long_gap_warns_and_runs_behind_live_work(simulate, empty, expected):
    sim = simulate(hourly())
    sim.pause("hourly")
    first, *_, last = keys_from("2026-10-01T00:00", empty + 2, HOUR)
    sim.send("orders", [first, last])
    assert codes(sim.emit("orders", complete_through=f"{last[:13]}:59:59Z")) == expected
    sim.send("orders", keys_from(last, 12))
    sim.call("resume", "hourly", settle=False)
    assert [each.partition_key for each in take(sim, 2)] == [first[:13], last[:13] if expected else "2026-10-01T01"]
    assert sum(counts(sim, "hourly").values()) == empty + 2


def test_a_key_from_1970_opens_none_of_its_gap_and_the_printed_command_runs_it(simulate):
    sim = simulate(hourly())
    sim.send("orders", ["1970-01-01T00:00", "2026-10-06T07:00"])
    (warning,) = sim.emit("orders", complete_through=at("10:00")).warnings
    assert sim.ran("hourly") == ["1970-01-01T00", "2026-10-06T07", "2026-10-06T08", "2026-10-06T09"]
    *_, first, _, last = shlex.split(warning.message.rpartition(": ")[2])
    assert (warning.code, first, last) == ("long_gap", "1970-01-01T01:00:00Z", at("06:00"))
    sim.pause("hourly")
    sim.call("cancel_backfill", sim.call("backfill", "hourly", first=first, last=last)["id"])
    sim.resume("hourly")
    sim.backfill("hourly", first, "1970-01-01T02")
    assert sim.ran("hourly")[4:] == ["1970-01-01T01", "1970-01-01T02"]


def test_a_new_dag_and_a_gap_beyond_the_first_step_are_treated_alike(simulate, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 3)
    sim = simulate(hourly())
    sim.send("orders", keys_from("2020-01-01T00:00", 10, HOUR))
    assert codes(sim.emit("orders", complete_through=at("09:30"))) == ["long_gap"]
    sim.deploy(hourly(), reader("other", ORDERS, hours()))
    assert (counts(sim, "hourly"), counts(sim, "other")) == (
        {"success": 10, "waiting": 1},
        {"skipped": 10, "waiting": 1},
    )


def test_no_printed_command_covers_a_slot_that_has_not_ended(simulate):
    first = hourly(hours(15 * MINUTE))
    sim = simulate(first, reader("daily", first, days()), now=at("08:35"))
    sim.emit("orders", start=at("00:00"), end=at("08:00"))
    missing, to_come = sim.call("why", "daily", "2026-10-06")["causes"]
    assert missing["commands"] == [
        f"partwise emit orders --start {at('08:00')} --end {at('08:30')}",
        "partwise waive hourly 2026-10-06T08 --member 2026-10-06T08:00:00 --member 2026-10-06T08:15:00 --reason WHY",
    ]
    assert (to_come["kind"], to_come["key"], to_come["count"]) == ("not_due", "2026-10-06T08:30:00", 62)
    assert to_come["commands"] == []


class EightHours(pw.Window):
    def to_upstream(self, day):
        return [day + number * timedelta(hours=8) for number in range(3)]


@pytest.mark.parametrize(
    ("mapper", "kinds"),
    [
        (pw.StartOfDayMapper(), ["not_due"]),
        (
            pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=EightHours()),
            ["missing", "not_due", "not_due"],
        ),
    ],
)
def test_nor_a_member_that_is_no_slot(simulate, mapper, kinds):
    sim = simulate(reader("daily", ORDERS, mapper))
    assert [cause.kind for cause in sim.why("daily", "2026-10-06")] == kinds


@pytest.mark.parametrize(
    ("options", "latest", "too_late"),
    [
        ({}, "10:10", "10:11"),
        ({"period": "hour"}, "11:00", "11:01"),
        ({"period": "5m"}, "10:05", "10:06"),
        ({"ahead": timedelta(hours=2)}, "12:10", "12:11"),
        ({"period": "hour", "ahead": timedelta(minutes=150)}, "13:00", "13:01"),
    ],
)
def test_a_final_stretch_may_not_finish_time_that_has_not_begun(simulate, options, latest, too_late):
    sim = simulate(pw.Asset("prices", **options))
    with pytest.raises(ValueError, match=rf"may reach 2026-10-06T{latest}.*Asset\(ahead="):
        sim.emit("prices", start=at("09:00"), end=at(too_late))
    sim.emit("prices", start=at("09:00"), end=at(too_late), final=False)
    sim.emit("prices", start=at("09:00"), end=at(latest))
    assert len(sim.events("prices")) == 2
