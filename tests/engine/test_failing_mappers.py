"""A custom mapper that fails has said nothing about the key. The event is kept, and tried again."""

from datetime import timedelta

import pytest

import partwise as pw
from tests.support.pipelines import reader

FILES, SECOND, HOUR = pw.Asset("files"), timedelta(seconds=1), timedelta(hours=1)
BROKEN, CALLS = {}, []


class Lookup(pw.PartitionMapper):
    def to_downstream(self, key):
        CALLS.append(key)
        if key in BROKEN:
            raise BROKEN[key]
        return key.partition("/")[0]


class Pair(pw.Window):
    def to_upstream(self, partition):
        if f"window {partition}" in BROKEN:
            raise BROKEN[f"window {partition}"]
        return [f"{partition}/1", f"{partition}/2"]


@pytest.fixture(autouse=True)
def mended():
    BROKEN.clear()
    CALLS.clear()


def warnings(sim):
    return [(each["code"], each.get("key")) for each in sim.call("status")["dags"][0]["warnings"]]


def pairs(**options):
    return reader("load", FILES, pw.RollupMapper(upstream_mapper=Lookup(), window=Pair()), **options)


@pytest.mark.parametrize("error", [ValueError("no"), KeyError("no"), IndexError("no"), TypeError("no")])
def test_these_errors_mean_that_the_key_fits_nowhere(simulate, error):
    sim, BROKEN["a"] = simulate(reader("load", FILES, Lookup())), error
    assert [each.code for each in sim.emit("files", "a").warnings] == ["unmappable"]
    del BROKEN["a"]
    sim.advance(2 * HOUR)
    assert sim.ran("load") == []
    assert sim.emit("files", "a").warnings == [] and sim.ran("load") == ["a"]


@pytest.mark.parametrize("error", [ConnectionError("down"), AttributeError("down"), SystemExit("down")])
def test_after_any_other_the_dag_shows_it_and_goes_on_and_the_event_is_not_lost(simulate, error):
    sim, BROKEN["a"] = simulate(reader("load", FILES, Lookup())), error
    (warning,) = sim.emit("files", "a", id="first").warnings
    assert warning.message == (
        f"Dag 'load': Given 'a', the mapper of 'files' raised {type(error).__name__}: down. "
        "The event is kept, and is tried again."
    )
    sim.emit("files", "b")
    assert (sim.ran("load"), warnings(sim)) == (["b"], [("mapper_failed", "a")])
    del BROKEN["a"]
    sim.restart(down_for=SECOND)
    assert (sim.ran("load"), warnings(sim)) == (["b", "a"], [])


def test_the_intervals_double_up_to_an_hour(simulate):
    sim, BROKEN["a"] = simulate(reader("load", FILES, Lookup())), ConnectionError()
    sim.emit("files", "a")
    sim.advance(63 * SECOND)
    assert len(CALLS) == 1 + 6
    sim.advance(10 * HOUR)
    assert len(CALLS) == 1 + 12 + 8


def test_the_events_of_one_key_keep_their_order(simulate):
    read = []
    load = reader("load", FILES, Lookup(), body=lambda context: read.extend(context["triggering_asset_events"][FILES]))
    sim, BROKEN["a"] = simulate(load), ConnectionError()
    sim.emit("files", "a", version="old")
    del BROKEN["a"]
    sim.emit("files", "a", version="new")
    sim.advance(HOUR)
    sim.emit("files", "a", version="new")
    assert [event.version for event in read] == ["new"]
    assert not sim.partition("load", "a").stale


def test_a_correction_that_was_set_aside_is_not_lost_by_a_deploy(simulate):
    sim = simulate(reader("load", FILES, Lookup()))
    sim.emit("files", "a")
    BROKEN["a"] = ConnectionError()
    sim.emit("files", "a")
    sim.deploy(pairs())
    sim.deploy(reader("load", FILES, Lookup()))
    del BROKEN["a"]
    sim.advance(HOUR)
    assert sim.ran("load") == ["a", "a"]


def test_a_failure_in_a_replay_of_history_runs_nothing_again(simulate):
    sim = simulate(reader("load", FILES, Lookup(), on_late=pw.Rerun()))
    sim.send("files", ["a/1", "a/2"])
    BROKEN["a/1"] = ConnectionError()
    sim.deploy(pairs(on_late=pw.Rerun()))
    del BROKEN["a/1"]
    sim.advance(HOUR)
    assert (sim.ran("load"), sim.partition("load", "a").stale, warnings(sim)) == (["a"], False, [])


def test_an_event_that_is_retracted_meanwhile_is_not_applied(simulate):
    sim, BROKEN["a/1"] = simulate(pairs()), ConnectionError()
    sim.send("files", ["a/1", "a/2"])
    del BROKEN["a/1"]
    sim.retract("files", "a/1")
    sim.advance(HOUR)
    assert (sim.progress("load", "a"), warnings(sim)) == (("waiting", 1, 0, 2), [])


def test_pruning_keeps_an_event_that_is_set_aside(simulate):
    sim, BROKEN["a"] = simulate(reader("load", FILES, Lookup())), ConnectionError()
    sim.emit("files", "a")
    sim.advance(30 * HOUR)
    sim.prune(keep_days=1)
    del BROKEN["a"]
    sim.advance(HOUR)
    assert sim.ran("load") == ["a"]


def test_a_window_that_fails_is_not_taken_for_one_with_a_single_member(simulate):
    sim = simulate(pairs())
    sim.emit("files", "a/1")
    BROKEN["window a"] = ConnectionError("down")
    sim.restart()
    assert sim.progress("load", "a") == ("waiting", 1, 0, 2)
    assert "ConnectionError: down" in sim.why("load", "a")[0].message
    with pytest.raises(pw.PartwiseError, match="ConnectionError: down"):
        sim.trigger("load", "a", force=True)
    sim.send("files", ["a/2", "b/1", "b/2"])
    assert sim.ran("load") == ["b"]
    BROKEN.clear()
    sim.advance(SECOND)
    assert sim.ran("load") == ["b", "a"]


def test_a_failing_window_holds_up_no_run_of_another_dag(simulate):
    sim = simulate(pairs(), reader("other", FILES))
    sim.pause("load")
    sim.send("files", ["a/1", "a/2"])
    BROKEN["window a"] = ConnectionError("down")
    sim.restart()
    sim.resume("load")
    sim.emit("files", "c")
    assert (sim.ran("load"), sim.ran("other")) == ([], ["a/1", "a/2", "c"])
    assert "ConnectionError: down" in sim.timer_errors()[0]
    BROKEN.clear()
    sim.advance(HOUR)
    assert sim.ran("load") == ["a"]


def test_a_correction_upstream_is_taken_and_marks_a_partition_whose_window_fails(simulate):
    upstream = reader("files", pw.Asset("raw"))
    sim = simulate(upstream, reader("load", upstream, pw.RollupMapper(upstream_mapper=Lookup(), window=Pair())))
    sim.send("raw", ["a/1", "a/2"])
    BROKEN["window a"] = ConnectionError("down")
    sim.restart()
    assert sim.emit("raw", "a/1").accepted == 1
    assert sim.partition("load", "a").stale
    BROKEN.clear()
    sim.advance(HOUR)
    assert (sim.partition("load", "a").stale, sim.ran("load")) == (False, ["a", "a"])
