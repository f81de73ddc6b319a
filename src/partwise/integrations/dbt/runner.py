"""Starts `program` in dbt's Python, and sends it requests. Vars and the environment go by socket, never as arguments.

The program is started while the definitions are imported, and is no child of the importing process. So all workers
that are forked from that process share it, and none is spent by it.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from datetime import UTC
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from partwise.authoring.interpreters import environment_of
from partwise.authoring.processes import partition_variables
from partwise.authoring.stopping import TaskStopped
from partwise.errors import PartwiseError
from partwise.integrations.dbt.manifest import Kind, Node
from partwise.jsontext import Json
from partwise.secrets.masking import masked
from partwise.secrets.references import resolved

_TIME = "%Y-%m-%dT%H:%M:%S"


class DbtFailed(PartwiseError):
    pass


class Dbt:
    """Talks to dbt about one project. `settings` are the arguments of `dbt_project` that dbt needs."""

    def __init__(self, python: str, settings: Json) -> None:
        self._python = python
        self._settings = settings
        self._address = ""

    def parse(self) -> Json:
        """Return the project's `manifest`, the ids that are `selected`, and its own `vars`."""
        with Path(os.devnull).open("wb") as nowhere:
            return self._ask({"do": "parse"}, nowhere.fileno())

    def build(self, model: Node, tests: list[Json], context: Mapping[str, Any]) -> list[Json]:
        """Build a model for the run's partitions, run these tests, and return dbt's results."""
        flags: Json = {"event_time_start": None, "event_time_end": None}
        if model.kind is Kind.MICROBATCH:
            partition = context["partition"]
            flags["event_time_start"] = partition.start.astimezone(UTC).strftime(_TIME)
            flags["event_time_end"] = partition.end.astimezone(UTC).strftime(_TIME)
        flags["full_refresh"] = model.kind is Kind.SEED  # its columns may have changed
        ids = [model.id, *(test["unique_id"] for test in tests)]
        request = {"do": "build", "ids": ids, "flags": flags, "partition": partition_variables(context)}
        sys.stdout.flush()
        results: list[Json] = self._ask(request, 1)["results"]
        return results

    def start(self) -> None:
        """Start the program, which ends when this process has."""
        folder = Path(tempfile.mkdtemp(prefix="partwise-dbt-"))
        self._address = str(folder / "socket")
        environment = environment_of(self._python, os.environ) | {"PYTHONPATH": str(Path(__file__).parent)}
        try:
            with socket.socket(socket.AF_UNIX) as listening:
                listening.bind(self._address)
                listening.listen()
                subprocess.run(
                    [self._python, "-u", "-m", "program.server", str(listening.fileno()), str(os.getpid())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[listening.fileno()],
                    cwd=folder,
                    env=environment,
                    start_new_session=True,
                    check=True,
                )
        except (OSError, subprocess.CalledProcessError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            cause = error.strerror if isinstance(error, OSError) else f"exit code {error.returncode}"
            raise DbtFailed(f"{self._python} cannot be used: {cause}. Give python= one that has dbt.") from None

    def _ask(self, request: Json, output: int) -> Json:
        settings = self._settings | {"vars": resolved(self._settings["vars"])}
        place = {"environment": environment_of(self._python, os.environ), "cwd": self._working_folder()}
        with self._connect() as connection, connection.makefile("rb") as replies:
            try:
                socket.send_fds(connection, [request["do"][:1].encode()], [output])  # which the server reads
                connection.sendall(json.dumps(settings | place | request, default=str).encode() + b"\n")
                answer = replies.read()  # to the end, by when dbt's process has let go of the database
            except TaskStopped:
                connection.shutdown(socket.SHUT_WR)  # which has dbt cancel its queries
                replies.read()
                raise
        if not answer.endswith(b"\n"):
            raise DbtFailed("dbt's process ended without a result. It may have been killed, or have crashed.")
        reply: Json = json.loads(answer)
        if "error" in reply:
            raise DbtFailed(masked(reply["error"]))
        return reply

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            if not self._address or connection.connect_ex(self._address):
                self.start()
                connection.connect(self._address)
        except BaseException:
            connection.close()
            raise
        return connection

    def _working_folder(self) -> str:
        """Return the project's folder, unless that is the temporary copy of what a team has sent.

        A database with a relative path would be lost with that copy.
        """
        folder = Path(self._settings["project_dir"])
        temporary = Path(tempfile.gettempdir()).resolve()
        is_copy = fnmatch(f"{folder}/", f"{temporary}/partwise-????????/*")
        return str(Path.cwd() if is_copy else folder)
