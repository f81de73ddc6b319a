"""Keeps each parse of a project on disk, under a digest of all that it depends on. It does not import dbt."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .files import files_of

PARTITION_VARIABLES = ("PARTWISE_KEY", "PARTWISE_KEYS", "PARTWISE_START", "PARTWISE_END")
SUMMARY = "summary.json"
STATE = "partial_parse.msgpack"

_ENV_VAR = re.compile(rb"""env_var\(\s*\\?['"]+(\w+)""")
_COMPUTED_ENV_VAR = re.compile(rb"""env_var\((?!\s*\\?['"]+\w+\\?['"]+\s*[,)])""")
_KEPT_SECONDS = 7 * 86400


class Refused(Exception):
    """dbt could not carry out a command."""


class Parse:
    """Says where the parse of a request's project is kept, as its files are now. It may not have been made yet."""

    def __init__(self, request: dict[str, Any]) -> None:
        project = Path(request["project_dir"])
        environment = request["environment"]
        self.profiles_dir = _profiles_dir(request)
        files = {str(file.relative_to(project)): file for file in files_of(project)}
        if (self.profiles_dir / "profiles.yml").is_file():
            files["profiles.yml"] = self.profiles_dir / "profiles.yml"
        contents = {name: file.read_bytes() for name, file in files.items()}
        named = {name.decode() for content in contents.values() for name in _ENV_VAR.findall(content)}
        self.reads_partition = not named.isdisjoint(PARTITION_VARIABLES)
        if any(map(_COMPUTED_ENV_VAR.search, contents.values())):  # it could be any variable
            named.update(environment)
            self.reads_partition = any(b"PARTWISE_" in content for content in contents.values())
        named.update(name for name in environment if name.startswith("DBT_"))
        inputs = [
            {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
            {name: environment.get(name) for name in named.difference(PARTITION_VARIABLES)},
            [request[name] for name in ("target", "vars", "select", "exclude")],
            sorted(str(package) for folder in sys.path for package in Path(folder).glob("dbt*-info")),
        ]
        cache = Path(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache", "partwise", "dbt")
        self.folder = cache / hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:32]

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
        return summary

    def keep(self, made: Path) -> None:
        """Put a finished parse in its place, and delete those that have not been used for a week."""
        with suppress(OSError):  # another process was quicker
            made.rename(self.folder)
        for other in self.folder.parent.iterdir():
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(other)


def _profiles_dir(request: dict[str, Any]) -> Path:
    project = Path(request["project_dir"])
    if given := request["profiles_dir"] or request["environment"].get("DBT_PROFILES_DIR"):
        return project / str(given)
    return project if (project / "profiles.yml").exists() else Path.home() / ".dbt"
