"""An asset's waiver may be limited to values, and a retraction outranks the waivers before it."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.errors import Conflict, InvalidValue
from tests.support.amending import UPHEAVALS
from tests.support.pipelines import hours, periodic, reader

DAY, NOW = "2026-10-05", "2026-10-06T10:00Z"
WHOLE_DAY = {"start": f"{DAY}T00:00Z", "end": "2026-10-06T00:00Z"}
REGIONS = pw.Period("day", by=["eu", "us"])
MINUTE = timedelta(minutes=1)
upheavals = pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)


@upheavals
def test_a_waiver_excuses_only_its_values_for_each_kind_of_reader(simulate, upheaval):
    sales = pw.Asset("sales", period=REGIONS)
    sim = simulate(periodic("regional", sales, REGIONS), periodic("total", sales), reader("same", sales), now=NOW)
    sim.waive(asset=sales, values=["eu"], **WHOLE_DAY)
    upheaval(sim)
    assert (sim.ran("regional"), sim.ran("same"), sim.ran("total")) == ([f"eu|{DAY}"], [f"eu|{DAY}"], [])
    assert sim.call("why", "total", DAY)["missing"] == {"sales": [f"us|{DAY}"]}
    sim.emit(sales, f"us|{DAY}")
    assert sim.progress("total", DAY) == ("success", 1, 1, 2)


def test_a_waiver_opens_the_partitions_of_a_value_that_is_not_listed(simulate):
    tenants = pw.Period("day", by=True)
    sim = simulate(periodic("bill", pw.Asset("usage", period=tenants), tenants), now=NOW)
    sim.waive(asset="usage", values=["acme"], **WHOLE_DAY)
    assert sim.ran("bill") == [f"acme|{DAY}"]


def test_a_value_is_a_part_of_a_key_whose_asset_has_no_period(simulate):
    mapper = pw.ProductMapper(pw.IdentityMapper(), hours(step=30 * MINUTE), delimiter="/")
    sim = simulate(reader("hourly", pw.Asset("clicks"), mapper), now=NOW)
    sim.send("clicks", [f"eu/{DAY}T10:00", f"us/{DAY}T10:00"])
    sim.waive(asset="clicks", values=["eu"], start=f"{DAY}T10:00Z", end=f"{DAY}T11:00Z")
    assert sim.ran("hourly") == [f"eu/{DAY}T10"]


def test_one_value_is_taken_out_of_a_waiver_for_all(simulate):
    sim = simulate(periodic("regional", pw.Asset("sales", period=REGIONS), REGIONS), now=NOW)
    sim.waive(asset="sales", **WHOLE_DAY)
    sim.unwaive(asset="sales", values=["us"])
    assert [partition.stale for partition in sim.partitions("regional")] == [False, True]


def test_values_that_cannot_be_are_refused(simulate):
    sales, rates = pw.Asset("sales", period=REGIONS), pw.Asset("rates", period="day")
    sim = simulate(periodic("total", sales & rates), now=NOW)
    with pytest.raises(InvalidValue, match="'ue' is not a value of 'sales'"):
        sim.waive(asset=sales, values=["ue"], **WHOLE_DAY)
    with pytest.raises(InvalidValue, match="only a time"):
        sim.waive(asset=rates, values=["eu"], **WHOLE_DAY)
    with pytest.raises(InvalidValue, match="Leave it out to mean all"):
        sim.waive(asset=sales, values=[], **WHOLE_DAY)
    sim.waive(asset=sales, values=["eu"], **WHOLE_DAY)
    with pytest.raises(Conflict, match="nothing to undo"):
        sim.unwaive(asset=sales, values=["us"])


WAIVERS = {
    "of the asset": lambda sim: sim.waive(asset="orders", **WHOLE_DAY),
    "of the partition": lambda sim: sim.waive("daily", DAY),
}


@upheavals
@pytest.mark.parametrize("waive", WAIVERS.values(), ids=WAIVERS)
@pytest.mark.parametrize("what", [{"key": DAY}, WHOLE_DAY], ids=["key", "stretch"])
def test_a_retraction_needs_a_waiver_newer_than_itself(simulate, what, waive, upheaval):
    sim = simulate(periodic("daily", pw.Asset("orders", period="day"), on_late=pw.Rerun(delay=timedelta(0))), now=NOW)
    waive(sim)
    sim.emit("orders", DAY)
    sim.retract("orders", **what)
    upheaval(sim)
    sim.advance(10 * MINUTE)
    assert (sim.partition("daily", DAY).stale, len(sim.ran("daily"))) == (True, 2)
    waive(sim)
    upheaval(sim)
    sim.advance(10 * MINUTE)
    assert (sim.partition("daily", DAY).stale, len(sim.ran("daily"))) == (False, 3)
    assert sim.progress("daily", DAY) == ("success", 0, 1, 1)


def test_an_older_waiver_does_not_excuse_a_retraction_for_a_value_that_appears_later(simulate):
    tenants = pw.Period("day", by=True)
    rates = pw.Asset("rates", period="day")
    sim = simulate(periodic("bill", pw.Asset("usage", period=tenants) & rates, tenants), now=NOW)
    sim.waive(asset=rates, **WHOLE_DAY)
    sim.emit(rates, DAY)
    sim.retract(rates, DAY)
    sim.emit("usage", f"acme|{DAY}")
    assert sim.partition("bill", f"acme|{DAY}").missing == {"rates": [DAY]}
