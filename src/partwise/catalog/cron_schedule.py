"""A Dag's cron schedule: its ticks, and the partition that each tick runs."""

from collections.abc import Iterator
from datetime import UTC

from partwise.catalog.documents import Document
from partwise.partitions.bisection import first_second
from partwise.partitions.cron import Cron
from partwise.partitions.formats import TimeFormat
from partwise.partitions.instants import DAY, SECOND, from_wall, to_instant, to_wall
from partwise.partitions.intervals import Interval
from partwise.partitions.matching.base import Dating
from partwise.partitions.spans import Span
from partwise.partitions.zones import zone_of

_LONGEST_KEY = 2 * 366 * DAY  # a format that prints one key for longer than this names no time


class CronSpec:
    """A partition lasts from the first tick that prints as its key until the tick after the last one that does."""

    def __init__(self, schedule: Document) -> None:
        zone = zone_of(schedule["timezone"])
        every = schedule.get("every")
        self.cron = Interval(every, schedule["origin"], zone) if every else Cron(schedule["expression"], zone)
        self.format = TimeFormat(schedule["key_format"], "key_format") if "key_format" in schedule else None
        self.run_offset: int = schedule.get("run_offset", 0)
        self.run_immediately: bool | int = schedule.get("run_immediately", False)
        self.has_partitions = self.format is not None
        self._keeps_order = "past_from" in schedule

    def ticks_from(self, instant: int) -> Iterator[int]:
        return self.cron.after(instant - 1)

    def latest_tick(self, now: int) -> int:
        return next(self.cron.before(now + 1))

    def first_tick(self, now: int, start_date: int | None, *, catch_up: bool, is_new: bool) -> int | None:
        """Return the tick with which a Dag that is deployed `now` begins."""
        if start_date is not None and (catch_up or start_date > now):
            first = next(self.ticks_from(start_date), None)
            # Each partition waits for the one before, so even the one at `start_date` must get its tick.
            return self.tick_for(first) if first is not None and self._keeps_order else first
        latest = next(self.cron.before(now + 1), None) if is_new and self.run_immediately is not False else None
        if latest is not None and (self.run_immediately is True or now - latest <= self.run_immediately):
            return latest
        return next(self.cron.after(now), None)

    def date_of(self, tick: int) -> int:
        return self.cron.shift(tick, self.run_offset)

    def tick_for(self, date: int) -> int:
        """Return the tick that runs the partition with this date."""
        return self.cron.shift(date, -self.run_offset)

    def key_at(self, instant: int) -> str:
        assert self.format is not None
        return self.format.print(self.cron.zone.moment(instant))

    def partitions_of(self, tick: int) -> tuple[list[str], Dating]:
        """Return the key of the one partition that a tick runs, and where it lies in time."""
        named = self.date_of(tick)
        key = self.key_at(named)
        return [key], self._over_ticks(key, self.cron.zone.wall(named)) or self._until_next_tick(named)

    def dating(self, key: str) -> Dating:
        """Return where a key lies in time.

        One that no tick prints lasts from the time that it names until the next tick.
        """
        assert self.format is not None
        zone = self.cron.zone
        moment, _ = self.format.read_on_clock(key, zone)
        if dating := self._over_ticks(key, to_wall(moment)):
            return dating
        return self._until_next_tick(to_instant(moment) if moment.tzinfo else zone.reaches(to_wall(moment)))

    def _until_next_tick(self, instant: int) -> Dating:
        return Dating(instant, instant, next(self.cron.after(instant)), self.cron.zone)

    def _over_ticks(self, key: str, wall: int) -> Dating | None:
        """Return the time of the ticks around `wall` that print as `key`, or None if there are none."""
        ticked = [
            (first, end) for start, end in self._time_of(key, wall) if (first := next(self.cron.after(start - 1))) < end
        ]
        if not ticked:
            return None
        return Dating(ticked[0][0], ticked[0][0], next(self.cron.after(ticked[-1][1] - 1)), self.cron.zone)

    def _time_of(self, key: str, wall: int) -> list[Span]:
        """Return the time around `wall` that prints as `key`. It is in several pieces where the clock changes."""
        # Searched for, since strftime's directives differ between systems and a week may be cut short by the year.
        printed = self._print_wall(wall)
        first = first_second(lambda at: at > wall or self._print_wall(at) == printed, wall, _LONGEST_KEY)
        end = first_second(lambda at: at > wall and self._print_wall(at) != printed, wall, _LONGEST_KEY)
        if first is None or end is None:
            first = wall
            end = wall + SECOND
        zone = self.cron.zone
        stretches = (stretch for span in zone.spans(first, end) for stretch in zone.stretches(*span))
        return [(start, stop) for start, stop, _ in stretches if self.key_at(start) == key]

    def _print_wall(self, wall: int) -> str:
        assert self.format is not None
        return self.format.print(from_wall(wall).replace(tzinfo=UTC))
