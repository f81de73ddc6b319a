"""The definitions of every_state.sql, which has a partition in each state. Its clock stands at 2026-10-06T10:00Z."""

from datetime import timedelta

import partwise as pw

broken = set()
orders, tenants, loaded, approved = map(pw.Asset, ("orders", "tenants", "loaded", "approved"))
by_day = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.DayWindow(step=timedelta(hours=12)))
declared = pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=pw.RuntimeWindow(tenants))


def job(name, assets, mapper=None, **options):
    def body(context):
        assert (name, context["partition_key"]) not in broken

    schedule = pw.PartitionedAssetTimetable(assets=assets, default_partition_mapper=mapper, **options)
    return pw.asset(name=name, schedule=schedule)(body)


daily = job("daily", orders, by_day)
marked = job("marked", orders, by_day, on_late=pw.MarkStale())
definitions = [
    daily,
    marked,
    job("report", daily),
    job("below_marked", marked),
    job("publish", daily & approved),
    job("paused", orders, by_day),
    job("gather", loaded, declared),
]
