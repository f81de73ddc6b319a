"""`POST /v1/events`. It is answered before FastAPI's routing, which would cost more than storing the event does."""

import asyncio
import json
import time
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from partwise.engine.ingest.events import Batch
from partwise.errors import InvalidValue, PartwiseError
from partwise.receipts import Receipt
from partwise.server.errors import fault, json_reply, reply_to
from partwise.server.metrics import Metrics
from partwise.service.inbox import Inbox, Job
from partwise.service.operations import Operations

PATH = "/v1/events"

_INLINE_BYTES = 32 * 1024  # a larger body is read in a thread, so that it holds up no other request


class Intake:
    def __init__(self, app: ASGIApp, operations: Operations, inbox: Inbox, metrics: Metrics) -> None:
        self._metrics = metrics
        self._app = app
        self._operations = operations
        self._inbox = inbox

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != PATH or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        body, began = (await receive())["body"], time.perf_counter()
        try:
            batch = self._prepare(body) if len(body) < _INLINE_BYTES else await asyncio.to_thread(self._prepare, body)
            receipt = await self._store(batch)
            self._metrics.ingested(receipt, time.perf_counter() - began)
            reply = json_reply(receipt.to_json())
        except PartwiseError as error:
            reply = reply_to(error)
            self._metrics.refused(reply.status_code)
        except Exception:
            await fault()(scope, receive, send)
            raise
        await reply(scope, receive, send)

    def _prepare(self, body: bytes) -> Batch:
        try:
            fields = json.loads(body)
        except RecursionError:
            raise InvalidValue(
                "The body is nested too deeply: extra may have 32 levels. Flatten it.", field="extra"
            ) from None
        except ValueError as error:
            raise InvalidValue(f"The body is not JSON: {error}. Send one event, or an array of them.") from None
        return self._operations.prepare_events(fields)

    def _store(self, batch: Batch) -> "asyncio.Future[Receipt]":
        loop = asyncio.get_running_loop()
        stored: asyncio.Future[Receipt] = loop.create_future()
        settle = partial(_settle_from_thread, loop, stored)
        self._inbox.put(Job(batch, settle, settle))
        return stored


def _settle_from_thread(loop: asyncio.AbstractEventLoop, future: "asyncio.Future[Any]", outcome: object) -> None:
    if not loop.is_closed():
        loop.call_soon_threadsafe(_settle, future, outcome)


def _settle(future: "asyncio.Future[Any]", outcome: object) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
