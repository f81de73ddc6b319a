"""The two Dags of `bench.workload`, as Dagster's assets."""

import os
import time
from datetime import datetime
from pathlib import Path

import dagster as dg


def two_days(cron, key_format):
    start, end = (datetime(2000, 1, day).strftime(key_format) for day in (1, 3))
    return dg.TimeWindowPartitionsDefinition(start=start, end=end, cron_schedule=cron, fmt=key_format)


each_minute, each_hour = two_days("* * * * *", "%Y-%m-%dT%H:%M:%S"), two_days("0 * * * *", "%Y-%m-%dT%H")
item_keys = dg.StaticPartitionsDefinition([f"item-{sample}-{each}" for sample in (1, 2, 3) for each in range(50)])
minutes, items = dg.AssetSpec("minutes", partitions_def=each_minute), dg.AssetSpec("items", partitions_def=item_keys)
when_complete = dg.AutomationCondition.eager().without(dg.AutomationCondition.in_latest_time_window())


@dg.asset(deps=[minutes], partitions_def=each_hour, automation_condition=when_complete)
def hourly(context):
    started = time.time()
    Path(os.environ["MARKS"], context.partition_key).write_text(repr(started))


@dg.asset(deps=[items], partitions_def=item_keys, automation_condition=when_complete)
def each_item():
    pass


sensor = dg.AutomationConditionSensorDefinition("all", target="*", default_status=dg.DefaultSensorStatus.RUNNING)
definitions = dg.Definitions(assets=[minutes, items, hourly, each_item], sensors=[sensor])
