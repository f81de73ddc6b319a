"""Data that retention has removed makes nothing stale, and a run that would read it needs force."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.errors import Conflict
from tests.support.amending import UPHEAVALS, expire
from tests.support.pipelines import periodic

FIRST, SECOND, NOW = "2026-10-01", "2026-10-02", "2026-10-06T10:00Z"
LATER = timedelta(minutes=10)
raw, rates = pw.Asset("raw", period="day"), pw.Asset("rates", period="day")


@pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)
def test_it_is_green_and_needs_force_until_new_data_comes(simulate, upheaval):
    total = periodic("total", raw)
    sim = simulate(total, periodic("report", total), now=NOW)
    sim.send("raw", [FIRST, SECOND])
    expire(sim, "raw", [FIRST])
    upheaval(sim)
    sim.advance(LATER)
    assert not any(partition.stale for dag in ("total", "report") for partition in sim.partitions(dag))
    with pytest.raises(Conflict, match=r"'raw' that has expired.*--force"):
        sim.rerun("total", FIRST)
    sim.backfill("total", FIRST, SECOND, which="all")
    assert sim.ran("total") == [FIRST, SECOND, SECOND]
    sim.emit(raw, FIRST)
    sim.advance(LATER)
    sim.rerun("total", FIRST)
    assert sim.ran("total") == [FIRST, SECOND, SECOND, FIRST, FIRST]


def test_a_correction_of_another_input_only_marks_it(simulate):
    sim = simulate(periodic("total", raw & rates), now=NOW)
    sim.emit(raw, FIRST)
    sim.emit(rates, FIRST)
    expire(sim, "raw", [FIRST])
    sim.emit(rates, FIRST)
    sim.advance(LATER)
    assert (sim.partition("total", FIRST).stale, sim.ran("total")) == (True, [FIRST])
    assert "data that it reads of raw has expired" in sim.why("total", FIRST)[0].message
    sim.trigger("total", FIRST, force=True)
    assert not sim.partition("total", FIRST).stale


@pytest.mark.parametrize("wait", [timedelta(0), LATER], ids=["pending", "queued"])
def test_a_rerun_that_has_not_started_is_dropped(simulate, wait):
    sim = simulate(periodic("total", raw), now=NOW)
    sim.emit(raw, FIRST)
    sim.pause("total")
    sim.emit(raw, FIRST)
    sim.advance(wait)
    expire(sim, "raw", [FIRST])
    sim.resume("total")
    sim.advance(LATER)
    assert ([run.state for run in sim.runs("total")], sim.partition("total", FIRST).stale) == (["success"], True)


def test_a_first_run_waits_even_past_its_deadline_and_says_why(simulate):
    sim = simulate(periodic("total", raw & rates.wait(pw.WaitForAll() | pw.After(LATER))), now=NOW)
    sim.emit(raw, FIRST)
    expire(sim, "raw", [FIRST])
    sim.advance(2 * LATER)
    assert sim.partition("total", FIRST).state == "waiting"
    assert "runs only by force" in sim.why("total", FIRST)[0].message


def test_a_new_dag_catches_up_only_with_what_is_left(simulate):
    sim = simulate(raw, now=NOW)
    sim.send("raw", [FIRST, SECOND])
    expire(sim, "raw", [FIRST])
    sim.deploy(periodic("total", raw, catchup=True))
    assert [partition.state for partition in sim.partitions("total")] == ["skipped", "success"]


def test_a_run_during_which_its_data_expires_is_stale(simulate):
    sim = simulate(periodic("total", raw, body=lambda _: expire(sim, "raw", [FIRST])), now=NOW)
    sim.emit(raw, FIRST)
    sim.advance(LATER)
    assert (sim.partition("total", FIRST).stale, sim.ran("total")) == (True, [FIRST])


def test_a_value_that_appears_later_does_not_read_what_has_expired(simulate):
    tenants = pw.Period("day", by=True)
    sim = simulate(periodic("bill", pw.Asset("usage", period=tenants) & rates, tenants), now=NOW)
    sim.send("rates", [FIRST, SECOND])
    expire(sim, "rates", [FIRST])
    sim.send("usage", [f"acme|{FIRST}", f"acme|{SECOND}"])
    assert sim.ran("bill") == [f"acme|{SECOND}"]
