"""Real tables drive a real server."""

import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import CommitProperties, DeltaTable, write_deltalake

from tests.support.iceberg import catalog_in, compact
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
PIPELINE = """
    from datetime import timedelta
    from partwise import *

    rules = dict(key="{{slot}}", complete=OnWatermark("through"), every=timedelta(milliseconds=100))
    trades = Asset("trades", watchers=[{watcher}])
    by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(step=timedelta(minutes=15)))
    timetable = PartitionedAssetTimetable(assets=trades, default_partition_mapper=by_hour, on_late=Rerun(timedelta(0)))

    @asset(schedule=timetable)
    def hourly():
        pass
"""


def at(clock):
    return datetime.fromisoformat(f"2026-03-10T{clock}Z")


def rows(*slots):
    return pa.table({"slot": pa.array(map(at, slots), pa.timestamp("us", "UTC")), "cents": [1] * len(slots)})


class Delta:
    watcher = "DeltaWatcher('trades', **rules)"

    def __init__(self, folder):
        self.path = folder / "trades"

    def write(self, data, properties):
        info = CommitProperties(properties)
        write_deltalake(self.path, data, partition_by=["slot"], mode="append", commit_properties=info)

    def compact(self):
        assert DeltaTable(self.path).optimize.compact()["numFilesRemoved"]


class Iceberg:
    def __init__(self, folder):
        catalog, properties = catalog_in(folder)
        self.watcher = f"IcebergWatcher('web.trades', properties={properties!r}, **rules)"
        self.table = catalog.create_table("web.trades", rows("00:00").schema)
        self.table.update_spec().add_identity("slot").commit()
        self.write = self.table.append

    def compact(self):
        compact(self.table)


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_table_drives_an_hourly_rollup(project, kind):
    table = kind(project.folder)
    project.write(PIPELINE.format(watcher=table.watcher))

    def write(*slots, through=None):
        table.write(rows(*slots), {"through": at(through).isoformat()} if through else {})

    def expect_runs(*hours):
        def finished():
            runs = server.runs("hourly")
            return len(runs) >= len(hours) and all(run["state"] == "success" for run in runs) and runs

        assert sorted(run["partition_key"] for run in wait_for(finished)) == [f"2026-03-10T{hour}" for hour in hours]

    def partition(hour):
        listed = server.get("/v1/partitions", dag="hourly")["items"]
        return next((each for each in listed if each["key"] == f"2026-03-10T{hour}"), None)

    write("08:00", "08:15", "08:30", "08:45", through="09:00")
    server = project.serve()
    assert wait_for(lambda: partition("08"))["state"] == "skipped"

    write("09:00", "09:15", through="09:30")
    write("09:45")  # 09:30 is quiet, and this commit is partial
    write("10:00")
    wait_for(lambda: partition("10"))
    assert partition("09")["state"] == "waiting"
    write("10:00", through="10:00")
    expect_runs("09")
    assert partition("09")["inputs"] == [{"asset": "trades", "received": 3, "excused": 1, "required": 4}]

    write("09:15")
    expect_runs("09", "09")

    server.kill()
    write("10:30", through="11:00")
    server = project.serve()
    expect_runs("09", "09", "10")

    table.compact()
    write("11:00", through="12:00")
    expect_runs("09", "09", "10", "11")
    assert not any(partition(hour)["stale"] for hour in ("09", "10", "11"))


@pytest.mark.parametrize(
    ("example", "dag", "printed"),
    [("watch_delta.py", "hourly_trades", "09:00: 3 trades"), ("watch_iceberg.py", "hourly_visits", "09:00: 2 visits")],
)
def test_the_example_runs_its_one_complete_hour(project, example, dag, printed):
    shutil.copy(EXAMPLES / example, project.folder)
    subprocess.run([sys.executable, example], cwd=project.folder, check=True)
    project.run("run", example)
    (run,) = project.json("runs", dag)["items"]
    assert (run["partition_key"], run["state"]) == ("2026-03-10T09", "success")
    assert printed in project.run("logs", run["id"]).stdout
