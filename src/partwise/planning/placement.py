"""Where an event goes in one consumer, or why it goes nowhere. Users' mappers run here, outside any transaction."""

from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.graph import Feed
from partwise.catalog.specs import NEXT_RUN
from partwise.errors import printable
from partwise.partitions.routes.base import FAN_OUT_EXCEEDED, OFF_GRID, UNMAPPABLE, FanOutExceeded, Hit, Notice
from partwise.partitions.time_mappers import SkippedTime
from partwise.planning.events import Event


class Placement(NamedTuple):
    feed: Feed
    hits: Sequence[Hit]
    notice: Notice | None


def place(event: Event, feed: Feed) -> Placement:
    if not event.is_data:
        return Placement(feed, (), None)
    route = feed.input.route
    if route is None:
        return Placement(feed, [Hit(NEXT_RUN, 0, event.key or "")], None)
    try:
        if event.start is not None and event.end is not None:
            hits = route.locate_stretch(event.key, event.start, event.end)
        elif event.key is None:
            return Placement(feed, (), Notice(UNMAPPABLE, "It has partitions, so it needs events with a key."))
        else:
            hits = route.locate_declared(event.key) if feed.declares else route.locate(event.key)
        notice = None
        for hit in hits:
            route.layout(hit.partition)  # refuses a partition whose key or window is past a limit
            notice = notice or hit.notice
    except FanOutExceeded as error:
        return Placement(feed, (), Notice(FAN_OUT_EXCEEDED, str(error)))
    except SkippedTime as error:
        return Placement(feed, (), Notice(OFF_GRID, f"{error} Send keys in UTC, or with their offset."))
    except ValueError as error:
        return Placement(feed, (), Notice(UNMAPPABLE, printable(str(error))))
    except (Exception, SystemExit) as error:
        return Placement(feed, (), Notice(UNMAPPABLE, printable(f"Its mapper raised {type(error).__name__}: {error}")))
    return Placement(feed, hits, notice)
