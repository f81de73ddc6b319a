import pytest

from tests.support.runs import ended, output, pids_in, printed_by, shared_server, start, wait_until_gone
from tests.support.services import wait_for

PIPELINE = """\
import os, pathlib, time
import partwise as pw
{fault}

class Prefix(pw.PartitionMapper):
    def to_downstream(self, key):
        return key.partition("-")[0]

class Parts(pw.Window):
    def to_upstream(self, key):
        return [f"{{key}}-{{part}}" for part in range({parts})]

mapper = pw.RollupMapper(upstream_mapper=Prefix(), window=Parts())

@pw.asset(schedule=pw.PartitionedAssetTimetable(assets=pw.Asset("parts"), default_partition_mapper=mapper))
def whole(context):
    print(len(context["triggering_asset_events"][pw.Asset("parts")]))

@pw.asset(schedule=None, description="{version}")
def version():
    print("{version}", os.getpid())

@pw.asset(schedule=None)
def lazy():
    import late
    print(late.WORD)

@pw.asset(schedule=None)
def held():
    pathlib.Path("started").write_text(str(os.getpid()))
    while not os.path.exists("release"):
        time.sleep(0.02)
    print("{version}")
"""


def source(version, fault="", parts=2):
    return PIPELINE.format(version=version, fault=fault, parts=parts)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reloading")
    with shared_server(folder, source("first"), "--workers", 1, PARTWISE_IMPORT_TIMEOUT="2.5") as started:
        yield started


def deploy(server, version, **changes):
    def in_force():
        status = server.get("/v1/status")
        return not status["errors"] and any(dag["description"] == version for dag in status["dags"])

    server.project.write(source(version, **changes))
    wait_for(in_force, what=f"version {version}")


@pytest.mark.slow
def test_an_edit_goes_to_new_workers_and_a_running_task_finishes_on_its_old_code(server):
    deploy(server, "before")
    run = start(server, "held")
    old_worker = pids_in(server.project.folder / "started")
    deploy(server, "edited")
    (server.project.folder / "release").touch()
    assert output(server, ended(server, run)) == "before\n"
    assert printed_by(server, "version").split()[0] == "edited"
    wait_until_gone(old_worker)


def test_an_edit_to_a_module_that_a_task_imports_reaches_the_task(server):
    for word in ("one", "three"):
        server.project.write(f"WORD = {word!r}", "late.py")
        wait_for(lambda word=word: printed_by(server, "lazy") == word)


@pytest.mark.slow
def test_a_broken_file_is_shown_and_its_last_good_dags_keep_running(server):
    deploy(server, "good")
    for fault, line, message in [
        ("def (", 3, "SyntaxError"),
        ("1 / 0", 3, "ZeroDivisionError"),
        ("import sys; sys.exit(0)", 3, "exits"),
        ("import time; time.sleep(120)", 3, "PARTWISE_IMPORT_TIMEOUT"),
        ("os._exit(9)", None, "status 9"),
    ]:
        server.project.write(source("broken", fault))
        (error,) = wait_for(
            lambda part=message: [e for e in server.get("/v1/status")["errors"] if part in e["message"]]
        )
        assert (error["file"], error["line"]) == ("pipeline.py", line)
        assert printed_by(server, "version").split()[0] == "good"
    deploy(server, "mended")


@pytest.mark.slow
def test_a_custom_mapper_and_window_follow_an_edit(server):
    deploy(server, "three parts", parts=3)
    server.send("parts", ["x-0", "x-1"])
    wait_for(lambda: server.get("/v1/partitions/why", dag="whole", key="x")["missing"] == {"parts": ["x-2"]})
    deploy(server, "two parts", parts=2)
    (run,) = wait_for(lambda: server.runs("whole"))
    assert output(server, ended(server, run["id"])) == "2\n"


@pytest.mark.slow
def test_a_server_starts_on_a_broken_file_and_takes_it_once_mended(project):
    project.write(source("broken", "1 / 0"))
    server = project.serve("--workers", 1)
    server.project = project
    assert [error["line"] for error in server.get("/v1/status")["errors"]] == [3]
    deploy(server, "mended")
    assert printed_by(server, "version").split()[0] == "mended"
