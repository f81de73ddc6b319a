"""How well three servers keep the places of six Celery workers busy."""

from contextlib import closing

from bench import queues, report
from bench.systems import Partwise
from tests.support.commands import Project
from tests.support.services import Postgres, Redis, wait_for

SERVERS, WORKERS, SAMPLE_SECONDS = 3, 6, 15
CASES = [(0.1, 4), (0.1, 1), (1.0, 4)]  # the seconds of a task, and the places of a worker

DEFINITIONS = """
import time
from partwise import *

Asset("minutes")
with DAG("each_item", schedule=PartitionedAssetTimetable(assets=Asset("items")), max_active_runs=100):
    task(lambda: time.sleep({seconds}), task_id="sleep")()
"""


def rate(folder, database, redis, seconds, places):
    source = DEFINITIONS.format(seconds=seconds)
    options = ["--executor", "celery", "--broker", redis.url]
    servers = [Partwise("Partwise", folder / str(number), database, source, options) for number in range(SERVERS)]
    with closing(Project(servers[0].folder)) as project:
        try:
            for server in servers:
                server.start(server.is_healthy)
            # Each worker asks the first of its servers, so they are spread over all.
            turned = (servers[number % SERVERS :] + servers[: number % SERVERS] for number in range(WORKERS))
            for worker in [project.work(redis, *each, workers=places) for each in turned]:
                wait_for(lambda worker=worker: "waiting for work" in worker.log)
            count = round(SAMPLE_SECONDS * WORKERS * places / seconds)
            queues.rate_of_queued(servers[0], "each_item", count // 5)  # each place forks its process
            return queues.rate_of_queued(servers[0], "each_item", count)
        finally:
            for server in servers:
                server.close()


def table(folder):
    yield "Task", "Places", "They allow", "Runs", "Share", "Goal"
    with Postgres(durable=True) as postgres, Redis() as redis:
        for number, (seconds, places) in enumerate(CASES):
            found = rate(folder / str(number), postgres.new_database(), redis, seconds, places)
            most = WORKERS * places / seconds
            rates = (f"{report.number(each)} /s" for each in (most, found))
            yield f"{1000 * seconds:,.0f} ms", str(WORKERS * places), *rates, *report.at_least(found / most, 0.9)
