"""Builds a virtual environment with uv, once on each machine for each set of requirements."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from partwise.authoring.processes import check_exit, run_program
from partwise.errors import InvalidValue, needs_extra
from partwise.jsontext import digest


def interpreter_with(requirements: list[str], python_version: str | None) -> str:
    """Tasks that need the same one wait for the first to build it. A build that was cut short is made again."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "partwise", "venvs")
    home = Path(os.environ.get("PARTWISE_VENVS") or cache).absolute()
    folder = home / digest([requirements, python_version or sys.version])
    python, finished = folder / "bin" / "python", folder / "requirements.built"
    home.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            _uv("venv", "--no-project", f"--python={python_version or sys.executable}", str(folder))
            (wanted := folder / "requirements.txt").write_text("".join(f"{each}\n" for each in requirements))
            if requirements:
                _uv("pip", "install", f"--python={python}", "--requirement", str(wanted))
            wanted.rename(finished)
    return str(python)


def _uv(*arguments: str) -> None:
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    if (uv := shutil.which("uv", path=beside_python)) is None:
        raise InvalidValue(needs_extra("@task.virtualenv", "virtualenv"))
    check_exit("Building the virtual environment", run_program([uv, *arguments], os.environ)[0])
