"""What needs neither Airflow nor Spark. tests/interop has the rest."""

from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

import partwise as pw
from partwise.integrations.airflow import trigger_airflow
from partwise.testing import Simulation
from tests.support.commands import python
from tests.support.services import stub_server


def gate(dag_id="report", **options):
    with pw.DAG("gate", schedule=pw.PartitionAtRuntime()) as dag:
        trigger_airflow(dag_id, **{"url": "http://127.0.0.1:8080"} | options)
    return dag


@pytest.fixture
def web_site(tmp_path, monkeypatch):
    """The address of a server that is not Airflow."""
    for name in ("AIRFLOW_TOKEN", "AIRFLOW_USERNAME", "AIRFLOW_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (page := tmp_path / "api/v2/dags/report").parent.mkdir(parents=True)
    page.write_text("<h1>Sign in</h1>")
    with stub_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        yield server.url


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dag_id": "a/b"}, "only letters"),
        ({"url": "127.0.0.1:8080"}, "url must be"),
        ({"url": None}, "url must be"),
        ({"url": "http://127.0.0.1:port"}, "url must be"),
        ({"url": "http://127.0.0.1:8080/api/v2/"}, "no /api/v2"),
        ({"url": "http://admin:s3cret@127.0.0.1:8080"}, "no login"),
        ({"conf": {"every": timedelta(1)}}, "JSON values"),
        ({"conf": ["ab"]}, "must be a dict"),
        ({"poll_every": timedelta(0)}, "longer than zero"),
        ({"password": b"s3cret"}, "must be a string"),
        ({"pool": "etl"}, "must be a Pool"),
    ],
)
def test_a_bad_argument_is_refused_when_the_dag_is_defined(options, message):
    with pytest.raises(pw.PartwiseError, match=message) as refusal:
        gate(**options)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("token", "message"),
    [(None, "There is no login"), ("s3cret\nmore", "line break"), ("s3cret", "does not answer as Airflow does")],
)
def test_a_bad_login_or_address_fails_the_task(web_site, token, message):
    with Simulation(gate(url=web_site, token=token)) as sim:
        sim.trigger("gate", "eu")
        (run,) = sim.runs("gate")
    assert message in run.error and "s3cret" not in run.error


def test_importing_the_airflow_task_loads_no_heavy_library():
    loaded = python("import sys, partwise.integrations.airflow; print(*sys.modules)").stdout.split()
    assert "partwise.integrations.airflow" in loaded
    assert not {"airflow", "httpx", "sqlalchemy", "fastapi", "pydantic", "typer", "pyspark"} & set(loaded)


def test_the_listener_names_its_missing_extra():
    assert "spark extra" in python("import partwise.integrations.spark", without=["pyspark"]).stderr
