"""A task that was cancelled or given up, and runs on, must not have the last word. Real processes, on each executor."""

import pytest

from tests.support.runs import ended, start, states
from tests.support.services import wait_for

pytestmark = pytest.mark.fault

# The first copy of `load` ignores SIGTERM, and writes once the file `go` is there.
PIPELINE = """
    import signal, time
    from datetime import timedelta
    from pathlib import Path
    from partwise import *

    one = Pool("one", 1)

    def wait_until(name):
        while not Path(name).exists():
            time.sleep(0.02)

    @asset(schedule=PartitionedAssetTimetable(Asset("items")), pool=one)
    def load(self, outlet_events):
        is_first = not Path("started").exists()
        if is_first:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path("started").touch()
            wait_until("go")
        Path("table").write_text("old" if is_first else "new")
        outlet_events[self].version = "same"

    @asset(schedule=PartitionedAssetTimetable(load, on_late=Rerun(delay=timedelta(0))))
    def report():
        Path("report").write_text(Path("table").read_text())

    @asset(schedule=PartitionAtRuntime(), pool=one)
    def pooled():
        assert Path("table").exists(), "it ran beside the task that was stopping"

    @asset(schedule=PartitionAtRuntime())
    def bystander():
        pass

    @asset(schedule=PartitionAtRuntime())
    def long():
        Path("long").touch()
        wait_until("never")
"""


@pytest.fixture
def files(project):
    project.write(PIPELINE)
    project.env["PARTWISE_STOP_GRACE_SECONDS"] = "600"
    return project.folder


def start_first_copy(server, files):
    server.send("items", ["a"])
    wait_for((files / "started").exists)
    return server.runs("load")[0]["id"]


def is_green(server, dag, *, runs):
    (partition,) = server.get("/v1/partitions", dag=dag)["items"] or [None]
    succeeded = len(server.runs(dag, state="success"))
    return succeeded == runs and partition["state"] == "success" and not partition["stale"]


@pytest.mark.parametrize("executor", ["celery", "two servers"])
@pytest.mark.parametrize("follower", ["load", "pooled"])
def test_what_follows_a_cancelled_task_waits_until_it_has_ended(project, files, postgres, redis, executor, follower):
    options = ["--db", postgres.new_database()]
    if executor == "celery":
        server = project.serve(*options, "--executor", "celery", "--broker", redis.url)
        project.work(redis, server)
        cancelled = start_first_copy(server, files)
    else:
        cancelled = start_first_copy(project.serve(*options), files)
        server = project.serve(*options)
    server.post(f"/v1/runs/{cancelled}/cancel")
    following = start(server, follower, "a")
    ended(server, start(server, "bystander"))  # which was queued later
    assert states(server.get(f"/v1/runs/{following}")) == ["ready"]
    (files / "go").touch()
    assert states(ended(server, following)) == ["success"]
    assert (files / "table").read_text() == ("new" if follower == "load" else "old")


def test_a_celery_worker_reports_the_end_of_a_stopping_task_while_it_runs_another(project, files, redis):
    project.env["PARTWISE_LEASE_SECONDS"] = "600"
    server = project.serve("--executor", "celery", "--broker", redis.url)
    project.work(redis, server, workers=1)
    server.post(f"/v1/runs/{start_first_copy(server, files)}/cancel")
    start(server, "long")
    wait_for((files / "long").exists)
    project.work(redis, server, workers=1)
    again = start(server, "load", "a")
    (files / "go").touch()
    assert states(ended(server, again)) == ["success"]
    assert (files / "table").read_text() == "new"


@pytest.mark.parametrize("executor", ["celery", "two servers"])
def test_a_copy_that_was_given_up_and_ran_on_makes_its_partition_and_readers_run_again(
    project, files, postgres, redis, executor
):
    project.env["PARTWISE_LEASE_SECONDS"] = "3"
    options = ["--db", postgres.new_database()]
    if executor == "celery":
        server = project.serve(*options, "--executor", "celery", "--broker", redis.url)
        frozen = project.work(redis, server)
        start_first_copy(server, files)
        frozen.freeze()
        project.work(redis, server)
    else:
        frozen = project.serve(*options)
        start_first_copy(frozen, files)
        frozen.freeze()
        server = project.serve(*options)
    wait_for(lambda: is_green(server, "report", runs=1))
    frozen.thaw()
    wait_for(lambda: not is_green(server, "report", runs=1), 20, "the reader to be stale")
    (files / "go").touch()
    wait_for(lambda: is_green(server, "load", runs=2) and is_green(server, "report", runs=2))
    assert (files / "table").read_text() == (files / "report").read_text() == "new"
