"""Processes that are frozen, not dead."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from partwise.ledger.database import Database
from tests.support.services import Postgres, wait_for

pytestmark = pytest.mark.fault

PIPELINE = """
    import time
    from pathlib import Path
    from partwise import *

    @asset(schedule=PartitionedAssetTimetable(Asset("items")))
    def each(context):
        Path("started").touch()
        while context["partition_key"] == "long" and not Path("go").exists():
            time.sleep(0.02)
"""

# It freezes between two statements of a pipeline, where PostgreSQL shows the session as active.
FROZEN_WRITER = """
import os, signal, sys
from contextlib import nullcontext
from partwise.ledger.database import Database

database = Database.at(sys.argv[1])
with database.write() as ledger:
    with getattr(database._writer, "pipeline", nullcontext)() as pipeline:
        database._writer.execute("UPDATE counters SET changes = changes + 1")
        if pipeline:
            database._writer.execute("SELECT 1").fetchall()
        print("writing", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def frozen_writer(url):
    with subprocess.Popen([sys.executable, "-c", FROZEN_WRITER, url], stdout=subprocess.PIPE) as writer:
        try:
            os.waitpid(writer.pid, os.WUNTRACED)
            assert writer.stdout.readline() == b"writing\n"
            yield writer
        finally:
            writer.kill()


def freeze_between_writes(server, url):
    """Return once the server has stopped, which a signal does not do at once.

    A server that froze inside a write would keep all others from SQLite, so the writer's lock is held meanwhile.
    """
    with closing(Database.at(url)) as database, database.write():
        server.freeze()
        os.waitpid(server.process.pid, os.WUNTRACED)


def post(server, key):
    return server.http.post("/v1/events", json={"asset": "items", "key": key})


def keys(server):
    return [event["key"] for event in server.all_items("/v1/events", asset="items")]


def test_a_suspended_command_on_sqlite_is_named_and_reading_goes_on(project):
    project.write(PIPELINE)
    url = f"sqlite:///{project.folder}/ledger.db"
    server = project.serve("--db", url)
    with frozen_writer(url) as writer:
        reply = post(server, "during")
        assert reply.status_code == 503 and f"process {writer.pid} " in reply.json()["message"]
        wait_for(lambda: server.http.get("/healthz").status_code == 503)
        assert post(server, "during").status_code == 503
        assert f"process {writer.pid} " in server.log
        assert project.json("status", "--db", url)["dags"] and keys(server) == []
    assert post(server.wait_until_healthy(), "after").status_code == 200
    assert keys(server) == ["after"]


def test_a_writer_that_freezes_in_a_batch_on_postgresql_is_thrown_off(project, postgres):
    project.write(PIPELINE)
    server = project.serve("--db", url := postgres.new_database())
    with frozen_writer(url):
        wait_for(lambda: post(server, "during").status_code == 200)
    assert "ended the session of a frozen writer" in server.log and keys(server) == ["during"]


def test_a_frozen_postgresql_is_a_503_until_it_thaws(project):
    project.write(PIPELINE)
    with Postgres() as postgres:
        server = project.serve("--db", postgres.new_database())
        postgres.freeze()
        try:
            assert post(server, "during").status_code == 503
            wait_for(lambda: server.http.get("/healthz").status_code == 503)
        finally:
            postgres.thaw()
        assert post(server.wait_until_healthy(), "after").status_code == 200
        wait_for(lambda: server.runs("each", state="success"))
    assert "database unavailable" in server.log


def test_a_frozen_server_loses_its_runs_and_its_late_result_is_refused(project, database_url):
    project.write(PIPELINE)
    project.env["PARTWISE_LEASE_SECONDS"] = "2"
    first = project.serve("--db", database_url)
    post(first, "long")
    wait_for((project.folder / "started").exists)
    second = project.serve("--db", database_url)
    freeze_between_writes(first, database_url)
    project.write("", "go")
    (run,) = wait_for(lambda: second.runs("each", state="success"))
    first.thaw()
    wait_for(lambda: "this server was frozen" in first.log)
    wait_for(lambda: len(first.runs("each", state="success")) == 2)  # its copy may have overwritten the other's
    wait_for(lambda: post(first, "after").status_code == 200)
    wait_for(lambda: len(first.runs("each", state="success")) == 3)
    assert [each["state"] for each in first.get(f"/v1/runs/{run['id']}")["attempts"]] == ["interrupted", "success"]
    assert [event["key"] for event in first.all_items("/v1/events", asset="each")] == ["long", "long", "after"]
    assert first.get("/v1/status")["schedulers"] == 2
