"""A real Airflow, whose OpenLineage provider is pointed at Partwise by a setting."""

import json

import pytest

from tests.support.airflow import Airflow
from tests.support.services import wait_for

DAGS = """
from datetime import UTC, datetime, timedelta
from airflow.sdk import DAG, Asset, task
from airflow.timetables.interval import DeltaDataIntervalTimetable

start, half = datetime(2026, 1, 5, 10, tzinfo=UTC), timedelta(minutes=30)
every_half = DeltaDataIntervalTimetable(half)

@task(outlets=[Asset("file:///data/orders"), Asset("file:///data/other")])
def load():
    pass

with DAG("load_orders", schedule=every_half, start_date=start, end_date=start + half, catchup=True):
    load()
"""
PIPELINE = """
    from partwise import *

    @asset(period="hour", schedule=Asset("orders", uri="file:///data/orders", period="30m"))
    def hourly():
        pass
"""


@pytest.mark.timeout(600)
def test_two_airflow_runs_complete_an_hour(project, postgres):
    project.write(PIPELINE)
    emit, read = (project.json("token", "create", scope, "--scope", scope)["token"] for scope in ("emit", "read"))
    server = project.serve()
    server.http.headers["Authorization"] = f"Bearer {read}"
    transport = {"type": "http", "url": server.url, "compression": "gzip", "auth": {"type": "api_key", "apiKey": emit}}
    settings = {
        "openlineage.transport": json.dumps(transport),
        "openlineage.execution_timeout": 120,
        "core.parallelism": 1,
    }
    with Airflow(project.folder / "airflow", postgres.new_database(), {"dags.py": DAGS}, settings=settings):
        (run,) = wait_for(lambda: server.runs("hourly", state="success"), 300, "the hour's run")
    assert run["partition_key"] == "2026-01-05T10"
    events = server.get("/v1/events", asset="orders")["items"]
    assert sorted((each["start"], each["end"], each["extra"]["job"]) for each in events) == [
        ("2026-01-05T10:00:00Z", "2026-01-05T10:30:00Z", "default/load_orders.load"),
        ("2026-01-05T10:30:00Z", "2026-01-05T11:00:00Z", "default/load_orders.load"),
    ]
    assert [each["uri"] for each in server.get("/v1/status")["unknown_datasets"]] == ["file:///data/other"]
