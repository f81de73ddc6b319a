"""Which periods of an asset from outside have come, and when its next one is late."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from partwise.catalog.graph import Graph
from partwise.errors import InvalidValue
from partwise.partitions.calendars import Calendar
from partwise.partitions.instants import HOUR
from partwise.partitions.period_keys import PeriodKeys
from partwise.partitions.spans import Span

REMEMBERED = 24  # periods, back from the last that has come
# An asset or a value is expected once it has come in this many periods, and in half of those since the first.
LEAST_PERIODS = 3
LONGEST_SPACING = 2
LEAST_PATIENCE = HOUR
_MOST_AHEAD = 1_000  # periods of one stretch that have not begun


class Arrival(NamedTuple):
    start: int  # of the period
    came_at: int


def watched_period(graph: Graph, asset: str) -> PeriodKeys | None:
    """Return the period of an asset that no Dag writes. None for any other asset."""
    return None if asset not in graph.assets or graph.producers.get(asset) else graph.assets[asset].stated_period


def periods_reached(period: PeriodKeys, keys: Iterable[str], stretches: Iterable[Span], now: int) -> set[int]:
    """Find the starts of the periods that some data lies in: the last few that have begun, and those to come."""
    calendar = period.calendar
    instants = set(_instants_named(period, keys))
    found = {instant for instant in instants if instant > now}
    found.update(heapq.nlargest(REMEMBERED, instants - found))
    starts = {held[0] for held in map(calendar.at, found) if held}
    for start, end in stretches:
        first = max(calendar.first_ending_after(start)[0], oldest_remembered(calendar, min(end - 1, now)))
        starts.update(held[0] for held in islice(calendar.starting_in(first, end), REMEMBERED + _MOST_AHEAD))
    return starts


def _instants_named(period: PeriodKeys, keys: Iterable[str]) -> Iterator[int]:
    times: set[str] = set()  # many values share one, which is then read once
    for key in keys:
        try:
            time = period.split(key)[1]
            if time not in times:
                times.add(time)
                yield _instant_of(period, time)
        except InvalidValue:
            continue  # its readers warn of it


def _instant_of(period: PeriodKeys, time: str) -> int:
    if (instant := period.plain_instant(time)) is not None and "key_format" not in period.document:
        return instant
    named = period.read(time)  # slower, but it knows which period a format of the user's stands for
    return named.periods[0][0] if named.periods else named.instants[0]


def oldest_remembered(calendar: Calendar, instant: int) -> int:
    """Return the start of the oldest period that counts once data has come up to an instant."""
    return calendar.shift(calendar.last_starting_before(instant + 1), 1 - REMEMBERED)[0]


def late_at(calendar: Calendar, last: Arrival) -> int:
    """Return when the period after the last that came is late.

    That is its own length after its end, and at least an hour, as for a partition. A producer that always lags, or
    that is loading history, has a period and an hour from its last delivery.
    """
    start, end = calendar.first_starting_from(last.start + 1)
    length = end - start
    skipped = start - calendar.first_ending_after(last.start)[1]
    return max(end + max(LEAST_PATIENCE, length), last.came_at + skipped + length + LEAST_PATIENCE)


def is_regular(calendar: Calendar, starts: Sequence[int]) -> bool:
    """Tell whether periods with these starts, in order, are enough to expect the next."""
    oldest = oldest_remembered(calendar, starts[-1])
    recent = {held for held in map(calendar.at, starts) if held and held[0] >= oldest}
    if len(recent) < LEAST_PERIODS:
        return False
    return calendar.shift(max(recent), -LONGEST_SPACING * len(recent)) < min(recent)
