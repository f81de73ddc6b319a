"""Where a Dag's partition keys come from: its own period, the ticks of a timetable, or its inputs' mappers."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from partwise.catalog.cron_schedule import CronSpec
from partwise.errors import InvalidValue
from partwise.partitions.calendars import Calendar
from partwise.partitions.matching.base import Dating, Matcher
from partwise.partitions.matching.spanned import SpanMatcher
from partwise.partitions.period_keys import PeriodKeys
from partwise.partitions.spans import Span
from partwise.partitions.zones import Zone


class KeyScheme:
    zone: Zone | None = None  # the clock of the keys, if the Dag prints them itself
    own_period: PeriodKeys | None = None  # the period that prints them
    text_period: PeriodKeys | None = None  # set if they are taken as text, so producers may spell a period in many ways

    def over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        """Yield the partitions over `[start, end)` whose keys follow from time alone, each with its start."""
        raise NotImplementedError

    @property
    def regular_calendar(self) -> Calendar | None:
        """Return the calendar by which the keys of `over` can be counted without listing them.

        From some period on, each has one key for each value, and the keys of a value sort by their time.
        """
        return None

    def time_part(self, instant: int) -> str | None:
        """Return the part of a key that names an instant."""
        raise NotImplementedError

    def check(self, key: str) -> None:
        """Raise `InvalidValue` unless the Dag can have a partition with this key."""
        raise NotImplementedError

    def dating(self, key: str) -> Dating | None:
        """Return where a key lies in time, if the Dag prints its keys itself. Raise for one that it cannot have."""
        return None

    def can_open(self, period: Span) -> bool:
        """Tell whether anything leads to the partitions of one of the Dag's periods."""
        return True

    def has_members(self, period: Span) -> bool:
        """Tell whether one of the Dag's periods has a member to wait for, in an input that opens partitions."""
        return True


class KeysByPeriod(KeyScheme):
    own_period: PeriodKeys

    def __init__(self, period: PeriodKeys, matchers: Sequence[Matcher], *, opened_by_past: bool) -> None:
        self.own_period = period
        self.zone = period.zone
        self._spans = [matcher for matcher in matchers if isinstance(matcher, SpanMatcher) and not matcher.is_shared]
        self._needs_members = bool(self._spans) and not opened_by_past

    def over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        if self._needs_members:
            start = max(start, min(matcher.first_with_members() or start for matcher in self._spans))
        wanted = filter(self.can_open, self.own_period.listed_over(start, end))
        return ((span[0], self.own_period.keys_of(span)) for span in wanted)

    @property
    def regular_calendar(self) -> Calendar | None:
        is_regular = self.own_period.format.sorts_by_time and not any(matcher.has_gaps for matcher in self._spans)
        return self.own_period.calendar if is_regular else None

    def time_part(self, instant: int) -> str | None:
        return self.own_period.time_part(instant)

    def check(self, key: str) -> None:
        try:
            self.own_period.partition_named(key)
        except ValueError as error:
            raise InvalidValue(str(error), field="key") from None

    def dating(self, key: str) -> Dating | None:
        self.check(key)
        return self.own_period.dating(key)

    def can_open(self, period: Span) -> bool:
        return not self._needs_members or self.has_members(period)

    def has_members(self, period: Span) -> bool:
        return any(matcher.has_members(period) for matcher in self._spans)


class KeysByTick(KeyScheme):
    def __init__(self, cron: CronSpec) -> None:
        self.zone = cron.cron.zone
        self._cron = cron

    def over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        ticks = takewhile(lambda tick: tick < end, self._cron.ticks_from(start))
        return ((tick, [self._cron.key_at(tick)]) for tick in ticks)

    def time_part(self, instant: int) -> str | None:
        return self._cron.key_at(instant)

    def check(self, key: str) -> None:
        self._cron.dating(key)

    def dating(self, key: str) -> Dating | None:
        return self._cron.dating(key)


class KeysByMappers(KeyScheme):
    """Takes a Dag's keys from its mappers. A Dag with no mappers accepts any key."""

    def __init__(self, period: PeriodKeys | None, matchers: Sequence[Matcher]) -> None:
        self._matchers = matchers
        if matchers and not any(matcher.dated for matcher in matchers):
            self.text_period = period

    def over(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        for matcher in sorted(self._matchers, key=lambda matcher: matcher.reach is None):
            if next(matcher.keys_over(start, end), None):
                return matcher.keys_over(start, end)
        return iter(())

    @property
    def regular_calendar(self) -> Calendar | None:
        mappers = [matcher.regular_mapper() for matcher in self._matchers]
        spellings = {mapper and (mapper.unit, mapper.zone, mapper.output_format) for mapper in mappers}
        if len(spellings) != 1 or (mapper := mappers[0]) is None:
            return None
        is_regular = mapper.output.sorts_by_time and mapper.output.resolution is mapper.unit
        return mapper.calendar if is_regular else None

    def time_part(self, instant: int) -> str | None:
        return next(filter(None, (matcher.time_part(instant) for matcher in self._matchers)), None)

    def check(self, key: str) -> None:
        refusals = []
        for matcher in self._matchers:
            try:
                matcher.layout(key)
                return
            except ValueError as error:
                refusals.append(error)
        if refusals:
            raise InvalidValue(str(refusals[0]), field="key")
