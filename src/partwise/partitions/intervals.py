"""The ticks of `schedule=timedelta(...)`."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import count

from partwise.errors import InvalidValue
from partwise.partitions.instants import SECOND, spoken
from partwise.partitions.zones import Zone


class Interval:
    """A tick at `origin` and each `length` of real time from it. It answers the same questions as `Cron`."""

    def __init__(self, length: int, origin: int, zone: Zone) -> None:
        if length < SECOND:
            raise InvalidValue(f"schedule must be a second or longer, not {timedelta(microseconds=length)}.")
        self.length = length
        self.origin = origin
        self.zone = zone
        self.expression = f"every {spoken(timedelta(microseconds=length))}"

    def after(self, instant: int) -> Iterator[int]:
        return count(instant - (instant - self.origin) % self.length + self.length, self.length)

    def before(self, instant: int) -> Iterator[int]:
        return count(instant - 1 - (instant - 1 - self.origin) % self.length, -self.length)

    def shift(self, tick: int, count: int) -> int:
        return tick + count * self.length
