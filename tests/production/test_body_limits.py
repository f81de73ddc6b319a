"""Workers and clients behind a real nginx, which refuses a body of more than 1 MB unless told otherwise."""

import gzip
import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from partwise.client import Client
from partwise.errors import TooLarge
from tests.support.nginx import nginx, proxy
from tests.support.runs import output, run_of, shared_server, start, states
from tests.support.services import Redis, free_port, wait_for

pytestmark = pytest.mark.slow

PIPELINE = """
    import random, signal, sys, time
    from partwise import *

    orders = Asset("orders")

    @asset(schedule=None)
    def talkative():
        print(random.Random(1).randbytes(2_500_000).hex())

    @asset(schedule=None)
    def lamenting():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("x" * 2_000_000, "last words", flush=True)))
        print("ready", flush=True)
        time.sleep(300)

    @asset(schedule=PartitionAtRuntime())
    def prolific(self, outlet_events):
        outlet_events[self].add_partitions([f"{number:0200}" for number in range(6_000)])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server whose worker goes through nginx. `strict` is a second way in, which takes only 100 KB."""
    folder, port, strict_port = tmp_path_factory.mktemp("limits"), free_port(), free_port()
    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        server = stack.enter_context(shared_server(folder, PIPELINE, "--executor", "celery", "--broker", redis.url))
        token = server.project.json("token", "create", "all", "--scope", "read,emit,operate,work")["token"]
        server.project.env["PARTWISE_TOKEN"], server.http.headers["Authorization"] = token, f"Bearer {token}"
        blocks = proxy(port, "/", server.url) + proxy(strict_port, "/", server.url, "client_max_body_size 100k;")
        url = stack.enter_context(nginx(folder, port, blocks))
        yield SimpleNamespace(
            server=server, redis=redis, token=token, url=url, strict=f"http://127.0.0.1:{strict_port}"
        )


@pytest.mark.parametrize("way_in", ["url", "strict"])
def test_a_worker_delivers_much_output_and_many_events(site, way_in):
    worker = site.server.project.work(site.redis, SimpleNamespace(url=getattr(site, way_in)), workers=1)
    try:
        run = run_of(site.server, "talkative")
        assert states(run) == ["success"]
        assert output(site.server, run) == random.Random(1).randbytes(2_500_000).hex() + "\n"
        assert states(run_of(site.server, "prolific")) == ["success"]
        assert site.server.get("/v1/events", asset="prolific", reverse=True)["items"][0]["key"] == f"{5_999:0200}"
    finally:
        worker.kill()


def test_a_worker_delivers_all_that_a_cancelled_task_prints_as_it_stops(site):
    def printed():
        return output(site.server, site.server.get(f"/v1/runs/{run}"))

    worker, run = site.server.project.work(site.redis, site, workers=1), start(site.server, "lamenting")
    try:
        wait_for(lambda: any(each["output_size"] for each in site.server.get(f"/v1/runs/{run}")["attempts"]))
        site.server.post(f"/v1/runs/{run}/cancel")
        wait_for(lambda: "last words" in printed())
        assert printed().count("x" * 1_000) == 2_000
    finally:
        worker.kill()


def test_a_large_request_stays_whole_if_it_fits_when_compressed(site):
    events = [{"asset": "orders", "key": f"{number:0200}"} for number in range(6_000)]
    with Client(site.url, site.token) as client, pytest.raises(ValueError, match="Event 6001 of 6001"):
        client.emit_many([*events, {"asset": "absent"}])


def test_the_client_splits_what_does_not_fit_and_names_the_proxy_if_one_event_does_not(site):
    noise = random.Random(2)
    events = [{"asset": "orders", "extra": {"noise": noise.randbytes(30_000).hex()}} for _ in range(50)]
    with Client(site.url, site.token) as client:
        assert client.emit_many(events).accepted == 50
    with Client(site.strict, site.token) as client, pytest.raises(TooLarge, match="client_max_body_size"):
        client.emit("orders", extra={"noise": noise.randbytes(200_000).hex()})


@pytest.mark.parametrize(
    ("body", "status", "advice"),
    [
        (b"[]", 422, "gzip"),
        (gzip.compress(b"[]")[:-4], 422, "gzip"),
        (gzip.compress(b" " * (17 << 20), compresslevel=1), 413, "16 MiB"),
    ],
    ids=["plain", "cut short", "too large"],
)
def test_a_bad_compressed_body_is_refused(site, body, status, advice):
    reply = site.server.http.post("/v1/events", content=body, headers={"Content-Encoding": "gzip"})
    assert reply.status_code == status and advice in reply.json()["message"]
