"""What is particular to workers on other machines. tests/execution runs the executor suite on them too."""

import signal
import sqlite3
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler

import pytest

from partwise.remote.broker import CALL_TO_WORK, Caller, Reason, celery_app
from partwise.remote.worker import OwnDefinitions
from tests.support.runs import ended, output, pids_in, run_of, start, states, wait_until_gone
from tests.support.services import stub_server, wait_for

LEASE = 5
PIPELINE = """
    import os, time
    from pathlib import Path
    from partwise import *

    @asset(schedule=PartitionAtRuntime())
    def job(self, outlet_events):
        print("version one", os.environ.get("PARTWISE_TOKEN"))
        first = not Path("pid").exists()
        Path("pid").write_text(str(os.getpid()))
        while first and Path("hold").exists():
            time.sleep(0.02)
        outlet_events[self].add_partitions("first" if first else "again")
"""


@pytest.fixture
def server(project, redis):
    project.write(PIPELINE)
    project.env["PARTWISE_LEASE_SECONDS"] = str(LEASE)
    return project.serve("--executor", "celery", "--broker", redis.url)


def held_run(project, server):
    (project.folder / "hold").touch()
    return start(server, "job"), pids_in(project.folder / "pid")


@pytest.mark.fault
def test_a_lost_workers_task_is_retried_and_its_late_result_is_rejected(project, redis, server):
    frozen = project.work(redis, server)
    run, _ = held_run(project, server)
    frozen.process.send_signal(signal.SIGSTOP)
    (project.folder / "hold").unlink()
    project.work(redis, server)
    assert states(ended(server, run)) == ["interrupted", "success"]
    frozen.process.send_signal(signal.SIGCONT)
    wait_for(lambda: "task dropped" in frozen.log)
    wait_for(lambda: len(server.runs("job", state="success")) == 2)  # it may have overwritten what the retry wrote
    assert [event["key"] for event in server.get("/v1/events", asset="job")["items"]] == ["again", "again"]


@pytest.mark.fault
def test_a_task_outlasts_its_lease_a_server_restart_and_sigterm(project, redis, server):
    worker = project.work(redis, server)
    run, pids = held_run(project, server)
    server.kill()
    server.start()
    server.wait_until_healthy()
    other = run_of(server, "job")
    with closing(sqlite3.connect(project.folder / ".partwise" / "ledger.db")) as ledger:
        granted = "SELECT max(lease_ends_at - started_at) / 1e6 FROM attempts"
        wait_for(lambda: ledger.execute(granted).fetchall()[0][0] > 2 * LEASE, what="the first lease to be over")
    worker.process.terminate()
    (project.folder / "hold").unlink()
    assert states(ended(server, run)) == states(other) == ["success"]
    assert worker.process.wait() == 0
    wait_until_gone(pids)


@pytest.mark.fault
def test_a_message_that_the_broker_lost_is_sent_again(project, redis, server):
    redis.kill()
    run = start(server, "job")
    wait_for(lambda: "broker unavailable" in server.log)
    redis.start()
    wait_for(lambda: "broker available" in server.log)
    redis.kill()
    redis.start()
    worker = project.work(redis, server)
    assert ended(server, run)["state"] == "success"
    assert "hunter2" not in server.log + worker.log


@pytest.mark.slow
def test_a_worker_with_other_definitions_runs_nothing_until_it_has_the_same(project, redis, server):
    project.write(PIPELINE.replace("one", "two", 1), "elsewhere/pipeline.py")
    project.env["PARTWISE_TOKEN"] = project.json("token", "create", "all", "--scope", "read,operate,work")["token"]
    server.http.headers["Authorization"] = f"Bearer {project.env['PARTWISE_TOKEN']}"
    worker = project.work(redis, server, definitions="elsewhere/pipeline.py")
    run = start(server, "job")
    wait_for(lambda: "other definitions" in worker.log)
    assert server.get(f"/v1/runs/{run}")["state"] == "queued"
    project.write(PIPELINE, "elsewhere/pipeline.py")
    assert output(server, ended(server, run)) == "version one None\n"


@pytest.mark.slow
def test_an_unknown_wire_version_is_named_by_either_side(project, redis, server):
    reply = server.http.post("/v1/execution/claim", json={"version": 2, "definitions": "x"})
    assert reply.status_code == 422 and "wire version 2" in reply.text

    class Newer(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"version": 2}')

    with stub_server(Newer) as newer:
        worker = project.work(redis, newer)
        start(server, "job")
        wait_for(lambda: "wire version 2" in worker.log)
    assert not (project.folder / "pid").exists()


@pytest.mark.slow
def test_a_report_claims_the_next_task_and_is_stored_even_if_that_claim_is_refused(project, server):
    def ask(route, **fields):
        return server.post(f"/v1/execution/{route}", {"version": 1, **fields})

    def report(claimed, **fields):
        return ask("report", attempt=claimed["attempt"], token=claimed["token"], **fields)["next"]

    runs, own = [start(server, "job") for _ in range(4)], OwnDefinitions(project.folder / "pipeline.py").digest
    second = report(ask("claim", definitions=own)["assignment"], next={"definitions": own})["assignment"]
    assert report(second, next={"definitions": "other"}) is None
    assert report(ask("claim", definitions=own)["assignment"]) is None
    assert [server.get(f"/v1/runs/{run}")["state"] for run in runs] == ["success", "success", "success", "queued"]


def test_a_worker_takes_one_call_after_another_without_a_rest(project, redis, server):
    """Celery's loop would sleep for seconds after each call that it has fetched ahead."""
    worker = project.work(redis, server, workers=1)
    wait_for(lambda: "waiting for work" in worker.log)
    broker = celery_app(redis.url)
    for _ in range(200):
        broker.send_task(CALL_TO_WORK)
    with broker.connection_for_read() as connection:
        wait_for(lambda: not connection.default_channel.client.llen("partwise"), what="the calls to be taken")


def test_each_worker_that_answers_brings_two_more_calls(redis):
    caller = Caller(redis.url)
    with celery_app(redis.url).connection_for_read() as connection:
        waiting = partial(connection.default_channel.client.llen, "partwise")
        caller.notify({"default": Reason(0, "work")})
        wait_for(waiting)
        caller.notify({"default": Reason(15, "work")})
        wait_for(lambda: waiting() > 30, what="more calls than are repeated meanwhile")
    caller.notify({})
