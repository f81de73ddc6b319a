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
    version: Key | int | None = Field(None, description="The same as the key's newest: this is not late data.")
    extra: dict[str, Any] | None = None


class MayBeDry(Request):
    dry_run: bool = Field(False, description="Change nothing, and reply with what would be affected.")


class DagRequest(Request):
    dag: str


class RescanRequest(Request):
    asset: str


class ForgetRequest(Request):
    asset: str
    value: str | None = Field(None, description="Left out: the asset as a whole.")


class PartitionRequest(DagRequest):
    key: str


class TriggerRequest(DagRequest):
    key: str | None = None
    force: bool = Field(False, description="Run a partition that is still waiting.")
    params: dict[str, Any] | None = None


class RerunRequest(PartitionRequest, MayBeDry):
    failed_tasks: bool = Field(False, description="Keep the results of the tasks that succeeded.")


class UnwaiveRequest(PartitionRequest, MayBeDry):
    reason: str | None = None
    asset: str | None = Field(None, description="Only the waivers of this input.")


class AssetRequest(MayBeDry):
    asset: str
    start: str | None = Field(None, description="With `end`: a stretch of time.")
    end: str | None = None


class RetractRequest(AssetRequest):
    reason: str
    keys: list[str] | None = None
    complete_through: str | None = Field(None, description="Set the watermark back to this time.")
    writer: str | None = Field(None, description="Whose watermark to set back. Left out: all that are ahead.")


class AssetValuesRequest(AssetRequest):
    values: list[str] | None = Field(None, description="Values of the asset's keys, such as eu. Left out: all.")


class AssetWaiverRequest(AssetValuesRequest):
    reason: str


class AssetUnwaiveRequest(AssetValuesRequest):
    reason: str | None = None


class WaiverRequest(PartitionRequest, MayBeDry):
    reason: str
    members: list[str] | None = Field(None, description="The upstream keys to excuse. Left out: all that are missing.")
    asset: str | None = None


class BackfillRequest(DagRequest):
    first: str | None = Field(None, description="A key or a time. Both ends are included.")
    last: str | None = None
    keys: list[str] | None = None
    which: Literal["missing", "failed", "stale", "outdated", "all"] = "missing"
    force: bool = Field(False, description="Also run partitions whose inputs are not ready.")
    newest_first: bool = False
    mark_success: bool = Field(False, description="Run no task. Record a success, and emit the events.")
    params: dict[str, Any] | None = None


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
    warnings_omitted: int = Field(0, description="Warnings past the first 1,000. Left out if there are none.")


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
    outdated: bool
    missing: dict[str, list[str]] = Field(description="By asset, the first 1,000 keys that are missing.")
    inputs: list[InputProgress]
    start: datetime | None
    end: datetime | None
    revision: int


class Run(BaseModel):
    id: int
    dag: str
    partition_key: str | None = Field(description="Of a batch, the first.")
    partition_keys: list[str]
    state: Literal["queued", "running", "success", "failed", "cancelled"]
    revision: int
    cause: Literal["ready", "schedule", "late_data", "trigger", "rerun", "backfill", "marked"]
    params: dict[str, Any] = Field(description="Those that it was given, without the Dag's defaults.")
    version: str | None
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
    newest_first: bool
    mark_success: bool
    total: int | None = Field(description="Of partitions. Null while it goes through a range of more than 20,000.")
    runs: dict[str, int]
    not_ready: int
    created_at: datetime


class Affected(BaseModel):
    affected: dict[str, int] = Field(description="How many partitions, by Dag, with all that is downstream.")
    more_affected: bool = Field(description="The count stopped at 100,000.")


class Effect(Affected):
    dry_run: bool
    warnings: list[str]


class Rescan(BaseModel):
    asset: str
    changed: int = Field(description="The folders that had changed, and that polls no longer listed.")
    errors: list[str] = Field(description="One for each watcher that failed.")


class Forgotten(BaseModel):
    asset: str
    value: str | None
    dags: list[str] = Field(description="Those that expected it.")


class BackfillPreview(Affected):
    dag: str
    total: int
    not_ready: int
    keys: list[str] = Field(description="The first 1,000.")
