"""What each page's template is given."""

from typing import NamedTuple, TypedDict

from partwise.catalog.specs import DagSpec
from partwise.server.web.actions import Actions
from partwise.server.web.cells import Cell, HeatMap
from partwise.server.web.diagram import Diagram
from partwise.server.web.members import InputView
from partwise.views import shapes


class ListedPartition(shapes.Partition):
    trouble: str | None


class LeftOut(NamedTuple):
    dag: str
    kind: str  # a state or a flag
    partitions: int


class Overview(TypedDict):
    status: shapes.Overview
    dags: list[shapes.Dag]
    strips: dict[str, list[Cell]]
    troubled: list[ListedPartition]
    beyond: list[LeftOut]
    waiting: list[ListedPartition]
    warnings: list[tuple[str, shapes.DagWarning]]  # each with its Dag
    watchers: list[tuple[str, shapes.Watcher]]  # each with its asset
    diagram: Diagram
    looks: dict[str, tuple[str, str]]
    page: int
    has_more: bool
    search: str


class DagPage(TypedDict):
    dag: shapes.Dag
    spec: DagSpec
    can_trigger: bool
    heat_map: HeatMap | None
    squares: list[Cell]
    partitions: shapes.Page[ListedPartition]
    runs: list[shapes.Run]
    audit: list[shapes.AuditEntry]
    state: str | None
    search: str
    cursor: str | None
    through: int | None


class PartitionPage(TypedDict):
    awaits_taken_back: bool
    item: shapes.Explanation
    inputs: list[InputView]
    zone: str
    spec: DagSpec | None
    actions: Actions
    doubt: str | None  # why it is stale or held


class RunsPage(TypedDict):
    runs: shapes.Page[shapes.Run]
    dag: str | None
    state: str | None
    cursor: str | None


class AttemptWithOutput(shapes.Attempt):
    output: str
    skipped_bytes: int


class EventsRead(TypedDict):
    asset: str
    total: int
    events: list[shapes.Event]


class RunPage(TypedDict):
    described: dict[str, dict[str, str]]  # by task
    run: shapes.Run
    attempts: list[AttemptWithOutput]
    can_rerun: bool
    untried: list[str]
    read: list[EventsRead]
    emitted: list[shapes.Event]
    emitted_more: bool


class AssetPage(TypedDict):
    asset: shapes.Asset
    period: str | None
    producers: list[str]
    consumers: list[str]
    events: shapes.Page[shapes.Event]
    warnings: list[tuple[str, shapes.DagWarning]]  # each with its Dag
    cursor: str | None


class BackfillPage(TypedDict):
    name: str
    example: str
    backfills: list[shapes.Backfill]
