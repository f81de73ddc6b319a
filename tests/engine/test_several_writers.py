"""A key is built on every partition that wrote it."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.ingest.events import Batch, ingest
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.execution.runner import run_attempt
from partwise.planning.dispatching import Capacity
from partwise.planning.events import Event
from tests.support.amending import UPHEAVALS, prune_and_replay
from tests.support.chains import causes, failing_for, is_green
from tests.support.costs import steps_of
from tests.support.pipelines import keys_from, periodic, writer

DAY, OTHER_DAY, LATER = "2026-10-05", "2026-10-04", timedelta(minutes=10)
FIRST, SECOND = f"{DAY}T01", f"{DAY}T02"
raw, rows, sales = pw.Asset("raw", period="hour"), pw.Asset("rows", period="day"), pw.Asset("sales", period="day")
upheavals = pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)


class Splitting:
    """Hours that each write rows of any days, and a total of each day that notes whose events it got."""

    def __init__(self, **options):
        self.days = {FIRST: [DAY], SECOND: [DAY]}
        self.seen = {}
        self.dags = (
            writer("split", raw, rows, self._split, period="hour", **options),
            periodic("total", rows, body=self._add_up),
        )

    def _split(self, context):
        outlet = context["outlet_events"][rows]
        outlet.add_partitions(self.days[context["partition_key"]])
        outlet.extra = {"hour": context["partition_key"]}

    def _add_up(self, context):
        self.seen[context["partition_key"]] = [
            event.extra["hour"] for event in context["triggering_asset_events"][rows]
        ]


def started(simulate, **options):
    splitting = Splitting(**options)
    sim = simulate(*splitting.dags)
    sim.send("raw", [FIRST, SECOND])
    sim.advance(LATER)
    return sim, splitting


def two_loads(broken=(), **options):
    return [
        writer(
            f"load_{region}",
            pw.Asset(region, period="day"),
            sales,
            failing_for(broken) if region == "us" else None,
            period="day",
            **options,
        )
        for region in ("eu", "us")
    ]


@upheavals
def test_a_task_sees_the_newest_event_of_each_writer(simulate, upheaval):
    sim, splitting = started(simulate)
    upheaval(sim)
    sim.emit(raw, FIRST)
    sim.advance(LATER)
    assert splitting.seen[DAY] == [SECOND, FIRST]


@upheavals
@pytest.mark.parametrize("moved_to", [[OTHER_DAY], []], ids=["another day", "nowhere"])
@pytest.mark.parametrize("hour, other", [(FIRST, SECOND), (SECOND, FIRST)])
def test_rows_that_leave_a_day_are_late_data_for_it_once(simulate, upheaval, moved_to, hour, other):
    sim, splitting = started(simulate)
    upheaval(sim)
    splitting.days[hour] = moved_to
    sim.emit(raw, hour)
    sim.advance(LATER)
    runs = sim.ran("total")
    upheaval(sim)
    sim.advance(LATER)
    assert (splitting.seen[DAY], is_green(sim, "total", DAY), sim.ran("total")) == ([other], True, runs)


def test_a_day_that_all_its_writers_have_left_is_only_marked_until_rows_come(simulate):
    sim, splitting = started(simulate)
    splitting.days = {FIRST: [], SECOND: []}
    sim.send("raw", [FIRST, SECOND])
    sim.advance(LATER)
    assert causes(sim, "total", DAY) == [("not_emitted", "rows", DAY)]
    splitting.days[f"{DAY}T03"] = [DAY]
    sim.emit(raw, f"{DAY}T03")
    sim.advance(LATER)
    assert (splitting.seen[DAY], is_green(sim, "total", DAY)) == ([f"{DAY}T03"], True)


def test_an_earlier_writers_doubt_outlasts_pruning_and_a_replay(simulate):
    sim, _ = started(simulate, on_late=pw.MarkStale())
    prune_and_replay(sim)
    sim.trigger("total", DAY, force=True)
    sim.emit(raw, FIRST)
    assert sim.partition("total", DAY).stale


def test_an_event_from_outside_ends_no_writers_doubt(simulate):
    sim, _ = started(simulate, on_late=pw.MarkStale())
    sim.emit(raw, FIRST)
    sim.emit(rows, DAY, extra={"hour": "by hand"})
    sim.advance(LATER)
    assert causes(sim, "total", DAY) == [("marked", "rows", DAY)]
    sim.rerun("split", FIRST)
    sim.advance(LATER)
    assert is_green(sim, "total", DAY)


def test_each_writer_of_a_retracted_key_must_write_it_again(simulate):
    sim, _ = started(simulate)
    sim.retract(rows, DAY)
    sim.rerun("split", FIRST)
    sim.advance(LATER)
    assert [cause.message for cause in sim.why("total", DAY)] == [
        f"rows {DAY} was retracted after split {SECOND} wrote its part."
    ]
    sim.rerun("split", SECOND)
    sim.advance(LATER)
    assert is_green(sim, "total", DAY)


def test_a_key_is_partial_while_any_writer_is(simulate):
    sim = simulate(*two_loads(), periodic("total", sales))
    sim.trigger("load_eu", DAY, force=True)
    sim.emit("us", DAY)
    sim.advance(LATER)
    assert sim.partition("total", DAY).partial
    sim.emit("eu", DAY)
    sim.advance(LATER)
    assert is_green(sim, "total", DAY)


@upheavals
def test_a_first_run_that_is_queued_holds_the_readers_of_its_key(simulate, upheaval):
    sim = simulate(*two_loads(), periodic("total", sales))
    sim.pause("load_us")
    sim.emit("us", DAY)
    sim.emit("eu", DAY)
    upheaval(sim)
    assert (sim.ran("total"), causes(sim, "total", DAY)) == ([], [("paused", "sales", DAY)])
    sim.resume("load_us")
    assert (sim.ran("total"), is_green(sim, "total", DAY)) == ([DAY], True)


@upheavals
@pytest.mark.parametrize("order", [("eu", "us"), ("us", "eu")])
def test_a_first_run_that_fails_counts_as_writing_its_key(simulate, upheaval, order):
    broken = {DAY}
    sim = simulate(*two_loads(broken), periodic("total", sales))
    for region in order:
        sim.emit(region, DAY)
    upheaval(sim)
    assert (is_green(sim, "total", DAY), causes(sim, "total", DAY)) == (False, [("failed", "sales", DAY)])
    broken.clear()
    sim.rerun("load_us", DAY)
    sim.advance(LATER)
    assert is_green(sim, "total", DAY)


def test_a_first_run_that_never_starts_leaves_no_doubt(simulate):
    sim = simulate(*two_loads(), periodic("total", sales))
    sim.emit("eu", DAY)
    sim.pause("load_us")
    sim.emit("us", DAY)
    assert sim.partition("total", DAY).stale
    sim.cancel("load_us", DAY)
    sim.advance(LATER)
    assert (sim.ran("total"), is_green(sim, "total", DAY)) == ([DAY], True)


def test_writers_may_spell_a_day_each_in_its_own_way(simulate):
    compact = pw.Period("day", key_format="%Y%m%d")
    failing = writer("load_us", pw.Asset("us", period="day"), sales, failing_for({"20261005"}), period=compact)
    sim = simulate(two_loads()[0], failing, periodic("total", sales))
    for day in (DAY, OTHER_DAY):
        sim.emit("eu", day)
    sim.emit("us", DAY)
    assert (is_green(sim, "total", DAY), is_green(sim, "total", OTHER_DAY)) == (False, True)


@upheavals
def test_the_dag_that_takes_over_an_outlet_replaces_the_one_before(simulate, upheaval):
    eu, seen = pw.Asset("eu", period="day"), []
    total = periodic("total", sales, body=lambda context: seen.append(len(context["triggering_asset_events"][sales])))
    sim = simulate(writer("old", eu, sales, period="day"), total)
    sim.emit(eu, DAY)
    sim.deploy(writer("new", eu, sales, period="day"), total)
    sim.backfill("new", DAY, DAY)
    sim.advance(LATER)
    sim.emit(eu, DAY)
    sim.advance(LATER)
    upheaval(sim)
    assert (is_green(sim, "total", DAY), seen) == (True, [1, 1, 1])


def test_the_same_version_from_another_writer_is_late_data(simulate):
    def same(context):
        context["outlet_events"][sales].version = "1"

    loads = (writer(f"load_{name}", pw.Asset(name, period="day"), sales, same, period="day") for name in ("eu", "us"))
    sim = simulate(*loads, periodic("total", sales))
    for region in ("eu", "us"):
        sim.emit(region, DAY)
        sim.advance(LATER)
    assert sim.ran("total") == [DAY, DAY]


def test_a_key_with_many_writers_adds_no_work_to_a_run(simulate):
    def into_one_day(context):
        outlet = context["outlet_events"][rows]
        outlet.add_partitions(DAY)
        outlet.version = context["partition_key"]

    at_once = {"period": "hour", "on_late": pw.Rerun(delay=timedelta(0))}
    dags = {"split": writer("split", raw, rows, into_one_day, **at_once)}
    dags["total"] = writer("total", rows, sales, **at_once | {"period": "day"})
    sim = simulate(*dags.values())
    hours = iter(keys_from("2026-01-01", 400, timedelta(hours=1)))

    def run_tasks(tx):
        while assignments := claim(tx, Claimant(0), Capacity(1)):
            finish(tx, Outcome(run_attempt(assignments[0], dags, None), tx.registry))

    def write_and_correct(tx):
        hour = next(hours)
        for _ in range(2):
            ingest(tx, Batch([Event("raw", hour)], tx.registry))
            run_tasks(tx)

    sim.send("raw", [next(hours) for _ in range(20)])
    early = max(steps_of(sim, write_and_correct) for _ in range(12))
    sim.send("raw", [next(hours) for _ in range(300)])
    assert min(steps_of(sim, write_and_correct) for _ in range(3)) <= 1.2 * early + 5


@pytest.mark.parametrize("options", [{}, {"batch": 2}], ids=["alone", "batch"])
def test_an_hour_may_not_complete_a_day_with_its_own_key(simulate, options):
    sim = simulate(writer("split", raw, rows, period="hour", **options), periodic("total", rows))
    sim.emit(raw, f"{DAY}T00")
    assert ("add_partitions" in sim.runs("split")[0].error, sim.ran("total")) == (True, [])


def test_the_event_that_replaces_a_removed_writer_is_late_data_whatever_its_version(simulate):
    def same(context):
        context["outlet_events"][sales].version = "1"

    us, eu = (writer(f"load_{name}", pw.Asset(name, period="day"), sales, same, period="day") for name in ("us", "eu"))
    sim = simulate(us, eu, periodic("total", sales))
    for region in ("us", "eu"):
        sim.emit(region, DAY)
        sim.advance(LATER)
    sim.deploy(eu, periodic("total", sales))
    sim.rerun("load_eu", DAY)
    sim.advance(LATER)
    assert sim.ran("total") == [DAY] * 3
