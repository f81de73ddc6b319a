"""What the commands say of partitions that are stale or held."""

import shlex

import pytest

from tests.support.runs import shared_server
from tests.support.three_levels import PIPELINE, being_rebuilt, build, fail_rebuild, mark_stale, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory.mktemp("doubt"), PIPELINE) as started:
        yield started


def said(server, *arguments):
    return " ".join(server.project.run(*arguments).stdout.split())


def printed_commands(server, *arguments):
    lines = server.project.run(*arguments).stdout.splitlines()
    return [shlex.split(line.partition("partwise ")[2]) for line in lines if "partwise " in line]


def test_a_rebuild_shows_as_stale_and_held_and_defers_a_run(server):
    with being_rebuilt(server, "a"):
        assert "report a success, stale" in said(server, "status")
        assert "a waiting 2 / 2 nothing, but it is held" in said(server, "status", "priced")
        assert "It is held" in said(server, "status", "priced", "a")
        stale = said(server, "status", "report", "a")
        assert "clean a is running" in stale and "partwise rerun" not in stale
        assert "It is deferred" in said(server, "rerun", "report", "a")
        assert "report a queued, deferred rerun" in said(server, "runs", "report", "a")
    wait_until(server, "report", "a", state="success", stale=False, revision=2)


def test_the_commands_printed_for_a_deferred_run_start_it_at_once(server):
    with being_rebuilt(server, "-b"):
        status, force, _ = printed_commands(server, "rerun", "--", "report", "-b")
        assert "clean -b is running" in said(server, *status)
        assert "deferred" not in said(server, *force)
        wait_until(server, "report", "-b", state="success", stale=True, revision=2)


def test_a_failed_rebuild_is_named_and_its_remedy_mends_all_below(server):
    cause = fail_rebuild(server, "c")
    assert "1 more would not: their input is missing, failed" in said(
        server, "backfill", "totals", "c", "--which", "all", "--dry-run"
    )
    assert "built on a failure, counts as missing" in said(server, "status", "priced", "c")
    cause.unlink()
    logs, remedy = printed_commands(server, "status", "report", "c")
    assert "bad rows" in said(server, *logs) and remedy == ["rerun", "clean", "c"]
    server.project.run(*remedy)
    wait_until(server, "report", "c", stale=False)
    wait_until(server, "priced", "c", state="success")


def test_a_partition_that_is_only_marked_offers_its_own_rerun(server):
    mark_stale(server, "d")
    assert printed_commands(server, "status", "archive", "d") == [["rerun", "archive", "d"]]


def test_cancelling_a_rerun_that_never_started_says_what_is_left(server):
    build(server, "e")
    server.project.run("pause", "report")
    run = server.project.json("rerun", "report", "e")
    assert said(server, "cancel", run["id"]) == f"Cancelled run {run['id']} before it started."
    server.project.run("rerun", "report", "e")
    assert said(server, "cancel", "report", "e") == "Cancelled the re-run of report e. The partition is now: success."
    server.project.run("resume", "report")
