"""A project's mappers and watchers' functions run in its own Python, and never in the server."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from partwise.catalog.bundles import pack
from partwise.catalog.loading import load_files
from partwise.cli.backends import LEDGER_FILE
from tests.support.services import wait_for
from tests.support.teams import deploy_team, environment_with, plan_team, write_team

pytestmark = pytest.mark.slow

CUSTOM = """
    import os
    from datetime import datetime
    from pathlib import Path
    import tabular

    with open("importers", "a") as importers:
        print(os.getpid(), file=importers)

    class Versioned(PartitionMapper):
        def to_downstream(self, key):
            return f"{key} {tabular.VERSION}"

        def to_partition_date(self, key):
            return datetime(2026, 10, 5, tzinfo=tabular.Zone())

    def news(cursor):
        if (key := (Path(__file__).parent / "key.txt").read_text()) != cursor.get("last"):
            cursor["last"] = key
            yield {"key": key}

    source = Asset("TEAM_source", watchers=[FunctionWatcher(news, every=timedelta(seconds=0.1))])
    asset(name="TEAM", schedule=PartitionedAssetTimetable(source, None, Versioned()))(lambda: None)
"""
ZONE = """
import datetime
class Zone(datetime.tzinfo):
    def utcoffset(self, moment):
        return datetime.timedelta(hours=2)
"""
MAPPED = """
    class Upper(PartitionMapper):
        def to_downstream(self, key):
            return key.upper()

    asset(name="mapped", schedule=PartitionedAssetTimetable(Asset("keys"), None, Upper()))(lambda: None)
"""
WATCHED = 'source = Asset("source", watchers=[FunctionWatcher(lambda cursor: [])])'


def deploy_from(project, python, team, server, key):
    write_team(project, team, "    from datetime import timedelta" + CUSTOM.replace("TEAM", team))
    project.write(key, f"{team}/key.txt")
    command = [python, "-c", "from partwise.cli.main import main; main()", "deploy", team, "--project", team]
    subprocess.run([*command, "--server", server.url], cwd=project.folder, env=project.env, check=True)


def succeeded(server, dag):
    return {run["partition_key"] for run in server.runs(dag, state="success")}


def incidents(server):
    return json.dumps(server.get("/v1/status")["incidents"])


def test_each_project_has_its_own_modules_and_packages_and_follows_a_deploy(project):
    pythons = {team: environment_with(project.folder / f"env-{team}", f"v-{team}", ZONE) for team in ("a", "b")}
    server = project.serve("--project", f"a={pythons['a']}", "--project", f"b={pythons['b']}", definitions=None)
    for team, python in pythons.items():
        deploy_from(project, python, team, server, "history")
    for team in pythons:
        wait_for(lambda team=team: server.get("/v1/events", asset=f"{team}_source")["items"])
    deploy_from(project, pythons["a"], "a", server, "new")
    server.send("b_source", ["sent"])
    wait_for(lambda: "new v-a" in succeeded(server, "a") and "sent v-b" in succeeded(server, "b"))
    importers = (project.folder / "importers").read_text().split()
    assert str(server.process.pid) not in importers
    server.kill()

    (project.folder / "importers").unlink()
    assert "--server" in project.run("status").stdout
    server = project.serve(definitions=None)
    wait_for(lambda: "its watcher is failing" in incidents(server))
    assert incidents(server).count("--project a=PYTHON") >= 2
    assert not (project.folder / "importers").exists()


def test_code_that_cannot_run_on_the_server_is_refused(project):
    server = project.serve(definitions=None)
    for source in (MAPPED, WATCHED):
        (error,) = plan_team(project, "sales", source, "--server", server.url, expect=1)["errors"]
        assert "--project sales=PYTHON" in error
    assert "--project sales=PYTHON" in deploy_team(project, "sales", WATCHED, "--server", server.url, expect=2).stderr
    assert server.get("/v1/status")["dags"] == []


def test_a_command_with_no_server_uses_its_own_python_and_run_leaves_the_function_alone(project):
    deploy_team(project, "sales", MAPPED + "    " + WATCHED.replace("[])", "1 / 0)"))
    project.write("")
    assert "ZeroDivisionError" not in project.run("run", "pipeline.py").stderr


def test_a_bundle_cannot_name_a_module_for_the_server_to_import(project):
    project.write("open('imported', 'w')", "installed/planted.py")
    project.env["PYTHONPATH"] = str(project.folder / "installed")
    server = project.serve(definitions=None)
    source = 'asset(name="daily", period="day", schedule=Asset("raw", period="hour").wait(MinimumCount(2)))(print)\n'
    source += 'asset(name="keyed", schedule=PartitionedAssetTimetable(Asset("keys")))(print)'
    write_team(project, "sales", source.replace("print", "lambda: None"))
    bundle = json.dumps(pack(project.folder / "sales", load_files(project.folder / "sales"))[0])
    for built_in in ("Rerun", "MinimumCount", "IdentityMapper"):
        for name in ("planted", "planted:Class"):
            definitions = json.loads(bundle.replace(f'"type": "{built_in}"', f'"type": "{name}"'))
            reply = server.http.post("/v1/projects/deploy", json={"project": "sales", "definitions": definitions})
            assert reply.status_code == 422, reply.text
    assert not (project.folder / "imported").exists()


def test_a_stored_subclass_of_a_policy_is_not_imported_and_stops_only_its_dag(project):
    source = """
        from partwise import *
        asset(name="daily", period="day", schedule=Asset("raw", period="hour").wait(MinimumCount(2)))(lambda: None)
        asset(name="other", schedule=None)(lambda: None)
    """
    project.write(source)
    project.run("run", "pipeline.py")
    with closing(sqlite3.connect(project.folder / ".partwise" / LEDGER_FILE)) as ledger, ledger:
        for table in ("files", "dags"):  # as release 0.2 stored it
            ledger.execute(f"UPDATE {table} SET document = replace(document, 'MinimumCount', 'pipeline:Own')")
    project.write(source.replace("MinimumCount", "type('Own', (MinimumCount,), {})"))
    server = project.serve()
    wait_for(lambda: "a policy cannot be subclassed" in incidents(server))
    assert "'pipeline:Own' cannot be loaded" in incidents(server)
    assert {dag["dag"] for dag in server.get("/v1/status")["dags"]} == {"daily", "other"}


def test_a_watcher_gets_no_credential_of_the_server_and_says_which_secret_it_lacks(project):
    project.env |= {"PARTWISE_DB": "${secret:ledger}", "ledger": "sqlite:///ledger.db"}
    server = project.serve("--project", "sales", definitions=None)
    del project.env["PARTWISE_DB"], project.env["ledger"]
    source = """
        for number, name in enumerate(["secret:PARTWISE_DB", "variable:PARTWISE_DB", "secret:ledger", "secret:lake"]):
            watcher = DirectoryWatcher("in/${" + name + "}", key="{n}", complete=OnCommit())
            Asset(f"files{number}", watchers=[watcher])
    """
    deploy_team(project, "sales", source, "--server", server.url)
    wait_for(lambda: incidents(server).count("is a credential of Partwise itself") == 3)
    wait_for(lambda: "A watcher reads it on the server" in incidents(server))
    assert "The secret 'lake' is not set" in incidents(server)


def test_a_project_with_no_python_on_the_server_gets_none_of_its_secrets(project):
    project.env["lake"] = str(project.folder)
    server = project.serve(definitions=None)
    watcher = "DirectoryWatcher('in/${secret:lake}', key='{n}', complete=OnCommit())"
    deploy_team(project, "sales", f"Asset('feed', watchers=[{watcher}])", "--server", server.url)
    wait_for(lambda: "are not for the project 'sales'" in incidents(server))
