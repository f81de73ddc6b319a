"""The choice between forking workers and starting each as a new Python."""

import sys

import pytest

from partwise.execution.process import Spawner, Template, choose_starter


@pytest.mark.parametrize(("platform", "starter"), [("linux", Template), ("darwin", Spawner)])
def test_only_linux_forks_by_default(monkeypatch, platform, starter):
    monkeypatch.delenv("PARTWISE_WORKER_START", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    assert choose_starter() is starter


def test_an_unknown_method_is_refused(monkeypatch):
    monkeypatch.setenv("PARTWISE_WORKER_START", "thread")
    with pytest.raises(ValueError, match="fork or spawn"):
        choose_starter()


def test_nothing_forks_when_workers_are_spawned(project):
    """Each Python here ends as soon as it finds itself in a forked copy, as one on macOS may."""
    project.write("import os; os.register_at_fork(after_in_child=lambda: os._exit(1))", "sitecustomize.py")
    project.write("""
        from partwise import *
        asset(name="job")(lambda: None)
    """)
    project.env |= {"PYTHONPATH": str(project.folder), "PARTWISE_WORKER_START": "spawn"}
    project.run("run", "pipeline.py", "--trigger", "job")
    project.env["PARTWISE_WORKER_START"] = "fork"
    project.run("run", "pipeline.py", "--trigger", "job", expect=1)
