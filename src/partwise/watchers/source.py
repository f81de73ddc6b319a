"""What a reader of one kind of storage must do. It reports changes; `polling` decides what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from partwise.errors import PartwiseError, needs_extra


class WatcherError(PartwiseError):
    """A poll cannot go on. Its cursor stays where it was, so nothing is lost."""


class Change(NamedTuple):
    """Data was added to, replaced in or removed from one partition. Compaction is not a change."""

    values: Mapping[str, str | int | None]  # by partition column: text as the producer means it, times in ISO 8601
    at: int  # when it was written
    marked: bool = False  # its marker was written, after all its data
    extra: Mapping[str, Any] | None = None  # for tasks: a path, a version or a snapshot id


@dataclass
class Findings:
    cursor: Any  # JSON, never None; the next poll starts from it
    changes: list[Change] = field(default_factory=list)  # oldest first
    watermark: tuple[str, int] | None = None  # the newest value of the watermark property, and when it was written
    warning: str | None = None  # something that the user should know, such as a table that was recreated
    more: bool = False  # poll again at once


class Source(Protocol):
    """Built from a watcher's document. It may keep connections between polls, and nothing else."""

    def poll(self, cursor: Any, now: int) -> Findings:
        """What changed since the cursor. With None: every partition that has data now, in one answer."""


def missing_extra(watcher: str, extra: str) -> WatcherError:
    return WatcherError(needs_extra(watcher, extra))
