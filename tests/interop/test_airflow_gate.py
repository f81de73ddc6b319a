import re
import shutil
from datetime import timedelta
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
import time
from pathlib import Path
from airflow.sdk import DAG, PartitionedAtRuntime, task

@task
def report(dag_run=None):
    home = Path(__file__).parents[1]
    while (home / f"hold-{dag_run.partition_key}").exists():
        time.sleep(0.1)
    assert not (dag_run.conf.get("fragile") and (home / "broken").exists())

with DAG("hourly_report", schedule=PartitionedAtRuntime()):
    report()
with DAG("paused", schedule=PartitionedAtRuntime(), is_paused_upon_creation=True):
    report()
with DAG("unpartitioned", schedule=None):
    report()
"""
BRIEF_TOKENS = {"api_auth.jwt_expiration_time": 4, "api_auth.jwt_leeway": 1}

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def airflow(postgres, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("airflow"), BRIEF_TOKENS | {"core.parallelism": 2}
    with Airflow(folder, postgres.new_database(), {"dags.py": DAGS}, settings=settings) as started:
        started.wait_for_dags("hourly_report", "paused", "unpartitioned")
        yield started


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    for name in ("AIRFLOW_TOKEN", "AIRFLOW_USERNAME", "AIRFLOW_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def runs_of(airflow, key, dag_id="hourly_report"):
    return [run for run in airflow.get(f"/dags/{dag_id}/dagRuns")["dag_runs"] if run["partition_key"] == key]


def gate_for(airflow, dag_id="hourly_report", **options):
    defaults = {"username": airflow.username, "password": airflow.password, "poll_every": timedelta(seconds=0.5)}
    with pw.DAG("gate", schedule=pw.PartitionAtRuntime()) as gate:
        trigger_airflow(dag_id, url=airflow.url, **defaults | options)
    return gate


def run_once(gate, key):
    with Simulation(gate) as sim:
        sim.trigger("gate", key)
        (run,) = sim.runs("gate")
        return run


def test_a_complete_partition_starts_one_run_through_a_crash_and_an_expired_token(airflow, project):
    shutil.copy(EXAMPLE, project.folder / "pipeline.py")
    project.env |= {"AIRFLOW_URL": airflow.url, "AIRFLOW_USERNAME": "admin", "AIRFLOW_PASSWORD": airflow.password}
    (hold := airflow.folder / "hold-2026-10-06T10").touch()
    server, batches = project.serve(), keys_from("2026-10-06T10:00", 12)
    server.send("orders", batches[:11])
    assert server.runs("gate") == []
    server.send("orders", batches[11:])
    wait_for(lambda: runs_of(airflow, "2026-10-06T10"))
    server.kill()
    server = project.serve()
    expired = re.compile(r"status_code=409.*/dagRuns/partwise__\S+ query= status_code=401", re.DOTALL)
    wait_for(lambda: expired.search(airflow.log("api-server")), what="the second attempt's token to expire")
    hold.unlink()

    (run,) = wait_for(lambda: server.runs("gate", state="success"), 180)
    attempts = server.get(f"/v1/runs/{run['id']}")["attempts"]
    assert [attempt["state"] for attempt in attempts] == ["interrupted", "success"]
    assert [each["state"] for each in runs_of(airflow, "2026-10-06T10")] == ["success"]
    output = project.run("logs", run["id"]).stdout
    assert "An earlier attempt started" in output
    assert airflow.password not in output + server.log and "eyJ" not in output + server.log  # how a JWT begins


def test_a_retry_follows_the_same_run_and_succeeds_once_that_is_cleared(airflow):
    key, broken = "eu/west|2026-10-05 (W41)", airflow.folder / "broken"
    broken.touch()
    gate = gate_for(airflow, conf={"fragile": True}, wait=True, retries=2, retry_delay=60)
    with Simulation(gate) as sim:
        sim.trigger("gate", key)
        sim.advance(timedelta(seconds=60))
        (failed,) = runs_of(airflow, key)
        assert (failed["state"], failed["conf"]) == ("failed", {"fragile": True})
        assert sim.runs("gate")[0].state != "success"

        broken.unlink()
        airflow.request("POST", f"/dags/hourly_report/dagRuns/{failed['dag_run_id']}/clear", json={"dry_run": False})
        sim.advance(timedelta(hours=1))
        assert [run.state for run in sim.runs("gate")] == ["success"]
    assert [run["state"] for run in runs_of(airflow, key)] == ["success"]


def test_a_failed_run_fails_the_task_and_a_rerun_is_a_new_run(airflow):
    (airflow.folder / "broken").touch()
    with Simulation(gate_for(airflow, conf={"fragile": True}, wait=True)) as sim:
        sim.trigger("gate", "north")
        assert "failed. Clear it in Airflow" in sim.runs("gate")[0].error
        sim.deploy(gate_for(airflow))
        sim.trigger("gate", "north")
        assert (sim.runs("gate")[1].state, len(runs_of(airflow, "north"))) == ("success", 2)


@pytest.mark.parametrize(
    ("dag_id", "options", "message"),
    [
        ("absent", {}, "has no Dag 'absent'"),
        ("paused", {}, "is paused in Airflow"),
        ("unpartitioned", {}, "schedule=PartitionedAtRuntime()"),
        ("hourly_report", {"password": "s3cret"}, "refused the login"),
        ("hourly_report", {"username": None, "token": "s3cret"}, "refused the token"),
    ],
)
def test_a_refusal_is_named_and_starts_nothing(airflow, dag_id, options, message):
    error = run_once(gate_for(airflow, dag_id, **options), "refused").error
    assert message in error and "s3cret" not in error
    assert runs_of(airflow, "refused", "~") == []


def test_a_token_alone_will_do_and_keys_that_look_alike_get_a_run_each(airflow, monkeypatch):
    for key in ("a/b", "a?b", "é" * 250):
        monkeypatch.setenv("AIRFLOW_TOKEN", f"{airflow.log_in()}\n")
        assert run_once(gate_for(airflow, username=None, password=None), key).state == "success"
        assert len(runs_of(airflow, key)) == 1
