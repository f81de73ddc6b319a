"""The measurements. Each returns its samples."""

import os
import random
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from sqlalchemy import create_engine

from bench import workload
from bench.systems import process_tree, proportional_mib
from partwise.ledger import schema
from tests.support.services import wait_for

BATCH = 1_000


def seconds_of(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def send(system, requests, clients):
    def work(share):
        client = system.client()
        for request in share:
            client.call(*request)

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, [requests[first::clients] for first in range(clients)]))


def one_by_one(system, asset, keys):
    return [system.request(asset, key) for key in keys]


def in_batches(system, asset, keys, size=BATCH):
    return [system.batch_request(asset, keys[first : first + size]) for first in range(0, len(keys), size)]


def import_seconds(system, repeats=5):
    statement = f"from {system.package} import {workload.NAMES}"
    code = f"import time; began = time.perf_counter(); {statement}; print(time.perf_counter() - began)"
    env = os.environ | system.env | {"AIRFLOW_HOME": str(system.folder / "importing")}
    runs = [
        subprocess.run([system.python, "-c", code], env=env, capture_output=True, check=True)
        for _ in range(repeats + 1)
    ]
    return [float(run.stdout.split()[-1]) for run in runs[1:]]


def idle(system, seconds, repeats=3):
    """Memory in MiB, and CPU in per cent of one core, of all its processes. The database server is left out."""
    time.sleep(seconds / 2)
    memory, cpu = [], []
    for _ in range(repeats):
        before = process_tree(system.process_ids())
        time.sleep(seconds)
        after = process_tree(system.process_ids())
        memory.append(sum(map(proportional_mib, after)))
        cpu.append(100 * (sum(after.values()) - sum(before.values())) / seconds)
    return memory, cpu


def single_event_rates(system, count, clients, repeats=3):
    rounds = (one_by_one(system, "minutes", system.hours.unfinished(count)) for _ in range(repeats))
    return [count / seconds_of(send, system, requests, clients) for requests in rounds]


def batched_event_rates(system, count=30_000, repeats=3):
    rounds = (in_batches(system, "minutes", system.hours.unfinished(count)) for _ in range(repeats))
    return [count / seconds_of(send, system, requests, 1) for requests in rounds]


def bare_sqlite_rates(folder, count=30_000, repeats=3):
    """The same rows into the same table and indexes, with a durable commit for each thousand, and nothing else."""
    schema.events.events.create(create_engine(f"sqlite:///{folder / 'bare.db'}"))
    names = ["id", "asset_id", "key", "final", "partial", "stored_at", "history"]
    statement = f"INSERT INTO events ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    keys, now = workload.Hours().unfinished(count * repeats), time.time_ns() // 1000
    rows = [(number, 1, key, 1, 0, now, 0) for number, key in enumerate(keys)]

    def insert(first):
        for start in range(first, first + count, BATCH):
            with connection:
                connection.executemany(statement, rows[start : start + BATCH])

    with closing(sqlite3.connect(folder / "bare.db")) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
        return [count / seconds_of(insert, first) for first in range(0, len(rows), count)]


def latencies(systems, count, pause):
    """For each system: from just before an hour's last key is posted to the first line of its task.

    The systems take turns, so that a slow moment of the machine falls on all alike. Each one's first sample is dropped.
    """
    hours = [system.hours.take(count + 1) for system in systems]
    for system, own in zip(systems, hours, strict=True):
        send(system, one_by_one(system, "minutes", workload.minute_keys(own, 59)), 2)
    samples, clients = [[] for _ in systems], [system.client() for system in systems]
    for number in range(count + 1):
        for system, own, client, found in zip(systems, hours, clients, samples, strict=True):
            time.sleep(pause * random.uniform(1, 1.7))  # out of step with any loop of the system's
            mark, posted = system.marks / own[number], time.time()
            client.call(*system.request("minutes", f"{own[number]}:59:00"))
            found.append(float(wait_for(lambda mark=mark: mark.exists() and mark.read_text(), 120)) - posted)
    return [found[1:] for found in samples]


def run_rates(system, count, repeats=3):
    """From the first of `count` keys posted, one in each request, to the end of the last run."""
    rates = []
    for number in range(1, repeats + 1):
        began = time.time()
        send(system, one_by_one(system, "items", [f"item-{number}-{each}" for each in range(count)]), 1)
        rates.append(count / (wait_for_runs(system, "each_item", number * count) - began))
    return rates


def wait_for_runs(system, dag, count):
    """Returns when the last of that many ended. It seldom asks, since asking takes the system's time."""
    began = time.monotonic()
    while (finished := system.finished(dag))[0] < count:
        assert time.monotonic() - began < 600, "the runs did not finish"
        time.sleep(1)
    return finished[1]


def window_costs(system, slots=10_080, parts=5):
    """Seconds for an event into a window of 10,080 slots in random order, and into one of 12. The two take turns."""
    wide = workload.spaced_keys("2024-01-01", slots, 1)[1:]
    narrow = [key for key in workload.spaced_keys("2024-01-01", slots * 12 // 11, 5) if not key.endswith("55:00")]
    random.Random(0).shuffle(wide)
    client, costs = system.client(), ([], [])
    for pair in zip(one_by_one(system, "wide", wide), one_by_one(system, "narrow", narrow), strict=False):
        for request, found in zip(pair, costs, strict=True):
            found.append(seconds_of(client.call, *request))
    size = -(-len(costs[0]) // parts)
    return [[median(found[first : first + size]) for first in range(0, len(found), size)] for found in costs]
