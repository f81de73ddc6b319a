"""How long each web page takes, with a year of five-minute data."""

from statistics import median
from urllib.parse import quote

from bench import measures, workload
from bench.scaling import run, write_events
from bench.systems import Partwise

DEFINITIONS = """
from datetime import UTC, datetime, timedelta
from partwise import *

orders, five_minutes = Asset("orders"), timedelta(minutes=5)

def define(name, source, mapper, **options):
    schedule = PartitionedAssetTimetable(assets=source, default_partition_mapper=mapper)
    return asset(name=name, schedule=schedule, **options)(lambda: None)

by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(step=five_minutes))
hourly = define("hourly", orders, by_hour)
define("daily", hourly, RollupMapper(upstream_mapper=StartOfDayMapper(), window=DayWindow()))
define("weekly", orders, RollupMapper(upstream_mapper=StartOfWeekMapper(), window=WeekWindow(step=five_minutes)))
# A partition for every batch. Those before the last day are skipped, which keeps the set-up short.
batches = StartOfHourMapper(output_format="%Y-%m-%dT%H:%M")
day = DayWindow(step=five_minutes)
each = FanOutMapper(upstream_mapper=StartOfDayMapper(), window=day, downstream_mapper=batches)
define("each_batch", Asset("days"), each, start_date=datetime(2025, 12, 31, tzinfo=UTC))
"""

PAGES = {
    "Overview": "/",
    "A Dag of 8,760 partitions": "/dags/hourly",
    "A Dag of 105,120 partitions": "/dags/each_batch",
    "That Dag, filtered by a key that is not there": "/dags/each_batch?search=absent",
    "A partition of 12 slots": "/dags/hourly/partition?key=2025-01-01T00",
    "A partition of 2,016 slots": f"/dags/weekly/partition?key={quote('2025-01-20 (W04)')}",
    "A partition that waits for another": "/dags/daily/partition?key=2025-01-01",
    "Runs": "/runs",
    "A run": "/runs/1",
    "An asset of 105,099 events": "/asset?name=orders",
    "A backfill's preview of a month": "/dags/hourly/backfill?first=2025-03-01&last=2025-03-31&which=all",
}


def table(folder, repeats=15):
    batches = [
        key for number, key in enumerate(workload.spaced_keys("2025-01-01", 365 * 288, 5)) if number % 5_003 != 7
    ]
    days = workload.spaced_keys("2025-01-01", 365, 24 * 60)
    write_events(folder, [*(("orders", key) for key in batches), *(("days", key) for key in days)])
    run(folder, DEFINITIONS, "--events", "events.csv")
    server = Partwise("Partwise", folder, definitions=DEFINITIONS)
    server.start(server.is_healthy)
    try:
        client, rows = server.client(), [["Page", "Median", "Slowest"]]
        for name, path in PAGES.items():
            samples = [1000 * measures.seconds_of(client.call, path) for _ in range(repeats)]
            rows.append([name, f"{median(samples):.0f} ms", f"{max(samples):.0f} ms"])
        return rows
    finally:
        server.close()
