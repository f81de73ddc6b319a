"""The messages between a scheduler and a worker: one line of JSON each, with the version of the format.

Times are microseconds since 1970. A field may be added without a new version if leaving it out keeps the old meaning.
"""

import json
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict, TypeVar

from partwise.catalog.projects import DEFAULT_PROJECT
from partwise.errors import InvalidValue

VERSION = 1


@dataclass
class Definitions:
    """To the template: import these `files` from these `texts`, and keep their Dags under `digest`."""

    digest: str
    root: str
    texts: dict[str, str]
    files: list[str]
    is_former: bool = False  # only runs that were in flight at a deploy need them
    project: str = DEFAULT_PROJECT
    sent_files: dict[str, str] = field(default_factory=dict)  # see `Sources`; with these, `root` is empty


class BatchedPartition(TypedDict):
    """One partition of a batch. The fields are those of an `Assignment` for it alone."""

    key: str
    start: int | None
    end: int | None
    missing: dict[str, list[str]]
    partial: bool
    revision: int
    spans: dict[str, dict[str, list[int]]]


@dataclass
class Assignment:
    """To the worker: run one attempt."""

    attempt: int
    token: str
    definitions: str | None  # the digest of the sources that define the Dag
    dag: str
    task: str
    run: int
    revision: int
    partition_key: str | None
    date: int | None
    start: int | None
    end: int | None
    timezone: str
    missing: dict[str, list[str]]
    partial: bool
    inputs: list[str]
    outlets: list[str]
    assets: dict[str, dict[str, Any]]  # the documents of all the assets named here
    results: dict[str, Any]  # the return values of the tasks that this one reads
    keeps_result: bool
    emits_without_key: bool
    timeout: int | None
    run_name: str | None = None
    # The start and end of what is read, by asset and then by what is written after it, such as ".last(28)".
    spans: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    batch: list[BatchedPartition] = field(default_factory=list)  # in a Dag with `batch`, where `partition_key` is None
    logical_date: int | None = None
    run_after: int | None = None
    conf: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)  # the Dag's defaults
    pool: str | None = None  # with the part of the key that it counts by
    missing_is_cut: bool = False  # the lists of what is missing may be only the first of them
    is_backfill: bool = False
    output_offset: int = 0  # how much the attempt's earlier calls have printed
    # For a job
    call: str | None = None  # "start", "poll" or "cancel"
    handle: Any = None
    outlets_so_far: dict[str, Any] = field(default_factory=dict)


@dataclass
class Started:
    """From the worker: the definitions are imported, and the task's own time starts."""

    attempt: int
    secrets: list[str] = field(default_factory=list)  # the values in the task's environment that must be masked


@dataclass
class Stop:
    """To the worker, just before its SIGTERM: why."""

    reason: str


@dataclass
class SecretsRead:
    """From the worker to its supervisor, and no further: the task has read these, so mask them from now on."""

    secrets: list[str]


@dataclass
class PageRequest:
    """From the worker: send the triggering events of one asset, from `offset` on."""

    attempt: int
    token: str
    asset: str
    offset: int
    missing_of: str | None = None  # send instead the members that this partition lacks, until a page is empty


@dataclass
class Page:
    total: int
    events: list[dict[str, Any]]
    error: str | None = None
    may_pass: bool = False  # the error is an outage, so the worker asks again


@dataclass
class Report:
    """From the worker: how an attempt ended.

    `events` holds payloads, each with an outlet as `dest_asset_key`, and its `extra`. In `keys`, a payload lists each
    key with its version and with the partition of the batch that wrote it. One for a single key has those instead
    as `partition_key`, `version` and `written_by`.
    """

    attempt: int
    token: str
    error: str | None = None
    events: list[dict[str, Any]] = field(default_factory=list)
    result: Any = None
    spent: bool = False  # the worker must not be used again
    interrupted: bool = False  # the error is no fault of the task's
    checks: list[dict[str, Any]] = field(default_factory=list)  # also those from before an error
    # For a job, whose `result` is its handle
    call: str | None = None  # the assignment's
    job_has_ended: bool = False
    outlets_so_far: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def on(cls, assignment: Assignment, error: str | None = None, *, interrupted: bool = False) -> "Report":
        return cls(assignment.attempt, assignment.token, error, interrupted=interrupted, call=assignment.call)


Message = Definitions | Assignment | Started | Stop | SecretsRead | PageRequest | Page | Report
_Kind = TypeVar("_Kind", bound=Message)

_TYPES: dict[str, type[Message]] = {
    "definitions": Definitions,
    "assignment": Assignment,
    "started": Started,
    "stop": Stop,
    "secrets_read": SecretsRead,
    "page_request": PageRequest,
    "page": Page,
    "report": Report,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_FIELDS: dict[type, set[str]] = {kind: {field.name for field in fields(kind)} for kind in _NAMES}


def encode(message: Message) -> bytes:
    return json.dumps({"version": VERSION, "type": _NAMES[type(message)], **vars(message)}).encode() + b"\n"


def decode(line: bytes | bytearray) -> Message:
    try:
        data = json.loads(line)
        if data["version"] == VERSION:
            return from_fields(_TYPES[data["type"]], data)
    except (ValueError, TypeError, KeyError) as error:
        raise InvalidValue(f"This is not a Partwise message ({type(error).__name__}: {error}).") from None
    raise unknown_version(data["version"])


def from_fields(kind: type[_Kind], data: dict[str, Any]) -> _Kind:
    return kind(**{name: value for name, value in data.items() if name in _FIELDS[kind]})


def unknown_version(version: object) -> InvalidValue:
    return InvalidValue(
        f"The message has wire version {version!r}, and this release speaks version {VERSION}. "
        "Install the same release of Partwise on servers and workers."
    )
