import shutil
from pathlib import Path

import pytest

import partwise as pw
from partwise.integrations.airflow import trigger_airflow
from partwise.testing import Simulation
from tests.support.airflow import Airflow
from tests.support.pipelines import keys_from
from tests.support.services import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "airflow_gate.py"
DAGS = """
from airflow.sdk import DAG, PartitionedAtRuntime, task

with DAG("hourly_report", schedule=PartitionedAtRuntime()):
    @task
    def report(dag_run=None):
        assert not dag_run.conf.get("fail")
    report()
"""

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def airflow(postgres, tmp_path_factory):
    started = Airflow(tmp_path_factory.mktemp("airflow"), postgres.new_database(), DAGS)
    try:
        started.start()
        wait_for(lambda: started.get("/dags")["dags"], 180, "Airflow to read its Dag")
        yield started
    finally:
        started.stop()


@pytest.fixture
def login(airflow, monkeypatch):
    monkeypatch.setenv("AIRFLOW_USERNAME", "admin")
    monkeypatch.setenv("AIRFLOW_PASSWORD", airflow.password)


def runs_of(airflow, key):
    return [run for run in airflow.get("/dags/hourly_report/dagRuns")["dag_runs"] if run["partition_key"] == key]


def gate_for(airflow, dag_id="hourly_report", **options):
    with pw.DAG("gate", schedule=pw.PartitionAtRuntime()) as gate:
        trigger_airflow(dag_id, url=airflow.url, **options)
    return gate


def test_a_complete_partition_starts_one_run_even_if_partwise_is_killed_while_it_waits(airflow, project):
    shutil.copy(EXAMPLE, project.folder / "pipeline.py")
    project.env |= {"AIRFLOW_URL": airflow.url, "AIRFLOW_USERNAME": "admin", "AIRFLOW_PASSWORD": airflow.password}
    airflow.http.patch("/api/v2/dags/hourly_report", json={"is_paused": True}).raise_for_status()
    server, batches = project.serve(), keys_from("2026-10-06T10:00", 12)
    server.send("orders", batches[:11])
    assert server.runs("gate") == []
    server.send("orders", batches[11:])
    wait_for(lambda: runs_of(airflow, "2026-10-06T10"))
    server.kill()
    server = project.serve()
    airflow.http.patch("/api/v2/dags/hourly_report", json={"is_paused": False}).raise_for_status()

    (run,) = wait_for(lambda: server.runs("gate", state="success"), 180)
    assert [attempt["state"] for attempt in server.get(f"/v1/runs/{run['id']}")["attempts"]] == [
        "interrupted",
        "success",
    ]
    assert [each["state"] for each in runs_of(airflow, "2026-10-06T10")] == ["success"]
    assert airflow.password not in project.run("logs", run["id"]).stdout


def test_a_failed_run_fails_the_task_and_a_rerun_is_a_new_run(airflow, login, monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", "expired")
    key = "eu/west|2026-10-05 (W41)"
    with Simulation(gate_for(airflow, conf={"fail": True}, wait=True, retries=1, retry_delay=0)) as sim:
        sim.trigger("gate", key)
        assert "failed. Clear it in Airflow" in sim.runs("gate")[0].error
        assert len(runs_of(airflow, key)) == 1
        sim.deploy(gate_for(airflow))
        sim.trigger("gate", key)
        assert (sim.runs("gate")[1].state, len(runs_of(airflow, key))) == ("success", 2)


def test_an_unknown_dag_and_a_wrong_password_are_named(airflow, login, monkeypatch):
    with Simulation(gate_for(airflow, "absent")) as sim:
        sim.trigger("gate")
        monkeypatch.setenv("AIRFLOW_PASSWORD", "wrong")
        sim.trigger("gate")
        unknown, refused = sim.runs("gate")
    assert "has no Dag 'absent'" in unknown.error and "refused the login" in refused.error
