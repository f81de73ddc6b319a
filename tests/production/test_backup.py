import threading
from pathlib import Path

import pytest

from partwise.client import Client
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "orders.py"


def everything(project, *where):
    commands = (["status", "hourly_totals"], ["runs"], ["logs", "2"], ["audit"], ["token", "list"])
    return [project.json(*command, *where) for command in commands]


def test_a_move_to_postgresql_and_back_keeps_everything_and_work_goes_on(project, postgres):
    project.write(EXAMPLE.read_text())
    held_back = project.write("2026-10-06T10:35:00", "held-back.txt")
    project.run("run", "pipeline.py", "--trigger", "orders")
    project.run("token", "create", "producer", "--scope", "emit")
    url, before = postgres.new_database(), everything(project)
    project.run("backup", url)
    assert "already holds" in project.run("backup", url, expect=2).stderr
    project.run("backup", "restored/ledger.db", "--db", url)
    assert everything(project, "--home", "restored") == before
    held_back.unlink()
    project.run("run", "pipeline.py", "--trigger", "orders", "--db", url)
    assert len(project.json("runs", "hourly_totals", "--db", url)["items"]) == 24
    assert "6,347 orders" in project.run("logs", 27, "--db", url).stdout


def test_a_backup_while_serving_is_of_one_moment(project):
    project.write(
        "from partwise import *\nasset(name='each', schedule=PartitionedAssetTimetable(Asset('a')))(lambda: None)"
    )
    server, stop, sent = project.serve(), threading.Event(), []

    def keep_sending():
        with Client(server.url) as client:
            while not stop.is_set() and len(sent) < 5_000:
                sent.append(client.emit("a", str(len(sent))))

    sender = threading.Thread(target=keep_sending)
    sender.start()
    wait_for(lambda: len(sent) > 20)
    project.run("backup", "copy/ledger.db")
    assert project.json("prune", "--keep-days", 1)["events"] == 0
    stop.set()
    sender.join()
    assert "exists" in project.run("backup", "copy/ledger.db", expect=2).stderr
    project.run("run", "pipeline.py", "--home", "copy")
    runs = project.json("runs", "--home", "copy")["items"]
    assert len(runs) > 20 and [(run["partition_key"], run["state"]) for run in runs] == [
        (str(n), "success") for n in range(len(runs))
    ]
