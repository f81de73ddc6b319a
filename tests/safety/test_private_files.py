"""A SQLite ledger and its backups are closed to the machine's other users."""

import os
import stat
from contextlib import closing

import pytest

from partwise.errors import InvalidValue
from partwise.ledger.database import Database


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(folder):
    return [path.name for path in (folder, *folder.rglob("*")) if mode_of(path) & 0o077]


def test_a_new_ledger_is_private_and_an_existing_one_becomes_so(tmp_path):
    home = tmp_path / "state"
    with closing(Database.at(home / "ledger.db")) as database:
        database.announce(1)
        assert {"ledger.db-wal", "ledger.db.lock", "1.alive"} <= {path.name for path in home.rglob("*")}
        assert open_to_others(home) == []
        for path in (home, *home.iterdir()):
            path.chmod(0o755)
        Database.at(home / "ledger.db").close()
        assert open_to_others(home) == []


@pytest.mark.parametrize("kind", ["project", "working folder", "temporary"])
def test_a_folder_that_serves_others_is_left_as_it_is(tmp_path, monkeypatch, kind):
    mode = 0o1777 if kind == "temporary" else 0o755
    tmp_path.chmod(mode)
    if kind == "project":
        (tmp_path / "pipeline.py").touch()
    if kind == "working folder":
        monkeypatch.chdir(tmp_path)
    Database.at(tmp_path / "ledger.db").close()
    assert (mode_of(tmp_path), mode_of(tmp_path / "ledger.db")) == (mode, 0o600)


def test_a_file_that_is_no_ledger_is_left_as_it_is(tmp_path):
    (tmp_path / "notes").write_text("not a database " * 100)
    with pytest.raises(InvalidValue):
        Database.at(tmp_path / "notes")
    assert mode_of(tmp_path / "notes") == 0o666


@pytest.mark.parametrize("target", ["backups/copy.db", "sqlite:///backups/copy.db"])
def test_a_backup_is_private(project, target):
    project.run("token", "create", "any", "--scope", "read")
    project.run("backup", target)
    assert open_to_others(project.folder / "backups") == []
