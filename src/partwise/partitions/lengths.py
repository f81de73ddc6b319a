"""The length of a `Period`: what a user may write, and the instants at which periods of that length start."""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import count, groupby, islice, pairwise

from partwise.errors import InvalidType, InvalidValue, shown, suggestion
from partwise.partitions import calendars
from partwise.partitions.calendars import Unit
from partwise.partitions.cron import Cron
from partwise.partitions.instants import DAY, HOUR, MINUTE, SECOND, micros, parse_instant
from partwise.partitions.slots import Run
from partwise.partitions.zones import Zone

NAMED = {
    unit.name: unit
    for unit in (calendars.HOUR, calendars.DAY, calendars.WEEK, calendars.MONTH, calendars.QUARTER, calendars.YEAR)
}

_SIZES = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), SECOND),
    **dict.fromkeys(("m", "min", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
}
_AMOUNT = re.compile(rf"([0-9]{{1,9}}) ?({'|'.join(sorted(_SIZES, key=len, reverse=True))}) ?")
_ADVICE = f"Give one of {', '.join(NAMED)}; a length that divides a day, such as '5m' or '6h'; or a cron expression."
_SAMPLE = parse_instant("2024-01-01T00:00Z", "sample")


def spell_length(length: object, zone: Zone) -> str:
    """The one spelling of a length that is stored: a name, a text such as `5m`, or a cron expression."""
    if not isinstance(length, (str, timedelta)):
        raise InvalidType(f"A period's length cannot be {shown(length)}. {_ADVICE}")
    if isinstance(length, timedelta):
        return _spell_fixed(micros(length), str(length))
    text = " ".join(length.split())
    if text.lower() in NAMED:
        return text.lower()
    if size := _size_of(text):
        return _spell_fixed(size, repr(text))
    if is_cron(text):
        return Cron(text, zone).expression
    nearest = suggestion(text.removesuffix("ly").replace("dai", "day"), NAMED)
    raise InvalidValue(f"{shown(length)} is not a period's length. {nearest if '?' in nearest else _ADVICE}")


def _size_of(text: str) -> int | None:
    """The length of a text such as `1h30m`, in microseconds."""
    return None if _AMOUNT.sub("", text) else sum(int(n) * _SIZES[unit] for n, unit in _AMOUNT.findall(text))


def is_cron(length: str) -> bool:
    return length.startswith("@") or length.count(" ") > 1


def _spell_fixed(size: int, given: str) -> str:
    if size <= 0 or size % SECOND or DAY % size:
        advice = "Use 'week', or a cron expression such as '0 0 * * SUN'." if size == 7 * DAY else _ADVICE
        raise InvalidValue(f"A period of {given} does not divide a day into equal parts of whole seconds. {advice}")
    return next(f"{size // _SIZES[unit]}{unit}" for unit in "hms" if size % _SIZES[unit] == 0)


class Length:
    """Where the periods of one length start in one zone. Each lasts until the next start."""

    usual: int  # about how long a period is
    block: int  # how much time is worth working out at once

    def __init__(self, zone: Zone, usual: int) -> None:
        self.zone = zone
        self.usual = usual
        self.block = max(DAY, 64 * usual)

    def runs(self, first: int, stop: int) -> Iterator[Run]:
        """The periods that start in `[first, stop)`, in order."""
        for start, end in pairwise(self._starts_from(first)):
            if start >= stop:
                return
            yield start, end - start, 1

    def _starts_from(self, first: int) -> Iterator[int]:
        raise NotImplementedError


class _WallLength(Length):
    """Each start on the wall clock comes once: at its first pass if the clock repeats it, and after the gap if not."""

    def __init__(self, zone: Zone, unit: Unit) -> None:
        super().__init__(zone, unit.length)
        self._unit = unit

    def _starts_from(self, first: int) -> Iterator[int]:
        wall = self._unit.floor(self.zone.wall(first - 1))
        starts = (self.zone.reaches(self._unit.shift(wall, number)) for number in count())
        return (start for start, _ in groupby(starts) if start >= first)


class _SplitHours(_WallLength):
    """Hours, of which one that the clock repeats starts twice."""

    def _starts_from(self, first: int) -> Iterator[int]:
        walls = range(self._unit.floor(first - DAY), first + self.block + 2 * DAY, HOUR)
        starts = {start for wall in walls for start in self.zone.instants(wall) or [self.zone.reaches(wall)]}
        return (start for start in sorted(starts) if start >= first)


class _ShortLength(Length):
    """A period starts whenever the clock is whole lengths from midnight. They are counted, and never listed."""

    def __init__(self, zone: Zone, size: int) -> None:
        super().__init__(zone, size)
        self.block = 64 * DAY

    def runs(self, first: int, stop: int) -> Iterator[Run]:
        size = self.usual
        stretches = self.zone.stretches(first, stop + DAY)
        marks = [(start, end) for at, end, offset in stretches if (start := at + (-offset - at) % size) < end]
        for (start, end), (following, _) in pairwise([*marks, (stop + DAY, 0)]):
            if start < stop:
                last = start + (min(end, stop) - 1 - start) // size * size
                yield start, size, (last - start) // size
                yield last, size if last + size < end else following - last, 1


class _CronLength(Length):
    def __init__(self, cron: Cron) -> None:
        ticks = list(islice(cron.after(_SAMPLE), 9))
        super().__init__(cron.zone, (ticks[-1] - ticks[0]) // (len(ticks) - 1))
        self.block = min(self.block, 3650 * DAY)
        self._cron = cron

    def _starts_from(self, first: int) -> Iterator[int]:
        return self._cron.after(first - 1)


def length_of(spelled: str, zone: Zone, *, split_hours: bool) -> Length:
    """The length that `spell_length` spelled. `split_hours` makes two periods of an `hour` that the clock repeats."""
    if spelled == calendars.HOUR.name and split_hours:
        return _SplitHours(zone, calendars.HOUR)
    if spelled in NAMED:
        return _WallLength(zone, NAMED[spelled])
    if size := _size_of(spelled):
        return _ShortLength(zone, size) if size <= HOUR else _WallLength(zone, Unit(spelled, size))
    return _CronLength(Cron(spelled, zone))
