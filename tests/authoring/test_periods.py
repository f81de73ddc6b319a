"""A wrong period or span fails where it is written, with advice."""

import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import partwise as pw
from partwise import DAG, After, Asset, Period

HOUR = timedelta(hours=1)
orders = Asset("orders", period="5m")

MISTAKES = {
    "Did you mean 'day'?": lambda: Period("daily"),
    "Did you mean 'hour'?": lambda: Asset("a", period="hourly"),
    "'' is not a period's length": lambda: Period(""),
    "'1M' is not a period's length": lambda: Period("1M"),
    "'0m' is not a period's length": lambda: Period("0m"),
    "length cannot be 5": lambda: Period(5),
    "'7m' does not divide a day": lambda: Period("7m"),
    "Use 'week'": lambda: Period(timedelta(days=7)),
    "whole seconds": lambda: Period(timedelta(milliseconds=500)),
    "does not divide a day": lambda: Period(-HOUR),
    "0 25 * * *": lambda: Period("0 25 * * *"),
    "0 0 30 2 *": lambda: Period("0 0 30 2 *"),
    "Europe/Berlin": lambda: Period("day", timezone="Europe/Berln"),
    "Write skip=['sat']": lambda: Period("day", skip="sat"),
    "not 'weekend'": lambda: Period("day", skip=["weekend"]),
    "not 5": lambda: Period("day", skip=[5]),
    "not '2026-02-30'": lambda: Period("day", skip=["2026-02-30"]),
    "skip takes weekdays": lambda: Period("day", skip=[datetime(2026, 12, 25, 12)]),
    "Name its years": lambda: Period("day", skip={}),
    "every weekday on which a period of 'week' starts": lambda: Period("week", skip=["mon"]),
    "every weekday": lambda: Period("5m", skip=["mon", "tue", "wed", "thu", "fri", "sat", "sun"]),
    "by takes a list": lambda: Period("day", by="region"),
    "by is empty": lambda: Period("day", by=[]),
    "A value in by": lambda: Period("day", by=[1, 2]),
    "'eu|' has an empty part": lambda: Period("day", by=["eu|"]),
    "does not tell one period of 'hour' from another": lambda: Period("hour", key_format="%Y-%m-%d"),
    "does not tell one period of 'day'": lambda: Period("day", key_format="%m-%d"),
    "does not tell one period of '1h'": lambda: Period("1h", key_format="%Y-%m-%d %I"),
    "%G": lambda: Period("week", key_format="%Y-W%V"),
    "%Y-%m-%d": lambda: Period("day", key_format="yyyy-MM-dd"),
    "prints '|'": lambda: Period("day", by=True, key_format="%Y|%m|%d"),
    "from 1 to 100,000": lambda: orders.last(0),
    "Got True": lambda: orders.last(True),
    "last() counts": lambda: orders.last(timedelta(days=28)),
    "shift() counts": lambda: orders.shift(-HOUR),
    "either way": lambda: orders.shift(100_000).shift(1),
    "to_date() takes one of": lambda: orders.to_date("day"),
    "already says where its span starts": lambda: orders.last(3).to_date("month"),
    "latest() has none": lambda: orders.shift(-1).latest(),
    "no span of time to change": lambda: orders.latest().last(2),
    "wait() takes a policy": lambda: orders.wait(HOUR),
    "already has a wait policy": lambda: orders.wait(After(HOUR)).wait(pw.MinimumCount(1)),
    "Give Dag 'd' one": lambda: DAG("d", schedule=orders.last(2)),
    "can read orders.latest()": lambda: DAG("d", schedule=[orders.latest()]),
    "the inputs themselves as its schedule": lambda: pw.PartitionedAssetTimetable(orders.shift(-1)),
    "as in period='day'": lambda: DAG("d", schedule=After(HOUR)),
    "write schedule=After(": lambda: DAG("d", schedule="@daily", period="day"),
    "needs a start_date": lambda: DAG("d", period="day", default_args={"depends_on_past": True}),
    "True or False": lambda: DAG("d", period="day", depends_on_past="yes"),
    "on_late must be": lambda: DAG("d", period="day", schedule=orders, on_late="rerun"),
    "its timetable have overdue_after": lambda: DAG(
        "d", schedule=pw.PartitionedAssetTimetable(orders, overdue_after=HOUR), overdue_after=HOUR
    ),
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_mistakes(advice):
    with pytest.raises(pw.PartwiseError, match=re.escape(advice)):
        MISTAKES[advice]()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Period(timedelta(minutes=90)), Period("1h30m")),
        (Period("60 min"), Period("1h")),
        (Period("day", timezone=ZoneInfo("Europe/Berlin")), Period("DAY", timezone="Europe/Berlin")),
        (Period("day", skip=["Sunday", date(2026, 12, 25), "sat"]), Period("day", skip=["2026-12-25", "sat", "sun"])),
        (Period("day", skip={date(2026, 12, 25): "Christmas"}), Period("day", skip=["2026-12-25"])),
        (Period("day", by=["us", "eu", "us"]), Period("day", by=("eu", "us"))),
        (Period("day", by=False, key_format="%Y-%m-%d"), Period("day")),
    ],
)
def test_spellings_of_one_period_are_equal(one, other):
    assert one == other and repr(one) == repr(other)


def test_a_naive_date_is_in_the_zone_of_the_period():
    dag = DAG("d", period=Period("day", timezone="Asia/Kathmandu"), start_date=datetime(2026, 1, 1))
    assert dag.start_date.isoformat() == "2026-01-01T00:00:00+05:45"
