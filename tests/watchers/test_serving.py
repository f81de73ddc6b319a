"""Watchers under `partwise run` and `partwise serve`."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.folders import write
from tests.support.services import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/watch_folders.py"
PIPELINE = """
    from datetime import timedelta
    from partwise import *

    def watched(name, rule):
        watcher = DirectoryWatcher(name, key="{n}", complete=rule, every=timedelta(seconds=0.05))
        with DAG(name, schedule=PartitionedAssetTimetable(assets=Asset(name, watchers=[watcher]))) as dag:
            task(task_id="load")(lambda: None)()
        return dag

    marked = watched("marked", OnMarker())
    quiet = watched("quiet", OnQuiet(timedelta(seconds=0.2)))
    committed = watched("committed", OnCommit())
"""
NAMES = ("marked", "quiet", "committed")


def prepare(project, names=NAMES):
    project.write(PIPELINE)
    for name in names:
        (project.folder / name).mkdir()


def watcher(server, asset):
    return next(each for each in server.get("/v1/status")["assets"] if each["asset"] == asset)["watchers"][0]


def wait_for_a_whole_poll(server, asset):
    for _ in range(2):
        last = watcher(server, asset)["polled_at"]
        wait_for(lambda last=last: watcher(server, asset)["polled_at"] != last)


def wait_for_runs(server, dag, count):
    wait_for(lambda: len(server.runs(dag, state="success")) >= count)
    wait_for_a_whole_poll(server, dag)
    return sorted(run["partition_key"] for run in server.runs(dag))


def event_keys(server, asset):
    return sorted(event["key"] for event in server.get("/v1/events", asset=asset, limit=1000)["items"])


@pytest.mark.slow
def test_the_example(project):
    failed = project.run("run", EXAMPLE, expect=1)
    assert "There is no folder 'orders'" in failed.stdout
    (project.folder / "orders").mkdir()
    project.run("run", EXAMPLE)
    subprocess.run([sys.executable, EXAMPLE], cwd=project.folder, check=True)
    project.run("run", EXAMPLE)
    totals = {file.name: file.read_text() for file in project.folder.glob("total-*")}
    assert totals == {"total-2026-03-10T09.txt": "6000\n"}


@pytest.mark.fault
def test_a_killed_server_repeats_and_skips_nothing(project):
    prepare(project)
    write(project.folder, *(f"{name}/n=0/{file}" for name in NAMES for file in ("a", "_SUCCESS")), at=1e9)
    server = project.serve()
    for name in NAMES:
        wait_for_a_whole_poll(server, name)
        write(project.folder / name / "n=1", "_SUCCESS" if name == "marked" else "a", text="")
    assert [wait_for_runs(server, name, 1) for name in NAMES] == [["1"]] * 3
    server.kill()
    write(project.folder, *(f"{name}/n=2/{file}" for name in NAMES for file in ("a", "_SUCCESS")))
    server = project.serve()
    assert [wait_for_runs(server, name, 2) for name in NAMES] == [["1", "2"]] * 3
    assert event_keys(server, "marked") == event_keys(server, "committed") == ["0", "1", "2"]


@pytest.mark.slow
def test_a_failing_watcher_shows_retries_and_harms_nothing_else(project):
    prepare(project, ["committed", "quiet"])
    server = project.serve()
    assert "There is no folder 'marked'" in wait_for(lambda: watcher(server, "marked")["error"])
    assert "Watcher failing: marked" in project.run("status").stdout
    wait_for_a_whole_poll(server, "committed")
    write(project.folder, "committed/n=1/a", "committed/n=__HIVE_DEFAULT_PARTITION__/a", text="")
    assert wait_for_runs(server, "committed", 1) == ["1"]
    assert "has a null 'n'" in wait_for(lambda: watcher(server, "committed")["warning"])
    write(project.folder, "marked/n=1/_SUCCESS", text="")
    assert wait_for_runs(server, "marked", 1) == ["1"]
    assert watcher(server, "marked")["error"] is None
    assert server.log.count("watcher failed") == 1


@pytest.mark.slow
def test_two_servers_on_one_store_report_each_change_once(project, postgres):
    prepare(project)
    url = postgres.new_database()
    servers = [project.serve("--db", url) for _ in range(2)]
    wait_for_a_whole_poll(servers[0], "marked")
    keys = [str(number) for number in range(8)]
    for key in keys:
        write(project.folder, f"marked/n={key}/_SUCCESS", text="")
        wait_for(lambda key=key: key in event_keys(servers[0], "marked"))
    assert wait_for_runs(servers[1], "marked", len(keys)) == event_keys(servers[1], "marked") == keys
    servers[0].kill()
    write(project.folder, "marked/n=8/_SUCCESS", text="")
    assert wait_for_runs(servers[1], "marked", len(keys) + 1) == [*keys, "8"]
