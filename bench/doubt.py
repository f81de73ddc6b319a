"""How long a correction takes to mark its descendants stale, beside how long they take to run again."""

import json
import re
import time
from contextlib import closing
from datetime import datetime

from bench import measures, report
from bench.systems import Partwise
from tests.support.services import Postgres

SIZES = (2_000, 20_000)

DEFINITIONS = """
from datetime import timedelta
from partwise import *

def on(source):
    return PartitionedAssetTimetable(assets=source, on_late=Rerun(timedelta(0)))

@asset(schedule=on(Asset("source")))
def root(self, outlet_events):
    outlet_events[self].add_partitions(f"item-{{number}}" for number in range({size}))

@asset(schedule=on(root))
def each_item():
    pass
"""


def stale_count(client):
    return float(re.search(rb'partitions_stale{dag="each_item"} (\S+)', client.call("/metrics"))[1])


def seconds(folder, database, size):
    """The root is paused while its descendants are marked, so that no run shares that time."""
    with closing(Partwise("Partwise", folder, database, DEFINITIONS.format(size=size))) as server:
        server.start(server.is_healthy)
        client, correction = server.client(), server.request("source", "all")
        client.call(*correction)
        measures.wait_for_runs(server, "each_item", size)
        client.call("/v1/dags/pause", json.dumps({"dag": "root"}))
        began = time.perf_counter()
        client.call(*correction)
        while stale_count(client) < size:
            time.sleep(0.05)
        marking = time.perf_counter() - began
        client.call("/v1/dags/resume", json.dumps({"dag": "root"}))
        resumed = time.time()
        while stale_count(client):
            time.sleep(1)
        last = server.get("/v1/runs?dag=each_item&reverse=true&limit=16")["items"]
        return marking, max(datetime.fromisoformat(run["ended_at"]).timestamp() for run in last) - resumed


def table(folder):
    yield "Database", "Descendants", "Marking", "For each", "Their no-op re-runs", "Ratio", "Goal"
    with Postgres(durable=True) as postgres:
        for name, new_database in ((report.SQLITE, lambda: None), (report.POSTGRESQL, postgres.new_database)):
            for size in SIZES:
                marking, running = seconds(folder / f"{name}-{size}", new_database(), size)
                times = f"{marking:.2f} s", f"{1e6 * marking / size:.0f} µs", f"{running:.1f} s"
                yield name, f"{size:,}", *times, *report.at_most(marking / running, 0.1)
