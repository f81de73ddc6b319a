"""Airflow's own TaskFlow tutorial, read from its installed package."""

import pytest

from tests.support.airflow import airflow_binaries


@pytest.mark.timeout(600)
def test_the_taskflow_tutorial_runs_with_only_its_imports_changed(project):
    (tutorial,) = airflow_binaries().parent.glob("lib/*/site-packages/airflow/example_dags/tutorial_taskflow_api.py")
    project.write(tutorial.read_text().replace("from airflow.sdk import", "from partwise import"))
    project.run("run", "pipeline.py", "--trigger", "tutorial_taskflow_api")
    (run,) = project.json("runs")["items"]
    assert "1236.70" in project.run("logs", run["id"]).stdout
