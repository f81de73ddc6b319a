import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import httpx
import pytest

from partwise.engine.core import Engine
from partwise.engine.ingest.events import Batch
from partwise.errors import InvalidValue
from partwise.ledger.database import Database
from partwise.operations import queries
from partwise.planning.events import Event
from partwise.service.executors.local import LocalExecutor
from partwise.service.inbox import Write
from partwise.service.operations import Operations
from partwise.service.scheduler import Scheduler
from tests.support.runs import ended, pids_in, start, states, wait_until_gone
from tests.support.services import wait_for

PIPELINE = """
import os, time
from pathlib import Path
import partwise as pw

a, b, noise = pw.Asset("a"), pw.Asset("b"), pw.Asset("noise")

@pw.asset(schedule=pw.PartitionedAssetTimetable(assets=a & b))
def both(context):
    with open("ran", "a") as ran:
        ran.write(context["partition_key"] + "\\n")

@pw.asset(schedule=pw.PartitionAtRuntime())
def slow(self, outlet_events):
    outlet_events[self].add_partitions("done")
    Path("started").write_text(str(os.getpid()))
    while not Path("release").exists():
        time.sleep(0.02)
"""


@pytest.fixture
def engine(project, database_url):
    project.write(PIPELINE)
    project.run("run", "pipeline.py", "--db", database_url, "--workers", 1)
    with closing(Database.at(database_url)) as database:
        engine = Engine(database)
        engine.refresh()
        yield engine


@pytest.fixture
def scheduler(engine):
    with closing(Scheduler(engine, LocalExecutor(engine, 0), print)) as started:
        yield started


@pytest.mark.slow
def test_two_inputs_posted_at_the_same_moment_give_one_run(project, database_url):
    project.write(PIPELINE)
    # Each input goes to a server of its own, so that the transactions race as well as the requests.
    servers = [project.serve("--db", database_url, "--workers", 1) for _ in range(2)]
    keys, together = [f"k{number:03}" for number in range(200)], threading.Barrier(2, timeout=60)

    def post(asset, second_server):
        for number, key in enumerate(keys):
            together.wait()
            servers[second_server and number >= 100].send(asset, [key])

    with ThreadPoolExecutor() as pool:
        list(pool.map(post, "ab", [False, True]))
    wait_for(lambda: len(servers[0].runs("both", state="success")) >= len(keys))
    assert sorted(run["partition_key"] for run in servers[0].runs("both")) == keys
    assert sorted((project.folder / "ran").read_text().split()) == keys


@pytest.mark.fault
def test_kill_9_loses_no_acknowledged_event_and_no_run(project, database_url):
    project.write(PIPELINE)
    server = project.serve("--db", database_url)
    run, acknowledged = start(server, "slow"), []
    worker = pids_in(project.folder / "started")

    def post(sender):
        with suppress(httpx.TransportError):
            for key in (f"{sender}-{number}" for number in count()):
                server.post("/v1/events", [{"asset": asset, "key": key} for asset in "ab"])
                acknowledged.append(key)

    with ThreadPoolExecutor() as pool:
        senders = pool.map(post, range(4))
        try:
            wait_for(lambda: len(acknowledged) >= 60)
        finally:
            server.kill()
        list(senders)
    wait_until_gone(worker)
    (project.folder / "release").touch()
    server = project.serve("--db", database_url, port=server.port)
    on_a, on_b = (sorted(event["key"] for event in server.all_items("/v1/events", asset=asset)) for asset in "ab")
    assert set(acknowledged) <= set(on_a)
    assert on_a == on_b
    assert states(ended(server, run)) == ["interrupted", "success"]
    assert [event["key"] for event in server.all_items("/v1/events", asset="slow")] == ["done"]
    wait_for(lambda: len(server.runs("both", state="success")) == len(on_a))
    assert sorted(each["partition_key"] for each in server.runs("both")) == on_a


def test_a_bad_request_in_a_shared_commit_fails_alone(engine, scheduler):
    outcomes = []

    def send(asset, key, then=lambda: None):
        def operation(tx):
            receipt = Operations(engine, "tester", lambda write: write(tx)).emit({"asset": asset, "key": key})
            then()
            return receipt.accepted

        scheduler.inbox.put(Write(operation, outcomes.append, lambda error: outcomes.append(type(error))))

    def refuse():
        raise InvalidValue("Refused after it wrote.")

    send("a", "kept")
    send("a", "refused", refuse)
    send("a", "faulty", lambda: 1 / 0)
    send("b", "kept")
    scheduler.step()
    assert outcomes == [1, InvalidValue, ZeroDivisionError, 1]
    operations = Operations(engine, "tester")
    assert [event["key"] for event in operations.call(queries.ListEvents("a"))["items"]] == ["kept"]
    assert [run["partition_key"] for run in operations.call(queries.ListRuns("both"))["items"]] == ["kept"]


def test_a_batch_that_cannot_be_stored_fails_alone(engine, scheduler):
    registry, outcomes = engine.registry, []
    for event in (Event("a", "kept"), Event("never defined", "lost"), Event("b", "kept")):
        scheduler.inbox.put(Write(Batch([event], registry), outcomes.append, lambda _: outcomes.append(None)))
    scheduler.step()
    assert [receipt and receipt.accepted for receipt in outcomes] == [1, None, 1]
    runs = Operations(engine, "tester").call(queries.ListRuns("both"))["items"]
    assert [run["partition_key"] for run in runs] == ["kept"]


def test_events_that_come_while_the_writer_is_awaited_share_the_commit(engine, scheduler, monkeypatch):
    stored, write = [], engine.write

    def send(asset):
        scheduler.inbox.put(Write(Batch([Event(asset, "key")], engine.registry), lambda _: stored.append(asset), print))

    def write_after_a_wait(**options):
        monkeypatch.undo()
        send("b")
        scheduler.inbox.put(Write(lambda _: "not routine", stored.append, print))
        send("a")
        return write(**options)

    scheduler.step()
    send("a")
    monkeypatch.setattr(engine, "write", write_after_a_wait)
    scheduler.step()
    assert stored == ["a", "b"]
    scheduler.step()
    assert stored == ["a", "b", "not routine", "a"]


@pytest.mark.fault
def test_sigterm_lets_running_tasks_finish_and_starts_no_more(project):
    project.write(PIPELINE)
    server = project.serve("--workers", 1)
    start(server, "slow")
    worker = pids_in(project.folder / "started")
    server.post("/v1/events", [{"asset": asset, "key": "k"} for asset in "ab"])
    server.process.terminate()
    wait_for(lambda: "waiting for running tasks" in server.log)
    (project.folder / "release").touch()
    assert server.process.wait(30) == 0
    wait_until_gone(worker)
    runs = project.json("runs")["items"]
    assert {run["dag"]: run["state"] for run in runs} == {"slow": "success", "both": "queued"}


@pytest.mark.fault
def test_a_second_signal_hands_the_running_task_to_the_next_start(project):
    project.write(PIPELINE)
    server = project.serve("--workers", 1)
    start(server, "slow")
    worker = pids_in(project.folder / "started")
    server.process.terminate()
    wait_for(lambda: "waiting for running tasks" in server.log)
    server.process.terminate()
    assert server.process.wait(15) == 0
    wait_until_gone(worker)
    (project.folder / "release").touch()
    status = project.json("run", "pipeline.py", "--workers", 1)
    assert next(dag for dag in status["dags"] if dag["dag"] == "slow")["last_run"]["state"] == "success"


def test_a_server_notices_what_commands_write_beside_it(project):
    project.write(PIPELINE)
    server = project.serve("--workers", 1)
    server.send("a", ["k"])
    project.run("emit", "b", "k")
    wait_for(lambda: server.runs("both", state="success"))
    run = start(server, "slow")
    worker = pids_in(project.folder / "started")
    project.run("cancel", run)
    wait_until_gone(worker)
    assert states(ended(server, run)) == ["cancelled"]
