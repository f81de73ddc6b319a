"""A task that starts a Dag run in Airflow, so that Partwise can be the gate in front of it."""

import hashlib
import json
import re
import time
from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta
from typing import Any

from partwise.authoring.context import DagRun, PartitionInfo
from partwise.authoring.identifiers import check_identifier
from partwise.authoring.task_functions import task
from partwise.authoring.tasks import TaskResult
from partwise.errors import InvalidType, InvalidValue, PartwiseError
from partwise.integrations.airflow_api import AirflowApi, check_url
from partwise.partitions.instants import check_duration
from partwise.secrets.references import resolved
from partwise.secrets.secret import Secret

__all__ = ["trigger_airflow"]


def trigger_airflow(
    dag_id: str,
    *,
    url: str,
    conf: Mapping[str, Any] | None = None,
    wait: bool = False,
    poll_every: timedelta = timedelta(seconds=10),
    token: str | Secret | None = None,
    username: str | Secret | None = None,
    password: str | Secret | None = None,
    **task_options: Any,
) -> TaskResult:
    """Call it inside a Dag. The task starts one Airflow run for each run of its own, however often it is retried.

    With `wait`, it ends as the Airflow run does. It returns that run's id. Credentials that are not given come from
    AIRFLOW_TOKEN, AIRFLOW_USERNAME and AIRFLOW_PASSWORD when it runs. `task_options` are those of `@task`.
    """
    check_identifier(dag_id, "dag_id")
    check_url(url)
    run_conf = _checked_conf(conf)
    if not check_duration(poll_every, "poll_every"):
        raise InvalidValue("poll_every must be longer than zero, such as timedelta(seconds=10).")
    for name, value in {"token": token, "username": username, "password": password}.items():
        if not isinstance(value, str | Secret | None):
            raise InvalidType(f"{name} must be a string or a Secret, not {type(value).__name__}.")

    def trigger_airflow(dag_run: DagRun, partition: PartitionInfo) -> str:
        run_id = _run_id(dag_run.dag_id, partition.key or f"run {dag_run.run_id}", partition.revision)
        with closing(AirflowApi(url, *resolved([token, username, password]))) as airflow:
            _start(airflow, dag_id, run_id, partition.key, run_conf)
            if wait:
                _wait_for(airflow, dag_id, run_id, poll_every)
        return run_id

    return task(**{"task_id": f"trigger_{dag_id}", **task_options})(trigger_airflow)()


def _checked_conf(conf: Mapping[str, Any] | None) -> Any:
    try:
        return json.loads(json.dumps({} if conf is None else {**conf}, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InvalidType(f"conf must be a dict of JSON values: {error}.") from None


def _run_id(dag: str, key: str, revision: int) -> str:
    """Build the id of a partition's Airflow run.

    Airflow allows few characters in it, so a digest tells apart the keys that look alike without the rest.
    """
    readable = re.sub(r"[^A-Za-z0-9_:+-]+", "_", f"{dag}__{key}")[:180]
    return f"partwise__{readable}__{hashlib.sha256(f'{dag} {key}'.encode()).hexdigest()[:16]}__r{revision}"


def _start(airflow: AirflowApi, dag_id: str, run_id: str, key: str | None, conf: Mapping[str, Any]) -> None:
    if airflow.is_paused(dag_id) and airflow.run_state(dag_id, run_id) is None:
        raise InvalidValue(f"The Dag {dag_id!r} is paused in Airflow, so no run was started. Unpause it there.")
    started = airflow.start_run(dag_id, run_id, key, conf)
    print(f"{'Started' if started else 'An earlier attempt started'} the Airflow run {run_id}.")


def _wait_for(airflow: AirflowApi, dag_id: str, run_id: str, poll_every: timedelta) -> None:
    while (state := airflow.run_state(dag_id, run_id)) != "success":
        if state is None:
            raise PartwiseError(f"The Airflow run {run_id} was deleted. A retry of this task starts it again.")
        if state == "failed":
            raise PartwiseError(
                f"The Airflow run {run_id} failed. Clear it in Airflow before this task is retried, "
                "or use `partwise rerun` to start a new one."
            )
        time.sleep(poll_every.total_seconds())
    print("It succeeded.")
