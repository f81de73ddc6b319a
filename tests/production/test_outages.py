import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from partwise.client import Client
from partwise.ledger.dialects.postgresql import PostgreSQL
from tests.support.services import Postgres, wait_for

pytestmark = pytest.mark.fault

PIPELINE = """
    from partwise import *
    asset(name="each", schedule=PartitionedAssetTimetable(Asset("items")))(lambda: None)
    Asset("unread")
"""


def post(server, key, asset="items"):
    return server.http.post("/v1/events", json={"asset": asset, "key": key})


def recovers(server):
    """With no request to prompt it, and with nothing of what it refused."""
    server.wait_until_healthy()
    wait_for(lambda: post(server, "after").status_code == 200)
    wait_for(lambda: [run["partition_key"] for run in server.runs("each", state="success")] == ["before", "after"])
    assert [event["key"] for event in server.get("/v1/events", asset="items")["items"]] == ["before", "after"]


def refuses(server):
    reply = post(server, "during")
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    wait_for(lambda: server.http.get("/healthz").status_code == 503)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_disk_that_takes_no_more_is_a_503_until_there_is_room(project):
    project.write(PIPELINE)
    server = project.serve()
    post(server, "before")
    wait_for(lambda: server.runs("each", state="success"))
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))  # its log is refused too
    refuses(server)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    recovers(server)


def test_a_lost_database_is_a_503_until_it_is_back(project):
    project.write(PIPELINE)
    with Postgres() as postgres:
        server = project.serve("--db", postgres.new_database().replace("partwise@", "partwise:hunter2@"))
        post(server, "before")
        wait_for(lambda: server.runs("each", state="success"))
        postgres.stop()
        refuses(server)
        postgres.start()
        recovers(server)
    assert "database unavailable" in server.log and "hunter2" not in server.log


def test_overload_gets_429_and_the_client_waits_it_out(project, postgres):
    project.write(PIPELINE)
    url = postgres.new_database()
    server = project.serve("--db", url)

    def send(number):
        events = [{"asset": "unread", "key": f"{number}-{each}"} for each in range(10_000)]
        return Client(server.url, retry_for=120).emit_many(events).accepted

    with ThreadPoolExecutor(13) as pool, psycopg.connect(url, autocommit=True) as blocker:
        blocker.execute(PostgreSQL.begin_write)
        sending = [pool.submit(send, number) for number in range(13)]
        wait_for(lambda: 'refusals_total{status="429"}' in server.http.get("/metrics").text)
        blocker.execute("ROLLBACK")
        assert [each.result() for each in sending] == [10_000] * 13


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_servers_that_start_together_migrate_once_tick_once_and_take_over_from_each_other(project, postgres):
    first_tick = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=29)
    project.write(f"""
        import os, time
        from datetime import datetime, timedelta
        from pathlib import Path
        from partwise import *

        start = datetime.fromisoformat("{first_tick}")
        hourly = CronPartitionTimetable("0 * * * *", timezone="UTC")
        dates = dict(start_date=start, end_date=start + timedelta(hours=23))
        asset(name="ticks", schedule=hourly, catchup=True, **dates)(lambda: None)

        @asset(schedule=PartitionAtRuntime())
        def slow():
            if not Path("server").exists():
                parent = os.getppid()  # the reaper, whose parent is the template
                for _ in range(2):
                    parent = Path(f"/proc/{{parent}}/stat").read_text().rpartition(")")[2].split()[1]
                Path("server").write_text(parent)
                time.sleep(600)
    """)
    url = postgres.new_database()
    servers = [server.wait_until_healthy() for server in [project.serve("--db", url, wait=False) for _ in range(3)]]
    wait_for(lambda: len(servers[0].runs("ticks", state="success")) == 24)
    assert len(servers[1].runs("ticks")) == 24
    run = servers[0].post("/v1/runs", {"dag": "slow"})["id"]
    owner = int(wait_for(lambda: (project.folder / "server").exists() and (project.folder / "server").read_text()))
    (victim,) = [server for server in servers if server.process.pid == owner]
    victim.kill()
    survivor = next(server for server in servers if server is not victim)
    wait_for(lambda: survivor.runs("slow", state="success"))
    assert [each["state"] for each in survivor.get(f"/v1/runs/{run}")["attempts"]] == ["interrupted", "success"]
