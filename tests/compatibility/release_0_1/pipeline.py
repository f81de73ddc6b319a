"""What ledger.sql was deployed with. It uses each kind of thing that is serialized."""

from datetime import UTC, datetime, timedelta

import partwise as pw

orders, loaded = pw.Asset("orders", "s3://lake/orders", writers=["a", "b"]), pw.Asset("loaded")
files = pw.Asset("files", watchers=[pw.DirectoryWatcher("files", key="{dt}", complete=pw.OnMarker())])


class Upper(pw.PartitionMapper):
    def to_downstream(self, key):
        return key.upper()


def reads(name, assets, mapper, **options):
    @pw.asset(name=name, schedule=pw.PartitionedAssetTimetable(assets, default_partition_mapper=mapper, **options))
    def count(context):
        print(context["partition_key"], sum(map(len, context["triggering_asset_events"].values())), "events")

    return count


@pw.asset(schedule=pw.PartitionAtRuntime())
def tenants(self, outlet_events):
    outlet_events[self].add_partitions(["acme", "bolt"])


thirds = pw.HourWindow(step=timedelta(minutes=20))
patient = pw.WaitForAll() | (pw.MinimumCount(2) & pw.After(timedelta(days=36_000)))
hourly = reads(
    "hourly", orders, pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=thirds, wait_policy=patient)
)
local = pw.StartOfDayMapper(timezone="America/New_York", input_timezone="UTC")
reads("daily", hourly, pw.RollupMapper(upstream_mapper=local, window=pw.DayWindow()), on_late=pw.MarkStale())
reads("gather", loaded, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=pw.RuntimeWindow(tenants)))
reads("upper", loaded | files, pw.ChainMapper(pw.AllowedKeyMapper(["acme", "bolt"]), Upper()))
regions = pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=pw.SegmentWindow(["eu", "us"]))
days = pw.FanOutMapper(upstream_mapper=pw.StartOfWeekMapper(), window=pw.WeekWindow(direction="backward"))
reads("spread", pw.Asset("weeks"), pw.ProductMapper(regions, days))

ticks = pw.CronPartitionTimetable("@daily", timezone="Europe/Berlin", run_offset=-1)
with pw.DAG("nightly", schedule=ticks, start_date=datetime(2200, 1, 1, tzinfo=UTC)):
    pw.task(task_id="second", retries=2)(lambda first: None)(pw.task(task_id="first")(lambda: 1)())
