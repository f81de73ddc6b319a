"""Builds a virtual environment with uv, once on each machine for each set of requirements."""

import fcntl
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from partwise.authoring.pip_settings import PipSettings, read_pip_settings
from partwise.authoring.processes import check_exit, run_program
from partwise.errors import InvalidValue, needs_extra
from partwise.jsontext import digest
from partwise.secrets.masking import without_secrets

_INCLUDE = re.compile(r"\s*(?P<option>-r|-c|--requirement|--constraint)[\s=]*(?P<file>\S.*?)(\s+#.*|\s*)")
_NAMES_INDEX = re.compile(r"\s*(-i|--index-url)")
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")


def interpreter_with(requirements: list[str], python_version: str | None) -> str:
    """Return the Python of an environment that has these requirements, which is built if there is none.

    Tasks that need the same one wait for the first to build it. A build that was cut short is made again.
    """
    lines = [_with_absolute_path(line, Path.cwd()) for text in requirements for line in text.splitlines()]
    all_lines = [*lines, *_included_lines(lines, set())]
    sources = _package_sources(all_lines)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "partwise", "venvs")
    home = Path(os.environ.get("PARTWISE_VENVS") or cache).absolute()
    indexes = [without_secrets(url) for urls in sources.indexes.values() for url in urls.split()]
    folder = home / digest([all_lines, python_version or sys.version, indexes, sources.others, sources.uses_no_index])
    python = folder / "bin" / "python"
    finished = folder / "requirements.built"
    home.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            _uv(["venv", "--no-project", f"--python={python_version or sys.executable}", str(folder)], os.environ)
            (wanted := folder / "requirements.txt").write_text("".join(f"{line}\n" for line in lines))
            if lines:
                _install(wanted, python, sources)
            wanted.rename(finished)
    return str(python)


def _included_file(line: str, folder: Path) -> Path | None:
    """Return the file on this machine that a line such as `-r base.txt` names."""
    found = _INCLUDE.fullmatch(line)
    name = os.path.expandvars(found["file"]).removeprefix("file://") if found else None
    return (folder / name).resolve() if name and "://" not in name else None


def _with_absolute_path(line: str, folder: Path) -> str:
    found = _INCLUDE.fullmatch(line)
    file = _included_file(line, folder)
    return f"{found['option']} {file}" if found and file else line


def _included_lines(lines: Iterable[str], seen: set[Path]) -> list[str]:
    """Return the lines of the files that these lines include, and of those that they include in turn."""
    included = []
    for line in lines:
        if (file := _included_file(line, Path.cwd())) is None or file in seen:
            continue
        seen.add(file)
        try:
            text = file.read_text(encoding="utf-8-sig", errors="backslashreplace")
        except OSError as error:
            raise InvalidValue(
                f"The requirements file {file} cannot be read: {error.strerror}. "
                "Put it on each machine that runs the task. A relative path starts at the worker's folder."
            ) from None
        own = [_with_absolute_path(inner, file.parent) for inner in text.splitlines()]
        included += [*own, *_included_lines(own, seen)]
    return included


def _package_sources(lines: list[str]) -> PipSettings:
    """Return pip's settings, without its indexes if uv's variables or the requirements replace the default one."""
    settings = read_pip_settings()
    if any(map(os.environ.get, _UV_INDEX_VARIABLES)) or any(map(_NAMES_INDEX.match, lines)):
        return PipSettings({}, settings.others, uses_no_index=False)
    return settings


def _install(requirements: Path, python: Path, sources: PipSettings) -> None:
    arguments = ["pip", "install", f"--python={python}", "--requirement", str(requirements)]
    if sources.uses_no_index:
        arguments.append("--no-index")
    # A URL may hold a password, and any user of the machine can read a command's arguments.
    environment = {**sources.others, **os.environ, **sources.indexes}
    if "UV_INDEX" in os.environ and "UV_INDEX" in sources.indexes:
        environment["UV_INDEX"] = f"{os.environ['UV_INDEX']} {sources.indexes['UV_INDEX']}"
    _uv(arguments, environment)


def _uv(arguments: list[str], environment: Mapping[str, str]) -> None:
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    if (uv := shutil.which("uv", path=beside_python)) is None:
        raise InvalidValue(needs_extra("@task.virtualenv", "virtualenv"))
    # An empty project takes the place of the working folder's. `--no-config` would drop the user's uv.toml too.
    with tempfile.TemporaryDirectory() as project:
        Path(project, "pyproject.toml").write_text("[tool.uv.workspace]\n")
        status, _ = run_program([uv, f"--project={project}", *arguments], environment)
    check_exit("Building the virtual environment", status)
