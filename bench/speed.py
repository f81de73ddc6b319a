"""Events, latency, runs, start and rest, on both databases and beside the other schedulers."""

import sys
from contextlib import closing

from bench import measures, report
from bench.peers.airflow import Airflow
from bench.peers.dagster import Dagster
from bench.systems import Partwise
from tests.support.services import Postgres


def measure(system, *, events, runs, samples, pause):
    """Events go last, since Airflow slows down once partitions wait."""
    print("Measuring", system.name, file=sys.stderr, flush=True)
    found = {"import": measures.import_seconds(system), "start": [measures.seconds_of(system.start)]}
    found["memory"], found["cpu"] = measures.idle(system, seconds=10)
    (found["latency"],) = measures.latencies([system], samples, pause)
    found["runs"] = measures.run_rates(system, runs)
    found["single"] = measures.single_event_rates(system, events, clients=8)
    found["one client"] = measures.single_event_rates(system, events // 2, clients=1)
    return found


def measure_partwise(name, folder, new_database):
    with closing(Partwise(name, folder / "main", new_database())) as system:
        found = measure(system, events=4_000, runs=1_000, samples=300, pause=0.05)
        found["batched"] = measures.batched_event_rates(system)
        found["wide"], found["narrow"] = measures.window_costs(system)
    for label in ("second", "third"):
        with closing(Partwise(name, folder / label, new_database())) as system:
            found["start"].append(measures.seconds_of(system.start))
    return found


def tables(folder, *, with_peers):
    results = {report.SQLITE: measure_partwise(report.SQLITE, folder / "sqlite", lambda: None)}
    results[report.SQLITE]["bare"] = measures.bare_sqlite_rates(folder)
    with Postgres(durable=True) as postgres:
        results[report.POSTGRESQL] = measure_partwise(report.POSTGRESQL, folder / "postgresql", postgres.new_database)
    if with_peers:
        with Postgres(durable=True) as postgres, closing(Airflow(folder / "airflow", postgres.new_database())) as peer:
            results[report.AIRFLOW] = measure(peer, events=236, runs=50, samples=8, pause=1.5)
    yield "Beside Airflow", report.against_airflow(results)
    yield "The slowest starts", report.slowest_starts(results)
    yield "Against itself", report.against_itself(results)


def dagster_table(folder):
    """Its sensor looks every 30 seconds, so its pauses are long enough to meet that at any phase."""
    with closing(Partwise(report.SQLITE, folder / "sqlite")) as own:
        ours = latency_and_runs(own, samples=40, pause=0.05, runs=1_000)
    with Postgres(durable=True) as postgres, closing(Dagster(folder / "dagster", postgres.new_database())) as peer:
        return report.against_dagster(ours, latency_and_runs(peer, samples=4, pause=15, runs=30))


def latency_and_runs(system, *, samples, pause, runs):
    system.start()
    (latency,) = measures.latencies([system], samples, pause)
    return {"latency": latency, "runs": measures.run_rates(system, runs, repeats=1)}
