"""The rows that the engine works with, as objects. Fields are in the order of their table's columns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

WAITING, QUEUED, RUNNING = "waiting", "queued", "running"
SUCCESS, FAILED, CANCELLED, SKIPPED = "success", "failed", "cancelled", "skipped"
READY, INTERRUPTED = "ready", "interrupted"
PARTITION_STATES = (WAITING, QUEUED, RUNNING, SUCCESS, FAILED, CANCELLED, SKIPPED)
RUN_STATES = (QUEUED, RUNNING, SUCCESS, FAILED, CANCELLED)
PLANNING, PLANNED = "planning", "planned"  # a backfill's states, unless it is cancelled
FLAGS = ("stale", "overdue", "partial")

LIVE, BACKFILL = 0, 1  # priorities
HELD = 2  # the priority of a run that waits for its partition's live run to end, and has no partition_id until then
PRIORITIES = (LIVE, BACKFILL, HELD)


@dataclass(slots=True)
class Counters:
    id: int = 1
    changes: int = 0  # of any kind, so that another process can notice them with one read
    catalog: int = 0
    revocations: int = 0  # attempts taken away from their workers
    event: int = 0
    partition: int = 0
    run: int = 0
    start: int = 0
    attempt: int = 0
    other: int = 0


@dataclass(slots=True)
class DagState:
    id: int
    paused: bool = False
    generation: int = 1  # rises when the fingerprint changes
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # by asset: its watermark, as this Dag applies it
    replay: dict[str, Any] | None = None
    clock_since: int | None = None
    tick_at: int | None = None
    due_at: int | None = None


class EventRow(NamedTuple):
    """SQLite gives the flags as numbers."""

    id: int
    asset_id: int
    key: str | None
    start_at: int | None
    end_at: int | None
    final: bool
    complete_through: int | None
    writer: str | None
    external_id: str | None
    extra: str | None
    partial: bool
    stored_at: int
    run_id: int | None
    asset_watermark: int | None  # set if this event moved it
    history: bool


@dataclass(slots=True)
class Partition:
    id: int
    dag_id: int
    key: str | None
    generation: int
    opened_at: int
    date: int | None = None
    start_at: int | None = None
    end_at: int | None = None
    zone: str | None = None
    state: str = WAITING
    revision: int = 0
    due_at: int | None = None
    rerun_at: int | None = None
    first_started_at: int | None = None
    stale: bool = False
    overdue: bool = False
    partial: bool = False
    history: bool = False  # if it is ready at its next decision, it is skipped
    alerted: bool = False  # it was overdue or failed, so its next success is news
    pruned: bool = False  # its events may be gone, so only force runs it again
    background: bool = False  # only a backfill upstream calls for its next run, which so yields to live work
    frozen: dict[str, dict[str, Any]] | None = None  # how it stood under earlier mappers, until new data comes
    progress: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(slots=True)
class Run:
    id: int
    dag_id: int
    partition_id: int | None
    key: str | None
    revision: int
    cause: str
    priority: int
    sort_at: int
    queued_at: int
    backfill_id: int | None = None
    state_before: str | None = None  # its partition's; None if a backfill opened it
    state: str = QUEUED
    started_at: int | None = None
    ended_at: int | None = None
    start_order: int | None = None
    generation: int | None = None
    last_event: int | None = None  # its tasks see the events up to this one
    partial: bool = False
    error: str | None = None
    missing: dict[str, list[str]] | None = None
    name: str | None = None  # given by whoever triggered it, and unique in its Dag


@dataclass(slots=True)
class Attempt:
    id: int
    run_id: int
    task: str
    number: int
    priority: int
    due_at: int  # when it may start; once it runs on another machine, when its lease ends
    state: str = READY
    token: str | None = None
    owner: int | None = None
    started_at: int | None = None
    ended_at: int | None = None
    output_size: int = 0
    error: str | None = None
    result: Any = None


@dataclass(slots=True)
class Backfill:
    id: int
    dag_id: int
    selection: dict[str, Any]
    created_at: int
    due_at: int | None
    cursor: Any = None
    state: str = PLANNING
    not_ready: int = 0


@dataclass(slots=True)
class WatcherState:
    id: int
    name: str
    polled_at: int | None = None
    failing_since: int | None = None
    error: str | None = None
    warned_at: int | None = None
    warning: str | None = None
    cursor: dict[str, Any] | None = None


@dataclass(slots=True)
class Destination:
    """Of alerts."""

    id: int
    name: str
    sent_through: int  # its place in the outbox
    busy_until: int = 0  # a scheduler is sending to it, or it failed and is left alone for a while
    failures: int = 0
