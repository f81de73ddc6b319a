"""Finds out what the earlier links of a chain do to time, by sending keys through them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from partwise.errors import InvalidValue, MapperBusy
from partwise.partitions.bisection import first_second
from partwise.partitions.instants import DAY, HOUR, SECOND, parse_instant
from partwise.partitions.matching.base import Dating, Matcher
from partwise.partitions.matching.plain import PeriodMatcher

# Two years, in steps that meet every hour of the day and the weeks in which only some zones have changed their clocks.
_SAMPLES = [parse_instant("2024-01-01T00:00Z", "sample") + step * (17 * DAY + 7 * HOUR) for step in range(43)]
_LONGEST_SEARCH = 2 * 366 * DAY


@contextmanager
def guessing() -> Iterator[None]:
    """Ignore what a user's link raises for a key that it was never meant to see. The guess is then wrong."""
    try:
        yield
    except MapperBusy:
        raise
    except Exception:
        return


class TimeTrace:
    """Relates *upstream* time, which an event's key names, to *mapped* time, which the last link reads.

    A mapper cannot be run backwards, so an upstream time is searched for. There is no answer if the links refuse the
    keys that the chain's first time mapper spells, or turn one key into several.
    """

    def __init__(self, earlier: list[Matcher], last: Matcher) -> None:
        self._earlier = earlier
        self._last = last
        self._reader = last.parts()[0].reader if len(last.parts()) == 1 else None
        readers = (part.reader for link in earlier for part in link.parts() if part.reader)
        self._speller = next(readers, self._reader)

    def mapped_time(self, key: str) -> int | None:
        """Return the instant that the last link reads in a key, if it reads one."""
        try:
            return self._reader.read(key)[0][0] if self._reader else None
        except InvalidValue:
            return None

    def upstream_keys(self, mapped_key: str) -> Iterator[str]:
        """Yield keys that the earlier links may turn into this one, the likeliest first."""
        if self._speller and (instant := self.mapped_time(mapped_key)) is not None:
            yield self._speller.print_upstream(instant)
            if (upstream := self._upstream_time(instant)) is not None:
                yield self._speller.print_upstream(upstream)

    def bounds(self, mapped: Dating) -> Dating | None:
        """Return a partition's bounds in upstream time. Its date stays the one that its key names."""
        start = self._upstream_time(mapped.start)
        end = self._upstream_time(mapped.end)
        return None if start is None or end is None or end < start else mapped._replace(start=start, end=end)

    def finds_bounds(self) -> bool:
        return self._upstream_time(_SAMPLES[0]) is not None

    def keeps_bounds(self) -> bool:
        """Tell whether sample partitions begin and end at the same instants upstream."""
        try:
            keys = (keys[0] for at in _SAMPLES for _, keys in self._last.keys_over(at, at + 1))
            datings = filter(None, (self._last.layout(key).dating for key in keys))
            edges = {edge for dating in datings for edge in (dating.start, dating.end)}
            return all(self._forward(edge - SECOND) < edge == self._forward(edge) for edge in edges)
        except InvalidValue:
            return False

    def _upstream_time(self, mapped: int) -> int | None:
        """Return the earliest upstream time that is mapped to this one or later."""
        with guessing():
            guess = 2 * mapped - self._forward(mapped)  # exact for links that shift by a constant
            return first_second(lambda at: self._forward(at) >= mapped, guess, _LONGEST_SEARCH)
        return None

    def _forward(self, upstream: int) -> int:
        if self._speller is None or self._reader is None:
            raise InvalidValue("The last link reads no single time.")
        key = self._speller.print_upstream(upstream)
        for link in self._earlier:
            if len(keys := {hit.partition for hit in link.locate(key)}) != 1:
                raise InvalidValue("A link turns one key into none or several.")
            (key,) = keys
        return self._reader.read(key)[0][0]


def keeps_time(earlier: list[Matcher], last: Matcher) -> bool:
    """Tell whether the earlier links leave each time in the partitions that `last` alone would give it.

    Built-in time mappers are regular, so samples settle it. Samples prove nothing about a user's mapper, which counts
    only if it says so itself.
    """
    if not (last.dated or last.needs_keys_because):
        return True
    if not all(link.says_it_keeps_time or type(link) is PeriodMatcher for link in earlier):
        return False
    # The keys that a user's mapper reads cannot be made up, so only the links after it can be tried.
    built_in = list(takewhile(lambda link: not link.says_it_keeps_time, reversed(earlier)))[::-1]
    return not built_in or TimeTrace(built_in, last).keeps_bounds()
