"""python -m bench [--quick] [--only PART]"""

import argparse
import compileall
import os
import platform
import sqlite3
import tempfile
from pathlib import Path

import partwise
from bench import (
    cluster,
    dbt,
    doubt,
    forecast,
    growth,
    history,
    jobs,
    kafka,
    migrating,
    pages,
    periods,
    projects,
    queues,
    report,
    restating,
    revision,
    scaling,
    shapes,
    speed,
    stalls,
)

# Each takes a scratch folder and whether to measure the peers, and gives its tables with their titles.
PARTS = {
    "speed": lambda folder, peers: speed.tables(folder, with_peers=peers),
    "revision": lambda folder, _: [(f"Beside revision {revision.chosen()}", revision.table(folder))],
    "dags": lambda folder, _: [("Many Dags", scaling.many_dags_table(folder))],
    "dagster": lambda folder, peers: [("Beside Dagster", speed.dagster_table(folder))] if peers else [],
    "queues": lambda folder, peers: [("Beside plain job queues", queues.table(folder, with_peers=peers))],
    "cluster": lambda folder, _: [("The top of the hour", cluster.table(folder))],
    "jobs": lambda folder, _: [("Waiting jobs", jobs.table(folder))],
    "kafka": lambda folder, _: [("Kafka", kafka.table(folder))],
    "doubt": lambda folder, _: [("Marking what a correction makes stale", doubt.table(folder))],
    "periods": lambda *_: [("Periods", periods.table())],
    "forecast": lambda *_: forecast.tables(),
    "restating": lambda folder, _: [("A restatement", restating.table(folder))],
    "dbt": lambda folder, peers: [("dbt", dbt.table(folder))] if peers else [],
    "scaling": lambda folder, _: [("At ten times the size", scaling.table(folder))],
    "growth": lambda folder, _: [("A server at ten times the size", growth.table(folder))],
    "shapes": lambda *_: [("Shapes of work at ten times the size", shapes.table())],
    "stalls": lambda folder, _: [("Nothing stalls the rest", stalls.table(folder))],
    "projects": lambda folder, _: [("Twenty projects", projects.table(folder))],
    "pages": lambda folder, _: [("Pages", pages.table(folder))],
    "migrating": lambda folder, _: [("Migrating", migrating.table(folder))],
    # Last, since a disk may stay slow for a while after its gigabytes.
    "history": lambda folder, _: [("Latency on a full ledger", history.table(folder))],
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("--quick", action="store_true", help="leave the other programs out")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    compileall.compile_dir(partwise.__path__[0], quiet=1)  # as installing it would
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}")
    for part in [options.only] if options.only else PARTS:
        with tempfile.TemporaryDirectory(prefix="partwise-bench-") as scratch:
            for title, rows in PARTS[part](Path(scratch), not options.quick):
                report.print_table(title, list(rows))


if __name__ == "__main__":
    main()
