"""No-op runs that are all queued before the first starts, beside two plain job queues on the same PostgreSQL."""

import json
import time
from contextlib import closing
from datetime import datetime
from functools import partial
from statistics import median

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
_GOALS = {"Procrastinate": 4, "PgQueuer": 0.4}


def queue_rate(name, folder, database):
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
    return RUNS / (found[2] - found[1]).total_seconds()


def own_rate(folder, database, options=()):
    with closing(Partwise("Partwise", folder, database, options=options)) as server:
        server.start()
        return rate_of_queued(server, "each_item", RUNS)


def rate_of_queued(server, dag, count):
    """From the start of the first run to the end of the last. The Dag reads `items`."""
    before, _ = server.finished(dag)
    server.client().call("/v1/dags/pause", json.dumps({"dag": dag}))
    measures.send(server, measures.in_batches(server, "items", [f"item-{before + n}" for n in range(count)]), 1)
    server.client().call("/v1/dags/resume", json.dumps({"dag": dag}))
    ended = measures.wait_for_runs(server, dag, before + count)
    started = server.get(f"/v1/runs/{before + 1}")["started_at"]
    return count / (ended - datetime.fromisoformat(started).timestamp())


def table(folder, *, with_peers):
    """The systems take turns, each time on an empty database."""
    ours = f"Partwise, {report.POSTGRESQL}"
    systems = {name: partial(queue_rate, name) for name in _QUEUES if with_peers} | {ours: own_rate}
    systems[f"{ours}, `--workers 16`"] = partial(own_rate, options=["--workers", "16"])
    systems[f"Partwise, {report.SQLITE}"] = lambda own_folder, _: own_rate(own_folder, None)
    rates = {name: [] for name in systems}
    with Postgres(durable=True) as postgres:
        for sample in range(SAMPLES):
            for name, rate in systems.items():
                rates[name].append(rate(folder / f"{name} {sample}", postgres.new_database()))
    yield "System", f"No-op runs, {RUNS:,} queued at once", f"{ours} to it", "Goal"
    for name, samples in rates.items():
        held = report.at_least(median(rates[ours]) / median(samples), _GOALS[name]) if name in _GOALS else ("", "")
        yield name, report.spread(samples, 1, "/s"), *held
