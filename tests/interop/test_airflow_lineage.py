"""A real Airflow, whose OpenLineage provider is pointed at Partwise by a setting."""

import json

import pytest

from tests.support.airflow import Airflow
from tests.support.services import wait_for

DAGS = """
from datetime import UTC, datetime, timedelta
from airflow.sdk import DAG, Asset, CronPartitionTimetable, task
from airflow.sdk.exceptions import AirflowSkipException
from airflow.timetables.interval import DeltaDataIntervalTimetable

start, half = datetime(2026, 1, 5, 10, tzinfo=UTC), timedelta(minutes=30)
every_half = DeltaDataIntervalTimetable(half)
once = {"start_date": start, "end_date": start, "catchup": True}

@task(outlets=[Asset("file:///data/orders"), Asset("file:///data/other")])
def load():
    pass

@task(outlets=[Asset("file:///data/refunds")])
def skip_if(is_empty):
    if is_empty:
        raise AirflowSkipException("There is nothing to load.")

with DAG("load_orders", schedule=every_half, start_date=start, end_date=start + half, catchup=True):
    load()

with DAG("skipping", schedule="0 10 * * *", **once):
    skip_if(True)

with DAG("mapped", schedule="0 10 * * *", **once):
    skip_if.expand(is_empty=[False, True])

with DAG("partitioned", schedule=CronPartitionTimetable("0 10 * * *", timezone="UTC", run_offset=-1), **once):
    skip_if(False)
"""
# As in the docs, but for one Dag only, so that the others show what happens without it.
TASK_STATE = """
def task_state(task_instance, state):
    if task_instance.dag_id == "mapped":
        return {"airflowTaskState": {"state": state.value}}
"""
PIPELINE = """
    from partwise import *

    refunds = Asset("refunds", uri="file:///data/refunds")

    @asset(period="hour", schedule=Asset("orders", uri="file:///data/orders", period="30m"))
    def hourly():
        pass
"""


@pytest.mark.timeout(600)
def test_airflow_tasks_that_succeed_are_data_and_those_that_skip_are_not(project, postgres):
    project.write(PIPELINE)
    emit, read = (project.json("token", "create", scope, "--scope", scope)["token"] for scope in ("emit", "read"))
    server = project.serve()
    server.http.headers["Authorization"] = f"Bearer {read}"
    transport = {"type": "http", "url": server.url, "compression": "gzip", "auth": {"type": "api_key", "apiKey": emit}}
    settings = {
        "openlineage.transport": json.dumps(transport),
        "openlineage.execution_timeout": 120,
        "openlineage.custom_run_facets": "lineage_facets.task_state",
        "core.parallelism": 1,
    }
    files = {"dags.py": DAGS, "lineage_facets.py": TASK_STATE}
    with Airflow(project.folder / "airflow", postgres.new_database(), files, settings=settings) as airflow:
        (run,) = wait_for(lambda: server.runs("hourly", state="success"), 300, "the hour's run")
        wait_for(lambda: airflow.get("/dags/~/dagRuns", state="success")["total_entries"] == 5, 200, "all Dag runs")
        wait_for(lambda: len(server.get("/v1/events", asset="refunds")["items"]) >= 2, 60, "the refunds")
        wait_for(lambda: not server.get("/v1/status").get("lineage_notices"), 60, "the state of each task")
        skipped = airflow.get("/dags/~/dagRuns/~/taskInstances", state="skipped")["task_instances"]
    assert sorted(task["dag_id"] for task in skipped) == ["mapped", "skipping"]
    refunds = server.get("/v1/events", asset="refunds")["items"]
    assert sorted((event["extra"]["job"], event["key"]) for event in refunds) == [
        ("default/mapped.skip_if", "2026-01-05T10:00:00Z"),
        ("default/partitioned.skip_if", "2026-01-04T10:00:00"),
    ]
    assert run["partition_key"] == "2026-01-05T10"
    events = server.get("/v1/events", asset="orders")["items"]
    assert sorted((each["start"], each["end"], each["extra"]["job"]) for each in events) == [
        ("2026-01-05T10:00:00Z", "2026-01-05T10:30:00Z", "default/load_orders.load"),
        ("2026-01-05T10:30:00Z", "2026-01-05T11:00:00Z", "default/load_orders.load"),
    ]
    assert [each["uri"] for each in server.get("/v1/status")["unknown_datasets"]] == ["file:///data/other"]
