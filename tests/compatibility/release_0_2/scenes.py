"""The definitions of ledger.sql, and what was done to them. Its clock stands at 2026-10-06T10:20Z."""

from datetime import timedelta

import partwise as pw

LATER = timedelta(minutes=5)
raw, hours = pw.Asset("raw", period="hour"), pw.Asset("hours", period="hour")
rows, sales, middle, eu, us, orders, old, files, moved = (
    pw.Asset(name, period="day") for name in ("rows", "sales", "middle", "eu", "us", "orders", "old", "files", "moved")
)
days_of = {}  # by hour: the days that it has rows of, if not its own
broken = set()


class Prefixed(pw.PartitionMapper):
    def to_downstream(self, key):
        return f"day-{key}"


def job(name, schedule, outlet=None, body=None, period="day", **options):
    def run(context):
        assert (name, context["partition_key"]) not in broken
        if body:
            body(context, context["outlet_events"][outlet])

    with pw.DAG(name, schedule=schedule, period=period, **options) as dag:
        pw.task(task_id="run", outlets=[outlet] if outlet else [])(run)()
    return dag


def split(context, outlet):
    outlet.add_partitions(days_of.get(context["partition_key"], context["partition_key"][:10]))


def forward(context, outlet):
    outlet.add_partitions(event.partition_key for event in context["triggering_asset_events"][orders])


def same_version(context, outlet):
    outlet.version = "same"


clean = pw.Asset("clean", period="day")
stable = [
    job("split", raw, rows, split, period="hour", on_late=pw.MarkStale()),
    job("total", rows),
    job("load_eu", eu, sales),
    job("load_us", us, sales),
    job("revenue", sales),
    job("forward", orders, middle, forward, period=None),
    job("below_forward", middle),
    job("clean", orders, clean, same_version),
    job("below_clean", clean),
    job("by_deadline", hours.wait(pw.WaitForAll() | pw.After(timedelta(hours=1)))),
    job("archive", old),
    job("below_moved", moved),
    files,
]
before = [
    *stable,
    job("custom", pw.PartitionedAssetTimetable(files, default_partition_mapper=Prefixed()), period=None),
    job("former", eu, moved),
]
definitions = [
    *stable,
    job("custom", pw.PartitionedAssetTimetable(pw.Asset("other")), period=None),
    job("present", eu, moved),
]


def play(sim):
    """Start with the definitions `before`, at 2026-10-06T10:00Z."""
    sim.emit(old, "2026-09-01", id="first")
    sim.advance(LATER)
    sim.prune(keep_days=0)
    for hour in ("2026-10-04T01", "2026-10-04T02", "2026-10-05T01", "2026-10-05T02"):
        sim.emit(raw, hour)
    broken.add(("load_us", "2026-10-05"))
    for asset in (eu, us, orders, files):
        for day in ("2026-10-04", "2026-10-05"):
            sim.emit(asset, day)
    sim.waive("archive", "2026-10-02")
    sim.emit(old, "2026-10-02")
    sim.retract(old, "2026-10-02")
    sim.emit(hours, start="2026-10-06T00:00Z", end="2026-10-06T04:00Z")
    sim.emit(hours, start="2026-10-05T00:00Z", end="2026-10-05T20:00Z")
    sim.trigger("by_deadline", "2026-10-05", force=True)
    sim.emit(hours, complete_through="2026-10-06T00:00Z")
    sim.advance(LATER)
    days_of["2026-10-05T01"] = ["2026-10-03"]
    sim.rerun("split", "2026-10-05T01")
    sim.deploy(*definitions)
    sim.backfill("present", "2026-10-04", "2026-10-05")
    sim.advance(2 * LATER)
