"""What an ordinary Airflow Dag uses."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pendulum
import pytest

import partwise as pw
from partwise.catalog.documents import describe
from partwise.testing import Simulation
from tests.support.pipelines import periodic

BERLIN, NOW = ZoneInfo("Europe/Berlin"), "2026-10-24T10:00Z"


def definitions(moment, zone, duration):
    start, length = moment(2026, 10, 1, tzinfo=zone("Europe/Berlin")), duration(minutes=20)
    window = pw.HourWindow(step=length, origin=start)
    hours = pw.StartOfHourMapper(timezone=zone("Europe/Berlin"))
    rollup = pw.RollupMapper(upstream_mapper=hours, window=window, wait_policy=pw.After(duration(days=8)))
    period = pw.Period(length, timezone=zone("Europe/Berlin"), skip=[start.date()])
    common = {"start_date": start, "end_date": moment(2027, 1, 1, tzinfo=zone("UTC"))}
    schedules = [
        {"schedule": duration(days=9, hours=1)},
        {"schedule": "0 6 * * *"},
        {"schedule": pw.CronPartitionTimetable("@daily", timezone=zone("Asia/Tokyo"), run_immediately=length)},
        {"schedule": pw.PartitionedAssetTimetable(pw.Asset("a"), default_partition_mapper=rollup)},
        {"schedule": pw.Asset("b", period=period), "period": period, "overdue_after": length},
        {"schedule": pw.After(length), "period": "day", "depends_on_past": True, "on_late": pw.Rerun(delay=length)},
    ]
    limits = {"retries": 1, "retry_delay": length, "execution_timeout": duration(weeks=2)}
    return [
        pw.asset(name=f"d{number}", default_args=limits, **common, **each)(lambda: None)
        for number, each in enumerate(schedules)
    ]


def test_pendulums_values_mean_what_the_standard_ones_do():
    def moment(*fields, tzinfo):
        return pendulum.datetime(*fields, tz=tzinfo)

    theirs = definitions(moment, pendulum.timezone, pendulum.duration)
    assert describe(theirs) == describe(definitions(datetime, ZoneInfo, timedelta))
    with Simulation(*theirs[:2], now=pendulum.parse(NOW)) as sim:
        sim.advance(pendulum.duration(days=8))
        assert (len(sim.runs("d0")), len(sim.runs("d1"))) == (1, 8)
    with pytest.raises(ValueError, match="Give it in days"):
        pw.DAG("d", schedule=pendulum.duration(months=1))


def test_a_timedelta_counts_real_time_from_the_start_date():
    seen = []
    with pw.DAG(
        "d", schedule=timedelta(days=1), start_date=datetime(2026, 10, 23, 6, tzinfo=BERLIN), catchup=True
    ) as dag:

        @pw.task
        def note(logical_date, ds, dag_run, data_interval_start=None, data_interval_end=None):
            assert logical_date == data_interval_start == data_interval_end == dag_run.run_after
            seen.append((ds, logical_date.hour))

        note()
    with Simulation(dag, now=NOW) as sim:
        sim.advance(timedelta(days=1))
    assert seen == [("2026-10-23", 6), ("2026-10-24", 6), ("2026-10-25", 5)]


def test_a_partitions_context_has_airflows_names():
    seen = {}

    def pass_version_on(context):
        context["outlet_events"][source].version = context["triggering_asset_events"]["raw"][0].version

    source = periodic("source", pw.Asset("raw", period="day"), body=pass_version_on)

    def note(context):
        (event,) = context["triggering_asset_events"][source]
        seen.update(context, source=(event.source_dag_id, event.version))

    with Simulation(source, periodic("d", source, body=note), now=NOW) as sim:
        sim.emit("raw", "2026-10-05", version="v1")
    start = datetime(2026, 10, 5, tzinfo=UTC)
    assert (seen["ds"], seen["logical_date"], seen["source"]) == ("2026-10-05", start, ("source", "v1"))
    assert (seen["data_interval_start"], seen["data_interval_end"]) == (start, start + timedelta(days=1))
    assert seen["run_id"] == seen["dag_run"].run_id


def test_the_names_take_no_default_away():
    seen = []
    with pw.DAG("d", params={"n": 1}) as dag:

        @pw.task
        def load(ds="mine", run_id=7, partitions=None, params=None, **context):
            seen.append((ds, run_id, partitions, params, "logical_date" in context))

        load()
    with Simulation(dag, now=NOW) as sim:
        sim.trigger("d")
    assert seen == [("mine", 7, None, {"n": 1}, True)]


def test_multiple_outputs_needs_a_dict():
    with pw.DAG("d") as dag:
        pw.task(task_id="count", multiple_outputs=True)(lambda: [1])()
    with Simulation(dag, now=NOW) as sim:
        sim.trigger("d")
        assert "returns a dict" in sim.runs("d")[0].error
