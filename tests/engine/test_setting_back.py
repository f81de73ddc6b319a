"""Setting a watermark back, and what that does to the partitions that it had excused."""

import pytest

import partwise as pw
from partwise import limits
from partwise.errors import Conflict, InvalidValue
from tests.support.amending import UPHEAVALS, prune_and_replay
from tests.support.chains import is_green, stale
from tests.support.periods import BY_ANY, DAY, MINUTE, RATES, USAGE, states
from tests.support.pipelines import keys_from, periodic, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, fire_timers_once, hourly

A_WHILE = 10 * MINUTE
SIX, SEVEN, EIGHT = (f"2026-10-06T0{hour}" for hour in (6, 7, 8))


@pytest.fixture(params=UPHEAVALS)
def upheaval(request):
    return UPHEAVALS[request.param]


def after_a_wrong_watermark(simulate, *more, **options):
    """Hours 06 and 08 have all their data, and 07 and 09 have none."""
    sim = simulate(hourly(**options), *more)
    sim.send("orders", keys_from(f"{SIX}:00", 12) + keys_from(f"{EIGHT}:00", 12))
    sim.emit("orders", complete_through=at("10:00"))
    return sim


def test_only_what_it_had_excused_is_stale_and_a_later_watermark_reruns_that(simulate, upheaval):
    sim = after_a_wrong_watermark(simulate, reader("report", pw.Asset("hourly")))
    sim.retract("orders", complete_through=at("07:30"))
    upheaval(sim)
    sim.advance(A_WHILE)
    assert stale(sim, "hourly", "report") == {"hourly": [SEVEN, HOUR], "report": [SEVEN, HOUR]}
    assert (sim.progress("hourly", SEVEN), len(sim.ran("hourly"))) == (("success", 0, 6, 12), 4)
    sim.emit("orders", complete_through=at("08:00"))
    assert sim.ran("hourly")[4:] == [SEVEN]
    sim.emit("orders", complete_through=at("10:00"))
    sim.advance(A_WHILE)
    assert (stale(sim, "hourly", "report"), sim.ran("report")[4:]) == ({}, [SEVEN, HOUR])


def test_a_slot_that_was_only_touched_is_open_again(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[:-1])
    sim.emit("orders", SLOTS[-1], final=False, complete_through=at("10:00"))
    sim.retract("orders", complete_through=at("09:55"))
    assert (stale(sim, "hourly"), sim.partition("hourly", HOUR).missing) == ({"hourly": [HOUR]}, {"orders": SLOTS[-1:]})


def test_queued_runs_are_withdrawn_and_queued_again_by_a_later_watermark(simulate, upheaval):
    sim = simulate(hourly())
    sim.pause("hourly")
    sim.emit("orders", f"{SEVEN}:00", complete_through=at("10:00"))
    sim.retract("orders", complete_through=at("08:00"))
    upheaval(sim)
    sim.resume("hourly")
    assert sim.ran("hourly") == [SEVEN]
    sim.emit("orders", complete_through=at("10:00"))
    assert sim.ran("hourly") == [SEVEN, EIGHT, HOUR]


def test_below_the_first_watermark_it_is_as_if_that_had_not_come(simulate, upheaval):
    sim = simulate(hourly())
    sim.emit("orders", complete_through=at("10:00"))
    sim.retract("orders", complete_through=at("07:00"))
    upheaval(sim)
    sim.emit("orders", complete_through=at("09:00"))
    assert is_green(sim, "hourly", SEVEN) and is_green(sim, "hourly", EIGHT)
    assert stale(sim, "hourly") == {"hourly": [HOUR]}


def test_a_shared_input_is_set_back_for_every_value(simulate, upheaval):
    sim = simulate(periodic("bill", USAGE & RATES, BY_ANY))
    sim.emit("rates", "2026-10-01", complete_through="2026-10-04T00:00Z")
    sim.emit("usage", "old|2026-10-03")
    sim.retract("rates", complete_through="2026-10-02T00:00Z")
    upheaval(sim)
    sim.emit("usage", "new|2026-10-03")
    assert (stale(sim, "bill"), sim.ran("bill")) == ({"bill": ["old|2026-10-03"]}, ["old|2026-10-03"])
    sim.emit("rates", complete_through="2026-10-04T00:00Z")
    sim.advance(A_WHILE)
    assert (stale(sim, "bill"), len(sim.ran("bill"))) == ({}, 3)


@pytest.fixture
def two_writers(simulate):
    sim = simulate(hourly(asset=pw.Asset("orders", writers=["a", "b"])))
    sim.emit("orders", f"{SEVEN}:00")
    sim.emit("orders", writer="a", complete_through=at("10:00"))
    sim.emit("orders", writer="b", complete_through=at("09:00"))
    return sim


def test_one_writer_holds_the_asset_back_until_it_reports_again(two_writers):
    sim = two_writers
    sim.retract("orders", complete_through=at("08:00"), writer="a")
    sim.emit("orders", writer="b", complete_through=at("10:00"))
    sim.advance(A_WHILE)
    assert stale(sim, "hourly") == {"hourly": [EIGHT]}
    sim.emit("orders", writer="a", complete_through=at("10:00"))
    assert sim.ran("hourly") == [SEVEN, EIGHT, EIGHT, HOUR]


def test_a_writer_that_was_ahead_changes_no_partition(two_writers):
    sim = two_writers
    effect = sim.call("retract", "orders", "a wrong clock", complete_through=at("09:00"), writer="a")
    assert (effect["affected"], "Another writer" in effect["warnings"][0]) == ({}, True)
    sim.emit("orders", writer="b", complete_through=at("10:00"))
    assert (stale(sim, "hourly"), sim.ran("hourly")) == ({}, [SEVEN, EIGHT])


def test_with_no_writer_named_all_are_set_back(two_writers):
    sim = two_writers
    sim.retract("orders", complete_through=at("08:00"))
    sim.emit("orders", writer="b", complete_through=at("10:00"))
    sim.advance(A_WHILE)
    assert stale(sim, "hourly") == {"hourly": [EIGHT]}
    assert (
        sim.call("audit")["items"][-1]["detail"].items()
        >= {"complete_through": at("08:00"), "was": at("09:00")}.items()
    )


def test_it_never_moves_a_watermark_on(two_writers):
    with pytest.raises(Conflict, match="nothing to set back"):
        two_writers.retract("orders", complete_through=at("09:30"), writer="b")
    with pytest.raises(InvalidValue, match="writer"):
        two_writers.retract("orders", complete_through=at("08:00"), writer="c")


def test_it_outlasts_pruning(simulate):
    sim = after_a_wrong_watermark(simulate)
    sim.retract("orders", complete_through=at("07:00"))
    sim.emit("orders", complete_through=at("07:30"))
    sim.advance(DAY)
    prune_and_replay(sim)
    assert [sim.partition("hourly", key).excused for key in (SEVEN, HOUR)] == [6, 0]
    sim.send("orders", SLOTS)
    sim.advance(A_WHILE)
    assert stale(sim, "hourly") == {"hourly": [SEVEN]}


def test_it_marks_pruned_partitions_but_not_those_that_a_waiver_excuses(simulate):
    sim = after_a_wrong_watermark(simulate)
    sim.waive(asset="orders", start=at("09:00"), end=at("10:00"))
    sim.advance(DAY)
    prune_and_replay(sim)
    sim.retract("orders", complete_through=at("07:00"))
    assert stale(sim, "hourly") == {"hourly": [SEVEN]}


def test_a_later_reader_starts_from_where_it_was_set(simulate):
    sim = simulate(ORDERS)
    sim.emit("orders", f"{SIX}:00", complete_through=at("10:00"))
    sim.retract("orders", complete_through=at("08:00"))
    sim.deploy(hourly())
    assert states(sim, "hourly") == {SIX: "skipped", SEVEN: "skipped"}
    sim.emit("orders", complete_through=at("10:00"))
    assert sim.ran("hourly") == [EIGHT, HOUR]


def test_it_goes_in_steps_and_a_watermark_that_comes_meanwhile_follows_it(simulate, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 2)
    sim = simulate(hourly())
    sim.emit("orders", "2026-10-06T00:00", complete_through=at("10:00"))
    sim.call("retract", "orders", "a wrong clock", complete_through=at("01:00"), settle=False)
    sim.call("emit", {"asset": "orders", "complete_through": at("08:00")}, settle=False)
    fire_timers_once(sim)
    sim.restart()
    sim.advance(A_WHILE)
    assert (stale(sim, "hourly"), len(sim.ran("hourly"))) == ({"hourly": [EIGHT, HOUR]}, 10 + 7)
