import time
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

import pytest

import partwise as pw
from partwise.client import Client
from partwise.connection import Connection
from tests.support.commands import python
from tests.support.services import stub_server


@pytest.fixture
def proxy(sqlite_server):
    """Stands before the server. Each request meets the next of `faults`, if one is left."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            proxy.arrivals.append(time.monotonic())
            fault = proxy.faults.pop(0) if proxy.faults else None
            if isinstance(fault, int):
                return self.answer(fault, b'{"message": "busy"}')
            reply = sqlite_server.http.post(self.path, content=body)
            if fault == "stall":
                self.rfile.read()  # until the client gives up
            return None if fault else self.answer(reply.status_code, reply.content)

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(body)

    with stub_server(Handler) as proxy:
        proxy.faults, proxy.arrivals = [], []
        yield proxy


def latest(server, count):
    return server.get("/v1/events", asset="free", reverse=True, limit=count)["items"]


def test_a_lost_reply_never_doubles_an_event(sqlite_server, proxy):
    proxy.faults += ["drop", "drop"]
    with Client(proxy.url) as client:
        client.emit("free", "lost reply")
        assert len(proxy.arrivals) == 3
        assert [event["key"] for event in latest(sqlite_server, 3)].count("lost reply") == 1
        assert client.emit("free", "lost reply").accepted == 1


def test_a_request_that_timed_out_is_sent_again(proxy):
    proxy.faults.append("stall")
    with closing(Connection(proxy.url, None, timeout=1)) as connection:
        assert connection.request("POST", "/v1/events", body=b"[]", retry_for=0.5)["accepted"] == 0
    assert len(proxy.arrivals) == 2


def test_retry_after_is_obeyed(proxy):
    proxy.faults.append(429)
    with Client(proxy.url) as client:
        assert client.emit("free", "patient").accepted == 1
    first, second = proxy.arrivals
    assert second - first >= 1


def test_an_outage_that_lasts_is_not_a_refusal(proxy):
    proxy.faults.append(503)
    with Client(proxy.url, retry_for=0) as client, pytest.raises(pw.PartwiseError, match="503: busy") as caught:
        client.emit("free", "k")
    assert not isinstance(caught.value, ValueError)


def test_a_refusal_is_a_value_error_and_is_not_repeated(proxy):
    with Client(proxy.url) as client:
        with pytest.raises(ValueError, match="Did you mean 'orders'"):
            client.emit("ordrs", "k")
        with pytest.raises(ValueError, match="JSON"):
            client.emit("free", "k", extra={"a": float("nan")})
    assert len(proxy.arrivals) == 1


def test_assets_times_and_own_ids_are_sent(sqlite_server):
    start, end = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2))
    with Client(sqlite_server.url) as client:
        receipts = [client.emit(pw.Asset("free"), start=start, end=end, id=0) for _ in range(2)]
    assert [(each.accepted, each.duplicates) for each in receipts] == [(1, 0), (0, 1)]
    (event,) = latest(sqlite_server, 1)
    assert (event["id"], datetime.fromisoformat(event["end"])) == ("0", end)


def test_more_events_than_a_request_takes_are_split(proxy):
    with Client(proxy.url) as client:
        assert client.emit_many({"asset": "free", "key": str(n)} for n in range(10_001)).accepted == 10_001
    assert len(proxy.arrivals) == 2


def test_a_bad_address_or_token_is_refused_without_showing_the_token(proxy):
    with pytest.raises(ValueError, match="must be a URL"):
        Client("localhost")
    with pytest.raises(ValueError, match="line break") as caught:
        Client(proxy.url, "secret\n")
    assert "secret" not in str(caught.value)


def test_importing_the_client_loads_no_server_database_or_command_line_library():
    loaded = python("import partwise, partwise.client; print(*sys.modules)").stdout.split()
    assert "partwise.client" in loaded
    heavy = {"fastapi", "starlette", "uvicorn", "pydantic", "sqlalchemy", "alembic", "sqlite3", "psycopg"}
    assert not (heavy | {"typer", "click", "rich", "structlog"}) & set(loaded)
