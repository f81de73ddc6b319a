"""A value that stops coming opens no partition, and is trouble all the same."""

import pytest

import partwise as pw
from partwise.errors import NotFound
from tests.support.incidents import DAY, HOUR, SOON, remedy, titles
from tests.support.pipelines import hours, keys_from, periodic, reader

REGIONS = ["eu", "us", "br", "in", "jp"]


def by_period(**options):
    period = pw.Period("hour", by=True)
    first = periodic("first", pw.Asset("sales", period=period), period, **options)
    return first, periodic("second", first, period)


def by_mapper():
    return (reader("first", pw.Asset("sales"), pw.ProductMapper(pw.IdentityMapper(), hours(HOUR))),)


def send(rig, regions, first_hour, count):
    times = keys_from(f"{DAY}T{first_hour:02}:00", count, HOUR)
    rig.send("sales", [f"{region}|{time}" for time in times for region in regions])


@pytest.mark.parametrize("definitions", [by_period, by_mapper])
def test_one_region_behind_the_others(simulate, definitions):
    rig = simulate(*definitions())
    send(rig, REGIONS, 0, 4)
    send(rig, REGIONS[1:], 4, 1)
    assert titles(rig) == []  # it may only be a little slower
    send(rig, REGIONS[1:], 5, 3)
    assert titles(rig) == [f"sales: nothing for 'eu' since {DAY} 04:00 UTC"]
    send(rig, ["eu"], 4, 4)
    assert titles(rig) == []


def test_a_value_that_only_comes_now_and_then_is_not_expected(simulate):
    rig = simulate(*by_period())
    for hour in (0, 4, 7):
        send(rig, ["rare"], hour, 1)
    send(rig, ["steady"], 0, 10)
    assert titles(rig) == []


def test_with_a_deadline_all_values_can_be_silent_together(simulate):
    rig = simulate(*by_period(overdue_after=SOON))
    send(rig, ["eu", "us"], 6, 4)
    rig.advance(HOUR)
    assert titles(rig) == []
    rig.advance(SOON)
    assert titles(rig) == [f"sales: nothing for 2 values since {DAY} 10:00 UTC"]


def test_a_value_that_has_ended_is_forgotten(simulate):
    rig = simulate(*by_period())
    send(rig, ["eu", "us"], 0, 4)
    send(rig, ["us"], 4, 4)
    remedy(rig, "silent:sales", "If 'eu' has ended")
    assert titles(rig) == [] and rig.partition("first", f"eu|{DAY}T03").state == "success"
    assert rig.call("audit")["items"][-1]["detail"] == {"asset": "sales", "value": "eu"}
    with pytest.raises(NotFound, match="expects the value 'eu'"):
        rig.call("forget", "sales", "eu")
