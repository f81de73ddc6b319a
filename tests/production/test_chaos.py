"""Sends events from several clients while killing whatever runs, then checks the promises. See `make chaos`."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from partwise import PartwiseError
from partwise.client import Client
from tests.support.pipelines import keys_from
from tests.support.services import Postgres, wait_for

DAYS, KILLS = (70, 52) if os.environ.get("CHAOS") == "full" else (4, 8)
CLIENTS, SEED = 4, 2026
PIPELINE = """
    import time
    from datetime import timedelta
    from partwise import *

    def on(source, period, window):
        return PartitionedAssetTimetable(source, None, RollupMapper(upstream_mapper=period, window=window))

    @asset(schedule=on(Asset("orders"), StartOfHourMapper(), HourWindow(step=timedelta(minutes=5))))
    def hourly(self, context, outlet_events):
        time.sleep(0.05)  # so that kills find tasks in flight
        outlet_events[self].extra = {"batches": len(context["triggering_asset_events"]["orders"])}

    @asset(schedule=on(hourly, StartOfDayMapper(), DayWindow()))
    def daily(self, context, outlet_events):
        hours = context["triggering_asset_events"][hourly]
        outlet_events[self].extra = {"batches": sum(hour.extra["batches"] for hour in hours)}
"""

pytestmark = [pytest.mark.fault, pytest.mark.timeout(1200)]


class Storm:
    """The clients are let through their events in step with the kills, so that every kill meets traffic."""

    def __init__(self, servers, victims):
        self.servers, self.victims, self.random = servers, victims, random.Random(SEED)
        self.kills, self.duplicates, self.sent = Counter(), [], []
        keys = keys_from("2025-01-01T00:00", DAYS * 288)
        self.withheld = self.random.sample(keys, DAYS // 10 + 1)
        # Roughly in order of time, as producers send.
        places = {key: place + self.random.gauss(0, 20) for place, key in enumerate(keys) if key not in self.withheld}
        self.keys = sorted(places, key=places.get)

    def rage(self):
        per_kill, allowed = -(-len(self.keys) // KILLS), threading.Semaphore(0)
        with ThreadPoolExecutor(CLIENTS) as pool:
            sending = [pool.submit(self._send, self.keys[number::CLIENTS], allowed) for number in range(CLIENTS)]
            try:
                for number, name in enumerate(self._order()):
                    allowed.release(per_kill)
                    target = min(len(self.keys), int((number + self.random.uniform(0.3, 0.9)) * per_kill))
                    wait_for(lambda target=target: len(self.sent) >= target, 120, "the clients")
                    self.victims[name].kill()
                    self.kills[name.split()[0]] += 1
                    time.sleep(self.random.uniform(0, 0.5))  # how long it stays down
                    self.victims[name].start()
                    if name.startswith("worker"):
                        self._wait_for_worker(self.victims[name])
            finally:
                allowed.release(len(self.keys))
            for each in sending:
                each.result()

    def _order(self):
        names = [name for _ in range(KILLS) for name in self.random.sample(sorted(self.victims), len(self.victims))]
        return names[:KILLS]

    def _wait_for_worker(self, worker):
        starts = worker.log.count("waiting for work")
        wait_for(lambda: worker.log.count("waiting for work") > starts, what="the worker")

    def _send(self, keys, allowed):
        clients, deadline = [Client(server.url, retry_for=0) for server in self.servers], time.monotonic() + 1000
        for number, key in enumerate(keys):
            allowed.acquire()
            while True:
                try:
                    receipt = clients[number % len(clients)].emit("orders", key, id=key)
                    break
                except PartwiseError:
                    assert time.monotonic() < deadline
                    number += 1
                    time.sleep(0.05)
            self.sent.append(key)
            self.duplicates += [key] * receipt.duplicates

    def check(self):
        server = self.servers[0].wait_until_healthy()
        hours = sorted({key[:13] for key in self.keys} - {key[:13] for key in self.withheld})
        days = sorted({key[:10] for key in self.keys} - {key[:10] for key in self.withheld})

        def settled():
            with suppress(httpx.HTTPError):
                counts = [dag["partitions"] for dag in server.get("/v1/status")["dags"]]
                return not any(each["queued"] + each["running"] for each in counts)

        wait_for(settled, 600, "the runs to end")
        assert sorted(event["key"] for event in server.all_items("/v1/events", asset="orders")) == sorted(self.keys)
        interrupted = 0
        for dag, complete, batches in (("hourly", hours, 12), ("daily", days, 288)):
            runs = server.all_items("/v1/runs", dag=dag)
            assert sorted((run["partition_key"], run["revision"], run["state"]) for run in runs) == [
                (key, 1, "success") for key in complete
            ]
            emitted = server.all_items("/v1/events", asset=dag)
            assert sorted((event["key"], event["extra"]["batches"]) for event in emitted) == [
                (key, batches) for key in complete
            ]
            interrupted += sum(len(server.get(f"/v1/runs/{run['id']}")["attempts"]) - 1 for run in runs)
        print(
            f"\n{len(self.keys):,} events, kills {dict(self.kills)}, {len(self.duplicates)} replies lost, "
            f"{len(hours) + len(days):,} runs, {interrupted} attempts interrupted"
        )


def test_two_servers_two_workers_redis_and_postgresql(project, redis):
    project.write(PIPELINE)
    project.env["PARTWISE_LEASE_SECONDS"] = "3"
    with Postgres(durable=True) as postgres:
        options = ["--db", postgres.new_database(), "--executor", "celery", "--broker", redis.url]
        servers = [project.serve(*options) for _ in range(2)]
        victims = {"redis": redis, "postgresql": postgres}
        for number, server in enumerate(servers):
            victims |= {f"server {number}": Supervised(server), f"worker {number}": project.work(redis, *servers)}
        storm = Storm(servers, victims)
        storm.rage()
        storm.check()


def test_one_server_on_sqlite(project):
    project.write(PIPELINE)
    server = project.serve()
    storm = Storm([server], {"server": Supervised(server)})
    storm.rage()
    storm.check()


class Supervised:
    def __init__(self, server):
        self.kill, self._server = server.kill, server

    def start(self):
        self._server.start()
        self._server.wait_until_healthy()
