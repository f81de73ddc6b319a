"""What a run of a Dag with no partitions emitted is built on the keys that it read."""

from datetime import timedelta

import pytest

import partwise as pw
from tests.support.amending import UPHEAVALS, expire
from tests.support.chains import failing_for, is_green, stale
from tests.support.pipelines import periodic, writer

FIRST, SECOND, LATER = "2026-10-04", "2026-10-05", timedelta(minutes=10)
source, middle = pw.Asset("source", period="day"), pw.Asset("middle", period="day")
upheavals = pytest.mark.parametrize(
    "upheaval", [*UPHEAVALS.values(), lambda sim: sim.prune(keep_days=0)], ids=[*UPHEAVALS, "pruned"]
)


def forward(name, asset, outlet, broken, **options):
    """A Dag with no partitions that writes the day of each of its events. It fails while `broken` has anything."""

    def body(context):
        assert "write" not in broken
        events = context["triggering_asset_events"][asset]
        context["outlet_events"][outlet].add_partitions(
            event.partition_key[:10] if event.partition_key else f"{event.start:%F}" for event in events
        )

    def check(_):
        assert "check" not in broken

    return writer(name, asset, outlet, body, check=check, **options)


def started(simulate, *dags):
    sim = simulate(*dags, periodic("report", middle))
    for day in (FIRST, SECOND):
        sim.emit(source, day)
    return sim


@upheavals
@pytest.mark.parametrize(
    "correction",
    [{"key": SECOND}, {"key": f"{SECOND}T00:00:00Z"}, {"start": f"{SECOND}T00:00Z", "end": "2026-10-06T00:00Z"}],
    ids=["key", "spelling", "stretch"],
)
def test_a_failed_run_leaves_in_doubt_what_the_replaced_key_led_to(simulate, upheaval, correction):
    broken = set()
    sim = started(simulate, forward("forward", source, middle, broken))
    upheaval(sim)
    broken.add("write")
    sim.emit(source, **correction)
    sim.advance(LATER)
    assert stale(sim, "report") == {"report": [SECOND]}
    (incident,) = sim.call("status")["incidents"]
    assert (incident["id"], incident["held"]) == ("failed:forward", {"report": 1})
    broken.clear()
    sim.call("repeat_run", int(incident["commands"][0].split()[-1]))
    assert not any(cause.kind == "failed" for cause in sim.why("report", SECOND))
    sim.trigger("report", SECOND, force=True)
    assert is_green(sim, "report", SECOND)


@pytest.mark.parametrize(
    "what", [{"key": SECOND}, {"start": f"{SECOND}T00:00Z", "end": f"{SECOND}T06:00Z"}], ids=["key", "stretch"]
)
def test_a_retraction_passes_through_two_such_dags(simulate, what):
    inner = pw.Asset("inner", period="day")
    sim = started(simulate, forward("first", source, inner, ()), forward("second", inner, middle, ()))
    assert sim.retract(source, **what, dry_run=True) == {"first": 1, "second": 1, "report": 1}
    sim.retract(source, **what)
    sim.emit(source, "2026-10-03")
    assert stale(sim, "report") == {"report": [SECOND]}
    (incident,) = sim.call("status")["incidents"]
    assert incident["title"] == "first: what it wrote is out of date; 1 partition in report is affected"
    assert incident["commands"] == [f"partwise emit source {SECOND}"]
    sim.emit(source, SECOND)
    sim.advance(LATER)
    assert stale(sim, "report") == {}


def test_a_parents_doubt_passes_through_and_ends_with_its_rerun(simulate):
    failing = set()
    clean = periodic("clean", source, body=failing_for(failing))
    sim = started(simulate, clean, forward("forward", clean, middle, ()))
    failing.add(SECOND)
    sim.rerun("clean", SECOND)
    assert (stale(sim, "report"), [cause.kind for cause in sim.why("report", SECOND)]) == (
        {"report": [SECOND]},
        ["failed"],
    )
    failing.clear()
    sim.rerun("clean", SECOND)
    sim.advance(LATER)
    assert stale(sim, "report") == {}


def test_partial_ends_when_the_parent_is_whole(simulate):
    clean = periodic("clean", source)
    sim = simulate(clean, forward("forward", clean, middle, ()), periodic("report", middle))
    sim.trigger("clean", FIRST, force=True)
    assert sim.partition("report", FIRST).partial
    sim.emit(source, FIRST)
    sim.advance(LATER)
    assert is_green(sim, "report", FIRST)


def test_what_a_run_wrote_before_its_check_failed_counts_until_the_key_is_written_again(simulate):
    broken = {"check"}
    sim = started(simulate, forward("forward", source, middle, broken))
    assert not is_green(sim, "report", FIRST)
    broken.clear()
    sim.emit(source, FIRST)
    sim.advance(LATER)
    assert (is_green(sim, "report", FIRST), is_green(sim, "report", SECOND)) == (True, False)


def test_expired_data_leaves_no_doubt_and_is_not_given_to_the_next_run(simulate):
    sim = started(simulate, forward("forward", source, middle, ()))
    sim.pause("forward")
    sim.send("source", ["2026-10-02", "2026-10-03"])
    expire(sim, "source", [FIRST, "2026-10-02"])
    sim.resume("forward")
    assert (stale(sim, "report"), sim.ran("report")) == ({}, [FIRST, SECOND, "2026-10-03"])


def test_a_dag_that_gets_partitions_replaces_what_its_runs_wrote(simulate):
    sim = started(simulate, forward("forward", source, middle, ()))
    sim.retract(source, SECOND)
    sim.deploy(writer("forward", source, middle, period="day"), periodic("report", middle))
    sim.emit(source, SECOND)
    sim.backfill("forward", SECOND, SECOND, which="all")
    sim.advance(LATER)
    assert is_green(sim, "report", SECOND)


@upheavals
@pytest.mark.parametrize("is_late_first", [False, True])
def test_a_run_is_built_on_a_writer_from_before_its_dag_was_deployed(simulate, upheaval, is_late_first):
    def into_one_day(context):
        context["outlet_events"][source].add_partitions(FIRST)

    raw = pw.Asset("raw", period="day")
    split = writer("split", raw, source, into_one_day, period="day", on_late=pw.MarkStale())
    sim = simulate(split)
    sim.emit(raw, FIRST)
    upheaval(sim)
    sim.deploy(split, forward("forward", source, middle, ()), periodic("report", middle))
    if is_late_first:
        sim.emit(raw, FIRST)
    sim.emit(raw, SECOND)
    assert is_green(sim, "report", FIRST) != is_late_first
    sim.emit(raw, FIRST)
    assert stale(sim, "report") == {"report": [FIRST]}
    sim.trigger("split", FIRST, force=True)
    sim.advance(LATER)
    assert is_green(sim, "report", FIRST)
