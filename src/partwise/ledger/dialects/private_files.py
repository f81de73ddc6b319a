"""Keeps a SQLite ledger's files from the other users of the machine."""

import os
import stat
from contextlib import suppress
from pathlib import Path

FILE_MODE = 0o600
FOLDER_MODE = 0o700

_DEFAULT_HOME = ".partwise"
_SUFFIXES = ("", "-wal", "-shm", "-journal", ".lock", ".schedulers")


def create_privately(ledger: Path) -> None:
    """Create a ledger's folder and its file, if they are missing. SQLite gives its other files the mode of this one."""
    ledger.parent.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    # A file that exists is not opened, since closing it would drop this process's SQLite locks on it.
    with suppress(FileExistsError):
        os.close(os.open(ledger.resolve(), os.O_CREAT | os.O_EXCL, FILE_MODE))


def make_private(ledger: Path) -> None:
    """Take away what others may do with a ledger's files, and with their folder if it is Partwise's own."""
    paths = [Path(f"{ledger.resolve()}{suffix}") for suffix in _SUFFIXES]
    for path in paths:
        _close_to_others(path)
    with suppress(OSError):  # a folder that cannot be listed is someone else's
        if _is_own_folder(ledger, {path.name for path in paths}):
            _close_to_others(ledger.parent)


def _is_own_folder(ledger: Path, own_names: set[str]) -> bool:
    """Tell whether a ledger's folder serves nothing else, unlike a project, a user's home or a temporary folder."""
    folder = ledger.parent.resolve()
    if folder == Path.cwd() or folder.stat().st_mode & stat.S_ISVTX:
        return False
    return ledger.parent.name == _DEFAULT_HOME or {path.name for path in folder.iterdir()} <= own_names


def _close_to_others(path: Path) -> None:
    with suppress(OSError):  # it is missing, another user's, or on a file system that has no modes
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & ~(stat.S_IRWXG | stat.S_IRWXO))
