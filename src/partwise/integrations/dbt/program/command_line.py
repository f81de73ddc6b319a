"""Runs one of dbt's commands in this process."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .parses import Parse, Refused


def invoke(command: list[str], request: dict[str, Any], parse: Parse, target: Path, manifest: Any = None) -> Any:
    from dbt.cli.main import dbtRunner

    options = {
        "--project-dir": request["project_dir"],
        "--profiles-dir": str(parse.profiles_dir),
        "--target": request["target"],
        "--vars": json.dumps(request["vars"], ensure_ascii=False),
        "--target-path": str(target),
        "--log-path": str(target),
        "--log-level-file": "none",
    }
    given = [word for name, value in options.items() if value for word in (name, value)]
    outcome = dbtRunner(manifest).invoke([*command, *given, "--no-use-colors"])
    if outcome.exception is not None or outcome.result is None:
        raise Refused(f"dbt {command[0]} failed: {outcome.exception}")
    return outcome.result
