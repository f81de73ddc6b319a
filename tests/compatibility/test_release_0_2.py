"""What release 0.2 stored, with schema 0008. Its files are never edited."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from tests.compatibility.release_0_2 import scenes
from tests.compatibility.test_release_0_1 import holds
from tests.support.amending import replay
from tests.support.chains import is_green
from tests.support.databases import connect, restore

STORED = Path(__file__).with_name("release_0_2")
SHOWN = json.loads((STORED / "shown.json").read_text())
EARLIER, DAY, HOUR = "2026-10-04", "2026-10-05", timedelta(hours=1)


@pytest.fixture
def sim(database_url, simulate, monkeypatch):
    """The upgraded ledger, an hour after its first scheduler has started."""
    monkeypatch.setattr(scenes, "days_of", {})
    with connect(database_url) as connection:
        restore(connection, STORED / "ledger.sql", "0008")
    upgraded = simulate(*scenes.definitions, now="2026-10-06T10:20Z")
    upgraded.advance(HOUR)
    return upgraded


def test_it_opens_whole_runs_nothing_and_changes_only_the_flags_that_were_wrong(sim):
    assert holds(sim.call("runs", limit=1000)["items"], SHOWN["runs"])
    partitions = sim.call("partitions", limit=1000)["items"]
    changed = {
        (old["dag"], old["key"]): {
            name: new[name] for name in ("state", "stale", "partial", "outdated") if new[name] != old[name]
        }
        for old, new in zip(SHOWN["partitions"], partitions, strict=True)
        if not holds(new, old)
    }
    assert changed == {
        ("total", DAY): {"stale": True},  # it holds rows that an hour has moved to another day
        ("revenue", DAY): {"stale": True},  # one of its two writers failed
        ("by_deadline", DAY): {"partial": False},  # the watermark has shown that nothing was missing
    }
    assert not any(dag["replaying"] for dag in sim.call("status")["dags"])


def test_a_replay_afterwards_runs_nothing_either(sim):
    stale = [item["key"] for item in sim.call("partitions", state="stale")["items"]]
    replay(sim)
    sim.advance(HOUR)
    assert len(sim.call("runs", limit=1000)["items"]) == len(SHOWN["runs"])
    assert [item["key"] for item in sim.call("partitions", state="stale")["items"]] == stale


def test_a_keys_earlier_writer_is_known(sim):
    sim.emit(scenes.raw, f"{EARLIER}T01")
    assert sim.partition("total", EARLIER).stale
    scenes.days_of[f"{EARLIER}T01"] = []
    sim.rerun("split", f"{EARLIER}T01")
    sim.advance(HOUR)
    assert (is_green(sim, "total", EARLIER), sim.partition("total", EARLIER).state) == (True, "success")
    assert (
        sim.ran("total").count(EARLIER)
        == [run["partition_key"] for run in SHOWN["runs"] if run["dag"] == "total"].count(EARLIER) + 1
    )


def test_a_writer_that_was_replaced_stays_so(sim):
    sim.emit(scenes.eu, EARLIER)
    sim.advance(HOUR)
    assert is_green(sim, "below_moved", EARLIER)


def test_a_stored_version_still_confirms(sim):
    runs = sim.ran("below_clean")
    sim.rerun("clean", DAY)
    sim.advance(HOUR)
    assert (sim.ran("below_clean"), is_green(sim, "below_clean", DAY)) == (runs, True)


def test_a_custom_mapper_that_was_dropped_goes_by_its_links(sim):
    sim.emit(scenes.files, DAY)
    assert [partition.stale for partition in sim.partitions("custom")] == [False, True]
