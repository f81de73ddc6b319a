"""Data for an input that a Dag has lost still marks what was built on it, even if the mapper's class is gone."""

from datetime import timedelta

import pytest

import partwise as pw
from tests.support.chains import stale
from tests.support.pipelines import reader

DAYS = ["2026-10-04", "2026-10-05"]
orders = pw.Asset("orders", period="day")


class Prefixed(pw.PartitionMapper):
    def to_downstream(self, key):
        return f"day-{key}"


CHANGES = {
    "a correction": lambda sim: sim.emit(orders, DAYS[1]),
    "a retraction": lambda sim: sim.retract(orders, DAYS[1]),
    "a retracted stretch": lambda sim: sim.retract(orders, start=f"{DAYS[1]}T03:00Z", end=f"{DAYS[1]}T04:00Z"),
}


@pytest.mark.parametrize("is_pruned", [False, True], ids=["linked", "pruned"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_it_goes_by_the_keys_that_were_read(simulate, change, is_pruned):
    sim = simulate(reader("daily", orders, Prefixed()))
    sim.send("orders", DAYS)
    if is_pruned:
        sim.advance(timedelta(days=2))
        sim.prune(keep_days=1)
    sim.deploy(reader("daily", pw.Asset("sales")), orders)
    change(sim)
    assert stale(sim, "daily") == {"daily": [f"day-{DAYS[1]}"]}
    sim.trigger("daily", f"day-{DAYS[1]}", force=True)
    sim.emit(orders, DAYS[1])
    assert stale(sim, "daily") == {}
