"""Lets go of a DuckDB file between runs. Its adapter would hold it until the process ends, and nobody else could read.

To start DuckDB takes as long as a small model. So where the file is all that it has, only the file is detached.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

_IDLE = "partwise_idle"  # a connection must have some database
_FORGET_FILES = "set enable_external_file_cache = false; reset enable_external_file_cache"
_SETTINGS_WITH_STATE = ("config_options", "filesystems", "plugins", "secrets")


class DuckDbFile:
    """Holds and frees the file of an adapter's connections. With another adapter it does nothing."""

    def __init__(self, connections: Any) -> None:
        self._connections = connections
        self._attach_again = ""

    @property
    def _environment(self) -> Any:
        return getattr(self._connections, "_ENV", None) if self._connections.TYPE == "duckdb" else None

    def hold(self) -> None:
        """Attach the file again. If that fails, dbt opens it, and waits or reports as its profile says."""
        if self._attach_again:
            try:
                self._environment.conn.execute(self._attach_again)
            except Exception:
                self.close()
            self._attach_again = ""

    def let_go(self) -> None:
        with suppress(Exception):  # closing frees the file too
            self._detach()
        if not self._attach_again:
            self.close()

    def close(self) -> None:
        self._attach_again = ""
        if environment := self._environment:
            if hasattr(environment, "close"):  # a remote one holds no file
                environment.close()
            self._connections.close_all_connections()

    def _detach(self) -> None:
        environment = self._environment
        if not environment or any(getattr(environment.creds, name) for name in _SETTINGS_WITH_STATE):
            return
        listing = "select database_name, path, type from duckdb_databases() where not internal"
        (name, path, kind), *others = environment.conn.execute(listing).fetchall()
        if path and kind == "duckdb" and not others:
            name = _quoted(name, '"')
            environment.conn.execute(f"{_FORGET_FILES}; attach ':memory:' as {_IDLE}; use {_IDLE}; detach {name}")
            path = _quoted(path, "'")
            self._attach_again = f"attach {path} as {name}; use {name}; detach {_IDLE}"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark
