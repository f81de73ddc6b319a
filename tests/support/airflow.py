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
    return needs(venv and Path(venv, "bin/airflow").exists() and Path(venv, "bin"), "Airflow (run `make interop`)")


class Airflow:
    def __init__(self, folder, database_url, dags):
        self._bin, self._folder = airflow_binaries(), folder
        self.port, self.password, self.processes = free_port(), secrets.token_hex(12), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        (folder / "dags").mkdir(parents=True)
        (folder / "dags" / "dags.py").write_text(dags)
        (folder / "passwords.json").write_text(json.dumps({"admin": self.password}))
        settings = {
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(folder / "passwords.json"),
            "DATABASE__SQL_ALCHEMY_CONN": database_url.replace("postgresql:", "postgresql+psycopg2:"),
            "API__HOST": "127.0.0.1",
            "API__PORT": str(self.port),
            "API__BASE_URL": self.url,
            "API_AUTH__JWT_SECRET": secrets.token_hex(32),
        }
        self._env = {f"AIRFLOW__{name}": value for name, value in settings.items()}
        self._env |= {"AIRFLOW_HOME": str(folder), "HOME": str(folder), "LANG": "C.UTF-8"}
        self._env["PATH"] = f"{self._bin}{os.pathsep}{os.defpath}"

    def start(self):
        """Returns once one can log in."""
        assert self._spawn("db", "migrate").wait() == 0, (self._folder / "db.log").read_text()
        # The scheduler's log server would listen on every interface.
        commands = [["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]]
        self.processes = [self._spawn(*command) for command in commands]
        self.token = wait_for(self._log_in, 240, "Airflow's API server")
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def stop(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def get(self, path, **query):
        return self.http.get(f"/api/v2{path}", params=query).raise_for_status().json()

    def _spawn(self, *arguments):
        with (self._folder / f"{arguments[0]}.log").open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            return subprocess.Popen([self._bin / "airflow", *arguments], env=self._env, cwd=self._folder, **options)

    def _log_in(self):
        assert all(process.poll() is None for process in self.processes), f"see the logs in {self._folder}"
        with suppress(httpx.TransportError):
            reply = self.http.post("/auth/token", json={"username": "admin", "password": self.password})
            return reply.is_success and reply.json()["access_token"]
