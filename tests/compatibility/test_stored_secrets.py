"""A ledger in which release 0.2 stored secrets, and whose only token was revoked."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from partwise import limits
from partwise.engine.core import Engine
from partwise.engine.deploy import scrubbing
from partwise.ledger.database import Database
from partwise.server.access import Access
from tests.compatibility.test_migration_0003 import rows_by_table
from tests.support.databases import connect, restore
from tests.support.folders import write

STORED = Path(__file__).with_name("release_0_2")
VARIABLES = {"SHARE_TOKEN": "share", "STORE_SECRET": "store", "MAPPER_TOKEN": "mapper", "DB_PASS": "pass"}


@pytest.fixture
def ledger(database_url):
    with connect(database_url) as connection:
        restore(connection, STORED / "secrets.sql", "0008")
    return database_url


def rows_of(url):
    with connect(url) as connection:
        return rows_by_table(connection)


def use_secrets(project, age):
    """Set the variables, and move the watched folder to where its new token leads."""
    project.env |= {name: f"{age}-planted-{what}" for name, what in VARIABLES.items()}
    share = project.folder / "shares" / project.env["SHARE_TOKEN"]
    next(share.parent.iterdir()).rename(share)
    return share


@pytest.mark.slow
@pytest.mark.parametrize("age", ["old", "new"], ids=["same values", "rotated meanwhile"])
def test_the_first_deploy_erases_them_and_neither_it_nor_a_rotation_replays(project, ledger, age):
    project.write((STORED / "secrets_pipeline.py").read_text())
    (project.folder / "shares" / "any").mkdir(parents=True)
    if ledger.startswith("sqlite"):  # as an earlier deploy leaves its text in free pages
        with connect(ledger) as connection:
            connection.exec_driver_sql("PRAGMA secure_delete=OFF")
            connection.exec_driver_sql("INSERT INTO source_sets VALUES ('x', ?)", ("old-planted-deleted " * 50_000,))
            connection.exec_driver_sql("DELETE FROM source_sets WHERE digest = 'x'")
        assert b"old-planted-deleted" in (project.folder / "ledger.db").read_bytes()
    before = rows_of(ledger)

    for key, secrets in (("b", age), ("c", "next")):
        write(use_secrets(project, secrets), f"dt={key}/part", f"dt={key}/_SUCCESS")
        server = project.serve("--db", ledger)  # which keeps the log of writes from being removed
        project.run("run", "pipeline.py", "--db", ledger)
        after = rows_of(ledger)
        files = b"".join(file.read_bytes() for file in project.folder.glob("ledger.db*") if file.is_file())
        server.kill()
        # An event is no definition, and stays until it is pruned.
        assert re.findall("planted(?!-share/dt=a).{9}", repr(after) + files.decode("latin-1")) == []
        assert [row["generation"] for row in after["dag_states"]] == [row["generation"] for row in before["dag_states"]]
        assert {row["id"] for row in after["watchers"]} == {row["id"] for row in before["watchers"]}
        assert [row["history"] for row in after["events"] if row["key"] == key and row["run_id"] is None] == [False]


def test_erasing_that_a_reader_holds_up_stops_no_deploy_and_is_done_by_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WRITER_WAIT_SECONDS", 0.05)
    with connect(url := f"sqlite:///{tmp_path / 'ledger.db'}") as connection:
        restore(connection, STORED / "secrets.sql", "0008")
    with closing(Database.at(url)) as database:
        engine = Engine(database)
        engine.registry.version = rows_of(url)["counters"][0]["catalog"]  # so that no custom mapper is imported
        with database.read():
            scrubbing.after_deploy(engine)
        assert rows_of(url)["counters"][0]["unscrubbed"]
        scrubbing.after_deploy(engine)
        assert not rows_of(url)["counters"][0]["unscrubbed"]
        assert b"planted-gone" not in (tmp_path / "ledger.db").read_bytes()


def test_it_needs_a_token_since_its_audit_trail_shows_one(ledger):
    with closing(Database.at(ledger)) as database:
        assert Access(Engine(database), is_local=True).needs_token
