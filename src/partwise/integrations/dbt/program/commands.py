"""Carries out requests: to parse a project, or to build some of its nodes. It writes nothing in the project."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .command_line import invoke
from .parses import PARTITION_VARIABLES, STATE, SUMMARY, Parse

if TYPE_CHECKING:
    from .invocation import Invocation

# With one of these set, dbt would report a success for other work than was asked.
_OVERRIDES = (
    *("FULL_REFRESH", "EMPTY", "SAMPLE", "EVENT_TIME_START", "EVENT_TIME_END"),
    *("RESOURCE_TYPES", "EXCLUDE_RESOURCE_TYPES"),
)
_BUILDS_IN_A_PROCESS = 500  # bounds what dbt leaks, and the SQL files that it writes


class Commands:
    """Keeps one invocation of dbt for as long as requests differ only in what they build. `scratch` is a folder."""

    def __init__(self, scratch: Path) -> None:
        self.can_go_on = False
        self._scratch = scratch
        self._builds = 0
        self._invocation: Invocation | None = None
        self._invoked_for: list[Any] = []

    def carry_out(self, request: dict[str, Any]) -> dict[str, Any]:
        os.chdir(request["cwd"])
        _set_environment(request["environment"])
        parse = Parse(request)
        while not parse.folder.exists():
            self._end_invocation()  # dbt has one at a time
            parse = _make(request, parse)
        os.utime(parse.folder)
        if request["do"] == "parse":
            return parse.summary()
        os.environ.update(request["partition"])
        invocation = self._invocation_for(request, parse)
        results = invocation.build(request["ids"], request["flags"])
        self._builds += 1
        has_erred = any(result["status"] == "error" for result in results)  # what is kept may be the cause
        self.can_go_on = self._builds < _BUILDS_IN_A_PROCESS and not (has_erred or invocation.has_run_python)
        return {"results": results}

    def _invocation_for(self, request: dict[str, Any], parse: Parse) -> Invocation:
        from .invocation import Invocation

        partition = request["partition"] if parse.reads_partition else None
        wanted = [parse.folder, partition, *(request[name] for name in ("project_dir", "cwd", "environment"))]
        if self._invocation is None or wanted != self._invoked_for:
            self._end_invocation()
            self._invocation = Invocation(request, parse, self._scratch)
            self._invoked_for = wanted
        return self._invocation

    def _end_invocation(self) -> None:
        if self._invocation:
            self._invocation.close()
        self._invocation = None


def _set_environment(given: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(given)
    for name in (*PARTITION_VARIABLES, *(prefix + name for prefix in ("DBT_", "DBT_ENGINE_") for name in _OVERRIDES)):
        os.environ.pop(name, None)


def _make(request: dict[str, Any], parse: Parse) -> Parse:
    """Parse the project, and keep the result unless a file changed meanwhile. Return the one now called for."""
    import yaml

    parse.folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parse.folder.parent) as scratch:
        target = Path(scratch)
        manifest = invoke(["parse", "--write-json", "--no-partial-parse"], request, parse, target)
        settings = yaml.safe_load(Path(request["project_dir"], "dbt_project.yml").read_bytes())
        summary = {
            "manifest": json.loads((target / "manifest.json").read_bytes()),
            "selected": _selected(request, parse, target, manifest),
            "vars": settings.get("vars") or {},
            "project_dir": request["project_dir"],
        }
        made = target / "made"
        made.mkdir(mode=0o700)  # a manifest has the values of vars and of variables
        (made / SUMMARY).write_text(json.dumps(summary, default=str))
        (target / STATE).rename(made / STATE)
        now = Parse(request)
        if now.folder == parse.folder:
            parse.keep(made)
    return now


def _selected(request: dict[str, Any], parse: Parse, target: Path, manifest: Any) -> list[str] | None:
    choice = [word for name in ("select", "exclude") for value in request[name] for word in (f"--{name}", value)]
    if not choice:
        return None
    lines = invoke(["ls", *choice, "--output", "json", "--output-keys", "unique_id"], request, parse, target, manifest)
    return [json.loads(line)["unique_id"] for line in lines]
