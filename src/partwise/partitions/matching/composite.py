"""The matcher of composite keys, which has a matcher for each part."""

from collections.abc import Iterator
from itertools import product
from math import prod

from partwise.errors import InvalidValue, shown
from partwise.partitions.matching.base import (
    ANY_PART,
    OFF_GRID,
    FanOutExceeded,
    Hit,
    Layout,
    Matcher,
    Part,
    single_member,
)
from partwise.partitions.slots import Slots
from partwise.partitions.time_mappers import TimeMapper


def split_key(key: str, delimiter: str, count: int) -> list[str]:
    pieces = key.split(delimiter)
    if len(pieces) != count:
        raise InvalidValue(f"{shown(key)} must have {count} parts joined by {delimiter!r}, not {len(pieces)}.")
    return pieces


class ProductMatcher(Matcher):
    """Matches each part of a key alone, and combines their members. The first part with a window gives the time."""

    def __init__(self, matchers: list[Matcher], delimiter: str, limit: int, *, rolls_up: bool) -> None:
        super().__init__(limit)
        self.matchers = matchers
        self._delimiter = delimiter
        self._rolls_up = rolls_up
        timed = [place for place, matcher in enumerate(matchers) if matcher.reach is not None]
        self._time = next(iter(timed or [place for place, matcher in enumerate(matchers) if matcher.dated]), None)
        self.policy = next((matcher.policy for matcher in matchers if matcher.policy is not None), None)
        self.reach = matchers[timed[0]].reach if timed else None
        self.dated = self._time is not None
        if not timed:
            self.needs_keys_because = next(filter(None, (matcher.needs_keys_because for matcher in matchers)), None)
        self.most_members = prod(matcher.most_members for matcher in matchers)

    def parts_of(self, other: Matcher) -> list[Matcher] | None:
        """Return what another matcher does to each part of this one's keys, if it treats those parts separately."""
        if other.passes_keys_on and other.fixed_keys() is None:
            return [other] * len(self.matchers)
        if isinstance(other, ProductMatcher) and other._delimiter == self._delimiter:
            return other.matchers if len(other.matchers) == len(self.matchers) else None
        return None

    def with_parts(self, matchers: list[Matcher], limit: int) -> "ProductMatcher":
        return ProductMatcher(matchers, self._delimiter, limit, rolls_up=self._rolls_up)

    def locate(self, key: str) -> list[Hit]:
        pieces = split_key(key, self._delimiter, len(self.matchers))
        return self._combine([matcher.locate(piece) for matcher, piece in zip(self.matchers, pieces, strict=True)])

    def locate_stretch(self, key: str | None, start: int, end: int) -> list[Hit]:
        if self.reach is None or self._time is None:
            return super().locate_stretch(key, start, end)
        if key is None:
            raise InvalidValue("Its keys have several parts, so a stretch of time needs a key that says whose it is.")
        pieces = key.split(self._delimiter)
        if len(pieces) == len(self.matchers) - 1:
            pieces.insert(self._time, "")
        else:
            pieces = split_key(key, self._delimiter, len(self.matchers))
        choices = [
            matcher.locate_stretch(piece, start, end) if place == self._time else matcher.locate(piece)
            for place, (matcher, piece) in enumerate(zip(self.matchers, pieces, strict=True))
        ]
        return self._combine(choices)

    def _combine(self, choices: list[list[Hit]]) -> list[Hit]:
        many = prod(map(len, choices)) > self.limit
        if many and prod(len({hit.partition for hit in hits}) for hits in choices) > self.limit:
            raise FanOutExceeded(self.limit)
        combined = []
        for hits in product(*choices):
            member = 0
            notice = None
            for matcher, hit in zip(self.matchers, hits, strict=True):
                if self._rolls_up:
                    member = member * matcher.layout(hit.partition).count + hit.member
                if hit.notice and (notice is None or hit.notice.code == OFF_GRID):
                    notice = hit.notice
            join = self._delimiter.join
            combined.append(Hit(join([h.partition for h in hits]), member, join([h.identity for h in hits]), notice))
        return combined

    def lay_out(self, partition: str) -> Layout:
        if not self._rolls_up and partition.count(self._delimiter) >= len(self.matchers):
            return single_member(partition)  # a part prints the delimiter, which only a rollup cannot bear
        pieces = split_key(partition, self._delimiter, len(self.matchers))
        layouts = [matcher.layout(piece) for matcher, piece in zip(self.matchers, pieces, strict=True)]

        def label(member: int, time: str | None) -> str:
            labels = []
            for place in reversed(range(len(layouts))):
                member, own = divmod(member, layouts[place].count)
                labels.append(layouts[place].label(own, time if place == self._time else None))
            return self._delimiter.join(reversed(labels))

        count = prod(layout.count for layout in layouts)
        if self._time is None:
            return Layout(count, label, next((layout.dating for layout in layouts if layout.dating), None))
        timed = layouts[self._time]
        stride = timed.stride * prod(layout.count for layout in layouts[self._time + 1 :])
        return Layout(count, label, timed.dating, timed.slots, stride)

    def key_from_run(self, run_key: str | None) -> str:
        """Fill the parts that the mappers keep with those of the run's key, in order."""
        given = run_key.replace("|", self._delimiter).split(self._delimiter) if run_key else []
        kept = [place for place, matcher in enumerate(self.matchers) if len(matcher.fixed_keys() or ()) != 1]
        if len(given) == len(self.matchers):
            return self._delimiter.join(given)
        if kept and len(given) != len(kept):
            raise InvalidValue(f"The mapper keeps {len(kept)} of a key's parts.")
        parts = dict(zip(kept, given, strict=False))
        return self._delimiter.join(parts.get(place, ANY_PART) for place in range(len(self.matchers)))

    def fixed_keys(self) -> list[str] | None:
        return self._keys_with(None, [])

    def keys_over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        if self._time is not None and self._keys_with(self._time, []) is not None:
            for window_start, times in self.matchers[self._time].keys_over(start, end):
                yield window_start, self._keys_with(self._time, times) or []

    def regular_mapper(self) -> TimeMapper | None:
        return None if self._time is None else self.matchers[self._time].regular_mapper()

    def _keys_with(self, given: int | None, values: list[str]) -> list[str] | None:
        choices = []
        for place, matcher in enumerate(self.matchers):
            if (keys := values if place == given else matcher.fixed_keys()) is None:
                return None
            choices.append(keys)
        return [self._delimiter.join(pieces) for pieces in product(*choices)]

    def time_part(self, instant: int) -> str | None:
        return None if self._time is None else self.matchers[self._time].time_part(instant)

    def slots_at(self, instant: int) -> list[Slots]:
        return [] if self._time is None else self.matchers[self._time].slots_at(instant)

    def has_unknown_bounds(self) -> bool:
        return self._time is not None and self.matchers[self._time].has_unknown_bounds()

    def parts(self) -> list[Part]:
        return [part for matcher in self.matchers for part in matcher.parts()]
