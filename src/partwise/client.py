"""The producers' client."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from partwise.connection import Connection
from partwise.receipts import Receipt
from partwise.secrets.secret import Secret

__all__ = ["Client"]


class Client:
    """Sends events to a server. Each gets an `id`, so a request whose reply was lost is sent again and counts once.

    A refused event raises `ValueError`. A server that cannot be reached for `retry_for` seconds
    raises `PartwiseError`.
    """

    def __init__(self, url: str, token: str | Secret | None = None, *, retry_for: float = 30) -> None:
        self._connection = Connection(url, token)
        self._retry_for = retry_for

    def emit(self, asset: object, key: str | None = None, **fields: Any) -> Receipt:
        """Send one event. `fields` are the event's others, such as `start`, `end`, `complete_through` or `version`."""
        return self.emit_many([{"asset": asset, "key": key, **fields}])

    def emit_many(self, events: Iterable[Mapping[str, Any]]) -> Receipt:
        """Send events, each a mapping of fields. Up to 10,000 go in one request, stored whole or not at all.

        A request that a proxy finds too large, even when compressed, is split.
        """
        receipt = Receipt()
        for reply in self._connection.send_events(events, retry_for=self._retry_for):
            receipt.add(reply)
        return receipt

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
