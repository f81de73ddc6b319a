"""A cause, and the commands that it offers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from partwise.engine.actions.waivers import MemberRange

Path = list[tuple[str, str]]  # Dags and keys, from the partition asked about up to the one that has the cause


class Kind(StrEnum):
    """docs/reference/http.md says what each means."""

    MISSING = "missing"
    NOT_DUE = "not_due"
    UNDECLARED = "undeclared"
    WRITER = "writer"
    PAUSED = "paused"
    BROKEN = "broken"
    REPLAYING = "replaying"
    SCHEDULED = "scheduled"
    NOT_RUN = "not_run"
    SKIPPED = "skipped"
    QUEUED = "queued"
    POOL = "pool"
    RUNNING = "running"
    FAILED = "failed"
    CANCELLED = "cancelled"
    RERUN_PENDING = "rerun_pending"
    MARKED = "marked"
    NOT_EMITTED = "not_emitted"


class Stretch(NamedTuple):
    lane: str  # its key, with `*` for the time
    start: int
    end: int


@dataclass
class Cause:
    """`key` to `last_key` of `asset` are missing or in doubt, because of `kind`."""

    kind: Kind
    asset: str | None
    key: str | None
    message: str
    commands: list[str]
    path: Path
    last_key: str | None = None
    count: int = 1
    members: list[Callable[[], Iterator[str]]] = field(default_factory=list)  # these list each key of the range
    stretch: Stretch | None = None  # the time that the range covers
    retracted: bool = False  # they are missing because they were taken back
    ranges: list[MemberRange] = field(default_factory=list)  # where they are missing
    dag: str | None = None  # the Dag in which it lies, if that has no partitions and so is not on the path

    def each_key(self) -> Sequence[str | None]:
        return [key for members in self.members for key in members()] or (self.key,)
