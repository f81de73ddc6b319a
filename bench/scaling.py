"""Work at a usual size and at ten times that: neither time nor memory may grow faster than it does."""

import random
import re
import subprocess
import time
from pathlib import Path
from statistics import median

from bench import report, workload
from tests.support.commands import PARTWISE

ROLLUP = """
from partwise import *
by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(), wait_policy={policy})
for number in range({dags}):
    schedule = PartitionedAssetTimetable(assets=Asset(f"minutes_{{number}}"), default_partition_mapper=by_hour)
    asset(name=f"hourly_{{number}}", schedule=schedule)(lambda: None)
"""

FAN_OUT_AND_IN = """
from partwise import *

@asset(schedule=PartitionAtRuntime())
def tenants(self, outlet_events):
    outlet_events[self].add_partitions(f"tenant-{{number}}" for number in range({keys}))

@asset(schedule=PartitionedAssetTimetable(assets=tenants))
def loaded():
    pass

together = RollupMapper(upstream_mapper=FixedKeyMapper("all"), window=RuntimeWindow(tenants))

@asset(schedule=PartitionedAssetTimetable(assets=loaded, default_partition_mapper=together))
def gathered(context):
    assert sum(1 for _ in context["triggering_asset_events"][loaded]) == {keys}
"""

MANY_TASKS = """
from partwise import *

with DAG("wide"):
    task(task_id="gather")(lambda parts: None)([task(task_id="part")(lambda: 1)() for _ in range({tasks})])
"""


def run(folder, definitions, *arguments):
    """The seconds and the peak memory in MiB of one `partwise run`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pipeline.py").write_text(definitions)
    began = time.perf_counter()
    process = subprocess.Popen([PARTWISE, "run", "pipeline.py", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    # Not ru_maxrss, which starts from the size of the process that spawned it.
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.02)
    assert process.returncode == 0, f"partwise run failed in {folder}"
    return time.perf_counter() - began, peak / 1024


def write_events(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "events.csv").open("w") as file:
        file.write("asset,key\n")
        file.writelines(f"{asset},{key}\n" for asset, key in rows)


def load_and_replay(folder, rows):
    hours = workload.Hours()
    write_events(folder, (("minutes_0", key) for _ in range(rows // 10_000) for key in hours.unfinished(10_000)))
    loading = run(folder, ROLLUP.format(dags=1, policy="None"), "--events", "events.csv")
    return loading, run(folder, ROLLUP.format(dags=1, policy="MinimumCount(60)"))


def load_shuffled(folder, rows):
    keys = workload.Hours().unfinished(rows)
    random.Random(0).shuffle(keys)
    write_events(folder, (("minutes_0", key) for key in keys))
    return run(folder, ROLLUP.format(dags=1, policy="None"), "--events", "events.csv")


def many_dags(folder, dags):
    keys = workload.minute_keys(["2026-01-01T00"], 60)
    write_events(folder, ((f"minutes_{number}", key) for number in range(dags) for key in keys))
    return run(folder, ROLLUP.format(dags=dags, policy="None"), "--events", "events.csv")


def one_dag(folder, runs):
    write_events(folder, (("minutes_0", key) for key in workload.minute_keys(workload.Hours().take(runs), 60)))
    return run(folder, ROLLUP.format(dags=1, policy="None"), "--events", "events.csv")


def many_dags_table(folder, count=1_000, turns=3):
    """The same events and runs, spread over many Dags or all of one. The two take turns."""
    many, one = [], []
    for turn in range(turns):
        many.append(many_dags(folder / f"many-{turn}", count)[0])
        one.append(one_dag(folder / f"one-{turn}", count)[0])
    yield "Work", f"{count:,} Dags, each run once", f"{count:,} runs of one Dag", "Ratio", "Goal"
    times = (report.spread(seconds, 1, "s") for seconds in (many, one))
    yield "`partwise run`, with 60 events for each run", *times, *report.at_most(median(many) / median(one), 3)


def many_keys(folder, keys):
    return run(folder, FAN_OUT_AND_IN.format(keys=keys), "--trigger", "tenants")


def many_tasks(folder, tasks):
    return run(folder, MANY_TASKS.format(tasks=tasks), "--trigger", "wide")


def table(folder):
    (load, replay), (load_more, replay_more) = (load_and_replay(folder / f"rows-{n}", n) for n in (100_000, 1_000_000))
    cases = {
        "Loading an event file: 100,000 and 1,000,000 rows": (load, load_more),
        "Replay of those after a changed definition": (replay, replay_more),
        "Loading those rows shuffled": [load_shuffled(folder / f"shuffled-{n}", n) for n in (100_000, 1_000_000)],
        "100 and 1,000 Dags: deploy, 60 events and a run for each": [
            many_dags(folder / f"dags-{n}", n) for n in (100, 1_000)
        ],
        "1,000 and 10,000 keys from one task: a run for each, then a fan-in": [
            many_keys(folder / f"keys-{n}", n) for n in (1_000, 10_000)
        ],
        "200 and 2,000 tasks in one run, and one that reads all their results": [
            many_tasks(folder / f"tasks-{n}", n) for n in (200, 2_000)
        ],
    }
    rows = [["Work", "Usual size", "Ten times that", "Time grew", "Memory grew"]]
    for name, (usual, larger) in cases.items():
        sizes = [f"{seconds:.1f} s, {memory:.0f} MiB" for seconds, memory in (usual, larger)]
        rows.append([name, *sizes, *(f"{more / less:.1f} times" for less, more in zip(usual, larger, strict=True))])
    return rows
