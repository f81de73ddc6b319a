"""Airflow, behind the same calls as Partwise."""

import json

import psycopg

from bench import workload
from bench.systems import Client, System
from tests.support import airflow
from tests.support.services import wait_for


class Airflow(System):
    package = "airflow.sdk"

    def __init__(self, folder, database):
        super().__init__("Airflow", folder)
        self.python = airflow.airflow_binaries() / "python"
        self._database = database
        source = workload.DEFINITIONS.format(package=self.package, marks=str(self.marks))
        self._airflow = airflow.Airflow(folder / "home", database, {"pipeline.py": source})
        self._assets = {}

    def start(self):
        self._airflow.start()
        wait_for(self._knows_assets, 180)
        wait_for(self.takes_events, 180)

    def close(self):
        self._airflow.stop()

    def process_ids(self):
        return [process.pid for process in self._airflow.processes.values()]

    def client(self):
        return Client(self._airflow.port, self._airflow.token)

    def request(self, asset, key):
        return "/api/v2/assets/events", json.dumps({"asset_id": self._assets[asset], "partition_key": key}).encode()

    def finished(self, dag):
        query = (
            "SELECT count(*), extract(epoch FROM max(end_date)) FROM dag_run WHERE dag_id = %s AND state = 'success'"
        )
        with psycopg.connect(self._database) as connection:
            count, last = connection.execute(query, [dag]).fetchone()
        return count, float(last or 0)

    def _knows_assets(self):
        self._assets = {asset["name"]: asset["id"] for asset in self._airflow.get("/assets")["assets"]}
        return {"minutes", "items"} <= self._assets.keys()
