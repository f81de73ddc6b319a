"""How long an unrelated event waits while a server is given a great deal of work in a small request."""

import re
import subprocess
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import httpx

from tests.support.commands import PARTWISE, Project
from tests.support.pipelines import keys_from
from tests.support.services import wait_for

COMMON = """
import time
from datetime import timedelta
from partwise import *

def reader(name, source, mapper, **options):
    with DAG(name, schedule=PartitionedAssetTimetable(Asset(source), None, mapper), **options):
        task(lambda: None, task_id="nothing")()

def hours(minutes=5, **options):
    window = HourWindow(step=timedelta(minutes=minutes))
    return RollupMapper(upstream_mapper=StartOfHourMapper(), window=window, **options)

reader("unrelated", "other", hours())
"""
THIRDS_OF_HOURS_IN_A_YEAR = 26_280
HOURLY = 'reader("hourly", "orders", hours())'
WEEK_OF_SECONDS = """
window = WeekWindow(step=timedelta(seconds=1))
mapper = RollupMapper(upstream_mapper=StartOfWeekMapper(), window=window, wait_policy=MinimumCount(1))
reader("weekly", "orders", mapper)
"""
SLOW_MAPPER = """
class Slow(PartitionMapper):
    def to_downstream(self, key):
        time.sleep(3)
        return key

reader("slow", "orders", Slow())
"""
TASK_OF_MANY = f"""{HOURLY}
with DAG("writer", schedule=PartitionedAtRuntime()):
    @task(outlets=[Asset("orders")])
    def write(outlet_events):
        from datetime import datetime
        keys = [(datetime(2020, 1, 1) + timedelta(hours=n)).isoformat() for n in range(20_000)]
        outlet_events[Asset("orders")].add_partitions(keys)
    write()
"""
EMITTING = """
tenants = Asset("tenants")
reader("all_tenants", "tenants", FixedKeyMapper("all"))
with DAG("writer", schedule=PartitionedAtRuntime()):
    @task(outlets=[tenants])
    def write(outlet_events):
        outlet_events[tenants].add_partitions(f"tenant-{{n}}" for n in range({keys}))
        outlet_events[tenants].extra = {extra}
    write()
"""
READS_EITHER = """
yearly, new = Asset("yearly", period="year"), Asset("new", period="20m")
asset(name="thirds", period="20m", schedule={}, batch=1000)(lambda: None)
"""
WIDE = """
window = DayWindow(step=timedelta(seconds=4))
printer = StartOfHourMapper(output_format="%Y-%m-%dT%H:%M:%S")
parts = {"upstream_mapper": StartOfDayMapper(), "window": window, "downstream_mapper": printer}
reader("wide", "orders", FanOutMapper(**parts, max_downstream_keys=30_000))
"""
WATCHED = f"""{HOURLY}
Asset("orders", watchers=[DirectoryWatcher("drop", key="{{at}}", complete=OnMarker())])
"""
# As a server's `sitecustomize`, it notes the CPU time of each writing transaction.
TIMING = """
import contextlib, sys, time
if "serve" in sys.orig_argv:
    from partwise.engine.core import Engine
    write, noted = Engine.write, open("cpu-seconds", "a", buffering=1)

    @contextlib.contextmanager
    def timed_write(engine, **options):
        began = time.thread_time()
        with write(engine, **options) as tx:
            yield tx
        print(time.thread_time() - began, file=noted)

    Engine.write = timed_write
"""


def many(count, minutes=5):
    return f'for n in range({count}): reader(f"hourly_{{n}}", "orders", hours({minutes}))'


def stretches(server):
    starts = [datetime(2009, 1, 1) + timedelta(days=31 * number) for number in range(201)]
    ends = pairwise(starts)
    server.post("/v1/events", [{"asset": "orders", "start": f"{a}Z", "end": f"{b}Z"} for a, b in ends])


def sending(keys):
    return lambda server: server.send("orders", keys)


def open_100_000(server):
    keys = keys_from("2010-01-01T00:00", 100_000, timedelta(hours=1))
    for first in range(0, len(keys), 1_000):
        server.send("orders", keys[first : first + 1_000])


def deploying(definitions):
    def deploy(server):
        server.project.write(COMMON + definitions)
        wait_for(lambda: server.log.count("deployed") == 2, 300)

    return deploy


def count_of(server, dag, name):
    time.sleep(0.5)  # asking takes the server's time
    return next(own["partitions"][name] for own in server.get("/v1/status")["dags"] if own["dag"] == dag)


def build_and_drop_input(server):
    server.send("yearly", ["2022"])
    wait_for(lambda: count_of(server, "thirds", "success") == THIRDS_OF_HOURS_IN_A_YEAR, 300)
    deploying(READS_EITHER.format("new"))(server)
    wait_until_caught_up(server)


def correct_dropped_input(server):
    server.send("yearly", ["2022"])
    wait_for(lambda: count_of(server, "thirds", "stale") == THIRDS_OF_HOURS_IN_A_YEAR, 300)


def pause_wide(server):
    server.post("/v1/dags/pause", {"dag": "wide"})


def wait_until_caught_up(server):
    while any(dag["replaying"] for dag in server.get("/v1/status")["dags"]):
        time.sleep(1)


def run_writer(server):
    server.post("/v1/runs", {"dag": "writer"})
    wait_for(lambda: server.runs("writer", state="success"), 300)


def emit_beside(server):
    lines = (f"orders,{key}\n" for key in keys_from("2010-01-01T00:00", 30_000, timedelta(hours=1)))
    file = server.project.write("asset,key\n" + "".join(lines), "events.csv")
    subprocess.run([PARTWISE, "emit", "--file", file], cwd=file.parent, check=True, capture_output=True)


def write_folders(server):
    for key in keys_from("2020-01-01T00:00", 20_000, timedelta(hours=1)):
        for name in ("part-0", "_SUCCESS"):
            server.project.write("", f"drop/at={key}/{name}")


def watch_them(server):
    server.project.write(COMMON + WATCHED)
    wait_for(lambda: any(dag["partitions"]["waiting"] == 20_000 for dag in server.get("/v1/status")["dags"]), 300)


# The definitions, what is done first, and what is measured.
CASES = {
    "200 stretches of a month, into an hourly Dag": (HOURLY, None, stretches),
    "264 keys that 1,000 Dags read": (many(1_000), None, sending(keys_from("2026-01-01T00:00", 264))),
    "10,000 bad keys that 30 Dags read": (many(30), None, sending([f"bad {n}" for n in range(10_000)])),
    "One event into 604,800 members, under `MinimumCount(1)`": (WEEK_OF_SECONDS, None, sending(["2026-01-05T00:00"])),
    "A deploy over 100,000 waiting partitions": (
        HOURLY,
        open_100_000,
        deploying('reader("hourly", "orders", hours(10))'),
    ),
    "A task's 20,000 events, each for another partition": (TASK_OF_MANY, None, run_writer),
    "A task's 100,000 keys": (EMITTING.format(keys=100_000, extra={}), None, run_writer),
    "A task's 2,000 keys with 50 KB of `extra`": (
        EMITTING.format(keys=2_000, extra='{"text": "word " * 10_000}'),
        None,
        run_writer,
    ),
    "One event for a dropped input of 26,000 partitions": (
        READS_EITHER.format("yearly"),
        build_and_drop_input,
        correct_dropped_input,
    ),
    "A deploy that changes 4,000 Dags": (many(4_000), None, deploying(many(4_000, minutes=10))),
    "One event into 21,600 partitions, with the limit raised": (WIDE, pause_wide, sending(["2026-01-05T00:00"])),
    "A watcher's first poll of 20,000 such folders": (HOURLY, write_folders, watch_them),
    "`partwise emit --file` with 30,000 such events": (HOURLY, None, emit_beside),
    "Three keys for a custom mapper that takes 3 s": (SLOW_MAPPER, None, sending(["a", "b", "c"])),
}


class Probe(threading.Thread):
    """Sends an unrelated event every 50 ms, and keeps the longest wait."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.url, self.worst, self.refused, self.done = url, 0.0, 0, threading.Event()

    def run(self):
        with httpx.Client(base_url=self.url, timeout=120, trust_env=False) as client:
            while not self.done.wait(0.05):
                began = time.perf_counter()
                reply = client.post("/v1/events", json={"asset": "other", "key": "2026-01-01T00:00"})
                self.worst, self.refused = max(self.worst, time.perf_counter() - began), self.refused + reply.is_error


def measure(folder, definitions, prepare, act):
    folder.mkdir(parents=True)
    with closing(Project(folder)) as project:
        project.write(COMMON + definitions)
        project.env["PYTHONPATH"] = str(project.write(TIMING, ".timing/sitecustomize.py").parent)
        server = project.serve()
        server.project = project
        if prepare:
            prepare(server)
        (folder / "cpu-seconds").write_text("")
        probe, began = Probe(server.url), time.perf_counter()
        probe.start()
        act(server)
        wait_until_caught_up(server)
        seconds = time.perf_counter() - began
        time.sleep(2)  # the runs that start now are work too
        probe.done.set()
        probe.join()
        assert not probe.refused
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
        longest = max(map(float, (folder / "cpu-seconds").read_text().split()))
        return f"{longest:.2f} s", f"{probe.worst:.2f} s", f"{int(peak[1]) / 1024:.0f} MB", f"{seconds:.0f} s"


def table(folder):
    yield "While the server takes", "Most CPU time in a transaction", "Worst wait", "Peak memory", "All of the work"
    for number, (name, case) in enumerate(CASES.items()):
        yield name, *measure(folder / str(number), *case)
