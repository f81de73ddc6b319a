"""`add_partitions([])` emits nothing, and declares an empty set for a `RuntimeWindow`."""

from datetime import timedelta

import pytest

import partwise as pw
from tests.support.amending import UPHEAVALS
from tests.support.chains import is_green
from tests.support.pipelines import reader, writer

DAY, LATER = "2026-10-05", timedelta(minutes=10)
tenants = pw.Asset("tenants")
PER_DAY = pw.ProductMapper(pw.FixedKeyMapper("all"), pw.StartOfDayMapper())


def gathering(found, mapper=PER_DAY):
    """A Dag that declares the tenants in `found`, and one that waits for an export of each."""

    def find(context):
        context["outlet_events"][tenants].add_partitions(f"{name}|{context['partition_key']}" for name in found)

    rollup = pw.RollupMapper(upstream_mapper=mapper, window=pw.RuntimeWindow(tenants))
    return writer("find", pw.PartitionAtRuntime(), tenants, find), reader("bill", pw.Asset("exports"), rollup)


@pytest.mark.parametrize("options", [{}, {"batch": 2}], ids=["alone", "batch"])
def test_a_partition_that_names_no_keys_does_not_emit_its_own(simulate, options):
    def nothing(context):
        context["outlet_events"][tenants].partition_keys = []

    sim = simulate(writer("find", pw.Asset("raw", period="day"), tenants, nothing, period="day", **options))
    sim.emit("raw", DAY)
    assert (sim.partition("find", DAY).state, sim.events(tenants)) == ("success", [])


@pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)
def test_the_gather_of_an_empty_set_runs_and_no_other_reader_does(simulate, upheaval):
    found = []
    sim = simulate(*gathering(found), reader("each", tenants), writer("any", tenants, pw.Asset("log")))
    sim.pause("bill")
    sim.trigger("find", DAY)
    upheaval(sim)
    sim.resume("bill")
    assert is_green(sim, "bill", f"all|{DAY}")
    assert (sim.events(tenants), sim.runs("each"), sim.runs("any")) == ([], [], [])
    sim.rerun("find", DAY)
    sim.advance(LATER)
    assert (is_green(sim, "bill", f"all|{DAY}"), len(sim.runs("bill"))) == (True, 1)

    found.append("acme")
    sim.rerun("find", DAY)
    assert sim.partition("bill", f"all|{DAY}").stale
    sim.emit("exports", f"acme|{DAY}")
    sim.advance(LATER)
    upheaval(sim)
    assert (is_green(sim, "bill", f"all|{DAY}"), len(sim.runs("bill"))) == (True, 2)


def test_a_run_with_no_key_declares_it_for_a_fixed_partition(simulate):
    sim = simulate(*gathering([], pw.FixedKeyMapper("all")))
    sim.trigger("find")
    assert sim.ran("bill") == ["all"]


def test_a_run_whose_key_does_not_tell_the_partition_draws_a_warning(simulate):
    sim = simulate(*gathering([]))
    sim.trigger("find")
    (warning,) = next(dag["warnings"] for dag in sim.call("status")["dags"] if dag["dag"] == "bill")
    assert "declared no keys" in warning["message"]
