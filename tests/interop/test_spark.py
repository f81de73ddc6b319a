import json
import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.services import needs, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "spark_stream.py"

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def start_stream(project):
    needs(shutil.which("java") and find_spec("pyspark"), "Spark")
    started = []

    def start(url):
        env = project.env | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        with (project.folder / "spark.log").open("w") as log:
            options = {"cwd": project.folder, "env": env, "stdout": log, "stderr": log, "start_new_session": True}
            started.append(subprocess.Popen([sys.executable, "pipeline.py", url], **options))
        return started[-1]

    yield start
    for process in started:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_stream_drives_a_rollup_through_a_quiet_slot_a_late_row_and_a_restart(project, start_stream):
    shutil.copy(EXAMPLE, project.folder / "pipeline.py")
    (project.folder / "incoming").mkdir()
    server, batches = project.serve(), []
    stream = start_stream(server.url)

    def feed(*times):
        """One batch. Returns once Spark has committed it."""
        staged = project.folder / f"{len(batches)}.json"
        staged.write_text("".join(json.dumps({"at": f"2024-05-06T{time}:00Z"}) + "\n" for time in times))
        staged.rename(project.folder / "incoming" / staged.name)
        commit = project.folder / "checkpoint" / "commits" / str(len(batches))
        batches.append(times)
        wait_for(lambda: commit.exists() or stream.poll() is not None, 240, "Spark")
        assert stream.poll() is None, (project.folder / "spark.log").read_text()

    def totals():
        return [
            (each["key"][-2:], each["extra"]["clicks"])
            for each in server.get("/v1/events", asset="hourly_clicks")["items"]
        ]

    feed(*(f"10:{minute:02}" for minute in range(1, 60, 5) if minute != 36))
    feed("11:03")
    assert server.runs("hourly_clicks") == []
    server.kill()
    feed()  # runs under the watermark 11:01, which nobody is there to hear
    server = project.serve(port=server.port)
    wait_for(lambda: totals() == [("10", 11)])
    (hour,) = server.get("/v1/partitions", dag="hourly_clicks", key="2024-05-06T10")["items"]
    assert (hour["received"], hour["excused"]) == (11, 1)

    feed("10:37")
    wait_for(lambda: len(totals()) == 2)
    feed("12:04")
    feed("12:06")
    wait_for(lambda: len(totals()) == 3)
    assert totals() == [("10", 11), ("10", 12), ("11", 1)]
    assert len(server.runs("hourly_clicks")) == 3
