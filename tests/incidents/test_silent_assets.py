"""A producer that dies opens no partition, and is trouble even if no deadline is set."""

from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from partwise.errors import NotFound
from tests.support.incidents import DAY, HOUR, SOON, remedy, titles
from tests.support.pipelines import keys_from, periodic

ORDERS = pw.Asset("orders", period="hour")
SILENT = f"orders: nothing since {DAY} 10:00 UTC"
LAST_HOURS = keys_from(f"{DAY}T07:00", 3, HOUR)


def by_keys(rig):
    rig.send("orders", LAST_HOURS)


def newest_first(rig):
    for key in reversed(LAST_HOURS):
        rig.emit("orders", key)


def by_a_stretch(rig):
    rig.emit("orders", start=f"{DAY}T07:00Z", end=f"{DAY}T10:00Z")


def by_watermarks(rig):
    for hour in ("08", "10"):
        rig.emit("orders", complete_through=f"{DAY}T{hour}:00Z")


def among_stray_keys(rig):
    rig.send("orders", ["1999-01-01T00", *LAST_HOURS, "2062-10-06T10", "no time"])


@pytest.mark.parametrize("produce", [by_keys, newest_first, by_a_stretch, by_watermarks, among_stray_keys])
def test_the_hour_after_the_last_is_late_an_hour_after_its_end(simulate, produce):
    rig = simulate(periodic("hourly", ORDERS, "hour"))
    produce(rig)
    rig.advance(2 * HOUR - SOON)
    assert rig.incidents() == []
    rig.advance(SOON)
    assert [(found.kind, found.subject, found.title) for found in rig.incidents()] == [("silent", "orders", SILENT)]
    rig.emit("orders", f"{DAY}T10")
    assert rig.incidents() == []


@pytest.mark.parametrize("hours", [["08", "09"], ["01", "05", "09"], ["09", "09", "09"]])
def test_an_asset_that_has_not_come_regularly_is_not_expected(simulate, hours):
    rig = simulate(periodic("hourly", ORDERS, "hour"))
    for hour in hours:
        rig.emit("orders", f"{DAY}T{hour}")
    rig.advance(9 * HOUR)
    assert titles(rig) == []


@pytest.mark.parametrize(
    "definition",
    [
        lambda: ORDERS,
        lambda: periodic("ended", ORDERS, "hour", end_date=datetime(2026, 10, 6, 9, tzinfo=UTC)),
        lambda: periodic("patient", ORDERS, "hour", overdue_after=24 * HOUR),
    ],
)
def test_nor_is_one_that_no_reader_needs_yet(simulate, definition):
    rig = simulate(definition())
    by_keys(rig)
    rig.advance(9 * HOUR)
    assert titles(rig) == []


def test_skipped_days_are_no_silence(simulate):
    weekdays = pw.Period("day", skip=["sat", "sun"])
    rig = simulate(periodic("daily", pw.Asset("trades", period=weekdays), weekdays), now="2026-10-10T01:00Z")
    rig.send("trades", ["2026-10-07", "2026-10-08", "2026-10-09"])
    rig.advance(timedelta(days=3, hours=22))
    assert titles(rig) == []
    rig.advance(HOUR)
    assert titles(rig) == ["trades: nothing since 2026-10-10 00:00 UTC"]


def test_history_is_no_silence_while_it_is_being_loaded(simulate):
    rig = simulate(periodic("hourly", ORDERS, "hour"))
    for day in ("2026-09-01", "2026-09-02"):
        rig.send("orders", keys_from(f"{day}T00:00", 24, HOUR))
        rig.advance(HOUR)
        assert titles(rig) == []
    rig.advance(HOUR)
    assert titles(rig) == ["orders: nothing since 2026-09-03 00:00 UTC"]


def test_a_late_partition_makes_no_second_incident(simulate):
    rig = simulate(periodic("hourly", ORDERS, "hour"), periodic("strict", ORDERS, "hour", overdue_after=SOON))
    by_keys(rig)
    rig.advance(4 * HOUR)
    assert [found.kind for found in rig.incidents()] == ["missing"]


def test_an_asset_that_has_ended_is_forgotten(simulate):
    rig = simulate(periodic("hourly", ORDERS, "hour"))
    by_keys(rig)
    rig.advance(4 * HOUR)
    remedy(rig, "silent:orders", "If orders has ended")
    assert titles(rig) == []
    with pytest.raises(NotFound, match="Nothing is expected of 'orders'"):
        rig.call("forget", "orders")
