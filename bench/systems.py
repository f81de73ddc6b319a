"""The systems under measurement, behind the few calls that measurements make, and the client that drives both."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from bench import workload
from tests.support.commands import PARTWISE
from tests.support.services import free_port, wait_for


class Client:
    """One keep-alive connection."""

    def __init__(self, port, token=None):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._used = time.monotonic()

    def call(self, path, body=None):
        if time.monotonic() - self._used > 2:
            self._connection.close()  # Airflow drops a connection that has been idle for a few seconds
        self._connection.request("GET" if body is None else "POST", path, body, self._headers)
        reply = self._connection.getresponse()
        content, self._used = reply.read(), time.monotonic()
        if reply.status != 200:
            raise ConnectionError(f"{path} answered {reply.status}: {content[:300]}")
        return content


class System:
    def __init__(self, name, folder, env=None):
        self.env = env or {}  # for its processes, on top of this one's
        self.name = name
        self.folder = folder
        self.marks = folder / "marks"
        self.marks.mkdir(parents=True)
        self.hours = workload.Hours()

    def takes_events(self):
        with suppress(OSError, http.client.HTTPException):
            return self.client().call(*self.request("minutes", "1999-01-01T00:00:00"))


class Partwise(System):
    package, python = "partwise", sys.executable

    def __init__(self, name, folder, database=None, definitions=None, options=(), env=None):
        super().__init__(name, folder, env)
        self._port, self._process = free_port(), None
        self.url = f"http://127.0.0.1:{self._port}"
        self._options = [*(["--db", database] if database else []), *options]
        source = workload.DEFINITIONS.format(package=self.package, marks=str(self.marks)) + workload.WINDOW_SIZES
        (folder / "pipeline.py").write_text(definitions or source)

    def start(self, ready=None):
        """With the default settings."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("PARTWISE_")}
        with (self.folder / "log").open("a") as log:
            command = [PARTWISE, "serve", "pipeline.py", "--port", str(self._port), *self._options]
            self._process = subprocess.Popen(command, cwd=self.folder, env=env | self.env, stdout=log, stderr=log)
        wait_for(lambda: self._process.poll() is not None or (ready or self.takes_events)(), 300)
        assert self._process.poll() is None, (self.folder / "log").read_text()

    def close(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def is_healthy(self):
        with suppress(OSError, http.client.HTTPException):
            return self.client().call("/healthz")

    def process_ids(self):
        return [self._process.pid]

    def client(self):
        return Client(self._port)

    def get(self, path):
        return json.loads(self.client().call(path))

    def request(self, asset, key):
        return "/v1/events", json.dumps({"asset": asset, "key": key}).encode()

    def batch_request(self, asset, keys):
        return "/v1/events", json.dumps([{"asset": asset, "key": key} for key in keys]).encode()

    def finished(self, dag):
        """How many of a Dag's runs have succeeded, and when the last did."""
        found = next(each for each in self.get("/v1/status")["dags"] if each["dag"] == dag)
        latest = self.get(f"/v1/runs?dag={dag}&state=success&reverse=true&limit=16")["items"]
        ends = (datetime.fromisoformat(run["ended_at"]).timestamp() for run in latest)
        return found["partitions"]["success"], max(ends, default=0)


def process_tree(roots):
    """By process id: the CPU seconds that it and its ended children have used."""
    parents, seconds = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            parents[int(folder.name)] = int(fields[1])
            seconds[int(folder.name)] = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    family = list(roots)
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return {member: seconds[member] for member in family if member in seconds}


def proportional_mib(process):
    with suppress(OSError):
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
    return 0
