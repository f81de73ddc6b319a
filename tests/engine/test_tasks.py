from datetime import UTC, datetime, timedelta

import partwise as pw
from partwise.engine.runs.results import interrupt
from tests.support.pipelines import reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, emit_only, fail, hourly, take


def test_keys_chosen_at_run_time_reach_the_consumer_once_each(simulate):
    @pw.asset(schedule=pw.PartitionAtRuntime())
    def regions(self, outlet_events):
        outlet_events[self].add_partitions(["eu", "us", "eu"])

    sim = simulate(regions, reader("report", regions))
    sim.trigger("regions")
    assert sorted(event.partition_key for event in sim.events("regions")) == ["eu", "us"]
    assert sorted(sim.ran("report")) == ["eu", "us"]


def test_a_run_that_finds_no_key_emits_nothing(simulate):
    @pw.asset(schedule=pw.PartitionAtRuntime())
    def regions():
        pass

    sim = simulate(regions)
    sim.trigger("regions")
    assert (sim.runs("regions")[0].state, sim.events("regions")) == ("success", [])
    sim.trigger("regions", "eu")
    assert [event.partition_key for event in sim.events("regions")] == ["eu"]


def test_a_retry_waits_its_delay_and_only_the_good_attempt_emits(simulate):
    tries = []
    with pw.DAG("load", schedule=pw.PartitionAtRuntime()) as load:

        @pw.task(outlets=[ORDERS], retries=1, retry_delay=MINUTE)
        def write(outlet_events):
            tries.append(f"try-{len(tries) + 1}")
            outlet_events[ORDERS].add_partitions(tries[-1])
            assert len(tries) == 2

        write()

    sim = simulate(load)
    sim.trigger("load")
    sim.advance(timedelta(seconds=59))
    assert (sim.runs("load")[0].state, sim.events("orders")) == ("running", [])
    sim.advance(timedelta(seconds=1))
    assert sim.runs("load")[0].state == "success"
    assert [event.partition_key for event in sim.events("orders")] == ["try-2"]


def test_values_pass_between_tasks_and_a_failure_stops_only_what_depends_on_it(simulate):
    seen = []
    with pw.DAG("steps", schedule=None) as steps:

        @pw.task
        def count():
            return {"rows": 3}

        @pw.task
        def show(value):
            seen.append(value)

        @pw.task
        def broken():
            fail(None)

        @pw.task
        def after():
            seen.append("after")

        broken() >> after()
        show(count())

    sim = simulate(steps)
    sim.trigger("steps")
    (run,) = sim.runs("steps")
    assert (run.state, seen) == ("failed", [{"rows": 3}])
    assert run.error.startswith("broken: ")
    assert "out of luck" in run.error


def test_the_context_describes_the_partition(simulate):
    seen = []
    sim = simulate(hourly(body=seen.append))
    sim.send("orders", SLOTS)
    (context,) = seen
    partition, nine = context["partition"], datetime(2026, 10, 6, 9, tzinfo=UTC)
    assert (context["partition_key"], context["partition_date"]) == (HOUR, nine)
    assert (partition.start, partition.end) == (nine, nine + 60 * MINUTE)
    assert (partition.revision, partition.partial, partition.missing) == (1, False, {})


def test_only_the_newest_attempt_of_an_interrupted_task_counts(simulate):

    sim = simulate(hourly())
    emit_only(sim, "orders", SLOTS)
    (lost,) = take(sim, 1)
    with sim.engine.write() as tx:
        interrupt(tx, [tx.ledger.attempts[lost.attempt]])
    sim._run(lost)
    assert sim.events("hourly") == []
    sim.restart()
    assert [each["state"] for each in sim.call("run", lost.run)["attempts"]] == ["interrupted", "success"]
    assert len(sim.events("hourly")) == 1
