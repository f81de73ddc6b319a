"""One outage is one alert, however many Dags and deadlines it passes."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.service.alerting import alerters_for
from tests.support.incidents import DAY, HOUR, SOON
from tests.support.pipelines import keys_from, periodic

ORDERS = pw.Asset("orders", period="5m")


@pytest.fixture
def listen(monkeypatch):
    """`listen(rig)` gives a function that lets time pass in steps, and returns the messages that were sent."""

    def start(rig):
        (alerter,), sent = alerters_for(["json://127.0.0.1:1/"]), []
        monkeypatch.setattr(alerter, "_notify", lambda message: sent.append(message) or True)
        alerter.register(rig.engine.transact)

        def during(time):
            sent.clear()
            for _ in range(time // SOON):
                for step in (SOON - timedelta(minutes=1), timedelta(minutes=1)):
                    rig.advance(step)
                    alerter.send_due(rig.engine, rig.engine.transact, "http://server")
            return list(sent)

        return during

    return start


def test_later_deadlines_in_other_dags_send_nothing_more_and_a_new_gap_does(simulate, listen):
    first = periodic("first", ORDERS, "hour", overdue_after=SOON)
    others = (
        periodic("beside", ORDERS, "hour", overdue_after=HOUR),
        periodic("below", first, "hour", overdue_after=2 * HOUR),
    )
    during = listen(rig := simulate(first, *others, now=f"{DAY}T00:00Z"))
    (alert,) = during(5 * HOUR)
    assert alert.body.startswith(f"orders: nothing since {DAY} 00:00 UTC; ")
    assert "http://server/incident?id=missing:orders" in alert.body
    rig.send("orders", keys_from(f"{DAY}T05:00", 12))
    assert during(HOUR) == []
    (alert,) = during(HOUR + 2 * SOON)
    assert alert.body.startswith("orders: 2 gaps")


def test_what_waits_for_a_failure_that_was_told_sends_nothing_more(simulate, listen):
    source = pw.Asset("source", period="hour")
    failing = periodic("failing", source, "hour", body=lambda context: 1 / (context["partition_key"] != f"{DAY}T00"))
    during = listen(
        rig := simulate(failing, periodic("below", failing, "hour", overdue_after=HOUR), now=f"{DAY}T00:00Z")
    )
    rig.send("source", keys_from(f"{DAY}T00:00", 3, HOUR))
    assert [alert.title for alert in during(3 * HOUR)] == ["Partwise: 1 failed in failing"]
    assert rig.partition("below", f"{DAY}T00").overdue


def test_a_silent_value_is_told_once_and_so_is_its_end(simulate, listen):
    period = pw.Period("hour", by=True)
    during = listen(rig := simulate(periodic("first", pw.Asset("sales", period=period), period)))
    times = keys_from(f"{DAY}T00:00", 8, HOUR)
    rig.send("sales", [*(f"us|{time}" for time in times), *(f"eu|{time}" for time in times[:4])])
    (alert,) = during(HOUR)
    assert (alert.title, alert.is_good_news) == ("Partwise: 1 incident began", False)
    assert alert.body.startswith(f"sales: nothing for 'eu' since {DAY} 04:00 UTC")
    rig.send("sales", [f"eu|{time}" for time in times[4:]])
    (alert,) = during(HOUR)
    assert (alert.title, alert.is_good_news) == ("Partwise: 1 incident ended", True)


@pytest.mark.parametrize("slots", [12, 18], ids=["between partitions", "within one"])
@pytest.mark.parametrize("deadlines", [[], [SOON], [3 * HOUR]])
def test_a_dead_producer_alerts_with_no_deadline_set(simulate, listen, slots, deadlines):
    strict = [periodic("strict", ORDERS, "hour", overdue_after=deadline) for deadline in deadlines]
    during = listen(rig := simulate(periodic("hourly", ORDERS, "hour"), *strict, now=f"{DAY}T00:00Z"))
    for key in keys_from(f"{DAY}T00:00", slots):
        rig.advance(timedelta(minutes=5))
        rig.emit("orders", key)
    (alert,) = during(2 * HOUR)
    assert alert.body.startswith(f"orders: nothing since {DAY} 01:")
    assert not any(message.is_good_news for message in during(4 * HOUR))
