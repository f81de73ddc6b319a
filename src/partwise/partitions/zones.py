"""Time zones as stretches of constant offset, which turns every question about a clock change into arithmetic."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo, available_timezones

from partwise.errors import InvalidType, InvalidValue, shown, suggestion
from partwise.partitions.instants import DAY, SECOND, from_instant, micros
from partwise.partitions.slots import Run
from partwise.partitions.spans import Span, merge

Stretch = tuple[int, int, int]  # start, end, offset

_CHUNK = 64 * DAY
_FIXED = re.compile(r"[+-]\d\d:\d\d")


class Zone:
    """A time zone. It converts between instants and wall times, also where the clock skips or repeats."""

    def __init__(self, name: str, info: tzinfo) -> None:
        self.name = name
        self.info = info
        fixed = info.utcoffset(None)
        self._fixed = None if fixed is None else micros(fixed)
        self._chunk = lru_cache(maxsize=1024)(self._find_stretches)

    def offset(self, instant: int) -> int:
        if self._fixed is not None:
            return self._fixed
        return next(offset for _, end, offset in self._chunk(instant // _CHUNK) if instant < end)

    def wall(self, instant: int) -> int:
        return instant + self.offset(instant)

    def moment(self, instant: int) -> datetime:
        return from_instant(instant).astimezone(self.info)

    def stretches(self, start: int, end: int) -> list[Stretch]:
        """Cut `[start, end)` at each clock change."""
        if self._fixed is not None:
            return [(start, end, self._fixed)]
        found: list[Stretch] = []
        for chunk in range(start // _CHUNK, (end - 1) // _CHUNK + 1):
            for first, last, offset in self._chunk(chunk):
                if first < end and last > start:
                    begin = found.pop()[0] if found and found[-1][2] == offset else max(first, start)
                    found.append((begin, min(last, end), offset))
        return found

    def instants(self, wall: int) -> list[int]:
        """Return when the clock shows `wall`: never if it was skipped, twice if it repeats."""
        if self._fixed is not None:
            return [wall - self._fixed]
        nearby = self.stretches(wall - DAY, wall + DAY)
        return [wall - offset for start, end, offset in nearby if start <= wall - offset < end]

    def repeats(self, instant: int) -> bool:
        """Tell whether the clock shows the same time at another instant too."""
        return len(self.instants(self.wall(instant))) > 1

    def spans(self, first_wall: int, end_wall: int) -> list[Span]:
        """Return all the time in which the clock shows `[first_wall, end_wall)`."""
        nearby = self.stretches(first_wall - DAY, end_wall + DAY)
        time = [(max(start, first_wall - offset), min(end, end_wall - offset)) for start, end, offset in nearby]
        return time if len(time) == 1 and first_wall < end_wall else merge(time)

    def reaches(self, wall: int) -> int:
        """Return the first instant at which the clock shows `wall` or later."""
        return self.spans(wall, wall + 2 * DAY)[0][0]

    def first_passes(self, walls: Iterable[int]) -> Iterator[int]:
        """Yield one instant for each wall time: its first pass if it repeats, and the gap's end if it is skipped."""
        return (instant for instant, _ in groupby(map(self.reaches, walls)))

    def steps_at_each_pass(self, step: int, phase: int, first: int, stop: int) -> Iterator[Run]:
        """Yield the slots that start in `[first, stop)`: one whenever the clock is whole steps from `phase`."""
        horizon = stop + 2 * step + DAY
        stepped: list[Span] = []  # between two clock changes, from the first step on
        for start, end, offset in self.stretches(first, horizon):
            start += (phase - offset - start) % step
            if start < end:
                stepped.append((start, end))
        for (start, end), (following, _) in pairwise([*stepped, (horizon, horizon)]):
            if start < stop:
                last = start + (min(end, stop) - 1 - start) // step * step
                yield start, step, (last - start) // step
                yield last, step if last + step < end else following - last, 1

    def _find_stretches(self, chunk: int) -> list[Stretch]:
        # zoneinfo does not list its transitions, so probe each day and bisect where the offset differs.
        start = chunk * _CHUNK
        end = (chunk + 1) * _CHUNK
        found = []
        offset = self._probe(start)
        for day in range(start, end, DAY):
            if self._probe(day + DAY) != offset:
                change = self._first_change(day, offset)
                found.append((start, change, offset))
                start = change
                offset = self._probe(change)
        return [*found, (start, end, offset)] if start < end else found

    def _first_change(self, day: int, offset: int) -> int:
        seconds = range(day, day + DAY + SECOND, SECOND)
        return seconds[bisect_left(seconds, True, key=lambda instant: self._probe(instant) != offset)]

    def _probe(self, instant: int) -> int:
        return micros(self.moment(instant).utcoffset() or timedelta(0))


def zone_of(value: object, argument: str = "timezone") -> Zone:
    """Return the zone for an IANA name, an offset such as `+05:30`, or a tzinfo that is one of those."""
    if isinstance(value, tzinfo):
        if key := getattr(value, "key", None):
            value = key
        elif (offset := value.utcoffset(None)) is not None:
            value = timezone(offset).tzname(None).removeprefix("UTC") or "UTC"
    if not isinstance(value, str):
        raise InvalidType(f"{argument} must be a name such as 'Europe/Berlin' or a ZoneInfo, not {shown(value)}.")
    try:
        return _named(value)
    except (KeyError, ValueError, OSError):
        advice = suggestion(value, available_timezones())
        raise InvalidValue(f"{argument} {shown(value)} is not a known time zone. {advice}") from None


@cache
def _named(name: str) -> Zone:
    if name.upper() == "UTC":
        return Zone("UTC", UTC)
    if _FIXED.fullmatch(name):
        return Zone(name, datetime.strptime(name, "%z").tzinfo or UTC)
    return Zone(name, ZoneInfo(name))
