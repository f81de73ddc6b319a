"""Trigger rules, retries, params, `latest_only`, and running only the failed tasks again."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.errors import Conflict, InvalidValue
from partwise.execution.wire import Report
from partwise.planning.dispatching import Capacity
from tests.support.costs import steps_of
from tests.support.pipelines import dates_from, periodic, reader
from tests.support.scenes import MINUTE, ORDERS, emit_only, scheduled

EACH_ORDER = pw.PartitionedAssetTimetable(ORDERS)


class Steps:
    """Makes tasks that note their calls, and fail while their names are in `broken`."""

    def __init__(self, *broken):
        self.calls, self.broken = [], set(broken)

    def __call__(self, name, *arguments, **options):
        def step(*given):
            self.calls.append(name)
            assert name not in self.broken
            self.given = given
            return options.get("returns")

        return pw.task(task_id=name, **{k: v for k, v in options.items() if k != "returns"})(step)(*arguments)


@pytest.mark.parametrize(
    ("broken", "ran"),
    [("", "all_success all_done"), ("a", "all_done one_failed"), ("ab", "all_done one_failed all_failed")],
)
def test_trigger_rules(simulate, broken, ran):
    step = Steps(*broken)
    with pw.DAG("d", schedule=EACH_ORDER) as dag:
        first = [step("a"), step("b") >> step("after_b")]
        for rule in ("all_success", "all_done", "one_failed", "all_failed"):
            first >> step(rule, trigger_rule=rule) >> step(f"after_{rule}")
    sim = simulate(dag)
    sim.emit("orders", "k")
    expected = {name for rule in ran.split() for name in (rule, f"after_{rule}")}
    assert set(step.calls) - {"a", "b", "after_b"} == expected
    assert sim.partition("d", "k").state == ("failed" if broken else "success")


def test_the_result_of_a_failed_task_is_none(simulate):
    step = Steps("a")
    with pw.DAG("d", schedule=EACH_ORDER) as dag:
        step("last", step("a")["rows"], step("b", returns=2), trigger_rule="all_done")
    simulate(dag).emit("orders", "k")
    assert step.given == (None, 2)


def test_retries_back_off_up_to_their_longest_delay(simulate):
    step = Steps("a")
    with pw.DAG("d", schedule=EACH_ORDER) as dag:
        step("a", retries=4, retry_delay=MINUTE, retry_exponential_backoff=True, max_retry_delay=5 * MINUTE)
    sim, tried_at = simulate(dag), []
    sim.emit("orders", "k")
    for minute in range(1, 15):
        before = len(step.calls)
        sim.advance(MINUTE)
        tried_at += [minute] * (len(step.calls) - before)
    assert tried_at == [1, 3, 7, 12]


def run_one(tx):
    (assignment,) = claim(tx, Claimant(0), Capacity(1))
    finish(tx, Outcome(Report(assignment.attempt, assignment.token), tx.registry))


def test_the_work_of_a_run_grows_as_its_tasks_do(simulate):
    def fan_in(name, size):
        with pw.DAG(name, schedule=pw.PartitionedAssetTimetable(pw.Asset(name))) as dag:
            step = Steps()
            step("last", *(step(f"part{number}") for number in range(size)))
        return dag

    sim, costs = simulate(fan_in("small", 30), fan_in("large", 120)), []
    for name in ("small", "large"):
        emit_only(sim, name, "k")
        costs.append(0)
        while sim.partition(name, "k").state != "success":
            costs[-1] += steps_of(sim, run_one)
    assert costs[1] < 5 * costs[0]


def etl(step, **options):
    with pw.DAG("etl", schedule=EACH_ORDER, **options) as dag:
        extracted = step("extract", outlets=[pw.Asset("raw")])
        step("load", extracted) >> step("report")
        step("aside")
    return dag


def test_failed_tasks_run_again_and_what_the_others_wrote_is_current(simulate):
    step = Steps("load")
    sim = simulate(etl(step), reader("below", pw.Asset("raw")))
    sim.emit("orders", "k")
    for _ in range(2):
        sim.rerun("etl", "k", failed_tasks=True)
        step.broken.clear()
    sim.advance(MINUTE)
    assert step.calls == ["extract", "aside", "load", "load", "load", "report"]
    below = sim.partition("below", "k")
    assert (sim.partition("etl", "k").state, below.state, below.stale) == ("success", "success", False)


def test_failed_tasks_is_refused_once_the_inputs_have_changed(simulate):
    step = Steps("load")
    sim = simulate(etl(step, on_late=pw.MarkStale()))
    sim.send("orders", ["k"])
    sim.send("orders", ["k"])
    with pytest.raises(Conflict, match=r"inputs have changed since.*partwise rerun etl k"):
        sim.rerun("etl", "k", failed_tasks=True)
    step.broken.clear()
    sim.rerun("etl", "k")
    with pytest.raises(Conflict, match="no failed run"):
        sim.rerun("etl", "k", failed_tasks=True)


def test_a_correction_while_it_is_queued_runs_all_its_tasks(simulate):
    step = Steps("load")
    sim = simulate(etl(step))
    sim.emit("orders", "k")
    sim.pause("etl")
    sim.rerun("etl", "k", failed_tasks=True)
    sim.emit("orders", "k")
    sim.resume("etl")
    assert step.calls.count("extract") == 2


def test_params_belong_to_the_runs_that_were_given_them(simulate):
    seen = []

    def note(context):
        seen.append((len(context["partitions"]), context["params"], context["dag_run"].conf))

    sim = simulate(periodic("d", pw.Asset("orders", period="day"), body=note, batch=5, params={"full": False, "n": 1}))
    sim.pause("d")
    sim.send("orders", dates_from("2026-10-01", 2))
    sim.trigger("d", "2026-10-03", force=True, params={"n": 2})
    sim.resume("d")
    sim.backfill("d", "2026-10-01", "2026-10-02", which="all", params={"full": True})
    assert seen == [
        (2, {"full": False, "n": 1}, {}),
        (1, {"full": False, "n": 2}, {"n": 2}),
        (2, {"full": True, "n": 1}, {"full": True}),
    ]
    for params, message in [({"ful": True}, "Did you mean 'full'"), ({"full": "false"}, "not the text")]:
        with pytest.raises(InvalidValue, match=message):
            sim.backfill("d", "2026-10-01", "2026-10-02", which="all", params=params)


def test_latest_only_keeps_the_newest_of_each_value_and_what_was_asked_for(simulate):
    period = pw.Period("day", by=True)
    sim = simulate(periodic("d", pw.Asset("orders", period=period), period, latest_only=True))
    sim.pause("d")
    sim.send("orders", ["eu|2026-10-03", "eu|2026-10-02", "us|2026-10-01"])
    sim.trigger("d", "eu|2026-10-01", force=True)
    sim.resume("d")
    assert sorted(sim.ran("d")) == ["eu|2026-10-01", "eu|2026-10-03", "us|2026-10-01"]
    assert sim.partition("d", "eu|2026-10-02").state == "skipped"
    assert "overtook" in sim.why("d", "eu|2026-10-02")[0].message


def test_latest_only_runs_once_after_an_outage_of_many_steps(simulate):
    sim = simulate(scheduled("d", pw.CronPartitionTimetable("* * * * *", timezone="UTC"), latest_only=True))
    sim.restart(down_for=timedelta(minutes=1100))
    assert sim.ran("d") == ["2026-10-07T04:20:00"]


@pytest.mark.parametrize("layout", ["{value}|{time}", "{time}|{value}"])
def test_latest_only_holds_for_more_values_than_a_step_reads(simulate, monkeypatch, layout):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 2)
    parts = [pw.IdentityMapper(), pw.StartOfDayMapper()]
    mapper = pw.ProductMapper(*(parts if layout.startswith("{value}") else reversed(parts)))
    sim = simulate(reader("d", pw.Asset("orders"), mapper, latest_only=True))
    values = [f"t{number}%" for number in range(12)]
    sim.pause("d")
    sim.send("orders", [layout.format(value=value, time=f"2026-10-0{day}") for day in (1, 2, 3) for value in values])
    sim.resume("d")
    assert sorted(sim.ran("d")) == sorted(layout.format(value=value, time="2026-10-03") for value in values)
