"""What a running task knows of its run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from partwise.authoring.assets import ByAsset, UnknownAsset
from partwise.authoring.conditions import AssetRead
from partwise.errors import PartwiseError, shown

CONTEXT_NAMES = (
    "dag_run",
    "partition_key",
    "partition_date",
    "partition",
    "partitions",
    "outlet_events",
    "triggering_asset_events",
)

# A parameter with one of these names keeps its own default, unless that is None.
AIRFLOW_NAMES = ("params", "logical_date", "ds", "data_interval_start", "data_interval_end", "run_id")

_context: ContextVar[Mapping[str, Any]] = ContextVar("context")


@dataclass(frozen=True, slots=True)
class DagRun:
    dag_id: str
    run_id: str
    partition_key: str | None
    partition_date: datetime | None
    conf: dict[str, Any] = field(default_factory=dict, hash=False)
    logical_date: datetime | None = None
    run_after: datetime | None = None
    data_interval_start: datetime | None = None
    data_interval_end: datetime | None = None


class TimeSpan(NamedTuple):
    start: datetime
    end: datetime


class InputSpans(Mapping[str, TimeSpan]):
    """The time that a partition reads from each input, by names such as `orders.last(28)`.

    A task may also look one up by the input itself, or by its asset if that is read once.
    """

    def __init__(self, spans: ByAsset[dict[str, TimeSpan]]) -> None:
        self._by_asset = spans  # and then by what is written after the asset
        self._by_name = {asset.name + how: span for asset in spans for how, span in spans[asset].items()}

    def __getitem__(self, wanted: object) -> TimeSpan:
        if isinstance(wanted, str) and wanted in self._by_name:
            return self._by_name[wanted]
        own = self._by_asset[wanted]
        how = wanted.how if isinstance(wanted, AssetRead) else ""
        if how in own or (len(own) == 1 and not how):
            return own.get(how) or next(iter(own.values()))
        raise UnknownAsset(f"{shown(wanted)} has no one span here. Choose from: {', '.join(self) or 'none'}.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return repr(self._by_name)


@dataclass(frozen=True, slots=True)
class PartitionInfo:
    key: str | None
    start: datetime | None
    end: datetime | None
    missing: dict[str, list[str]]
    partial: bool
    revision: int
    spans: Mapping[str, TimeSpan] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class AssetEvent:
    partition_key: str | None
    extra: dict[str, Any]
    start: datetime | None
    end: datetime | None
    final: bool
    timestamp: datetime
    source_dag_id: str | None = None
    version: str | None = None


def get_current_context() -> Mapping[str, Any]:
    """Return the context of the task that is running."""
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
