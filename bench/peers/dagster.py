"""Dagster's web server and daemon on PostgreSQL, behind the same calls as Partwise."""

import json
from contextlib import suppress

import psycopg

from bench import peers
from bench.systems import Client, System
from tests.support.services import free_port, wait_for

_FINISHED = """
    SELECT count(*), coalesce(max(end_time), 0) FROM runs JOIN run_tags ON run_tags.run_id = runs.run_id
    WHERE status = 'SUCCESS' AND key = 'dagster/partition' AND value LIKE 'item-%'
"""


class Dagster(System):
    def __init__(self, folder, database):
        super().__init__("Dagster", folder)
        self._database, self._port, self._processes = database, free_port(), []
        settings = {"storage": {"postgres": {"postgres_url": database}}, "telemetry": {"enabled": False}}
        (folder / "dagster.yaml").write_text(json.dumps(settings))

    def start(self):
        """The daemon's first look at the assets starts nothing, so events must come after it."""
        self._start("dagster-webserver", "--host", "127.0.0.1", "--port", self._port)
        wait_for(self._answers, 180)
        self._start("dagster-daemon", "run")
        wait_for(lambda: self._ask("SELECT count(*) FROM job_ticks WHERE status <> 'STARTED'")[0], 180)

    def close(self):
        for process in self._processes:
            peers.stop(process)

    def client(self):
        return Client(self._port)

    def request(self, asset, key):
        return "/report_asset_materialization/", json.dumps({"asset_key": asset, "partition": key}).encode()

    def finished(self, dag):
        return self._ask(_FINISHED)

    def _start(self, *command):
        env = {"DAGSTER_HOME": str(self.folder), "MARKS": str(self.marks)}
        self._processes.append(peers.start(self.folder, env, *command, "--module-name", "for_dagster"))

    def _answers(self):
        with suppress(OSError):
            return self.client().call("/server_info")

    def _ask(self, query):
        with psycopg.connect(self._database) as connection:
            return connection.execute(query).fetchone()
