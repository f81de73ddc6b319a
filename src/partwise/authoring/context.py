"""What a running task knows of its run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from partwise.errors import PartwiseError

CONTEXT_NAMES = ("dag_run", "partition_key", "partition_date", "partition", "outlet_events", "triggering_asset_events")

_context: ContextVar[Mapping[str, Any]] = ContextVar("context")


@dataclass(frozen=True, slots=True)
class DagRun:
    dag_id: str
    run_id: str
    partition_key: str | None
    partition_date: datetime | None


@dataclass(frozen=True, slots=True)
class PartitionInfo:
    key: str | None
    start: datetime | None
    end: datetime | None
    missing: dict[str, list[str]]
    partial: bool
    revision: int


@dataclass(frozen=True, slots=True)
class AssetEvent:
    partition_key: str | None
    extra: dict[str, Any]
    start: datetime | None
    end: datetime | None
    final: bool
    timestamp: datetime


def get_current_context() -> Mapping[str, Any]:
    """The context of the task that is running."""
    try:
        return _context.get()
    except LookupError:
        raise PartwiseError(
            "There is a context only while a task runs. Call get_current_context() inside one."
        ) from None


@contextmanager
def running_with(context: Mapping[str, Any]) -> Iterator[None]:
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)
