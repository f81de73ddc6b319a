"""Params and `--failed-tasks`, from the command line."""

import pytest

from tests.support.services import wait_for

PIPELINE = """
    from pathlib import Path
    from partwise import *

    @task
    def extract(params):
        print("extracting with", params)
        return params["label"]

    @task
    def load(label):
        assert Path("mended").exists()
        print("loaded", label)

    with DAG("etl", period="day", params={"label": "1.0", "full": False}):
        load(extract())
"""
DAY = "2026-10-05"


@pytest.mark.parametrize("remote", [False, True], ids=["on the ledger", "through --server"])
def test_a_run_with_params_goes_on_from_its_failed_task(project, remote):
    project.write(PIPELINE)
    server = project.serve()
    project.env |= {"PARTWISE_SERVER": server.url, "PARTWISE_HOME": "elsewhere"} if remote else {}
    assert "Did you mean 'full'?" in project.run("trigger", "etl", DAY, "--param", "ful=1", expect=2).stderr
    run = project.json("trigger", "etl", DAY, "--param", "label=1.10", "--param", "full=true")
    assert run["params"] == {"label": "1.10", "full": True}
    wait_for(lambda: server.runs("etl", state="failed"))

    project.write("", "mended")
    again = project.json("rerun", "etl", DAY, "--failed-tasks")
    wait_for(lambda: server.runs("etl", state="success"))
    printed = project.run("logs", again["id"]).stdout
    assert "loaded 1.10" in printed
    assert f"its result is that of run {run['id']}" in printed
    assert "extracting" not in printed

    project.run("backfill", "etl", DAY, "--which", "all", "--param", "label=2")
    assert server.runs("etl")[-1]["params"] == {"label": "2"}
