"""Where an event goes in one consumer, or why it goes nowhere. Users' mappers run here, outside any transaction."""

from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.graph import Consumer
from partwise.catalog.specs import NEXT_RUN, Input
from partwise.errors import printable
from partwise.partitions.matching.base import FAN_OUT_EXCEEDED, OFF_GRID, UNMAPPABLE, FanOutExceeded, Hit, Notice
from partwise.partitions.time_mappers import SkippedTime
from partwise.planning.events import Event


class Placement(NamedTuple):
    consumer: Consumer
    hits: Sequence[Hit]
    notice: Notice | None


def place(event: Event, consumer: Consumer) -> Placement:
    """The members that an event feeds in a consumer, and a notice if some of the event is of no use there."""
    hits, notice = hits_of(event, consumer.input, declares=consumer.declares)
    return Placement(
        consumer, hits, notice or (None if event.complete_through is None else _watermark_notice(consumer))
    )


def _watermark_notice(consumer: Consumer) -> Notice | None:
    """Warns of a window of time that ignores watermarks. An input with no such window has no use for them anyway."""
    matcher = consumer.input.matcher
    if matcher is None or consumer.declares or matcher.needs_keys_because is None:
        return None
    return Notice(
        UNMAPPABLE,
        f"It ignores the watermark, since {matcher.needs_keys_because}. "
        "Send each member's key, even for one with no data, or waive it.",
    )


def hits_of(event: Event, source: Input, *, declares: bool = False) -> tuple[Sequence[Hit], Notice | None]:
    """The members of an input that an event's data feeds."""
    matcher = source.matcher
    if not event.is_data:
        return (), None
    if matcher is None:
        return [Hit(NEXT_RUN, 0, event.key or "")], None
    try:
        if event.start is not None and event.end is not None:
            hits = matcher.locate_stretch(event.key, event.start, event.end)
        elif event.key is None:
            return (), Notice(UNMAPPABLE, "It has partitions, so it needs events with a key.")
        else:
            hits = matcher.locate_declared(event.key) if declares else matcher.locate(event.key)
        notice = None
        for hit in hits:
            matcher.layout(hit.partition)  # refuses a partition whose key or window is past a limit
            notice = notice or hit.notice
    except FanOutExceeded as error:
        return (), Notice(FAN_OUT_EXCEEDED, str(error))
    except SkippedTime as error:
        return (), Notice(OFF_GRID, f"{error} Send keys in UTC, or with their offset.")
    except ValueError as error:
        return (), Notice(UNMAPPABLE, printable(str(error)))
    except (Exception, SystemExit) as error:
        return (), Notice(UNMAPPABLE, printable(f"Its mapper raised {type(error).__name__}: {error}"))
    return hits, notice
