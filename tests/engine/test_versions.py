"""Versions on events: what is not late data, and how an unchanged result stops a cascade."""

from datetime import datetime

import pytest

import partwise as pw
from tests.support.amending import UPHEAVALS, Given, replay
from tests.support.chains import is_green, stale
from tests.support.periods import BY_ANY, DAY, MINUTE, RATES, SALES, USAGE, october
from tests.support.pipelines import hours, periodic, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, hourly, scheduled

A_WHILE = 10 * MINUTE
FIRST = "2026-10-01"


@pytest.fixture(params=UPHEAVALS)
def upheaval(request):
    return UPHEAVALS[request.param]


def giving(name, versions):
    """A task's body that gives each key its version in `versions`, which the test may change, or else "same"."""

    def body(context):
        keys = [each.key for each in context["partitions"]]
        context["outlet_events"][name].version = {key: versions.get(key, "same") for key in keys}

    return body


def send(sim, asset, keys, version):
    sim.call("emit", [{"asset": asset, "key": key, "version": version} for key in keys])


def test_a_repeat_in_another_spelling_is_stored_and_starts_nothing(simulate, upheaval):
    sim = simulate(hourly())
    send(sim, "orders", SLOTS, "a")
    upheaval(sim)
    sim.emit("orders", "2026-10-06T11:05+02:00", version="a")
    assert is_green(sim, "hourly", HOUR) and [each.version for each in sim.events("orders")] == ["a"] * 13


@pytest.mark.parametrize(
    "between",
    [
        {"key": SLOTS[0], "final": False},
        {"key": SLOTS[0]},
        {"key": SLOTS[0], "version": "b"},
        {"start": at("09:00"), "end": at("09:02")},
        {"key": "2026-10-06T09:01"},
    ],
    ids=["a touch", "no version", "another version", "a stretch", "off the grid"],
)
def test_other_data_in_between_makes_it_news(simulate, upheaval, between):
    sim = simulate(hourly())
    send(sim, "orders", SLOTS, "a")
    sim.emit("orders", **between)
    sim.advance(A_WHILE)
    upheaval(sim)
    sim.emit("orders", SLOTS[1], version="a")
    assert is_green(sim, "hourly", HOUR)
    sim.emit("orders", SLOTS[0], version="a")
    assert sim.partition("hourly", HOUR).stale


def test_a_change_and_its_repeat_in_one_request_are_news(simulate):
    sim = simulate(periodic("copy", SALES))
    sim.emit("sales", FIRST, version="a")
    send(sim, "sales", [FIRST, FIRST], "b")
    assert sim.partition("copy", FIRST).stale


def test_keys_that_fill_one_member_have_their_own_versions(simulate):
    sim = simulate(reader("daily", ORDERS, pw.StartOfDayMapper()))
    send(sim, "orders", [f"{FIRST}T03:00"] * 2, "a")
    sim.emit("orders", f"{FIRST}T03:00:00", version="a")
    assert is_green(sim, "daily", FIRST)
    sim.emit("orders", f"{FIRST}T04:00", version="a")
    assert sim.partition("daily", FIRST).stale


@pytest.mark.parametrize("what", [{"key": FIRST}, {"start": f"{FIRST}T06:00Z", "end": f"{FIRST}T07:00Z"}])
@pytest.mark.parametrize("dag", [periodic("copy", SALES), reader("copy", SALES)], ids=["span", "text"])
def test_after_a_retraction_the_same_version_is_news(simulate, upheaval, dag, what):
    sim = simulate(dag)
    sim.emit("sales", FIRST, version="a")
    sim.retract("sales", **what)
    sim.waive("copy", FIRST)
    sim.advance(A_WHILE)
    upheaval(sim)
    sim.emit("sales", FIRST, version="a")
    sim.advance(A_WHILE)
    assert sim.ran("copy") == [FIRST] * 3


@pytest.mark.parametrize("replayed", [False, True])
def test_it_is_known_after_pruning(simulate, replayed):
    sim = simulate(periodic("copy", SALES))
    sim.emit("sales", FIRST, version="a")
    sim.advance(DAY)
    sim.prune(keep_days=0)
    if replayed:
        replay(sim)
    sim.emit("sales", FIRST, version="a")
    assert is_green(sim, "copy", FIRST)
    sim.emit("sales", FIRST, version="b")
    assert sim.partition("copy", FIRST).stale


def test_a_value_that_appeared_later_knows_the_version_of_a_shared_input(simulate):
    sim = simulate(periodic("bill", USAGE & RATES, BY_ANY))
    sim.emit("rates", FIRST, version="a")
    sim.emit("usage", f"new|{FIRST}")
    sim.emit("rates", FIRST, version="a")
    assert is_green(sim, "bill", f"new|{FIRST}")


def test_a_later_run_is_given_the_newest_of_the_repeats(simulate):
    sim = simulate(periodic("copy", SALES, body=(given := Given(SALES))))
    for name in ("first", "second"):
        sim.emit("sales", FIRST, version="a", extra={"n": name})
    sim.rerun("copy", FIRST)
    assert given == {FIRST: ["second"]}


def test_a_dag_with_no_partitions_runs_whatever_the_version(simulate):
    sim = simulate(scheduled("each", ORDERS))
    for _ in range(2):
        sim.emit("orders", FIRST, version="a")
    assert len(sim.runs("each")) == 2


@pytest.mark.parametrize("event", [{"key": SLOTS[0], "final": False}, {"start": at("09:00"), "end": at("09:05")}])
def test_a_version_that_can_have_no_effect_warns(simulate, event):
    assert [each.code for each in simulate(hourly()).emit("orders", version="a", **event).warnings] == ["idle_version"]


# Versions that tasks give


def three_levels(versions, **options):
    clean = periodic("clean", SALES, body=giving("clean", versions), **options)
    total = periodic("total", clean.last(2))
    return clean, total, periodic("report", total)


def test_only_what_follows_a_changed_result_runs_again(simulate, upheaval):
    sim = simulate(*three_levels(versions := {}))
    sim.send("sales", october(1, 2, 3, 4))
    versions["2026-10-04"] = "changed"
    sim.send("sales", october(1, 2, 3, 4))
    upheaval(sim)
    assert stale(sim, "report") == {"report": october(2, 3, 4)}
    sim.advance(A_WHILE)
    assert (sim.ran("report"), stale(sim, "clean", "total", "report")) == (october(2, 3, 4, 4), {})


def test_in_a_batch_each_key_has_its_own(simulate):
    sim = simulate(*three_levels(versions := {}, batch=4))
    sim.send("sales", october(1, 2, 3, 4))
    versions[FIRST] = "changed"
    sim.send("sales", october(1, 2, 3, 4))
    sim.advance(A_WHILE)
    assert (len(sim.ran("clean")), sim.ran("report")) == (2, october(2, 3, 4, 2))
    assert [each.version for each in sim.events("clean")[4:]] == ["changed", "same", "same", "same"]


def test_a_mended_retraction_with_the_same_result_runs_nothing_below(simulate):
    sim = simulate(*three_levels({}))
    sim.send("sales", october(1, 2))
    sim.retract("sales", FIRST)
    sim.advance(A_WHILE)
    sim.emit("sales", FIRST)
    sim.advance(A_WHILE)
    assert sim.ran("total") == october(2) and is_green(sim, "report", "2026-10-02")


def test_partial_clears_all_the_way_down_without_a_run(simulate, upheaval):
    top = hourly(hours(policy=pw.MinimumCount(-1)), body=giving("hourly", {}))
    middle = reader("middle", top)
    sim = simulate(top, middle, reader("bottom", middle), reader("waits", middle & SALES))
    sim.send("orders", SLOTS[1:])
    assert sim.partition("bottom", HOUR).partial
    sim.emit("orders", SLOTS[0])
    sim.advance(A_WHILE)
    upheaval(sim)
    sim.emit("sales", HOUR)
    assert all(is_green(sim, dag, HOUR) and sim.ran(dag) == [HOUR] for dag in ("middle", "bottom", "waits"))


def test_a_reader_that_missed_members_of_its_own_stays_partial(simulate):
    clean = periodic("clean", SALES, body=giving("clean", {}))
    sim = simulate(clean, periodic("total", clean.last(2).wait(pw.MinimumCount(1))))
    for _ in range(2):
        sim.emit("sales", FIRST)
        sim.advance(A_WHILE)
    assert [(each.partial, each.stale) for each in sim.partitions("total")] == [(True, False)] * 2


@pytest.mark.parametrize(("changed", "again"), [((), (1,)), ((1,), (1, 2)), ((1, 2), (1, 2, 3))])
def test_a_correction_stops_flowing_forward_at_an_unchanged_result(simulate, upheaval, changed, again):
    body = giving("balance", versions := {})
    sim = simulate(periodic("balance", SALES, body=body, start_date=datetime(2026, 10, 1), depends_on_past=True))
    sim.send("sales", october(1, 2, 3, 4))
    upheaval(sim)
    versions.update(dict.fromkeys(october(*changed), "changed"))
    sim.emit("sales", FIRST)
    sim.advance(A_WHILE)
    assert (sim.ran("balance")[4:], stale(sim, "balance")) == (october(*again), {})


def test_after_a_replay_a_changed_past_is_news_for_a_partition_that_no_event_feeds(simulate):
    body = giving("balance", versions := {})
    sim = simulate(periodic("balance", SALES, body=body, start_date=datetime(2026, 10, 1), depends_on_past=True))
    sim.emit("sales", FIRST, complete_through="2026-10-03T00:00Z")
    replay(sim)
    versions[FIRST] = "changed"
    sim.emit("sales", FIRST)
    sim.advance(A_WHILE)
    assert sim.ran("balance") == october(1, 2, 1, 2)


@pytest.mark.parametrize(
    ("version", "message"), [({"2026-10-09": "a"}, "does not emit"), (["a"], "version"), ("", "version")]
)
def test_a_wrong_version_fails_the_task(simulate, version, message):
    def body(context):
        context["outlet_events"]["clean"].version = version

    sim = simulate(periodic("clean", SALES, body=body))
    sim.emit("sales", FIRST)
    assert message in sim.runs("clean")[0].error and sim.events("clean") == []
