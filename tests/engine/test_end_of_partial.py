"""A run that lacked only what was never to come is not partial, once a watermark shows that."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.ingest.events import Batch, ingest
from partwise.ledger.events import Origin
from partwise.planning.events import Event
from tests.support.amending import UPHEAVALS
from tests.support.chains import is_green
from tests.support.pipelines import periodic

DAY, END, HOUR = "2026-10-05", "2026-10-06T00:00Z", timedelta(hours=1)
hours = pw.Asset("hours", period="hour")


def ran_by_deadline(simulate, **options):
    daily = periodic("daily", hours.wait(pw.WaitForAll() | pw.After(HOUR)), **options)
    sim = simulate(daily, periodic("report", daily), now=f"{DAY}T23:00Z")
    sim.emit(hours, start=f"{DAY}T00:00Z", end=f"{DAY}T20:00Z")
    sim.advance(2.5 * HOUR)
    assert sim.partition("report", DAY).partial
    return sim


@pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)
def test_it_ends_downstream_too_with_no_run_and_a_watermark_that_is_set_back_makes_it_stale(simulate, upheaval):
    sim = ran_by_deadline(simulate)
    sim.emit(hours, complete_through=f"{DAY}T23:00Z")
    assert sim.partition("daily", DAY).partial
    upheaval(sim)
    sim.emit(hours, complete_through=END)
    assert (is_green(sim, "report", DAY), sim.ran("daily"), sim.ran("report")) == (True, [DAY], [DAY])
    sim.retract(hours, complete_through=f"{DAY}T22:00Z")
    assert sim.partition("report", DAY).stale


def test_it_stays_if_data_has_come_since(simulate):
    sim = ran_by_deadline(simulate, on_late=pw.MarkStale())
    sim.emit(hours, f"{DAY}T21", complete_through=END)
    assert sim.partition("daily", DAY).partial


def test_data_that_a_new_watcher_finds_for_a_member_it_lacked_is_late(simulate):
    sim = ran_by_deadline(simulate, on_late=pw.MarkStale())
    found = [Event("hours", f"{DAY}T21", final=False)]
    sim.engine.transact(lambda tx: ingest(tx, Batch(found, tx.registry), Origin(tx.now, history=True)))
    sim.emit(hours, complete_through=END)
    assert sim.partition("daily", DAY).stale


def test_it_stays_if_it_also_read_a_partial_latest_event(simulate):
    prices = periodic("prices", pw.Asset("quotes", period="day"))
    daily = periodic("daily", hours.wait(pw.WaitForAll() | pw.After(HOUR)) & prices.latest())
    sim = simulate(prices, daily, now=f"{DAY}T23:00Z")
    sim.trigger("prices", DAY, force=True)
    sim.emit(hours, f"{DAY}T00")
    sim.advance(2.5 * HOUR)
    sim.emit(hours, complete_through=END)
    assert sim.partition("daily", DAY).partial
