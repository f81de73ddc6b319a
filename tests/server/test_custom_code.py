"""Custom mappers run in processes of their own, so that a slow one holds up only its own Dag."""

import signal
from pathlib import Path

import pytest

from tests.support.services import wait_for

PIPELINE = """
    import os, time
    from pathlib import Path
    from partwise import *

    class Region:
        def __init__(self, name):
            self.name = name

    class Lookup(PartitionMapper):
        def to_downstream(self, key):
            if key == "bad":
                raise ValueError("No such region.")
            if key == "crash" and not Path("go").exists():
                os._exit(1)
            if key.startswith("hang"):
                Path("pid.new").write_text(str(os.getpid()))
                Path("pid.new").rename("pid")
                while not Path("go").exists():
                    time.sleep(0.02)
            return key.partition("/")[0]

        def decode_downstream(self, key):
            return Region(key)

        def encode_upstream(self, region):
            return region.name

    class Pair(Window):
        def to_upstream(self, region):
            return [Region(f"{region.name}/{number}") for number in (1, 2)]

    def reader(name, source, mapper=None):
        asset(name=name, schedule=PartitionedAssetTimetable(Asset(source), None, mapper))(lambda: None)

    reader("custom", "files", Lookup())
    reader("plain", "files")
    reader("pairs", "parts", RollupMapper(upstream_mapper=Lookup(), window=Pair()))
"""


def succeeded(server, dag):
    return sorted(run["partition_key"] for run in server.runs(dag, state="success"))


def warnings(server, dag):
    return next(each["warnings"] for each in server.get("/v1/status")["dags"] if each["dag"] == dag)


def has_ended(project):
    stat = Path(f"/proc/{(project.folder / 'pid').read_text()}/stat")
    return not stat.exists() or stat.read_text().split()[2] == "Z"


def test_while_one_hangs_the_rest_goes_on_and_sigterm_ends_it(project):
    project.write(PIPELINE)
    project.env["PARTWISE_MAPPER_TIMEOUT"] = "600"
    server = project.serve()
    assert server.send("files", ["hang"])["accepted"] == 1
    server.send("parts", ["eu/1", "eu/2"])
    wait_for(lambda: (succeeded(server, "plain"), succeeded(server, "pairs")) == (["hang"], ["eu"]))
    assert server.http.get("/healthz").status_code == 200
    wait_for((project.folder / "pid").exists)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(60) == 0
    wait_for(lambda: has_ended(project))
    project.write("", "go")
    server.start()
    wait_for(lambda: succeeded(server.wait_until_healthy(), "custom") == ["hang"])


@pytest.mark.slow
def test_one_that_is_too_slow_or_crashes_is_tried_again_while_later_events_go_on(project):
    project.write(PIPELINE)
    project.env["PARTWISE_MAPPER_TIMEOUT"] = "1"
    server = project.serve()
    server.send("files", ["crash", "hang", "fine"])
    wait_for(lambda: succeeded(server, "custom") == ["fine"])
    wait_for(lambda: "took more than 1 s, and was stopped" in warnings(server, "custom")[0]["message"])
    project.write("", "go")
    wait_for(lambda: succeeded(server, "custom") == ["crash", "fine", "hang"], 120)
    assert warnings(server, "custom") == []


def test_commands_with_no_server_wait_for_custom_code(project):
    project.write(PIPELINE)
    project.write("asset,key\nparts,eu/1\nparts,eu/2\nparts,us/1\n", "events.csv")
    project.run("run", "pipeline.py", "--events", "events.csv")
    assert [(each["partition_key"], each["state"]) for each in project.json("runs")["items"]] == [("eu", "success")]
    assert "No such region." in project.run("emit", "files", "bad").stderr
    project.run("emit", "parts", "asia/2")
    project.run("waive", "pairs", "us", "--reason", "closed")
    assert "asia/1" in project.run("status", "pairs", "asia").stdout
    project.run("run", "pipeline.py")
    assert [each["partition_key"] for each in project.json("runs", "pairs")["items"]] == ["eu", "us"]
