"""Where an event goes in one consumer, or why it goes nowhere."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from partwise import limits
from partwise.catalog.graph import Consumer
from partwise.catalog.inputs.base import Input
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.errors import InvalidValue, MapperFailed, printable
from partwise.partitions.instants import ALWAYS
from partwise.partitions.matching.base import (
    FAN_OUT_EXCEEDED,
    MAPPER_FAILED,
    OFF_GRID,
    UNMAPPABLE,
    FanOutExceeded,
    Fed,
    Hit,
    Matcher,
    Notice,
)
from partwise.partitions.time_mappers import SkippedTime
from partwise.planning.events import EMPTY_SET, Event, version_notice

# How far an event has come among a Dag's partitions: a date, and how many from that date on are done. An input that
# reaches the open partitions has the id of the last one instead.
Position = tuple[int, int]
START: Position = (ALWAYS, 0)


class Placement(NamedTuple):
    """The members that an event feeds in a consumer, from `position` on. A wide one has more from `rest` on."""

    consumer: Consumer
    hits: Sequence[Hit]
    notice: Notice | None
    rest: Position | None = None
    position: Position = START


def place(event: Event, consumer: Consumer, position: Position = START, *, whole: bool = False) -> Placement:
    """Return where an event goes in a consumer, with a notice if some of it is of no use there.

    It goes as far as one step reaches from `position` or, with `whole`, as far as the matcher gives it at once.
    """
    fed, notice = hits_of(event, consumer.input, declares=consumer.declares, since=position[0])
    notice = notice or (None if event.complete_through is None else _watermark_notice(consumer))
    if event.version is not None:
        notice = notice or version_notice(event)
    hits, rest = (fed.hits, None) if whole else one_step_of(fed, consumer.input, position)
    return Placement(consumer, hits, notice if position == START else None, rest, position)


def one_step_of(fed: Fed, source: Input, position: Position) -> tuple[Sequence[Hit], Position | None]:
    """Cut an event's hits from a date on to those of the next step. Return them, and where the one after goes on."""
    date, done = position
    later = None if fed.rest is None else (fed.rest, 0)
    if (len(fed.hits) <= limits.DOWNSTREAM_KEYS and not done) or source.matcher is None or source.matcher.is_shared:
        return fed.hits, later
    partitions = list(dict.fromkeys(hit.partition for hit in fed.hits))
    end = done + limits.DOWNSTREAM_KEYS
    in_step = set(partitions[done:end])
    return [hit for hit in fed.hits if hit.partition in in_step], (date, end) if end < len(partitions) else later


def notices_in(placements: Sequence[Placement]) -> Collection[tuple[DagSpec, Notice]]:
    """Collect the notices of some placements. A Dag that reads an asset twice gets the same notice only once."""
    return {(placement.consumer.dag, placement.notice): None for placement in placements if placement.notice}


def failure_notice(error: MapperFailed) -> Notice:
    return Notice(MAPPER_FAILED, f"{str(error).removesuffix('.')}. The event is kept, and is tried again.")


class WorkEstimate:
    """The work of applying some placements together, in the unit of `limits.WORK_AT_ONCE`."""

    def __init__(self) -> None:
        self.total = 0
        self._partitions: set[tuple[DagSpec, str]] = set()

    def add(self, placements: Sequence[Placement]) -> None:
        for (dag, _, _), hits, *_ in placements:
            self.total += len(hits) or 1
            for hit in hits:
                if (dag, hit.partition) not in self._partitions:
                    self._partitions.add((dag, hit.partition))
                    self.total += dag.partition_work


def window_start(event: Event, placement: Placement) -> int:
    """Return where the window of an event's earliest data starts, for an input with slots.

    Of the sliding windows that hold the data it is the latest, so that a watermark excuses no time before it.
    """
    matcher = placement.consumer.input.matcher
    hit = placement.hits[0]
    assert matcher is not None
    layout = matcher.layout(hit.partition)
    assert layout.slots is not None
    instant = layout.slots.span(layout.slot_of(hit.member))[0] if event.start is None else event.start
    return max(slots.start for slots in matcher.slots_at(instant) or [layout.slots])


def _watermark_notice(consumer: Consumer) -> Notice | None:
    """Warn of a window of time that ignores watermarks. An input with no such window has no use for them anyway."""
    matcher = consumer.input.matcher
    if matcher is None or consumer.declares or matcher.needs_keys_because is None:
        return None
    return Notice(
        UNMAPPABLE,
        f"It ignores the watermark, since {matcher.needs_keys_because}. "
        "Send each member's key, even for one with no data, or waive it.",
    )


def hits_of(event: Event, source: Input, *, declares: bool = False, since: int = ALWAYS) -> tuple[Fed, Notice | None]:
    """Return the members of an input that an event's data feeds, in the partitions from the date `since` on.

    Raises `MapperFailed` if that cannot be told now.
    """
    matcher = source.matcher
    if not event.is_data or (event.empty and not declares):
        return Fed([]), None
    if not (matcher and source.waits_for_keys):
        return Fed([] if matcher else [Hit(NEXT_RUN, 0, event.key or "")]), None
    if event.key is None and event.start is None and not event.empty:
        return Fed([]), Notice(UNMAPPABLE, "It has partitions, so it needs events with a key.")
    try:
        if event.empty:
            fed = _checked(Fed(_locate_empty_set(matcher, event.key)), matcher)
        elif declares and event.key is not None and event.start is None:
            fed = _checked(Fed(matcher.locate_declared(event.key)), matcher)
        else:
            fed = _feeds(event, source, matcher, since)
    except MapperFailed:
        raise
    except Exception as error:
        return Fed([]), _notice_for(error)
    for hit in fed.hits:
        if hit.notice:
            return fed, hit.notice
    return fed, None


def _feeds(event: Event, source: Input, matcher: Matcher, since: int) -> Fed:
    """Ask a matcher for an event's hits, unless it has given them for an earlier step."""
    question = event.key, event.stretch, since
    if source.wide_events and (known := dict(source.wide_events).get(question)):
        return known
    fed = _checked(matcher.feeds(*question), matcher)
    if len(fed.hits) > limits.DOWNSTREAM_KEYS and not source.runs_users_code:  # which may answer otherwise next time
        source.wide_events.append((question, fed))
    return fed


def _checked(fed: Fed, matcher: Matcher) -> Fed:
    """Refuse hits in a partition whose key or window is past a limit."""
    for hit in fed.hits:
        matcher.layout(hit.partition)
    return fed


def _locate_empty_set(matcher: Matcher, run_key: str | None) -> list[Hit]:
    """Find the partitions for which a run that wrote no key would have declared its keys."""
    try:
        return [Hit(hit.partition, 0, EMPTY_SET) for hit in matcher.locate_declared(matcher.key_from_run(run_key))]
    except ValueError as error:
        raise InvalidValue(
            f"A run with the key {run_key!r} declared no keys, and that key does not say for which partition: {error} "
            "Give the run the parts of the keys that the mapper keeps, such as the day."
        ) from None


def _notice_for(error: BaseException) -> Notice:
    if isinstance(error, FanOutExceeded):
        return Notice(FAN_OUT_EXCEEDED, str(error))
    if isinstance(error, SkippedTime):
        return Notice(OFF_GRID, f"{error} {error.advice}")
    cause = str(error) if isinstance(error, ValueError) else f"Its mapper raised {type(error).__name__}: {error}"
    return Notice(UNMAPPABLE, printable(cause))
