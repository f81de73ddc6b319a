"""Notices the Dags and assets that a definitions file creates, so that users register nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_created: ContextVar[list[object] | None] = ContextVar("created", default=None)


@contextmanager
def collecting() -> Iterator[list[object]]:
    created: list[object] = []
    token = _created.set(created)
    try:
        yield created
    finally:
        _created.reset(token)


def announce(definition: object) -> None:
    if (created := _created.get()) is not None:
        created.append(definition)
