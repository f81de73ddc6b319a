"""Errors as JSON: `{message, field}`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from partwise.errors import Conflict, InvalidValue, NotFound, Overloaded, PartwiseError, TooLarge, Unavailable

_STATUSES = [(NotFound, 404), (Conflict, 409), (TooLarge, 413), (Overloaded, 429), (Unavailable, 503)]


def json_reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def refusal(status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None) -> Response:
    return json_reply({"message": message, "field": field}, status, headers)


def reply_to(error: PartwiseError) -> Response:
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 422)
    headers = {"Retry-After": "1"} if isinstance(error, Unavailable) else None
    return refusal(status, str(error), error.field if isinstance(error, InvalidValue) else None, headers)


def fault() -> Response:
    return refusal(500, "The server failed on this request. Its log has the cause.")


def install(app: FastAPI) -> None:
    @app.exception_handler(PartwiseError)
    async def refused(_: Request, error: PartwiseError) -> Response:
        return reply_to(error)

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        return fault()

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if not (field := next((part for part in first["loc"][1:] if isinstance(part, str)), None)):
            return refusal(422, "The body must be a JSON object, sent with Content-Type: application/json.")
        field = field[:100]
        return refusal(422, f"{field}: {first['msg']}. /openapi.json describes each field.", field)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code == 400:  # how FastAPI reports a body that its parser gave up on
            return refusal(422, "The body is nested too deeply, holds a huge number or is not UTF-8. Send plain JSON.")
        message = f"{error.detail}: {request.method} {request.scope['path'][:200]}. /openapi.json lists the routes."
        return refusal(error.status_code, message, headers=error.headers)
