"""What every request passes first."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from partwise import limits
from partwise.errors import TooLarge
from partwise.server.errors import refusal, reply_to


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


class Gate:
    """Keeps web pages on other sites from using a server on loopback, and reads each body up to the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._good_host = b"localhost"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if problem := self._foreign(headers.get(b"host", b"localhost"), headers.get(b"origin")):
            await refusal(403, problem, path=scope["path"])(scope, receive, send)
            return
        try:
            body = await _read_body(receive, int(headers.get(b"content-length", 0)))
        except TooLarge as error:
            await reply_to(error, scope["path"])(scope, receive, send)
            return
        if body and scope["path"].startswith("/v1/") and not _is_json(headers.get(b"content-type")):
            await refusal(415, "The body must be JSON. Send Content-Type: application/json.")(scope, receive, send)
        elif body is not None:
            pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

            async def replay() -> Message:
                return pending.pop() if pending else await receive()

            await self._app(scope, replay, send)

    def _foreign(self, host: bytes, origin: bytes | None) -> str | None:
        if host != self._good_host:
            try:
                name = urlsplit(f"//{host.decode('latin-1')}").hostname
            except ValueError:
                name = None
            if not is_loopback(name):
                return "This server answers only to localhost. Use http://127.0.0.1 as its address."
            self._good_host = host
        if origin is not None and origin.partition(b"://")[2] != host:
            return "A page on another site may not use this server. Send the request without an Origin."
        return None


def _is_json(content_type: bytes | None) -> bool:
    return content_type is None or content_type.partition(b";")[0].strip().lower() == b"application/json"


async def _read_body(receive: Receive, declared: int) -> bytes | None:
    """None if the client went away."""
    chunks, size = [], 0
    while max(declared, size) <= limits.REQUEST_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            return None
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body") and size <= limits.REQUEST_BYTES:
            return b"".join(chunks)
    raise TooLarge("The request is larger than the limit of 16 MiB. Split it.")
