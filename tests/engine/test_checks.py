"""What a task says of its own data, with `outlet_events[asset].check`."""

from datetime import timedelta

import pytest

import partwise as pw
from tests.support.pipelines import dates_from, periodic

SOURCE = pw.Asset("source", period="day")
DAYS = dates_from("2026-10-01", 2)
DAY = DAYS[0]


def checking(results, **options):
    """An asset whose task records what is in `results` by then: each a name, whether it passed, and options."""

    def body(context):
        for name, passed, *rest in results:
            if isinstance(passed, Exception):
                raise passed
            context["outlet_events"]["clean"].check(name, passed, **dict(rest))

    return periodic("clean", SOURCE, body=body, **options)


def titles(sim):
    return [incident.title for incident in sim.incidents()]


def test_a_blocking_failure_fails_the_attempt_once_all_are_recorded(simulate):
    results = [("positive", False, ("detail", "3 rows")), ("positive", True), ("has_rows", True)]
    sim = simulate(checking(results))
    sim.emit(SOURCE, DAY)
    assert sim.partition("clean", DAY).checks == {"has_rows": True, "positive": False}
    assert (sim.runs("clean")[0].error, sim.events("clean")) == ("build: CheckFailed: positive of clean (3 rows)", [])
    assert titles(sim) == [f"clean: {DAY} failed"]


def test_another_failure_is_an_incident_until_that_partition_passes(simulate):
    results = [("positive", False, ("blocking", False))]
    sim = simulate(checking(results))
    sim.emit(SOURCE, DAY)
    results[:] = [("positive", True)]
    sim.emit(SOURCE, DAYS[1])
    assert (titles(sim), len(sim.events("clean"))) == (["clean: the check positive failed"], 2)
    results[:] = [("other", True), ("crash", RuntimeError())]
    sim.rerun("clean", DAY)
    assert sim.partition("clean", DAY).checks == {"other": True, "positive": False}
    results[:] = [("positive", True)]
    sim.rerun("clean", DAY)
    assert (titles(sim), sim.partition("clean", DAY).checks) == ([], {"positive": True})


def warning_tasks(**warns):
    """A Dag with a task of each name that writes `clean`. Those that warn fail a check of their own name."""

    def writing(name):
        def write(outlet_events):
            if warns[name]:
                outlet_events["clean"].check(name, False, blocking=False)

        return write

    with pw.DAG("load", period="day", schedule=SOURCE) as dag:
        for name in warns:
            pw.task(task_id=name, outlets=[pw.Asset("clean")])(writing(name))()
    return dag


def test_a_success_drops_those_that_it_did_not_record_also_of_a_task_that_is_gone(simulate):
    sim = simulate(warning_tasks(kept=True, silent=True, gone=True))
    sim.emit(SOURCE, DAY)
    sim.deploy(warning_tasks(kept=True, silent=False))
    assert sim.partition("load", DAY).checks == {"gone": False, "kept": False, "silent": False}
    sim.rerun("load", DAY)
    assert sim.partition("load", DAY).checks == {"kept": False}
    assert titles(sim) == ["load: the check kept failed"]


def test_an_incident_ends_when_the_dag_no_longer_writes_the_asset(simulate):
    sim = simulate(warning_tasks(write=True))
    sim.emit(SOURCE, DAY)
    assert titles(sim) == ["load: the check write failed"]
    with pw.DAG("load", period="day", schedule=SOURCE) as without_outlet:
        pw.task(task_id="write")(lambda: None)()
    sim.deploy(without_outlet)
    assert titles(sim) == []


def test_a_batch_records_them_for_each_partition(simulate):
    sim = simulate(checking([("positive", False, ("blocking", False))], batch=5))
    sim.send("source", DAYS)
    assert [partition.checks for partition in sim.partitions("clean")] == [{"positive": False}] * 2


def test_a_job_keeps_them_from_poll_to_poll(simulate):
    def poll(handle, outlet_events):
        polls.append(handle)
        outlet_events["clean"].check(f"poll {len(polls)}", len(polls) > 1)
        return len(polls) > 1

    polls = []
    with pw.DAG("job", period="day", schedule=SOURCE) as dag:
        pw.task.job(poll=poll, outlets=[pw.Asset("clean")], task_id="work")(lambda: 1)()
    sim = simulate(dag)
    sim.emit(SOURCE, DAY)
    sim.advance(timedelta(minutes=5))
    partition = sim.partition("job", DAY)
    assert (partition.state, partition.checks) == ("failed", {"poll 1": False, "poll 2": True})


@pytest.mark.parametrize("passed", [3, "false", None, [1]])
def test_only_true_or_false_is_a_result(simulate, passed):
    sim = simulate(checking([("positive", passed)]))
    sim.emit(SOURCE, DAY)
    assert "passed must be True or False" in sim.runs("clean")[0].error
