"""The shapes of all views. Each is also the JSON that the API replies with. Times are ISO 8601 text."""

from typing import Generic, NotRequired, TypedDict, TypeVar

from partwise.jsontext import Json
from partwise.planning.states import RunState

Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next: str | None  # the cursor of the next page


class Counts(TypedDict):
    received: int
    excused: int
    required: int


class InputCounts(Counts):
    asset: str


class Partition(Counts):
    dag: str
    key: str
    state: str
    stale: bool
    overdue: bool
    partial: bool
    outdated: bool
    missing: dict[str, list[str]]
    inputs: list[InputCounts]
    start: str | None
    end: str | None
    revision: int


class Run(TypedDict):
    id: int
    dag: str
    partition_key: str | None  # of a batch, the first
    partition_keys: list[str]
    state: str
    revision: int
    cause: str
    params: Json
    version: str | None
    partial: bool
    missing: dict[str, list[str]]
    error: str | None
    queued_at: str
    started_at: str | None
    ended_at: str | None


def is_deferred(run: Run) -> bool:
    """Whether the run waits for its partition to be free. It gets a revision only then."""
    return run["state"] == RunState.QUEUED and run["revision"] == 0


def keys_of(run: Run) -> str:
    """A run's partition, or the range of its batch, for people to read."""
    keys = run["partition_keys"]
    return f"{keys[0]} to {keys[-1]} ({len(keys):,})" if keys[1:] else "".join(keys)


class Attempt(TypedDict):
    id: int
    task: str
    number: int
    state: str
    error: str | None
    output_size: int
    due_at: str | None
    started_at: str | None
    ended_at: str | None


class RunDetail(Run):
    attempts: list[Attempt]


class Output(TypedDict):
    text: str
    next: int | None  # the offset to go on from


class PathStep(TypedDict):
    dag: str
    key: str


class Cause(TypedDict):
    kind: str
    asset: str | None
    key: str | None
    last_key: str | None
    count: int
    message: str
    commands: list[str]
    path: list[PathStep]


class WaivedMember(TypedDict):
    key: str
    start: str | None
    end: str | None


class Waiver(TypedDict):
    asset: str
    members: list[WaivedMember]
    reason: str
    actor: str
    at: str


class Explanation(Partition):
    opened: bool
    runs_at: str | None
    causes: list[Cause]
    more_causes: int
    runs: list[Run]
    waivers: list[Waiver]


class Event(TypedDict):
    asset: str
    key: str | None
    start: str | None
    end: str | None
    final: bool
    complete_through: str | None
    writer: str | None
    id: str | None
    version: str | None
    extra: Json
    partial: bool
    stored_at: str
    run: int | None


class AuditEntry(TypedDict):
    at: str
    actor: str
    action: str
    dag: str | None
    key: str | None
    detail: Json


class Backfill(TypedDict):
    id: int
    dag: str
    state: str
    first: str | None
    last: str | None
    which: str
    force: bool
    newest_first: bool
    mark_success: bool
    total: int | None  # None while it is going through more partitions than were counted
    runs: dict[str, int]
    not_ready: int
    created_at: str


class Affected(TypedDict):
    affected: dict[str, int]  # how many partitions, by Dag
    more_affected: bool  # whether the count stopped at its limit


class Effect(Affected):
    dry_run: bool
    warnings: list[str]


class BackfillPreview(Affected):
    dag: str
    total: int
    not_ready: int
    keys: list[str]


class DagWarning(TypedDict):
    """`asset`, `key` and `count` are there if events caused it. `at` is absent if it lasts as long as its cause."""

    code: str
    message: str
    asset: NotRequired[str]
    key: NotRequired[str | None]
    count: NotRequired[int]
    at: NotRequired[str]


class Dag(TypedDict):
    dag: str
    description: str | None
    owner: str | None
    display_name: str | None
    doc_md: str | None
    params: Json | None
    tags: list[str]
    schedule: str
    version: str | None
    inputs: list[str]
    outlets: list[str]
    paused: bool
    replaying: bool
    partitions: dict[str, int]  # by state and by flag
    last_run: Run | None
    warnings: list[DagWarning]


class Rescan(TypedDict):
    asset: str
    changed: int  # folders
    errors: list[str]


class Paused(TypedDict):
    dag: str
    paused: bool


class Watermark(TypedDict):
    complete_through: str | None
    reported_at: str | None


class Writer(Watermark):
    writer: str


class Watcher(TypedDict):
    kind: str
    location: str
    polled_at: str | None
    error: str | None
    failing_since: str | None
    warning: str | None


class Asset(Watermark):
    asset: str
    renamed_from: str | None
    uri: str
    period: Json | None
    ahead: float  # in seconds
    writers: list[Writer]
    watchers: list[Watcher]


class DefinitionError(TypedDict):
    message: str
    file: str | None
    line: int | None
    dag: str | None


class UnknownDataset(TypedDict):
    uri: str
    job: str
    at: str


class LineageNotice(TypedDict):
    run: str
    job: str
    message: str
    at: str


class Overview(TypedDict):
    dags: list[Dag]
    assets: list[Asset]
    errors: list[DefinitionError]
    unknown_datasets: list[UnknownDataset]
    lineage_notices: list[LineageNotice]


class Incident(TypedDict):
    id: str
    kind: str
    subject: str  # an asset, a Dag or a file
    title: str
    since: str | None
    details: list[str]
    more_details: int
    held: dict[str, int]  # how many partitions, by Dag
    more_held: bool  # whether it may hold more than were looked at
    commands: list[str]


class Status(Overview):
    schedulers: int
    incidents: list[Incident]


class Forgotten(TypedDict):
    asset: str
    value: str | None
    dags: list[str]


class Token(TypedDict):
    name: str
    scopes: list[str]
    created_at: str
