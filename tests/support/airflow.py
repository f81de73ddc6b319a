"""A real Airflow on loopback, from the venv that AIRFLOW_VENV names, with its default tuning."""

import json
import os
import secrets
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.services import free_port, needs, wait_for


def airflow_binaries():
    venv = os.environ.get("AIRFLOW_VENV")
    found = venv and Path(venv, "bin/airflow").exists() and Path(venv, "bin").absolute()
    return needs(found, "Airflow (run `make interop`)")


class Airflow:
    """Runs for the length of a `with` block, on the empty PostgreSQL database at `database_url`.

    `dag_files` maps file names to their source. `settings` are options such as `{"core.parallelism": 4}`, and `env` is
    added to the environment. `processes` maps each component to its `Popen`, which logs to `folder/<component>.log`.
    """

    def __init__(self, folder, database_url, dag_files, *, settings=None, env=None):
        self._bin, self.folder, self.database_url = airflow_binaries(), folder, database_url
        self.port, self.username, self.password = free_port(), "admin", secrets.token_hex(12)
        self.url, self.token, self.processes = f"http://127.0.0.1:{self.port}", None, {}
        self._http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        (folder / "dags").mkdir(parents=True)
        for name, source in dag_files.items():
            (folder / "dags" / name).write_text(source)
        (folder / "passwords.json").write_text(json.dumps({self.username: self.password}))
        options = {
            "core.load_examples": False,
            "core.dags_are_paused_at_creation": False,
            "core.executor": "LocalExecutor",
            "core.execution_api_server_url": f"{self.url}/execution/",
            "core.simple_auth_manager_passwords_file": folder / "passwords.json",
            "database.sql_alchemy_conn": database_url.replace("postgresql:", "postgresql+psycopg2:"),
            "api.host": "127.0.0.1",
            "api.port": self.port,
            "api.base_url": self.url,
            "api_auth.jwt_secret": secrets.token_hex(32),
            "metrics.otel_on": False,
            "metrics.statsd_on": False,
            "traces.otel_on": False,
        } | (settings or {})
        self._env = {f"AIRFLOW__{name.upper().replace('.', '__')}": str(value) for name, value in options.items()}
        self._env |= {"AIRFLOW_HOME": str(folder), "HOME": str(folder), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
        self._env |= {"PATH": f"{self._bin}{os.pathsep}{os.defpath}"} | (env or {})

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Returns once one can log in. The Dags appear a little later."""
        assert self._spawn("db", "migrate").wait() == 0, self.log("db")
        del self.processes["db"]
        self._spawn("api-server")
        self._spawn("dag-processor")
        wait_for(self.log_in, 240, "Airflow's API server")  # a task that starts before it fails
        self._spawn("scheduler", "--skip-serve-logs")  # its log server would listen on every interface
        return self

    def stop(self):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.processes.clear()
        self._http.close()

    def wait_for_dags(self, *dag_ids):
        wait_for(lambda: set(dag_ids) <= {dag["dag_id"] for dag in self.get("/dags")["dags"]}, 180, "Airflow's Dags")

    def get(self, path, **query):
        return self.request("GET", path, params=query)

    def request(self, method, path, **options):
        def send():
            headers = {"Authorization": f"Bearer {self.token}"}
            return self._http.request(method, f"/api/v2{path}", headers=headers, **options)

        if (reply := send()).status_code == 401 and self.log_in():
            reply = send()
        return reply.raise_for_status().json()

    def log(self, component):
        return (self.folder / f"{component}.log").read_text()

    def _spawn(self, component, *arguments):
        with (self.folder / f"{component}.log").open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            command = [self._bin / "airflow", component, *arguments]
            self.processes[component] = subprocess.Popen(command, env=self._env, cwd=self.folder, **options)
        return self.processes[component]

    def log_in(self):
        for component, process in self.processes.items():
            assert process.poll() is None, self.log(component)
        with suppress(httpx.TransportError):
            reply = self._http.post("/auth/token", json={"username": self.username, "password": self.password})
            self.token = reply.json()["access_token"] if reply.is_success else None
        return self.token
