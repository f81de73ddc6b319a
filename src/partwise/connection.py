"""HTTP requests to a Partwise server, for the client and the command line."""

import gzip
import json
import random
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from partwise import limits
from partwise.errors import Conflict, InvalidValue, NotFound, TooLarge, Unavailable, shown
from partwise.secrets.references import resolved
from partwise.secrets.secret import Secret

_REFUSALS = {404: NotFound, 409: Conflict, 413: TooLarge}
_TRY_AGAIN = {429, 502, 503, 504}


class Connection:
    def __init__(self, url: str, token: str | Secret | None, timeout: float | None = 60) -> None:
        import httpx  # not at the top: it imports command-line libraries if they are installed

        url = resolved(url)
        bearer: str | None = resolved(token)
        if bearer and not (bearer.isascii() and bearer.isprintable() and bearer == bearer.strip()):
            raise InvalidValue("The token holds a line break, a stray space or a letter outside ASCII. Copy it again.")
        try:
            address = urlsplit(url)
            self.address = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"  # without a password
            if address.scheme not in ("http", "https") or not address.hostname:
                raise ValueError
            headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {bearer}"} if bearer else {})
            self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)
        except (ValueError, httpx.InvalidURL):
            raise InvalidValue("The server's address must be a URL such as http://127.0.0.1:8765.") from None
        self._transport_error = httpx.TransportError

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        retry_for: float = 0,
    ) -> Any:
        """Give `retry_for` only for a request that is safe to repeat. It counts from the first failure."""
        deadline = None
        pause = 0.05
        while True:
            asked_for = 0.0
            try:
                reply = self._send(method, path, query, body)
            except self._transport_error as error:
                cause = str(error).rstrip(".") or type(error).__name__
                problem = f"Cannot reach {self.address}: {cause}. Is `partwise serve` running?"
            else:
                if reply.status_code not in _TRY_AGAIN:
                    return self._answer(reply)
                problem = f"{self.address} answered {reply.status_code}: {_message(reply)[0]}"
                asked_for = float(wait) if (wait := reply.headers.get("Retry-After", "")).isdecimal() else 0.0
            deadline = deadline or time.monotonic() + retry_for
            pause = min(2 * pause, 5.0)
            if time.monotonic() + (delay := max(asked_for, random.uniform(pause / 2, pause))) > deadline:
                raise Unavailable(problem)
            time.sleep(delay)

    def send_events(self, events: Iterable[Mapping[str, Any]], *, retry_for: float) -> Iterator[Any]:
        """Send events in as few requests as the limits allow, and yield each reply."""
        for group in _in_groups(to_body(with_id(event)) for event in events):
            yield from self._send_group(group, retry_for)

    def close(self) -> None:
        self._http.close()

    def _send_group(self, events: list[bytes], retry_for: float) -> Iterator[Any]:
        body = events[0] if len(events) == 1 else b"[%s]" % b",".join(events)
        try:
            yield self.request("POST", "/v1/events", body=body, retry_for=retry_for)
        except TooLarge:  # for a proxy, whose limit is not known here
            if not (half := len(events) // 2):
                raise
            yield from self._send_group(events[:half], retry_for)
            yield from self._send_group(events[half:], retry_for)

    def _send(self, method: str, path: str, query: Mapping[str, Any] | None, body: bytes | None) -> Any:
        """Send one request.

        A body that is too large for a proxy goes again compressed, which keeps the request whole.
        """
        reply = self._http.request(method, path, params=query, content=body)
        if body and reply.status_code == 413:
            packed = gzip.compress(body, compresslevel=6)
            headers = {"Content-Encoding": "gzip"}
            return self._http.request(method, path, params=query, content=packed, headers=headers)
        return reply

    def _answer(self, reply: Any) -> Any:
        if reply.is_success and reply.headers.get("Content-Type", "").startswith("application/json"):
            return reply.json()
        message, field = _message(reply)
        if reply.is_client_error:
            raise _REFUSALS.get(reply.status_code, InvalidValue)(message, field=field)
        raise Unavailable(f"{self.address} answered {reply.status_code}: {message}")


def _message(reply: Any) -> tuple[str, str | None]:
    try:
        error = reply.json()
        return error["message"], error.get("field")
    except (ValueError, KeyError, TypeError):
        if reply.status_code == 413:
            size = len(reply.request.content)
            return (
                f"A proxy refused a request of {size:,} bytes. Raise its limit: in nginx, client_max_body_size.",
                None,
            )
        return f"{shown(reply.text)} is not a Partwise reply. Check the server's address.", None


def with_id(event: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(event, Mapping):
        raise InvalidValue(f"An event is a mapping such as {{'asset': 'orders', 'key': 'eu'}}, not {shown(event)}.")
    fields = {name: value for name, value in event.items() if value is not None}
    if "asset" in fields:
        fields["asset"] = getattr(fields["asset"], "name", fields["asset"])
    # The time leads, so that the server's index of ids grows at its end.
    return fields if "id" in fields else fields | {"id": f"{time.time_ns():016x}{secrets.token_hex(12)}"}


def to_body(value: object) -> bytes:
    try:
        return json.dumps(value, default=_plain, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidValue(f"An event must hold only JSON values: {error}.") from None


def _in_groups(events: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield groups of events that each fit in one request."""
    parts: list[bytes] = []
    size = 2
    for part in events:
        if parts and (len(parts) == limits.REQUEST_EVENTS or size + len(part) >= limits.REQUEST_BYTES):
            yield parts
            parts = []
            size = 2
        parts.append(part)
        size += len(part) + 1
    if parts:
        yield parts


def _plain(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{shown(value)} is not one")
