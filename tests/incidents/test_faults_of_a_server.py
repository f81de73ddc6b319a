"""Incidents that come from outside the ledger, on a real server."""

import os
import shlex

import pytest

from tests.support.pages import text_of
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

JOB = """
    from partwise import *

    @asset(schedule=Asset("a"))
    def job():
        1 / 0
"""


def titles(server):
    return [each["title"] for each in server.get("/v1/status")["incidents"]]


def test_a_folder_of_definitions_that_goes_and_comes_back(project):
    folder = project.write(JOB, "defs/pipeline.py").parent
    server = project.serve(definitions="defs")
    assert "all clear" in text_of(server, "/")
    folder.rename(folder.with_name("elsewhere"))
    wait_for(lambda: titles(server) == ["definitions: not loaded, so the last good definitions are in force"])
    assert "all clear" not in (page := text_of(server, "/")) and "defs does not exist" in page
    folder.with_name("elsewhere").rename(folder)
    wait_for(lambda: not titles(server))


def test_a_missing_module_is_noticed_when_it_is_installed(project):
    (site := project.folder / "site").mkdir()
    project.env["PYTHONPATH"] = os.pathsep.join([str(site), *filter(None, [project.env.get("PYTHONPATH")])])
    project.write(JOB, "defs/pipeline.py")
    server = project.serve(definitions="defs")
    project.write("import a_module_to_come", "defs/other.py")
    wait_for(lambda: titles(server))
    (site / "a_module_to_come.py").touch()
    wait_for(lambda: not titles(server))


def test_the_commands_of_the_status_work_as_printed(project):
    project.write(JOB)
    server = project.serve()
    server.post("/v1/events", {"asset": "a"})
    wait_for(lambda: titles(server) == ["job: its last run failed"])
    printed = project.run("status", "--server", server.url).stdout
    (line,) = (line for line in printed.splitlines() if "$ partwise" in line)
    assert "Queued run 2" in project.run(*shlex.split(line)[2:]).stdout
    assert "Say what to run again" in project.run("rerun", "job", "--server", server.url, expect=2).stderr
    assert "expects the value" in project.run("forget", "a", "eu", "--server", server.url, expect=2).stderr
