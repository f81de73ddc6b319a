"""The schedule `After(delay)`: a tick for each period, that long after its end."""

from collections.abc import Iterator

from partwise.catalog.documents import Document
from partwise.partitions.instants import ALWAYS
from partwise.partitions.matching.base import Dating
from partwise.partitions.period_keys import period_keys


class PeriodClock:
    """It answers the same questions about ticks as `CronSpec`."""

    has_partitions = True

    def __init__(self, schedule: Document) -> None:
        self.delay: int = schedule["delay"]
        self._period = period_keys(schedule["period"])
        self._calendar = self._period.calendar

    def ticks_from(self, instant: int) -> Iterator[int]:
        period = self._calendar.first_ending_after(instant - self.delay - 1)
        while True:
            yield period[1] + self.delay
            period = self._calendar.shift(period, 1)

    def latest_tick(self, now: int) -> int:
        return self._calendar.shift(self._calendar.first_ending_after(now - self.delay), -1)[1] + self.delay

    def first_tick(self, now: int, start_date: int | None, *, catch_up: bool, is_new: bool) -> int | None:
        """Find the tick of the first period that ends after `now` or, to catch up, of the first from `start_date`."""
        end = ALWAYS if start_date is None else self._calendar.first_starting_from(start_date)[1]
        if start_date is None or not catch_up:
            end = max(end, self._calendar.first_ending_after(now)[1])
        return end + self.delay

    def partitions_of(self, tick: int) -> tuple[list[str], Dating]:
        period = self._calendar.last_starting_before(tick - self.delay)
        return self._period.keys_of(period), Dating(period[0], *period, self._period.zone)

    def date_of(self, tick: int) -> int:
        return self._calendar.last_starting_before(tick - self.delay)[0]

    def tick_for(self, date: int) -> int:
        """Return the tick that runs the partition with this date."""
        return self._calendar.first_ending_after(date)[1] + self.delay
