"""Follows runs and processes from outside."""

import os
from contextlib import closing, contextmanager

from tests.support.commands import Project
from tests.support.services import wait_for


@contextmanager
def shared_server(folder, source, *arguments, **env):
    with closing(Project(folder)) as project:
        project.env |= env
        project.write(source)
        server = project.serve(*arguments)
        server.project = project
        yield server


def start(server, dag, key=None):
    return server.post("/v1/runs", {"dag": dag, "key": key})["id"]


def ended(server, run):
    wait_for(lambda: server.get(f"/v1/runs/{run}")["ended_at"], what=f"run {run}")
    return server.get(f"/v1/runs/{run}")


def run_of(server, dag, key=None):
    return ended(server, start(server, dag, key))


def states(run):
    return [attempt["state"] for attempt in run["attempts"]]


def output(server, run, attempt=-1):
    text, offset = "", 0
    while offset is not None:
        page = server.get(f"/v1/runs/{run['id']}/logs", attempt=run["attempts"][attempt]["id"], offset=offset)
        text, offset = text + page["text"], page["next"]
    return text


def printed_by(server, dag):
    run = run_of(server, dag)
    assert run["state"] == "success", output(server, run)
    return output(server, run).strip()


def pids_in(path):
    return [int(pid) for pid in wait_for(lambda: path.exists() and path.read_text(), what=path).split()]


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def wait_until_gone(pids):
    wait_for(lambda: not any(map(is_alive, pids)), 20, f"the end of {pids}")
