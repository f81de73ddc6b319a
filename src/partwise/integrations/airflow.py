"""A task that starts a Dag run in Airflow, so that Partwise can be the gate in front of it."""

import hashlib
import os
import re
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from partwise.authoring.dags import check_identifier
from partwise.authoring.tasks import TaskResult, task
from partwise.errors import InvalidValue, PartwiseError, Unavailable, without_secrets
from partwise.partitions.instants import check_duration

__all__ = ["trigger_airflow"]

Json = dict[str, Any]

_PATIENCE_SECONDS = 60  # for an Airflow that does not answer
_LOGIN = "Set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN, where the task runs."


def trigger_airflow(
    dag_id: str,
    *,
    url: str,
    conf: Mapping[str, Any] | None = None,
    wait: bool = False,
    poll_every: timedelta = timedelta(seconds=10),
    **task_options: Any,
) -> TaskResult:
    """Call it inside a Dag. The task starts one Airflow run for each run of its own, however often it is retried.

    With `wait`, it ends as the Airflow run does. It returns that run's id. `task_options` are those of `@task`.
    """
    check_identifier(dag_id, "dag_id")
    pause = check_duration(poll_every, "poll_every").total_seconds()
    if not isinstance(url, str) or not url.startswith(("http://", "https://")):
        raise InvalidValue("url must be the address of Airflow's API server, such as http://airflow:8080.")

    def start_in_airflow(dag_run: Any, partition: Any) -> str:
        run_id = _run_id(dag_run.dag_id, partition.key or f"run {dag_run.run_id}", partition.revision)
        with _Airflow(url) as airflow:
            airflow.start(dag_id, run_id, partition.key, dict(conf or {}))
            if wait:
                airflow.wait_for(dag_id, run_id, pause)
        return run_id

    return task(**{"task_id": f"trigger_{dag_id}", **task_options})(start_in_airflow)()


def _run_id(dag: str, key: str, revision: int) -> str:
    """Airflow allows few characters in it, so a digest tells apart the keys that look alike without the rest."""
    readable = re.sub(r"[^A-Za-z0-9_:+-]+", "_", f"{dag}__{key}")[:180]
    return f"partwise__{readable}__{hashlib.sha256(f'{dag} {key}'.encode()).hexdigest()[:8]}__r{revision}"


class _Airflow:
    def __init__(self, url: str) -> None:
        import httpx

        self._http = httpx.Client(base_url=url, timeout=30)
        self._transport_error = httpx.TransportError
        self._address = without_secrets(url)
        self._token = os.environ.get("AIRFLOW_TOKEN")

    def __enter__(self) -> "_Airflow":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def start(self, dag_id: str, run_id: str, key: str | None, conf: Json) -> None:
        dag = self._request("GET", f"/api/v2/dags/{quote(dag_id)}", allowed=(403, 404))
        if dag.status_code == 404:
            raise InvalidValue(f"Airflow at {self._address} has no Dag {dag_id!r}. Check its id, and that it imports.")
        if dag.is_success and dag.json().get("is_paused"):
            print(f"The Dag {dag_id!r} is paused in Airflow, so the run stays queued until it is unpaused.")
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf} | ({"partition_key": key} if key else {})
        reply = self._request("POST", f"/api/v2/dags/{quote(dag_id)}/dagRuns", body, allowed=(409,))
        print(f"{'Started' if reply.is_success else 'An earlier attempt started'} the Airflow run {run_id}.")

    def wait_for(self, dag_id: str, run_id: str, pause: float) -> None:
        path = f"/api/v2/dags/{quote(dag_id)}/dagRuns/{quote(run_id, safe='')}"
        while (state := self._request("GET", path).json()["state"]) not in ("success", "failed"):
            time.sleep(pause)
        if state == "failed":
            raise PartwiseError(
                f"The Airflow run {run_id} failed. Clear it in Airflow before this task is retried, "
                "or use `partwise rerun` to start a new one."
            )
        print("It succeeded.")

    def _request(self, method: str, path: str, body: Json | None = None, allowed: tuple[int, ...] = ()) -> Any:
        """Every request here is safe to repeat."""
        reply = self._send(method, path, body, self._token or self._log_in())
        if reply.status_code in (401, 403) and "AIRFLOW_USERNAME" in os.environ:
            reply = self._send(method, path, body, self._log_in())  # the token may have expired
        if not reply.is_success and reply.status_code not in allowed:
            advice = _LOGIN if reply.status_code in (401, 403) else ""
            raise PartwiseError(f"Airflow answered {reply.status_code} to {method} {path}: {reply.text[:500]} {advice}")
        return reply

    def _log_in(self) -> str:
        if "AIRFLOW_USERNAME" not in os.environ:
            raise InvalidValue(f"There is no login for Airflow. {_LOGIN}")
        login = {"username": os.environ["AIRFLOW_USERNAME"], "password": os.environ.get("AIRFLOW_PASSWORD", "")}
        reply = self._send("POST", "/auth/token", login, None)
        if not reply.is_success:
            raise InvalidValue(f"Airflow at {self._address} refused the login ({reply.status_code}). {_LOGIN}")
        self._token = token = str(reply.json()["access_token"])
        return token

    def _send(self, method: str, path: str, body: Json | None, token: str | None) -> Any:
        deadline, headers = (
            time.monotonic() + _PATIENCE_SECONDS,
            {"Authorization": f"Bearer {token.strip()}"} if token else {},
        )
        while True:
            try:
                if (reply := self._http.request(method, path, json=body, headers=headers)).status_code < 500:
                    return reply
                problem = f"it answers {reply.status_code}"
            except self._transport_error as error:
                problem = type(error).__name__
            if time.monotonic() > deadline:
                raise Unavailable(f"Cannot use Airflow at {self._address}: {problem}. Give this task retries.")
            time.sleep(2)
