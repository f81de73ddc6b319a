"""Reads a request's body, and unpacks one that is compressed. Neither may pass the limit on its size."""

import asyncio
import gzip
import io
import zlib

from starlette.types import Receive

from partwise import limits
from partwise.errors import InvalidValue, TooLarge

Headers = dict[bytes, bytes]


async def read_body(receive: Receive, headers: Headers) -> bytes | None:
    """Read a request's body. Return None if the client went away."""
    body = await _read(receive, int(headers.get(b"content-length", 0)))
    if body and headers.get(b"content-encoding", b"").lower() == b"gzip":
        return await asyncio.to_thread(_unpack, body)
    return body


async def _read(receive: Receive, declared: int) -> bytes | None:
    chunks = []
    size = 0
    while max(declared, size) <= limits.REQUEST_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            return None
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body") and size <= limits.REQUEST_BYTES:
            return b"".join(chunks)
    raise TooLarge("The request is larger than the limit of 16 MiB. Split it.")


def _unpack(packed: bytes) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(limits.REQUEST_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidValue("The body is not whole gzip data. Compress it, or leave out Content-Encoding.") from None
    if len(body) > limits.REQUEST_BYTES:
        raise TooLarge("Unpacked, the request is larger than the limit of 16 MiB. Split it.")
    return body
