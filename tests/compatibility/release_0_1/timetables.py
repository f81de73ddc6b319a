"""The definitions of timetables.sql, in which each Dag has since got a period. It stands at 2026-10-06T10:00Z."""

from datetime import UTC, datetime, timedelta

import partwise as pw

HALF_A_DAY, NEW_YORK = timedelta(hours=12), "America/New_York"
orders, regional, weeks = map(pw.Asset, ("orders", "regional", "weeks"))
by_day = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(timezone=NEW_YORK), window=pw.DayWindow(step=HALF_A_DAY))


def job(name, assets, mapper=None, overdue_after=None, **options):
    schedule = pw.PartitionedAssetTimetable(assets=assets, default_partition_mapper=mapper, overdue_after=overdue_after)
    return pw.asset(name=name, schedule=schedule, **options)(lambda: None)


nightly = pw.CronPartitionTimetable("0 6 * * *", timezone=NEW_YORK, run_offset=-1, key_format="%Y-%m-%d")
export = pw.asset(name="export", schedule=nightly)(lambda: None)
daily = job("daily", orders, by_day)
definitions = [
    export,
    daily,
    job("watched", export, overdue_after=HALF_A_DAY),
    job("dated", daily, start_date=datetime(2026, 10, 4, tzinfo=UTC)),
    job("joined", daily & export),
    job("by_region", regional, pw.ProductMapper(pw.IdentityMapper(), by_day)),
    job("spread", weeks, pw.FanOutMapper(upstream_mapper=pw.StartOfWeekMapper(), window=pw.WeekWindow())),
]
