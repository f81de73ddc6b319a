"""No-op runs that are all queued before the first starts, beside two plain job queues on the same PostgreSQL."""

import json
import time
from contextlib import closing
from datetime import datetime
from functools import partial
from statistics import median
from typing import NamedTuple

import psycopg

from bench import measures, peers, report
from bench.systems import Partwise
from tests.support.services import Postgres

RUNS, SAMPLES = 3_000, 3

# What makes its tables, queues its jobs and runs them; and a query for the count, first start and last end of those.
_QUEUES = {
    "Procrastinate": (
        ["procrastinate", "--app", "for_procrastinate.app", "schema", "--apply"],
        ["python", "-m", "for_procrastinate", RUNS],
        ["procrastinate", "--app", "for_procrastinate.app", "worker"],
        "SELECT count(*) FILTER (WHERE type = 'succeeded'), min(at) FILTER (WHERE type = 'started'), max(at) "
        "FROM procrastinate_events",
    ),
    "PgQueuer": (
        ["pgq", "install"],
        ["python", "-m", "for_pgqueuer", RUNS],
        ["pgq", "run", "for_pgqueuer:worker"],
        "SELECT count(*) FILTER (WHERE status = 'successful'), min(created) FILTER (WHERE status = 'picked'), "
        "max(created) FROM pgqueuer_log",
    ),
}
_GOALS = {"Procrastinate": (4, 2.5)}  # without the queueing, and with it


class Seconds(NamedTuple):
    queueing: float
    running: float  # from the start of the first run to the end of the last


def queue_seconds(name, folder, database):
    *preparing, working, query = _QUEUES[name]
    folder.mkdir(parents=True)
    for command in preparing:
        assert peers.start(folder, {"PGDSN": database}, *command).wait() == 0, command
    with psycopg.connect(database, autocommit=True) as connection:
        assert not connection.execute("SELECT FROM pg_class WHERE relpersistence = 'u'").rowcount, "unlogged tables"
        worker = peers.start(folder, {"PGDSN": database}, *working)
        try:
            while (found := connection.execute(query).fetchone())[0] < RUNS:
                assert worker.poll() is None, working
                time.sleep(1)
        finally:
            peers.stop(worker)
    return Seconds(float((folder / "queueing").read_text()), (found[2] - found[1]).total_seconds())


def own_seconds(folder, database, options=()):
    with closing(Partwise("Partwise", folder, database, options=options)) as server:
        server.start()
        paused = json.dumps({"dag": "each_item"})
        server.client().call("/v1/dags/pause", paused)
        requests = measures.in_batches(server, "items", [f"item-{number}" for number in range(RUNS)])
        queueing = measures.seconds_of(measures.send, server, requests, 1)
        server.client().call("/v1/dags/resume", paused)
        ended = measures.wait_for_runs(server, "each_item", RUNS)
        return Seconds(queueing, ended - datetime.fromisoformat(server.get("/v1/runs/1")["started_at"]).timestamp())


def table(folder, *, with_peers):
    """The systems take turns, each time on an empty database."""
    ours = f"Partwise, {report.POSTGRESQL}"
    systems = {name: partial(queue_seconds, name) for name in _QUEUES if with_peers} | {ours: own_seconds}
    systems[f"{ours}, `--workers 16`"] = partial(own_seconds, options=["--workers", "16"])
    systems[f"Partwise, {report.SQLITE}"] = lambda own_folder, _: own_seconds(own_folder, None)
    rates = {name: ([], []) for name in systems}
    with Postgres(durable=True) as postgres:
        for sample in range(SAMPLES):
            for name, measure in systems.items():
                seconds = measure(folder / f"{name} {sample}", postgres.new_database())
                rates[name][0].append(RUNS / seconds.running)
                rates[name][1].append(RUNS / sum(seconds))
    yield "System", f"No-op runs, {RUNS:,} queued at once", f"{ours} to it", "With the queueing", f"{ours} to it"
    for name, both in rates.items():
        cells = [name]
        for samples, own, goal in zip(both, rates[ours], _GOALS.get(name, (0, 0)), strict=True):
            ratio, _ = report.at_least(median(own) / median(samples), goal)
            cells += [report.spread(samples, 1, "/s"), ratio if name in _QUEUES else ""]
        yield cells
