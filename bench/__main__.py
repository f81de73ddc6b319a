"""python -m bench [--quick] [--only speed|periods|restating|scaling|growth|stalls|pages|migrating]"""

import argparse
import compileall
import os
import platform
import sqlite3
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import partwise
from bench import growth, measures, migrating, pages, periods, report, restating, scaling, stalls
from bench.peer import Airflow
from bench.systems import Partwise
from tests.support.services import Postgres


def note(*words):
    print(*words, file=sys.stderr, flush=True)


def measure(system, *, events, runs, samples, pause):
    """What every system can do. Events go last, since Airflow slows down once partitions wait."""
    note("Measuring", system.name)
    found = {"import": measures.import_seconds(system), "start": [measures.seconds_of(system.start)]}
    found["memory"], found["cpu"] = measures.idle(system, seconds=10)
    (found["latency"],) = measures.latencies([system], samples, pause)
    found["runs"] = measures.run_rates(system, runs)
    found["single"] = measures.single_event_rates(system, events, clients=8)
    found["one client"] = measures.single_event_rates(system, events // 2, clients=1)
    return found


def measure_partwise(name, folder, new_database):
    with ExitStack() as stack:

        def fresh(label):
            system = Partwise(name, folder / label, new_database())
            stack.callback(system.stop)
            return system

        main = fresh("main")
        found = measure(main, events=4_000, runs=1_000, samples=40, pause=0.05)
        found["batched"] = measures.batched_event_rates(main)
        found["wide"], found["narrow"] = measures.window_costs(main)
        main.stop()
        empty, full = fresh("empty"), fresh("full")
        found["start"] += [measures.seconds_of(system.start) for system in (empty, full)]
        measures.fill(full)
        found["unloaded"], found["loaded"] = measures.latencies([empty, full], 60, pause=0.03)
        return found


def speed(folder, *, with_airflow):
    results = {report.SQLITE: measure_partwise(report.SQLITE, folder / "sqlite", lambda: None)}
    results[report.SQLITE]["bare"] = measures.bare_sqlite_rates(folder)
    with Postgres(durable=True) as postgres:
        results[report.POSTGRESQL] = measure_partwise(report.POSTGRESQL, folder / "postgresql", postgres.new_database)
    if with_airflow:
        with Postgres(durable=True) as postgres, ExitStack() as stack:
            peer = Airflow(folder / "airflow", postgres.new_database())
            stack.callback(peer.stop)
            results[report.AIRFLOW] = measure(peer, events=236, runs=50, samples=8, pause=1.5)
    report.print_table("Beside Airflow", report.against_airflow(results))
    report.print_table("Against itself", report.against_itself(results))


def main():
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("--quick", action="store_true", help="leave Airflow out")
    parser.add_argument(
        "--only", choices=["speed", "periods", "restating", "scaling", "growth", "stalls", "pages", "migrating"]
    )
    options = parser.parse_args()
    compileall.compile_dir(partwise.__path__[0], quiet=1)  # as installing it would
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}")
    with tempfile.TemporaryDirectory(prefix="partwise-bench-") as scratch:
        if options.only in (None, "speed"):
            speed(Path(scratch), with_airflow=not options.quick)
        if options.only in (None, "periods"):
            report.print_table("Periods", periods.table())
        if options.only in (None, "restating"):
            report.print_table("A restatement", restating.table(Path(scratch, "restating")))
        if options.only in (None, "scaling"):
            report.print_table("At ten times the size", scaling.table(Path(scratch, "scaling")))
        if options.only in (None, "growth"):
            report.print_table("A server at ten times the size", growth.table(Path(scratch, "growth")))
        if options.only in (None, "stalls"):
            report.print_table("Nothing stalls the rest", list(stalls.table(Path(scratch, "stalls"))))
        if options.only in (None, "pages"):
            report.print_table("Pages", pages.table(Path(scratch, "pages")))
        if options.only in (None, "migrating"):
            report.print_table("Migrating", migrating.table(Path(scratch)))


if __name__ == "__main__":
    main()
