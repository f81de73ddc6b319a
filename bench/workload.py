"""The definitions and the keys that both systems are given."""

from datetime import datetime, timedelta

NAMES = "DAG, Asset, HourWindow, PartitionedAssetTimetable, RollupMapper, StartOfHourMapper, task"

DEFINITIONS = f"""
import time
from pathlib import Path
from {{package}} import {NAMES}

by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow())

with DAG("hourly", schedule=PartitionedAssetTimetable(assets=Asset("minutes"), default_partition_mapper=by_hour)):
    @task
    def note_start(dag_run=None):
        started = time.time()
        Path({{marks!r}}, dag_run.partition_key).write_text(repr(started))
    note_start()

with DAG("each_item", schedule=PartitionedAssetTimetable(assets=Asset("items"))):
    @task
    def nothing():
        pass
    nothing()
"""

# Airflow's windows have no step.
WINDOW_SIZES = """
from datetime import timedelta
from partwise import StartOfWeekMapper, WeekWindow, asset

for name, period, window in [
    ("narrow", StartOfHourMapper(), HourWindow(step=timedelta(minutes=5))),
    ("wide", StartOfWeekMapper(), WeekWindow(step=timedelta(minutes=1))),
]:
    mapper = RollupMapper(upstream_mapper=period, window=window)
    schedule = PartitionedAssetTimetable(assets=Asset(name), default_partition_mapper=mapper)
    asset(name=f"{name}_total", schedule=schedule)(lambda: None)
"""


class Hours:
    """Hands out hours that nothing has used yet, so that no measurement meets another's partitions."""

    def __init__(self):
        self._next = datetime(2000, 1, 1)

    def take(self, count):
        taken = [f"{self._next + timedelta(hours=number):%Y-%m-%dT%H}" for number in range(count)]
        self._next += timedelta(hours=count)
        return taken

    def unfinished(self, count, minutes=59):
        """Keys that leave each of their hours short of complete."""
        return minute_keys(self.take(-(-count // minutes)), minutes)[:count]


def minute_keys(hours, minutes):
    return [f"{hour}:{minute:02}:00" for hour in hours for minute in range(minutes)]


def spaced_keys(first, count, minutes):
    return [(datetime.fromisoformat(first) + timedelta(minutes=minutes * n)).isoformat() for n in range(count)]
