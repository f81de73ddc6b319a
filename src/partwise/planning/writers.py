"""What each writer of a key means to the key's readers: the rules of "Several writers" in docs/reference/freshness.md.

A key is built on every partition that wrote it. Lineage has an edge from each of them to each reader.
"""

from enum import StrEnum
from typing import NamedTuple

from partwise.partitions.instants import NEVER
from partwise.planning.states import Life, State, Trust


class Write(StrEnum):
    """Says whether a partition has written a key, is about to, or writes it no longer."""

    EMITTED = "emitted"
    EXPECTED = "expected"  # it has not emitted the key, but shares the outlet and has a run that has not succeeded
    RETRACTED = "retracted"  # what it emitted was taken back, and the key has other writers
    DROPPED = "dropped"  # it writes the key no longer


class RunOrder(NamedTuple):
    """Where a run lies among all runs: the number of its start, and that of the last start before its end."""

    started: int
    ended: int | None  # None while it runs


def is_writing(life: Life) -> bool:
    """Tell whether a partition has a run that is queued or running, or that stopped before it succeeded."""
    return life.has_live_run or (life.has_started and life.state is not State.SUCCESS)


def drops_keys_through(life: Life, *, has_key: bool) -> int | None:
    """Return the id of the last event whose key a partition writes no longer, unless it has emitted that again.

    A success drops what it did not emit again. A run with no key never repeats by itself, so its failure drops all.
    """
    if life.has_succeeded:
        return life.last_event or 0
    return None if has_key or life.has_live_run else NEVER


def write_now(before: Write, event_id: int, writer: Life, *, has_key: bool) -> Write:
    """Work out how a writer stands now to a key whose event had this id."""
    if before is Write.EXPECTED:
        return before if is_writing(writer) else Write.DROPPED
    through = drops_keys_through(writer, has_key=has_key)
    return Write.DROPPED if through is not None and event_id <= through else before


def doubt_about(writer: Life, write: Write, *, from_latest_run: bool) -> Trust:
    """Work out what a writer's part of a key is worth. A key that its latest run has not emitted is out of date."""
    if write is Write.EXPECTED and writer.has_live_run:
        return Trust.REBUILDING
    is_up_to_date = write is Write.EMITTED and from_latest_run
    return Trust.MARKED if writer.trust is Trust.CURRENT and not is_up_to_date else writer.trust


def gives_way(writer: Life, own_event: int, newest_other_event: int | None) -> bool:
    """Tell whether a writer that has dropped a key stops counting, so that the key is built on the others alone.

    With no other writer, the key is out of date. What a failed run wrote counts until the key is written again.
    """
    if not own_event:
        return True  # it was only expected
    return newest_other_event is not None and (writer.has_succeeded or newest_other_event > own_event)


def may_have_read_before(reader: RunOrder, rewrite: RunOrder) -> bool:
    """Tell whether a run started before a rewrite had ended, so that it may hold what the rewrite removed."""
    return rewrite.ended is None or reader.started <= rewrite.ended


def may_have_read_during(reader: RunOrder, rewrite_started: int) -> bool:
    """Tell whether a run was still going when a rewrite began, or started after that. It may have read half of it."""
    return reader.ended is None or reader.ended >= rewrite_started
