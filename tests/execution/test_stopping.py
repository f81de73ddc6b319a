"""How a task learns why it is stopped, how a server or a worker drains, and jobs and queues on real workers."""

import signal
from contextlib import closing

import pytest

from tests.support.commands import Project
from tests.support.runs import ended, output, start, states
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

PIPELINE = """
import time
from datetime import timedelta
from pathlib import Path
import partwise as pw

def wait(name):
    Path(f"{name}.began").touch()
    try:
        while not Path("go").exists():
            time.sleep(0.02)
    except pw.TaskStopped as stop:
        Path(f"{name}.reason").write_text(stop.reason)
        raise

for name, limit in (("slow", None), ("limited", timedelta(seconds=0.5))):
    with pw.DAG(name, schedule=None):
        pw.task(task_id="wait", execution_timeout=limit)(wait)(name)

@pw.asset(schedule=None, queue="gpu")
def heavy(): pass

@pw.asset(schedule=pw.Asset("source"))
def light(): pass

def poll(handle):
    print("polled", handle)
    return Path("go").exists()

with pw.DAG("train", schedule=None):
    @pw.task.job(poll=poll, every=0.1)
    def train():
        print("started")
        return "first"
    train()
"""


class Site:
    """A server that runs its own tasks, or has a Celery worker. `runner` is the process that has the tasks."""

    def __init__(self, project, redis):
        self.project, self.redis = project, redis
        project.write(PIPELINE)
        self.server = project.serve(*(["--executor", "celery", "--broker", redis.url] if redis else []))
        self.runner = self.worker() if redis else self.server

    def worker(self, *options):
        return self.project.work(self.redis, self.server, options=options)

    def start_waiting(self, dag):
        run = start(self.server, dag)
        wait_for((self.project.folder / f"{dag}.began").exists)
        return run

    def reason(self, dag):
        path = self.project.folder / f"{dag}.reason"
        return wait_for(lambda: path.exists() and path.read_text())

    def go(self):
        (self.project.folder / "go").touch()


@pytest.fixture(params=["local", "celery"])
def site(request, tmp_path):
    redis = request.getfixturevalue("redis") if request.param == "celery" else None
    with closing(Project(tmp_path)) as project:
        yield Site(project, redis)


def test_a_stopped_task_is_told_why(site):
    site.start_waiting("limited")
    assert site.reason("limited") == "timed out"
    site.server.post(f"/v1/runs/{site.start_waiting('slow')}/cancel", {})
    assert site.reason("slow") == "cancelled"

    for suffix in ("began", "reason"):
        (site.project.folder / f"slow.{suffix}").unlink()
    site.start_waiting("slow")
    site.runner.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "signal again" in site.runner.log)
    site.runner.process.send_signal(signal.SIGTERM)
    assert site.reason("slow") == "shut down"


def test_after_one_signal_it_takes_events_starts_nothing_and_waits(site):
    run = site.start_waiting("slow")
    site.runner.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "waiting for running tasks" in site.runner.log)
    assert site.server.post("/v1/events", {"asset": "source"})["accepted"] == 1
    site.go()
    assert site.runner.process.wait(30) == 0
    assert {one["id"]: one["state"] for one in site.project.json("runs")["items"]} == {
        run: "success",
        run + 1: "queued",
    }


def test_a_job_is_polled_with_its_own_code_after_its_dag_is_removed(site):
    run = start(site.server, "train")
    wait_for(
        lambda: (
            site.server.get(f"/v1/runs/{run}")["attempts"]
            and site.server.get(f"/v1/runs/{run}")["attempts"][0]["output_size"] > 8
        )
    )
    site.project.write(PIPELINE.partition("def poll")[0])
    wait_for(lambda: "train" not in [dag["dag"] for dag in site.server.get("/v1/status")["dags"]])
    site.go()
    done = ended(site.server, run)
    first, *others = output(site.server, done).splitlines()
    assert (done["state"], states(done), first, set(others)) == ("success", ["success"], "started", {"polled first"})


def test_a_queue_that_nobody_serves_is_an_incident_until_somebody_does(site):
    heavy = start(site.server, "heavy")
    site.go()
    assert ended(site.server, start(site.server, "slow"))["state"] == "success"
    incidents = wait_for(lambda: site.server.get("/v1/status")["incidents"])
    assert [incident["title"] for incident in incidents] == ["gpu: no worker serves this queue"]
    if site.redis:
        site.worker("--queue", "gpu")
    else:
        site.project.serve("--queue", "gpu")
    assert ended(site.server, heavy)["state"] == "success"
