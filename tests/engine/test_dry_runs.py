"""A dry run changes nothing, and counts the partitions that the operation then changes."""

from collections import Counter
from datetime import datetime

import pytest

import partwise as pw
from partwise import limits
from tests.support.amending import lives
from tests.support.periods import CUSTOMERS, HOUR, SALES, october
from tests.support.pipelines import periodic

FOURTH = {"start": "2026-10-04T00:00Z", "end": "2026-10-05T00:00Z"}
OPERATIONS = {
    "retract a key": ("retract", {"asset": "sales", "key": "2026-09-30"}),
    "retract a range": ("retract", {"asset": "sales", "start": "2026-09-28T00:00Z", "end": "2026-09-30T00:00Z"}),
    "retract what a Dag wrote": ("retract", {"asset": "clean", "key": "2026-09-29"}),
    "retract the latest": ("retract", {"asset": "customers"}),
    "set back": ("retract", {"asset": "sales", "complete_through": "2026-10-01T00:00Z"}),
    "waive an asset": ("waive", {"asset": "sales", **FOURTH}),
    "waive a partition": ("waive", {"dag_id": "clean", "key": "2026-10-04"}),
    "undo an asset's": ("unwaive", {"asset": "sales"}),
    "undo a partition's": ("unwaive", {"dag_id": "clean", "key": "2026-10-03"}),
    "rerun": ("rerun", {"dag_id": "clean", "key": "2026-09-29"}),
    "backfill": ("backfill", {"dag_id": "clean", "first": "2026-09-29", "last": "2026-10-01", "which": "all"}),
    "mark": ("backfill", {"dag_id": "clean", "first": "2026-10-03", "last": "2026-10-05", "mark_success": True}),
}


@pytest.fixture
def sim(simulate):
    """Data up to 30 September, and then a day each that a watermark, an asset's waiver and a partition's excuse."""
    clean = periodic("clean", SALES)
    trend = periodic("trend", clean.last(2))
    sim = simulate(
        clean, trend, periodic("report", trend & CUSTOMERS.latest()), periodic("other", pw.Asset("x", period="day"))
    )
    sim.emit("customers")
    sim.send("sales", ["2026-09-28", "2026-09-29", "2026-09-30"])
    sim.emit("sales", complete_through="2026-10-02T00:00Z")
    sim.waive(asset="sales", start="2026-10-02T00:00Z", end="2026-10-03T00:00Z")
    sim.waive("clean", *october(3))
    return sim


def shown(sim):
    return lives(sim), sim.call("partitions")["items"], sim.call("audit")["items"], sim.call("assets")["items"]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_it_changes_nothing_and_counts_what_then_changes(sim, operation):
    name, arguments = OPERATIONS[operation]
    before = shown(sim)
    counted = getattr(sim, name)(**arguments, dry_run=True)
    sim.advance(HOUR)
    assert shown(sim) == before
    getattr(sim, name)(**arguments)
    sim.advance(HOUR)
    earlier = {(each["dag"], each["key"]): each for each in before[1]}
    changed = Counter(each["dag"] for each in shown(sim)[1] if each != earlier.get((each["dag"], each["key"])))
    assert counted == changed != {}


def test_a_count_that_stops_at_its_limit_says_so(sim, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_COUNTED", 2)
    effect = sim.call("retract", "sales", "bad", dry_run=True, keys=["2026-09-29"])
    assert (sum(effect["affected"].values()), effect["more_affected"]) == (2, True)


def test_it_does_not_count_partitions_outside_the_dates_of_a_dag_downstream(simulate):
    first = periodic("first", pw.After(HOUR))
    ended = periodic("ended", first, end_date=datetime(2026, 9, 11, 12))
    sim = simulate(first, ended, periodic("last", ended))
    counted = sim.backfill("first", "2026-09-10", "2026-09-14", dry_run=True)
    sim.backfill("first", "2026-09-10", "2026-09-14")
    assert counted == {dag: len(sim.ran(dag)) for dag in ("first", "ended", "last")}
    assert counted["ended"] < counted["first"]
