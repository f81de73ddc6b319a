"""A year of days is restated through a trailing week and a monthly rollup. Its runs are held against the fewest."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.systems import Partwise
from tests.support.commands import PARTWISE

PIPELINE = """
from partwise import Asset, asset

@asset(period="day", schedule=Asset("orders", period="day"), batch={batch})
def clean():
    pass

@asset(period="day", schedule=clean.last(7), batch={batch})
def trend():
    pass

@asset(period="month", schedule=clean, batch={batch})
def monthly():
    pass
"""
DAGS = ("clean", "trend", "monthly")
YEAR = [str(date(2025, 1, 1) + timedelta(days=number)) for number in range(365)]
BATCHES = (None, 31)
TRICKLE_SECONDS = 0.2  # between corrections, so that a year of them outlasts the delay of a re-run
DELAY_SECONDS = 30  # of a re-run, by default
PATIENCE_SECONDS = 600


class Count(NamedTuple):
    """What one restatement took, by Dag."""

    runs: Counter[str]
    builds: Counter[str]  # a partition counts once for each run that it was in
    partitions: Counter[str]


class Project:
    """The pipeline in a folder of its own, with all of `days` built once."""

    def __init__(self, folder: Path, days: list[str], batch: int | None) -> None:
        self.days = days
        self._system = Partwise("restating", folder, definitions=PIPELINE.format(batch=batch))
        self.load("first")

    def command(self, *arguments: str) -> Any:
        words = [str(PARTWISE), *arguments, "--json"]
        done = subprocess.run(words, cwd=self._system.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def load(self, version: str) -> None:
        rows = (f"orders,{day},{version}\n" for day in self.days)
        (self._system.folder / "events.csv").write_text("".join(["asset,key,data_version\n", *rows]))
        self.command("run", "pipeline.py", "--events", "events.csv")

    @contextmanager
    def served(self) -> Iterator[Partwise]:
        """On leaving, it waits until the server has rebuilt everything."""
        try:
            self._system.start(self._system.is_healthy)
            yield self._system
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not is_green(self._system.get("/v1/status")):
                assert time.monotonic() < deadline, "the restatement did not end"
                time.sleep(1)
        finally:
            self._system.close()

    def count(self, restate: Callable[["Project"], None]) -> Count:
        before = {run["id"] for run in self.command("runs")["items"]}
        restate(self)
        runs = [run for run in self.command("runs")["items"] if run["id"] not in before]
        status = self.command("status")
        assert is_green(status), status
        built = [(run["dag"], key) for run in runs for key in run["partition_keys"]]
        partitions = Counter(dag for dag, _ in set(built))
        successes = Counter({dag["dag"]: dag["partitions"]["success"] for dag in status["dags"]})
        assert partitions == successes, "a partition was not rebuilt"
        return Count(Counter(run["dag"] for run in runs), Counter(dag for dag, _ in built), partitions)


def is_green(status: Any) -> bool:
    """The weeks that reach past either end of the year go on waiting."""
    unsettled = ("queued", "running", "failed", "stale")
    return not any(dag["partitions"][state] for dag in status["dags"] for state in unsettled)


def by_file(project: Project) -> None:
    project.load("second")


def by_request(project: Project) -> None:
    with project.served() as server:
        server.client().call(*server.batch_request("orders", project.days))


def by_backfill(project: Project) -> None:
    with project.served():
        project.command("backfill", "clean", "--from", project.days[0], "--to", project.days[-1], "--which", "all")


def trickle(server: Partwise, days: list[str]) -> None:
    client = server.client()
    for day in days:
        client.call(*server.request("orders", day))
        time.sleep(TRICKLE_SECONDS)


def by_trickle(project: Project) -> None:
    with project.served() as server:
        trickle(server, project.days)


def by_trickle_while_paused(project: Project) -> None:
    with project.served() as server:
        project.command("pause", "clean")
        trickle(server, project.days)
        time.sleep(DELAY_SECONDS)
        project.command("resume", "clean")


WAYS = {
    "An event file, with `partwise run`": by_file,
    "One request to a server": by_request,
    "A backfill of the days, on a server": by_backfill,
    "A request for each day, five a second": by_trickle,
    "The same, with the days' Dag paused meanwhile": by_trickle_while_paused,
}


def by_dag(counts: Counter[str]) -> str:
    return f"{counts.total():,} ({' + '.join(str(counts[dag]) for dag in DAGS)})"


def row(title: str, batch: int | None, count: Count) -> list[str]:
    """Each Dag's partitions are adjacent, so at best all its batches but one are full."""
    fewest = Counter({dag: -(-partitions // (batch or 1)) for dag, partitions in count.partitions.items()})
    repeats = (count.builds - count.partitions).total()
    return [title, str(batch or "none"), by_dag(count.runs), by_dag(fewest), f"{repeats:,}"]


def measure(folder: Path, title: str, batch: int | None) -> list[str]:
    project = Project(folder / f"{WAYS[title].__name__}-{batch}", YEAR, batch)
    return row(title, batch, project.count(WAYS[title]))


def table(folder: Path) -> list[list[str]]:
    """The two sides run at the same time, since each mostly waits for the delay of its re-runs."""
    rows = [["Restated by", "`batch`", "Runs (days + weeks + months)", "Least possible", "Repeated builds"]]
    with ThreadPoolExecutor(len(BATCHES)) as pool:
        for title in WAYS:
            rows += pool.map(partial(measure, folder, title), BATCHES)
    return rows
