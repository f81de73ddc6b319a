"""A Dag's cron schedule: its ticks, and the partition that each tick runs."""

from partwise.catalog.documents import Document
from partwise.partitions.cron import Cron
from partwise.partitions.formats import TimeFormat
from partwise.partitions.instants import to_instant, to_wall
from partwise.partitions.matching.base import Dating
from partwise.partitions.zones import zone_of


class CronSpec:
    def __init__(self, schedule: Document) -> None:
        self.cron = Cron(schedule["expression"], zone_of(schedule["timezone"]))
        self.format = TimeFormat(schedule["key_format"], "key_format") if "key_format" in schedule else None
        self.run_offset: int = schedule.get("run_offset", 0)
        self.run_immediately: bool | int = schedule.get("run_immediately", False)

    def key_at(self, instant: int) -> str:
        assert self.format is not None
        return self.format.print(self.cron.zone.moment(instant))

    def partition_of(self, tick: int) -> tuple[str, Dating]:
        date = self.cron.shift(tick, self.run_offset)
        return self.key_at(date), Dating(date, date, self.cron.shift(date, 1), self.cron.zone)

    def dating(self, key: str) -> Dating:
        assert self.format is not None
        moment, _ = self.format.read(key)
        named = to_instant(moment) if moment.tzinfo else self.cron.zone.reaches(to_wall(moment))
        ticks = self.cron.after(named - 1)
        if self.key_at(tick := next(ticks)) == key:
            return Dating(tick, tick, next(ticks), self.cron.zone)
        return Dating(named, named, tick, self.cron.zone)
