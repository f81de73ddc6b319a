"""Waiving a stretch of an asset for all its readers, and taking waivers of both kinds back."""

from datetime import datetime

import pytest

import partwise as pw
from partwise import limits
from partwise.errors import Conflict, InvalidValue
from tests.support.amending import UPHEAVALS, prune_and_replay
from tests.support.chains import DAY as MONDAY
from tests.support.chains import MIDDLE, SHIFTS, chain, is_green, stale
from tests.support.periods import BY_ANY, BY_REGION, DAY, MINUTE, RATES, SALES, USAGE, october, states
from tests.support.pipelines import dates_from, periodic, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, fire_timers_once, hourly

A_WHILE = 10 * MINUTE
SEVEN, EIGHT = "2026-10-06T07", "2026-10-06T08"
OUTAGE = {"asset": "orders", "start": at("07:00"), "end": at("09:30")}
TWO_DAYS = {"start": "2026-10-02T00:00Z", "end": "2026-10-04T00:00Z"}


@pytest.fixture(params=UPHEAVALS)
def upheaval(request):
    return UPHEAVALS[request.param]


def test_it_opens_the_empty_partitions_and_excuses_part_of_the_next(simulate, upheaval):
    sim = simulate(hourly())
    sim.waive(**OUTAGE)
    upheaval(sim)
    assert states(sim, "hourly") == {SEVEN: "success", EIGHT: "success"}
    sim.send("orders", SLOTS[6:])
    assert sim.progress("hourly", HOUR) == ("success", 6, 6, 12)


def test_two_waivers_that_meet_in_a_slot_excuse_it(simulate, upheaval):
    sim = simulate(hourly())
    sim.waive(asset="orders", start=at("09:00"), end=at("09:32"))
    upheaval(sim)
    sim.waive(asset="orders", start=at("09:32"), end=at("10:00"))
    assert sim.progress("hourly", HOUR) == ("success", 0, 12, 12)


@pytest.mark.parametrize(
    ("dag", "keys"),
    [
        (periodic("read", SALES), october(2, 3)),
        (periodic("read", SALES.last(2)), october(3)),
        (periodic("read", SALES.shift(-1)), october(3, 4)),
        (periodic("read", SALES, BY_REGION), [f"{each}|{day}" for each in ("eu", "us") for day in october(2, 3)]),
        (reader("read", SALES), october(2, 3)),
        (reader("read", pw.Asset("sales"), pw.StartOfDayMapper()), october(2, 3)),
        (periodic("read", SALES, start_date=datetime(2026, 10, 2), depends_on_past=True), october(2, 3)),
    ],
    ids=["period", "trailing", "shifted", "values", "text", "time mapper", "past"],
)
def test_it_runs_the_empty_partitions_of_each_kind_of_reader(simulate, dag, keys):
    sim = simulate(dag)
    sim.waive(asset="sales", **TWO_DAYS)
    assert sorted(sim.ran("read")) == keys
    sim.unwaive(asset="sales")
    assert stale(sim, "read") == {"read": keys}


def test_it_holds_for_values_that_appear_later(simulate, upheaval):
    sim = simulate(periodic("bill", USAGE & RATES, BY_ANY))
    sim.emit("usage", "old|2026-10-02")
    sim.waive(asset="rates", **TWO_DAYS)
    upheaval(sim)
    sim.emit("usage", "new|2026-10-02")
    assert sim.ran("bill") == ["old|2026-10-02", "new|2026-10-02"]


def test_it_holds_for_a_later_reader_after_pruning(simulate):
    sim = simulate(ORDERS)
    sim.waive(**OUTAGE)
    sim.advance(DAY)
    sim.prune(keep_days=0)
    sim.deploy(hourly())
    sim.send("orders", SLOTS[6:])
    assert states(sim, "hourly") == {SEVEN: "skipped", EIGHT: "skipped", HOUR: "success"}


def test_data_that_comes_after_all_is_late(simulate):
    sim = simulate(hourly())
    sim.waive(**OUTAGE)
    sim.emit("orders", f"{EIGHT}:05")
    sim.advance(A_WHILE)
    assert (sim.ran("hourly"), sim.progress("hourly", EIGHT)) == ([SEVEN, EIGHT, EIGHT], ("success", 1, 11, 12))


def test_it_mends_a_retraction(simulate, upheaval):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    sim.retract(**OUTAGE)
    sim.advance(A_WHILE)
    upheaval(sim)
    sim.waive(**OUTAGE)
    sim.advance(A_WHILE)
    assert sim.progress("hourly", HOUR) == ("success", 6, 6, 12) and is_green(sim, "hourly", HOUR)


def test_it_lets_readers_run_past_a_failed_member_until_it_is_undone(simulate, upheaval):
    sim = simulate(*chain(broken := set()))
    sim.send("orders", SHIFTS[:2])
    broken.add(MIDDLE)
    sim.rerun("hourly", MIDDLE)
    sim.emit("orders", SHIFTS[2])
    assert sim.ran("daily") == []
    sim.waive(asset="hourly", start=f"{SHIFTS[1]}Z", end=f"{SHIFTS[2]}Z")
    upheaval(sim)
    assert sim.ran("report") == [MONDAY]
    sim.unwaive(asset="hourly")
    assert sim.partition("daily", MONDAY).missing == {"hourly": [SHIFTS[1]]}


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ({"start": at("09:00"), "end": at("10:01")}, "has not come"),
        ({"start": at("09:00")}, "end"),
        ({}, "needs a stretch"),
        ({"start": "2020-01-01T00:00Z", "end": at("09:00")}, "more than 10,000"),
        ({"dag_id": "hourly", "key": HOUR, "start": at("09:00"), "end": at("10:00")}, "one of the two"),
    ],
)
def test_a_wrong_request_is_refused(simulate, what, message):
    sim = simulate(hourly())
    with pytest.raises(InvalidValue, match=message):
        sim.waive(asset="orders", **what)
    assert sim.partitions("hourly") == []


def test_it_goes_in_steps_that_outlast_a_restart(simulate, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 3)
    sim = simulate(periodic("copy", SALES))
    sim.call("waive_asset", "sales", "down", "2026-09-01T00:00Z", "2026-09-15T00:00Z", settle=False)
    assert 0 < len(sim.partitions("copy")) <= 3
    fire_timers_once(sim)
    sim.restart()
    assert sim.ran("copy") == dates_from("2026-09-01", 14)


# Undoing


def test_undoing_part_of_it_is_a_retraction_of_that_part(simulate, upheaval):
    sim = simulate(hourly(), reader("report", pw.Asset("hourly")))
    sim.waive(**OUTAGE)
    sim.unwaive(asset="orders", start=at("08:30"), end=at("10:00"))
    upheaval(sim)
    sim.advance(A_WHILE)
    assert stale(sim, "hourly", "report") == {"hourly": [EIGHT], "report": [EIGHT]}
    assert sim.progress("hourly", EIGHT) == ("success", 0, 6, 12)
    sim.emit("orders", start=at("08:30"), end=at("09:00"))
    sim.advance(A_WHILE)
    assert (stale(sim, "hourly", "report"), sim.ran("report")) == ({}, [SEVEN, EIGHT, EIGHT])
    assert [each["action"] for each in sim.call("audit")["items"]] == ["waive", "unwaive"]


def test_a_partition_lists_only_the_waivers_that_stand(simulate):
    sim = simulate(hourly())
    sim.waive(**OUTAGE, reason="mistaken")
    sim.unwaive(asset="orders", start=at("08:00"), end=at("09:00"))
    sim.waive(asset="orders", start=at("08:00"), end=at("08:30"), reason="down")
    listed = [[each["reason"] for each in sim.call("why", "hourly", key)["waivers"]] for key in (SEVEN, EIGHT)]
    assert listed == [["mistaken"], ["down"]]


def test_undoing_it_outlasts_pruning(simulate):
    sim = simulate(hourly())
    sim.waive(**OUTAGE)
    sim.unwaive(asset="orders")
    sim.advance(DAY)
    prune_and_replay(sim)
    sim.send("orders", SLOTS[6:])
    assert (stale(sim, "hourly"), sim.ran("hourly")) == ({"hourly": [SEVEN, EIGHT]}, [SEVEN, EIGHT])


@pytest.mark.parametrize("waiver", [{"dag_id": "hourly", "key": HOUR}, OUTAGE], ids=["partition", "asset"])
def test_undoing_marks_a_pruned_partition(simulate, waiver):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[6:])
    sim.waive(**waiver)
    sim.advance(DAY)
    prune_and_replay(sim)
    sim.unwaive(**waiver)
    assert sim.partition("hourly", HOUR).stale


def test_undoing_a_partitions_waiver_holds_what_follows(simulate, upheaval):
    sim = simulate(hourly(), reader("report", pw.Asset("hourly")))
    sim.send("orders", SLOTS[1:])
    sim.waive("hourly", HOUR)
    sim.unwaive("hourly", HOUR, reason="it was only slow")
    upheaval(sim)
    sim.advance(A_WHILE)
    assert [cause.key for cause in sim.why("report", HOUR)] == SLOTS[:1]
    assert sim.call("audit")["items"][-1]["detail"] == {"asset": "orders", "reason": "it was only slow"}
    sim.emit("orders", SLOTS[0])
    sim.advance(A_WHILE)
    assert sim.ran("report") == [HOUR] * 2 and is_green(sim, "report", HOUR)


@pytest.mark.parametrize("waiver", [{"dag_id": "hourly", "key": HOUR}, OUTAGE], ids=["partition", "asset"])
def test_undoing_withdraws_a_queued_run(simulate, waiver):
    sim = simulate(hourly())
    sim.pause("hourly")
    sim.send("orders", SLOTS[6:])
    sim.waive(**waiver)
    sim.unwaive(**waiver)
    sim.resume("hourly")
    assert sim.runs("hourly") == []


@pytest.mark.parametrize("waiver", [{"dag_id": "hourly", "key": HOUR}, OUTAGE], ids=["partition", "asset"])
def test_undoing_changes_nothing_once_the_data_has_come(simulate, waiver):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[6:])
    sim.waive(**waiver)
    sim.send("orders", SLOTS[:6])
    sim.advance(A_WHILE)
    sim.unwaive(**waiver)
    assert is_green(sim, "hourly", HOUR)


def test_undoing_one_inputs_waiver_leaves_the_other(simulate):
    sim = simulate(periodic("priced", SALES & RATES))
    sim.waive("priced", "2026-10-02")
    sim.unwaive("priced", "2026-10-02", asset="rates")
    assert sim.partition("priced", "2026-10-02").missing == {"rates": october(2)}


def test_undoing_the_waiver_of_a_past_makes_it_wait_for_that(simulate):
    sim = simulate(periodic("balance", SALES, start_date=datetime(2026, 10, 1), depends_on_past=True))
    sim.send("sales", october(2, 3))
    sim.waive("balance", "2026-10-02")
    sim.unwaive("balance", "2026-10-02")
    sim.advance(A_WHILE)
    assert stale(sim, "balance") == {"balance": october(2, 3)}
    sim.emit("sales", "2026-10-01")
    sim.advance(A_WHILE)
    assert (sim.ran("balance"), stale(sim, "balance")) == (october(2, 3, 1, 2, 3), {})


def test_undoing_the_wrong_kind_names_the_right_one(simulate):
    sim = simulate(hourly())
    with pytest.raises(Conflict, match="partwise waive DAG KEY --undo"):
        sim.unwaive(asset="orders")
    sim.waive(**OUTAGE)
    with pytest.raises(Conflict, match="partwise waive --asset orders"):
        sim.unwaive("hourly", EIGHT)
