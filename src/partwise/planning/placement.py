"""Where an event goes in one consumer, or why it goes nowhere. Users' mappers run here, outside any transaction."""

from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.graph import Consumer
from partwise.catalog.specs import NEXT_RUN
from partwise.errors import printable
from partwise.partitions.matching.base import FAN_OUT_EXCEEDED, OFF_GRID, UNMAPPABLE, FanOutExceeded, Hit, Notice
from partwise.partitions.time_mappers import SkippedTime
from partwise.planning.events import Event


class Placement(NamedTuple):
    consumer: Consumer
    hits: Sequence[Hit]
    notice: Notice | None


def place(event: Event, consumer: Consumer) -> Placement:
    if not event.is_data:
        return Placement(consumer, (), None)
    matcher = consumer.input.matcher
    if matcher is None:
        return Placement(consumer, [Hit(NEXT_RUN, 0, event.key or "")], None)
    try:
        if event.start is not None and event.end is not None:
            hits = matcher.locate_stretch(event.key, event.start, event.end)
        elif event.key is None:
            return Placement(consumer, (), Notice(UNMAPPABLE, "It has partitions, so it needs events with a key."))
        else:
            hits = matcher.locate_declared(event.key) if consumer.declares else matcher.locate(event.key)
        notice = None
        for hit in hits:
            matcher.layout(hit.partition)  # refuses a partition whose key or window is past a limit
            notice = notice or hit.notice
    except FanOutExceeded as error:
        return Placement(consumer, (), Notice(FAN_OUT_EXCEEDED, str(error)))
    except SkippedTime as error:
        return Placement(consumer, (), Notice(OFF_GRID, f"{error} Send keys in UTC, or with their offset."))
    except ValueError as error:
        return Placement(consumer, (), Notice(UNMAPPABLE, printable(str(error))))
    except (Exception, SystemExit) as error:
        return Placement(
            consumer, (), Notice(UNMAPPABLE, printable(f"Its mapper raised {type(error).__name__}: {error}"))
        )
    return Placement(consumer, hits, notice)
