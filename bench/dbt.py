"""Fifty dbt models on DuckDB: one day by `partwise run` and by one `dbt build`, and a correction 30 days back."""

import json
import os
import subprocess
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median_low

from bench.report import at_most
from tests.support.commands import PARTWISE

CHAINS = 10
DEPTH = 5
LOOKBACK = 30
SAMPLES = 5
DAYS = [str(date(2025, 1, 1) + timedelta(days=number)) for number in range(LOOKBACK + 3)]

PIPELINE = """
from partwise import Pool
from partwise.integrations.dbt import dbt_project

dbt_project(".", python={python!r}, pool=Pool("duckdb", 1))
"""
FILES = {
    "dbt_project.yml": f"""
name: shop
profile: shop
flags: {{send_anonymous_usage_stats: false}}
models:
  +materialized: incremental
  +incremental_strategy: microbatch
  +event_time: day
  +batch_size: day
  +begin: "{DAYS[0]}"
  +lookback: {LOOKBACK}
  +concurrent_batches: false
""",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb, settings: {TimeZone: UTC}}}}",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders, config: {event_time: day}}]}]",
}
ORDERS = f"""
create schema raw;
create table raw.orders as
select timestamp '{DAYS[0]}' + to_days((i % {len(DAYS)})::int) as day, i as amount from range({1000 * len(DAYS)}) t(i)
"""


class Shop:
    """Ten chains of five daily models over one source."""

    def __init__(self, folder: Path, venv: Path) -> None:
        self._folder = folder
        self._dbt = venv / "bin/dbt"
        python = venv / "bin/python"
        (folder / "models").mkdir()
        for name, text in (FILES | {"pipeline.py": PIPELINE.format(python=str(python))}).items():
            (folder / name).write_text(text)
        for chain in range(CHAINS):
            for step in range(DEPTH):
                parent = f"ref('m{chain}_{step - 1}')" if step else "source('raw', 'orders')"
                sql = f"select day, amount + 1 as amount from {{{{ {parent} }}}}"
                (folder / f"models/m{chain}_{step}.sql").write_text(sql)
        self._run(python, "-c", f"import duckdb; duckdb.connect('shop.duckdb').execute({ORDERS!r})")

    def by_partwise(self, day: str) -> tuple[float, int]:
        """Send a day, and return the seconds that building it took, and the batches that were built."""
        before = len(self._runs())
        (self._folder / "events.csv").write_text(f"asset,key,data_version\nraw.orders,{day},{before}\n")
        began = time.monotonic()
        self._run(PARTWISE, "run", "pipeline.py", "--events", "events.csv")
        return time.monotonic() - began, len(self._runs()) - before

    def by_dbt(self, first: str, end: str) -> tuple[float, int]:
        began = time.monotonic()
        self._run(self._dbt, "build", "--event-time-start", first, "--event-time-end", end)
        seconds = time.monotonic() - began
        results = json.loads((self._folder / "target/run_results.json").read_text())["results"]
        return seconds, sum(len(result["batch_results"]["successful"]) for result in results)

    def parse(self) -> None:
        """Have both sides parse the project, which they then keep."""
        self._run(self._dbt, "parse")
        self._run(PARTWISE, "run", "pipeline.py")

    def _runs(self) -> list[object]:
        return json.loads(self._run(PARTWISE, "runs", "--limit", 1000, "--json"))["items"]

    def _run(self, *words: object) -> str:
        environment = os.environ | {"XDG_CACHE_HOME": str(self._folder / ".cache")}
        done = subprocess.run(list(map(str, words)), cwd=self._folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def table(folder: Path) -> list[list[str]]:
    shop = Shop(folder, Path(os.environ["DBT_VENV"]))
    shop.parse()
    shop.by_dbt(DAYS[0], DAYS[1])  # creates the tables
    pairs = [(shop.by_dbt(DAYS[0], DAYS[1]), shop.by_partwise(DAYS[0])) for _ in range(SAMPLES)]
    theirs, ours = map(median_low, zip(*pairs, strict=True))
    ratios = [own / other for (other, _), (own, _) in pairs]
    # dbt's lookback counts from the real clock, so the same batches are named by their dates.
    looking_back = shop.by_dbt(DAYS[0], DAYS[LOOKBACK + 1])
    corrected = shop.by_partwise(DAYS[0])
    share = f"{corrected[0] / looking_back[0]:.2f}"
    return [
        ["Work", "`dbt build`", "`partwise run`", "Ratio", "Goal"],
        ["One day", _cell(*theirs), _cell(*ours), *at_most(ours[0] / theirs[0], 1.5)],
        [f"Each of those {SAMPLES} pairs", "", "", f"{min(ratios):.2f} to {max(ratios):.2f}", ""],
        ["A correction 30 days back", _cell(*looking_back), _cell(*corrected), share, ""],
    ]


def _cell(seconds: float, batches: int) -> str:
    return f"{seconds:.1f} s, {batches:,} batches"
