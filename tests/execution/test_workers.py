import json
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.runs import ended, output, pids_in, printed_by, run_of, shared_server, start, wait_until_gone
from tests.support.services import Redis, wait_for

PIPELINE = """
import asyncio, ctypes, json, multiprocessing, os, subprocess, sys, time
from datetime import timedelta
from pathlib import Path
import partwise as pw

def job(**options):
    def define(body):
        with pw.DAG(body.__name__, schedule=None):
            pw.task(**options)(body)()
    return define

def leave_children(name):
    stubborn = "trap '' TERM; sleep 120 >/dev/null 2>&1 & echo $!"
    pids = [subprocess.Popen(["sleep", "120"]).pid, int(subprocess.check_output(["sh", "-c", stubborn]))]
    if sys.platform == "linux":
        pids.append(int(subprocess.check_output(["sh", "-c", stubborn], start_new_session=True)))
    print("last words")
    Path(name).write_text(" ".join(map(str, [os.getpid(), *pids])))

@job()
def exits():
    leave_children("exits")
    os._exit(3)

@job()
def segfaults():
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    leave_children("segfaults")
    ctypes.string_at(0)

@job(execution_timeout=timedelta(seconds=1))
def hangs():
    leave_children("hangs")
    time.sleep(120)

@job()
def floods():
    leave_children("floods")
    while True:
        print("x" * 1000)

@job()
def raises():
    leave_children("raises")
    raise KeyError("no such order")

@job()
def succeeds():
    leave_children("succeeds")

@job()
def detaches():
    command = ["sh", "-c", "sleep 120 >/dev/null 2>&1 & echo $!"]
    Path("detaches").write_bytes(subprocess.check_output(command, start_new_session=True))

@job()
def spins(partition_key):
    leave_children("spins")
    ctypes.PyDLL(None).sleep(120)  # keeps the interpreter's lock

@job()
def bystander():
    while not Path("release").exists():
        time.sleep(0.02)

@job(retries=1, retry_delay=timedelta(0))
def second_try():
    if not Path("tried").exists():
        Path("tried").touch()
        os.write(1, b"bytes \\xff\\x00\\n")
        subprocess.run(["sh", "-c", "echo from a child >&2"])
        raise ValueError("odd \\0 \\ud800")
    print("é" * 300_000)

@job()
def whoami():
    print(json.dumps([os.getpid(), os.getcwd(), os.environ.get("LEFT_OVER")]))

@job()
def meddles():
    os.chdir("/")
    os.environ["LEFT_OVER"] = "1"

@job()
def closes_stdout():
    sys.stdout.close()

def square(number):
    return number * number

@job()
def pools():
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(square, [2, 3]))

@job()
async def awaits():
    child = await asyncio.create_subprocess_exec("echo", "awaited")
    await child.wait()

@job()
async def is_cancelled():
    raise asyncio.CancelledError

@pw.asset(schedule=pw.PartitionedAssetTimetable(
    assets=pw.Asset("ticks"),
    default_partition_mapper=pw.RollupMapper(
        upstream_mapper=pw.StartOfHourMapper(), window=pw.HourWindow(step=timedelta(seconds=3))
    ),
))
def hourly(context):
    events = context["triggering_asset_events"][pw.Asset("ticks")]
    print(json.dumps([[event.extra["n"] for event in order] for order in (events, reversed(events))]))
"""


@pytest.fixture(
    scope="module",
    params=["local", pytest.param("spawn", marks=pytest.mark.slow), pytest.param("celery", marks=pytest.mark.slow)],
)
def server(request, tmp_path_factory):
    with ExitStack() as stack:
        broker = stack.enter_context(Redis()) if request.param == "celery" else None
        options = ["--executor", "celery", "--broker", broker.url] if broker else []
        folder = tmp_path_factory.mktemp("workers")
        method = {"PARTWISE_WORKER_START": "spawn"} if request.param == "spawn" else {}
        started = stack.enter_context(shared_server(folder, PIPELINE, *options, **method, PARTWISE_OUTPUT_LIMIT_MB="2"))
        if broker:
            started.project.work(broker, started)
        yield started


@pytest.mark.parametrize(
    ("dag", "error", "printed"),
    [
        ("exits", "exited with status 3", "status 3"),
        ("segfaults", "signal 11", "in segfaults"),
        ("hangs", "execution_timeout of 0:00:01", "execution_timeout"),
        ("floods", "more than 2 MiB", "PARTWISE_OUTPUT_LIMIT_MB"),
        ("raises", "KeyError: 'no such order'", "in raises"),
    ],
)
def test_a_bad_task_fails_alone_and_its_children_end(server, dag, error, printed):
    release = server.project.folder / "release"
    release.unlink(missing_ok=True)
    bystander = start(server, "bystander")
    run = run_of(server, dag)
    release.touch()
    assert run["state"] == "failed"
    assert error in run["error"]
    text = output(server, run)
    assert text.startswith("last words\n")
    assert printed in text
    assert len(text) < 2.01 * 2**20
    wait_until_gone(pids_in(server.project.folder / dag))
    assert [attempt["state"] for attempt in ended(server, bystander)["attempts"]] == ["success"]


@pytest.mark.parametrize("dag", ["succeeds", "detaches"] if sys.platform == "linux" else ["succeeds"])
def test_the_children_of_a_task_that_succeeded_end(server, dag):
    assert run_of(server, dag)["state"] == "success"
    wait_until_gone(pids_in(server.project.folder / dag))


def test_cancel_stops_a_running_task(server):
    run = start(server, "spins")
    pids = pids_in(server.project.folder / "spins")
    assert server.post(f"/v1/runs/{run}/cancel")["state"] == "cancelled"
    wait_until_gone(pids)
    wait_for(lambda: output(server, ended(server, run)))
    assert output(server, ended(server, run)) == "last words\n"


@pytest.mark.fault
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_end_when_the_server_is_killed(project, method):
    project.env["PARTWISE_WORKER_START"] = method
    project.write(PIPELINE)
    server = project.serve("--workers", 1)
    start(server, "spins")
    pids = pids_in(project.folder / "spins")
    server.kill()
    wait_until_gone(pids)


def test_each_attempt_keeps_its_output(server):
    run = run_of(server, "second_try")
    assert [attempt["state"] for attempt in run["attempts"]] == ["failed", "success"]
    assert output(server, run, 0).startswith("bytes \ufffd\0\nfrom a child\nTraceback")
    assert run["attempts"][0]["error"] == r"ValueError: odd \x00 \ud800"
    assert output(server, run, 1) == "é" * 300_000 + "\n"


def test_a_worker_is_reused_and_each_task_starts_afresh(server):
    seen = []
    for _ in range(4):
        printed_by(server, "meddles")
        seen.append(json.loads(printed_by(server, "whoami")))
    assert len({pid for pid, *_ in seen}) <= 2  # the size of the pool
    assert [state for _, *state in seen] == [[str(server.project.folder), None]] * 4


def test_a_task_that_closes_its_output_does_not_fail_the_next(server):
    printed_by(server, "closes_stdout")
    assert printed_by(server, "whoami")


def test_multiprocessing_works_in_a_task(server):
    assert printed_by(server, "pools") == "[4, 9]\n[4, 9]"


def test_asyncio_works_in_a_task(server):
    assert printed_by(server, "awaits") == "awaited"
    assert "CancelledError" in run_of(server, "is_cancelled")["error"]


def test_more_triggering_events_than_a_page_holds_come_in_order(server):
    keys = [f"2026-01-01T10:{second // 60:02}:{second % 60:02}" for second in range(0, 3600, 3)]
    server.post("/v1/events", [{"asset": "ticks", "key": key, "extra": {"n": n}} for n, key in enumerate(keys)])
    run = ended(server, server.runs("hourly")[0]["id"])
    assert json.loads(output(server, run)) == [list(range(1200)), list(range(1200))[::-1]]


def test_run_starts_tasks_in_its_own_folder_and_reports_a_crash(project):
    project.write(PIPELINE, "defs/pipeline.py")
    done = project.run("run", Path("defs"), "--trigger", "exits", "--workers", 1, expect=1)
    assert "exited with status 3" in " ".join(done.stderr.split())
    wait_until_gone(pids_in(project.folder / "exits"))
