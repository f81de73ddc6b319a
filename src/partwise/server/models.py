"""The shapes of requests and replies, as the OpenAPI document shows them.

Replies are built from `views.shapes`, which commands import without pydantic. A test keeps the two alike.
"""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from partwise import limits

Item = TypeVar("Item")
Key = Annotated[str, Field(min_length=1, max_length=limits.KEY_LENGTH)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Event(Request):
    asset: Key
    key: Key | None = Field(None, description="This partition is written.")
    start: datetime | None = Field(None, description="With `end`: this stretch of time is written.")
    end: datetime | None = None
    final: bool | None = Field(True, description="False says that the data was touched and more may come.")
    complete_through: datetime | None = Field(None, description="A watermark: nothing more comes before this time.")
    writer: Key | None = Field(None, description="Whose watermark it is, if the asset declares writers.")
    id: Key | int | None = Field(None, description="An event whose id the asset already has is a duplicate.")
    extra: dict[str, Any] | None = None


class DagRequest(Request):
    dag: str


class PartitionRequest(DagRequest):
    key: str


class TriggerRequest(DagRequest):
    key: str | None = None
    force: bool = Field(False, description="Run a partition that is still waiting.")


class WaiverRequest(PartitionRequest):
    reason: str
    members: list[str] | None = Field(None, description="The upstream keys to excuse. Left out: all that are missing.")
    asset: str | None = None


class BackfillRequest(DagRequest):
    first: str | None = Field(None, description="A key or a time. Both ends are included.")
    last: str | None = None
    keys: list[str] | None = None
    which: Literal["missing", "failed", "all"] = "missing"
    force: bool = Field(False, description="Also run partitions whose inputs are not ready.")


class Error(BaseModel):
    message: str
    field: str | None


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page.")


class EventWarning(BaseModel):
    code: str
    message: str
    dag: str
    asset: str
    key: str | None


class Receipt(BaseModel):
    accepted: int
    duplicates: int
    warnings: list[EventWarning]


class Counts(BaseModel):
    received: int
    excused: int
    required: int


class InputProgress(Counts):
    asset: str


class Partition(Counts):
    dag: str
    key: str
    state: Literal["waiting", "queued", "running", "success", "failed", "cancelled", "skipped"]
    stale: bool
    overdue: bool
    partial: bool
    missing: dict[str, list[str]] = Field(description="By asset, the first 1,000 keys that are missing.")
    inputs: list[InputProgress]
    start: datetime | None
    end: datetime | None
    revision: int


class Run(BaseModel):
    id: int
    dag: str
    partition_key: str | None
    state: Literal["queued", "running", "success", "failed", "cancelled"]
    revision: int
    cause: Literal["ready", "schedule", "late_data", "trigger", "rerun", "backfill"]
    partial: bool
    missing: dict[str, list[str]]
    error: str | None
    queued_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Attempt(BaseModel):
    id: int
    task: str
    number: int
    state: Literal["ready", "running", "success", "failed", "interrupted", "cancelled"]
    error: str | None
    output_size: int
    due_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None


class RunDetail(Run):
    attempts: list[Attempt]


class Output(BaseModel):
    text: str
    next: int | None = Field(description="The `offset` to go on from; null once the attempt has ended and all is sent.")


class Cause(BaseModel):
    kind: str
    asset: str | None
    key: str | None
    last_key: str | None
    count: int
    message: str
    commands: list[str]
    path: list[dict[str, str]]


class Explanation(Partition):
    opened: bool
    runs_at: datetime | None
    causes: list[Cause]
    more_causes: int
    runs: list[Run]
    waivers: list[dict[str, Any]]


class Backfill(BaseModel):
    id: int
    dag: str
    state: Literal["running", "done", "cancelled"]
    first: str | None
    last: str | None
    which: str
    force: bool
    runs: dict[str, int]
    not_ready: int
    created_at: datetime


class BackfillPreview(BaseModel):
    dag: str
    total: int
    not_ready: int
    keys: list[str] = Field(description="The first 1,000.")
