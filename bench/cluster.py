"""How well three servers keep the places of six Celery workers busy at the top of the hour."""

import json
import time
from contextlib import closing, contextmanager

from bench import measures, report
from bench.systems import Partwise
from tests.support.commands import Project
from tests.support.services import Postgres, Redis, wait_for

SERVERS, WORKERS = 3, 6
# The tenants, the seconds of a task, the places of a worker, and how many of the servers are some worker's first.
CASES = [(10_000, 0.1, 4, 1), (10_000, 0.1, 4, 3), (1_000, 0.1, 1, 3), (480, 1.0, 4, 3)]

DEFINITIONS = """
import time
from partwise import *

orders = Asset("orders", period=Period("5m", by=True))

@asset(period=Period("hour", by=True), schedule=orders, max_active_runs=100)
def hourly():
    time.sleep({seconds})
"""


@contextmanager
def cluster(folder, database, redis, seconds, places, asked):
    """Gives the servers and the workers."""
    source = DEFINITIONS.format(seconds=seconds)
    options = ["--executor", "celery", "--broker", redis.url]
    servers = [Partwise("Partwise", folder / str(number), database, source, options) for number in range(SERVERS)]
    with closing(Project(servers[0].folder)) as project:
        try:
            for server in servers:
                server.start(server.is_healthy)
            turned = (servers[number % asked :] + servers[: number % asked] for number in range(WORKERS))
            workers = [project.work(redis, *each, workers=places) for each in turned]
            wait_for(lambda: all("waiting for work" in worker.log for worker in workers), 120)
            yield servers, workers
        finally:
            for server in servers:
                server.close()


def open_hour(server, hour, tenants):
    keys = [f"tenant-{number}|2026-01-01T{hour:02}:00" for number in range(tenants)]
    measures.send(server, measures.in_batches(server, "orders", keys), 1)


def close_hour(server, hour, tenants):
    """The runs a second, from just before the watermark is posted to the end of the last run."""
    before, _ = server.finished("hourly")
    began = time.time()
    watermark = {"asset": "orders", "complete_through": f"2026-01-01T{hour + 1:02}:00Z"}
    server.client().call("/v1/events", json.dumps(watermark))
    return tenants / (measures.wait_for_runs(server, "hourly", before + tenants) - began)


def table(folder):
    yield "Tenants", "Task", "Places", "Servers asked", "The places allow", "Runs", "Share", "Goal"
    with Postgres(durable=True) as postgres, Redis() as redis:
        for number, (tenants, seconds, places, asked) in enumerate(CASES):
            with cluster(folder / str(number), postgres.new_database(), redis, seconds, places, asked) as (servers, _):
                for hour, count in enumerate([tenants // 20, tenants]):  # in the first, each place forks its process
                    open_hour(servers[0], hour, count)
                    found = close_hour(servers[0], hour, count)
            most = WORKERS * places / seconds
            rates = (f"{report.number(each)} /s" for each in (most, found))
            shape = f"{tenants:,}", f"{1000 * seconds:,.0f} ms", str(WORKERS * places), str(asked)
            yield *shape, *rates, *report.at_least(found / most, 0.85)
