"""The waiver that an incident offers excuses only the values that it lists."""

import pytest

import partwise as pw
from tests.support.incidents import DAY, HOUR, incidents, remedy
from tests.support.pipelines import hours, keys_from, periodic, reader

QUARTER = HOUR / 4


def by_period(values):
    return periodic("total", pw.Asset("sales", period=pw.Period("15m", by=values)), pw.Period("hour", by=values))


def by_mapper():
    return reader("total", pw.Asset("sales"), pw.ProductMapper(pw.IdentityMapper(), hours(QUARTER)))


@pytest.mark.parametrize("definition", [lambda: by_period(True), lambda: by_period(["eu", "uk", "us"]), by_mapper])
def test_two_regions_outage_is_waived_for_those_two(simulate, definition):
    rig = simulate(definition())
    slots = keys_from(f"{DAY}T06:00", 4, QUARTER)
    rig.send("sales", [f"{region}|{slot}" for region in ("eu", "uk") for slot in slots[:2]])
    rig.advance(2 * HOUR)
    (incident,) = incidents(rig)
    assert " --value eu --value uk --reason" in incident["commands"][-1]
    remedy(rig, "missing:sales", "Waive")
    rig.send("sales", [f"us|{slot}" for slot in slots[:2]])
    assert sorted(rig.ran("total")) == [f"eu|{DAY}T06", f"uk|{DAY}T06"]


def test_a_cancelled_partition_is_waived_for_its_own_value(simulate):
    regions = pw.Period("hour", by=["eu", "us"])
    clean = periodic("clean", pw.Asset("sales", period=regions), regions)
    rig = simulate(clean, periodic("total", clean, "hour"))
    rig.emit("sales", f"us|{DAY}T06")
    rig.pause("clean")
    rig.emit("sales", f"eu|{DAY}T06")
    rig.cancel("clean", f"eu|{DAY}T06")
    rig.resume("clean")
    (incident,) = incidents(rig)
    assert " --value eu --reason" in incident["commands"][-1]
