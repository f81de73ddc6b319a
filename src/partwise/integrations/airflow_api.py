"""The calls to Airflow's REST API that `trigger_airflow` needs. Each is safe to repeat."""

import os
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from partwise.errors import InvalidValue, PartwiseError, Unavailable, printable

_PATIENCE_SECONDS = 60  # for an Airflow that does not answer
_LOGIN = "Set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN, where the task runs, or pass them as arguments."
_URL = "url must be the address of Airflow 3's API server, such as http://airflow:8080, with no /api/v2 and no login."


def check_url(url: str) -> None:
    try:
        address = urlsplit(url)
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except (ValueError, AttributeError, TypeError):
        usable = False
    if not usable or "@" in address.netloc or address.query or address.path.rstrip("/").endswith("/api/v2"):
        raise InvalidValue(_URL)


class AirflowApi:
    def __init__(self, url: str, token: str | None, username: str | None, password: str | None) -> None:
        import httpx  # not at the top: every load of the definitions would pay for it

        # A token from the environment may be someone else's, so it yields to a named user.
        self._token = (token or ("" if username else os.environ.get("AIRFLOW_TOKEN", ""))).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InvalidValue("The token for Airflow holds a line break or a letter outside ASCII. Copy it again.")
        self._username = username or os.environ.get("AIRFLOW_USERNAME")
        self._password = password or os.environ.get("AIRFLOW_PASSWORD", "")
        self._url = url
        self._http = httpx.Client(base_url=url, timeout=30)
        self._transport_error = httpx.TransportError

    def close(self) -> None:
        self._http.close()

    def is_paused(self, dag_id: str) -> bool:
        reply = self._request("GET", f"/api/v2/dags/{quote(dag_id)}")
        if reply.status_code == 404:
            raise self._unknown(dag_id)
        return bool(self._field(reply, "is_paused"))

    def run_state(self, dag_id: str, run_id: str) -> str | None:
        """Return the state of an Airflow run, or None if there is no such run."""
        reply = self._request("GET", f"/api/v2/dags/{quote(dag_id)}/dagRuns/{quote(run_id, safe='')}")
        return None if reply.status_code == 404 else str(self._field(reply, "state"))

    def start_run(self, dag_id: str, run_id: str, key: str | None, conf: Mapping[str, Any]) -> bool:
        """Start an Airflow run, and return False if it exists.

        With no logical date, its id is all that can conflict.
        """
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf} | ({"partition_key": key} if key else {})
        reply = self._request("POST", f"/api/v2/dags/{quote(dag_id)}/dagRuns", body)
        if reply.status_code == 409:
            return False
        if reply.status_code == 404:
            raise self._unknown(dag_id)
        if reply.status_code == 400 and "not a partitioned" in reply.text:
            raise InvalidValue(
                f"Airflow takes no partition key for the Dag {dag_id!r}. Give it schedule=PartitionedAtRuntime() there."
            )
        return bool(self._field(reply, "dag_run_id"))

    def _unknown(self, dag_id: str) -> InvalidValue:
        return InvalidValue(f"Airflow at {self._url} has no Dag {dag_id!r}. Check its id, and that its file imports.")

    def _field(self, reply: Any, name: str) -> Any:
        if reply.is_error:
            asked = f"{reply.request.method} {reply.request.url.path}"
            raise PartwiseError(f"Airflow answered {reply.status_code} to {asked}: {printable(reply.text)}")
        try:
            return reply.json()[name]
        except (ValueError, KeyError, TypeError):
            raise InvalidValue(f"{self._url} does not answer as Airflow does. {_URL}") from None

    def _request(self, method: str, path: str, body: object = None) -> Any:
        reply = self._send(method, path, body, self._token or self._log_in())
        if reply.status_code in (401, 403) and self._username:
            reply = self._send(method, path, body, self._log_in())  # the token may have expired
        if reply.status_code in (401, 403):
            raise InvalidValue(
                f"Airflow refused the token for {method} {path} ({reply.status_code}). It is wrong or has expired, "
                f"or its user may not read and trigger that Dag. {_LOGIN}"
            )
        return reply

    def _log_in(self) -> str:
        if not self._username:
            raise InvalidValue(f"There is no login for Airflow. {_LOGIN}")
        reply = self._send("POST", "/auth/token", {"username": self._username, "password": self._password}, None)
        # The reply is never shown: a validation error would quote the password.
        if reply.status_code in (400, 401, 403, 422):
            raise InvalidValue(f"Airflow at {self._url} refused the login ({reply.status_code}). {_LOGIN}")
        if not reply.is_success:
            raise InvalidValue(f"{self._url} answered {reply.status_code} to POST /auth/token. {_URL}")
        self._token = str(self._field(reply, "access_token"))
        return self._token

    def _send(self, method: str, path: str, body: object, token: str | None) -> Any:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        while True:
            try:
                reply = self._http.request(method, path, json=body, headers=headers)
                if not reply.is_server_error and reply.status_code != 429:
                    return reply
                problem = f"it answers {reply.status_code}"
            except self._transport_error as error:
                problem = type(error).__name__
            if time.monotonic() > deadline:
                raise Unavailable(f"Cannot use Airflow at {self._url}: {problem}. Check url, or give the task retries.")
            time.sleep(2)
