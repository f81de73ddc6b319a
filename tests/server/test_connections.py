"""Clients that connect and then say nothing, or only half."""

import asyncio
import resource
import socket
from contextlib import ExitStack
from functools import partial

import pytest
import uvicorn

from partwise import limits
from partwise.server.connections import Connections, GuardedProtocol
from tests.support.services import wait_for

HALF_A_BODY = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{"
WHOLE = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


def against_a_server(client):
    """Runs `client(connect, answer)`. The server replies to whole requests once `answer` is set."""

    async def run():
        async def app(scope, receive, send):
            while (await receive()).get("more_body"):
                pass
            await answer.wait()
            await send({"type": "http.response.start", "status": 204})
            await send({"type": "http.response.body"})

        async def connect(sent):
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            stack.callback(writer.close)
            writer.write(sent)
            return reader

        answer, state = asyncio.Event(), uvicorn.server.ServerState()
        config = uvicorn.Config(app, lifespan="off", log_config=None)
        protocol = partial(GuardedProtocol, Connections(), config=config, server_state=state, app_state={})
        async with await asyncio.get_running_loop().create_server(protocol, "127.0.0.1", 0) as server:
            with ExitStack() as stack:
                await asyncio.wait_for(client(connect, answer, state), 60)

    asyncio.run(run())


def test_silence_ends_a_connection_unless_it_waits_for_its_reply(monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_SILENCE_SECONDS", 0.5)

    async def client(connect, answer, _):
        waiting = await connect(WHOLE)
        for silent in [await connect(sent) for sent in (b"", b"GET / HT", HALF_A_BODY)]:
            assert await silent.read() == b""
        answer.set()
        assert await waiting.readline() == b"HTTP/1.1 204 No Content\r\n"

    against_a_server(client)


def test_when_all_connections_are_being_served_another_is_told_so(monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 1)

    async def client(connect, answer, state):
        first = await connect(WHOLE)
        while not state.tasks:
            await asyncio.sleep(0)
        assert b"too many requests open" in await (await connect(b"")).read()
        answer.set()
        assert b"204" in await first.readline()

    against_a_server(client)


@pytest.mark.fault
def test_more_silent_clients_than_open_files_stop_neither_requests_nor_runs(project, monkeypatch):
    project.write("""
        from partwise import *
        asset(name="each", schedule=PartitionedAssetTimetable(Asset("items")))(lambda: None)
    """)
    own = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, own[1]))  # which the server inherits
    try:
        server = project.serve(wait=False)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, own)
    server.wait_until_healthy().http.headers["Connection"] = "close"
    with ExitStack() as stack:
        for number in range(400):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).send(HALF_A_BODY * (number % 2))
        wait_for(lambda: server.wait_until_healthy().send("items", ["a"]))
        wait_for(lambda: server.runs("each", state="success"))
    assert "error" not in server.log
