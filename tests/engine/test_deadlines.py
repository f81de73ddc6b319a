from datetime import timedelta

import partwise as pw
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, counts, hourly


def patient(**options):
    return hourly(hours(policy=pw.WaitForAll() | (pw.MinimumCount(10) & pw.After(20 * MINUTE))), **options)


def test_minimum_count_counts_from_either_end(simulate):
    sim = simulate(*(reader(name, ORDERS, hours(policy=pw.MinimumCount(n))) for name, n in [("ten", 10), ("most", -1)]))
    for key, expected in [(SLOTS[:9], (0, 0)), (SLOTS[9:10], (1, 0)), (SLOTS[10:11], (1, 1))]:
        sim.send("orders", key)
        assert (len(sim.runs("ten")), len(sim.runs("most"))) == expected


def test_after_counts_from_the_end_of_the_window(simulate):
    sim = simulate(patient(), now=at("09:55"))
    sim.send("orders", SLOTS[:10])
    sim.advance(24 * MINUTE)
    assert sim.ran("hourly") == []
    sim.advance(MINUTE)
    assert [(run.partial, run.missing) for run in sim.runs("hourly")] == [(True, {"orders": SLOTS[10:]})]


def test_after_counts_from_the_opening_for_old_data(simulate):
    sim = simulate(patient(), now=at("15:00"))
    sim.send("orders", SLOTS[:10])
    sim.advance(19 * MINUTE)
    assert sim.ran("hourly") == []
    sim.advance(MINUTE)
    assert sim.ran("hourly") == [HOUR]


def test_the_clock_notices_a_silent_producer_from_the_deploy_on(simulate):
    sim = simulate(hourly(overdue_after=10 * MINUTE), now=at("09:30"))
    sim.advance(39 * MINUTE)
    assert [(each.key, each.overdue) for each in sim.partitions("hourly")] == [(HOUR, False), ("2026-10-06T10", False)]
    sim.advance(MINUTE)
    assert counts(sim, "hourly") == {"waiting": 2, "overdue": 1}
    sim.send("orders", SLOTS)
    assert counts(sim, "hourly") == {"waiting": 1, "success": 1}


def test_deadlines_that_passed_in_an_outage_give_producers_a_minute(simulate):
    sim = simulate(hourly(hours(policy=pw.WaitForAll() | pw.After(5 * MINUTE))), now=at("09:30"))
    sim.restart(down_for=120 * MINUTE)
    sim.advance(timedelta(seconds=59))
    sim.send("orders", SLOTS[:11])
    assert sim.ran("hourly") == []
    sim.send("orders", SLOTS[11:])
    sim.advance(timedelta(seconds=1))
    assert [(run.partition_key, run.partial) for run in sim.runs("hourly")] == [(HOUR, False), ("2026-10-06T10", True)]


def test_and_and_or_combine_inputs(simulate):
    a, b, c = map(pw.Asset, "abc")
    sim = simulate(reader("mixed", (a | b) & c))
    sim.send("a", ["x", "y"])
    sim.send("b", ["y", "z"])
    sim.send("c", ["w", "x", "z"])
    assert sorted(sim.ran("mixed")) == ["x", "z"]
