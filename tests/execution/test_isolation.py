"""What one task does to its process, or has done to it, with real processes."""

import json
import os
import signal
from contextlib import ExitStack

import pytest

from tests.support.runs import (
    ended,
    is_alive,
    output,
    pids_in,
    printed_by,
    run_of,
    shared_server,
    start,
    states,
    wait_until_gone,
)
from tests.support.services import Postgres, Redis, wait_for

PIPELINE = """
import decimal, json, os, signal, subprocess, sys, time
from datetime import timedelta
from pathlib import Path
import partwise as pw

os.environ["LOADED_AT_IMPORT_TOKEN"] = "from-a-dotenv-file"
SHARED = []

def job(kind=pw.task, **options):
    def define(body):
        with pw.DAG(body.__name__, schedule=None):
            kind(**options)(body)()
    return define

def announce(name):
    Path(name).write_text(str(os.getpid()))

@job()
def meddles():
    os.environ["TZ"] = "Pacific/Kiritimati"
    time.tzset()
    decimal.getcontext().prec = 2
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.umask(0o777)
    subprocess.run = None
    SHARED.append("left over")

@job()
def observes():
    total, code = decimal.Decimal("100.25") + 1, subprocess.run(["false"]).returncode
    print(json.dumps([time.timezone, str(total), code, os.umask(0o22), SHARED]))

@job()
def sets_an_alarm():
    print(signal.alarm(1))

@job()
def outlasts_an_alarm():
    time.sleep(1.5)

@job()
def whoami():
    print(os.getpid())

@job()
def grows(partition_key):
    announce("grows")
    if partition_key == "large":
        bytes(b"x") * (400 << 20)
    if partition_key == "too large":
        raise MemoryError

@job()
def is_stopped():
    if not Path("was stopped").exists():
        Path("was stopped").touch()
        os.killpg(0, signal.SIGSTOP)

@job()
def cleans_up():
    try:
        announce("cleans_up")
        time.sleep(120)
    except Exception:
        pass
    finally:
        print("cleaned up")

@job(pw.task.bash, execution_timeout=timedelta(seconds=1))
def traps():
    return "trap 'sleep 0.3; echo trapped; exit 1' TERM; sleep 120 & wait"

@job(pw.task.external_python, python=sys.executable, execution_timeout=timedelta(seconds=3))
def cleans_up_elsewhere():
    import time
    try:
        time.sleep(120)
    finally:
        print("cleaned up")

@job()
def ignores_signals():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    announce("ignores_signals")
    time.sleep(120)

@job(pw.task.bash, env={"DB_PASSWORD": "given-to-the-task"})
def leaks():
    print(os.environ["LOADED_AT_IMPORT_TOKEN"], "postgres://app:in-a-url@db/x", "http://host:8080/a@b")
    return 'printf tiger-; sleep 0.3; echo lily; echo "$DB_PASSWORD $PARTWISE_KEY"; exit 1'

@job()
def leaks_in_its_error():
    raise RuntimeError(f"refused {os.environ['WAREHOUSE_SECRET']!r}")
"""
SETTINGS = {"PARTWISE_WORKER_MEMORY_MB": "300", "PARTWISE_STOP_GRACE_SECONDS": "4", "WAREHOUSE_SECRET": "tiger-lily"}


@pytest.fixture(
    scope="module",
    params=["local", pytest.param("spawn", marks=pytest.mark.slow), pytest.param("celery", marks=pytest.mark.slow)],
)
def server(request, tmp_path_factory):
    with ExitStack() as stack:
        broker = stack.enter_context(Redis()) if request.param == "celery" else None
        options = ["--executor", "celery", "--broker", broker.url] if broker else ["--workers", 1]
        folder = tmp_path_factory.mktemp("isolation")
        method = {"PARTWISE_WORKER_START": "spawn"} if request.param == "spawn" else {}
        started = stack.enter_context(shared_server(folder, PIPELINE, *options, **method, **SETTINGS))
        if broker:
            started.project.work(broker, started, workers=1)
        yield started


def test_no_task_sees_what_another_dag_left_in_its_process(server):
    clean = printed_by(server, "observes")
    assert json.loads(clean)[1:3] == ["101.25", 1]
    for _ in range(2):
        printed_by(server, "meddles")
        assert printed_by(server, "observes") == clean


def test_a_leftover_alarm_kills_no_task(server):
    assert [printed_by(server, "sets_an_alarm") for _ in range(2)] == ["0", "0"]
    assert states(run_of(server, "outlasts_an_alarm")) == ["success"]


@pytest.mark.parametrize("key", ["large", "too large"])
def test_a_worker_that_has_grown_or_run_out_of_memory_is_retired(server, key):
    def worker_of(key):
        run_of(server, "grows", key)
        return pids_in(server.project.folder / "grows")

    first = worker_of("small")
    assert worker_of(key) == first != worker_of("small")
    wait_until_gone(first)


@pytest.mark.slow
def test_a_worker_that_is_stopped_while_idle_is_replaced(server):
    pid = int(printed_by(server, "whoami"))
    os.kill(pid, signal.SIGSTOP)
    run = run_of(server, "whoami")
    assert states(run) == ["success"]
    assert int(output(server, run)) != pid
    wait_until_gone([pid])


@pytest.mark.slow
def test_a_task_whose_worker_is_stopped_runs_again_and_uses_no_retry(server):
    assert states(run_of(server, "is_stopped")) == ["interrupted", "success"]


def test_cancel_lets_finally_run(server):
    run = start(server, "cleans_up")
    pids = pids_in(server.project.folder / "cleans_up")
    server.post(f"/v1/runs/{run}/cancel")
    wait_until_gone(pids)
    wait_for(lambda: output(server, ended(server, run)) == "cleaned up\n")


@pytest.mark.parametrize(("dag", "printed"), [("traps", "trapped"), ("cleans_up_elsewhere", "cleaned up")])
def test_a_timeout_lets_a_program_clean_up(server, dag, printed):
    run = run_of(server, dag)
    assert "execution_timeout" in run["error"]
    assert output(server, run).startswith(printed)


@pytest.mark.slow
def test_a_task_that_ignores_the_signal_is_killed_and_holds_up_only_its_own_partition(server):
    marker = server.project.folder / "ignores_signals"
    first = start(server, "ignores_signals", "a")
    (pid,) = pids_in(marker)
    marker.unlink()
    server.post(f"/v1/runs/{first}/cancel")
    printed_by(server, "whoami")
    assert is_alive(pid)
    second = start(server, "ignores_signals", "a")
    pids_in(marker)
    assert not is_alive(pid)
    server.post(f"/v1/runs/{second}/cancel")


def test_secrets_are_masked_in_output_and_errors(server):
    printed = output(server, run_of(server, "leaks", "the-partition"))
    assert printed.startswith("*** postgres://app:***@db/x http://host:8080/a@b\n***\n*** the-partition\n")
    run = run_of(server, "leaks_in_its_error")
    assert run["error"].endswith("refused '***'")
    assert "tiger" not in output(server, run)


@pytest.mark.parametrize(
    ("at_import", "imports"),
    [
        ("", 1),
        ("import logging; logging.getLogger().addHandler(logging.FileHandler('log'))", 1),
        ("import sqlite3; connection = sqlite3.connect('shared.db'); connection.execute('pragma user_version')", 3),
        ("import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", 3),
    ],
    ids=["plain", "a log", "a connection", "a thread"],
)
def test_workers_share_an_import_only_if_forking_it_is_safe(project, at_import, imports):
    project.write(f"""
        import os
        from pathlib import Path
        from partwise import *
        {at_import}
        IMPORTED_BY = os.getpid()
        for name in "abc":
            asset(name=name)(lambda: Path(f"imported by {{IMPORTED_BY}}").touch())
    """)
    project.run("run", "pipeline.py", *(word for name in "abc" for word in ("--trigger", name)))
    assert len(list(project.folder.glob("imported by *"))) == imports


@pytest.mark.fault
def test_a_template_that_is_stopped_is_replaced(project):
    project.write("""
        import os
        from partwise import *
        TEMPLATE = os.getpid()
        for name in "abc":
            asset(name=name)(lambda: print(TEMPLATE))
    """)
    server = project.serve()
    template = int(printed_by(server, "a"))
    os.kill(template, signal.SIGSTOP)
    runs = [run_of(server, name) for name in "bc"]
    assert list(map(states, runs)) == [["success"]] * 2
    wait_until_gone([template])


@pytest.mark.fault
def test_a_task_that_reads_its_events_waits_for_the_database(project):
    project.write("""
        import time
        from pathlib import Path
        from partwise import *

        @asset(schedule=PartitionedAssetTimetable(Asset("items")))
        def reads(context):
            Path("started").touch()
            while not Path("database is down").exists():
                time.sleep(0.02)
            Path("reading").touch()
            print([event.partition_key for event in context["triggering_asset_events"]["items"]])
    """)
    with Postgres() as postgres:
        server = project.serve("--db", postgres.new_database())
        server.send("items", ["a"])
        wait_for((project.folder / "started").exists)
        postgres.stop()
        (project.folder / "database is down").touch()
        wait_for((project.folder / "reading").exists)
        wait_for(lambda: server.http.get("/healthz").status_code == 503)
        postgres.start()
        server.wait_until_healthy()
        run = ended(server, server.runs("reads")[0]["id"])
        assert (states(run), output(server, run)) == (["success"], "['a']\n")
