import pytest
from airflow_client import client

from tests.support.runs import shared_server

PIPELINE = """
import pathlib, time
from datetime import timedelta
import partwise as pw

orders = pw.Asset("orders", "s3://shop/orders", group="sales", extra={"owner": "eu"})
hours = pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=pw.HourWindow(step=timedelta(minutes=30)))

@pw.asset(schedule=pw.PartitionedAssetTimetable(assets=orders, default_partition_mapper=hours))
def hourly():
    pass

@pw.asset(schedule=pw.PartitionAtRuntime())
def load(self, context, outlet_events):
    outlet_events[self].extra = {"run_id": context["dag_run"].run_id}
    while context["partition_key"] == "slow" and not pathlib.Path("go").exists():
        time.sleep(0.02)
    assert context["partition_key"] != "broken"
"""


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def server(request, tmp_path_factory):
    """Shared by a module's tests, each of which uses keys of its own."""
    database = ["--db", request.getfixturevalue("postgres").new_database()] if request.param == "postgresql" else []
    with shared_server(tmp_path_factory.mktemp("airflow"), PIPELINE, *database) as started:
        login = started.http.post("/auth/token", json={"username": "admin", "password": "any"})
        assert login.status_code == 201
        token = login.json()["access_token"]
        started.http.headers["Authorization"] = f"Bearer {token}"
        with client.ApiClient(client.Configuration(host=started.url, access_token=token)) as connection:
            started.assets, started.dag_runs = client.AssetApi(connection), client.DagRunApi(connection)
            yield started
