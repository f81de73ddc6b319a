"""CPU time for shapes of work in which each step could cost as much as all the steps before it."""

import gc
import time
from datetime import date, datetime, timedelta

from bench import report
from partwise import (
    DAG,
    Asset,
    FixedKeyMapper,
    PartitionAtRuntime,
    PartitionedAssetTimetable,
    Period,
    RollupMapper,
    RuntimeWindow,
    asset,
    task,
)
from partwise.operations import queries
from partwise.testing import Simulation

NOW = "2026-01-02T00:00Z"
DAY = "2026-01-01"


def send(sim, source, keys):
    sim._operations.emit([{"asset": source, "key": key} for key in keys])


def successes(sim, dag):
    status = sim._operations.call(queries.GetStatus())
    return next(own["partitions"]["success"] for own in status["dags"] if own["dag"] == dag)


def seconds_to_settle(sim, dag, count, action):
    """The CPU time of an action and of all that it sets off, after which `count` partitions of the Dag are built."""
    gc.collect()
    began = time.process_time()
    action()
    sim.advance(timedelta(hours=1))
    seconds = time.process_time() - began
    assert successes(sim, dag) == count
    return seconds


def latest_of_a_written_asset(tenants):
    """Each tenant's report becomes ready while all the tenants' profiles are queued."""
    by_tenant = Period("day", by=True)
    profiles = asset(name="profiles", period=by_tenant, schedule=Asset("signups", period=by_tenant))(lambda: None)
    reads = Asset("sales", period=by_tenant) & profiles.latest()
    keys = [f"tenant-{number}|{DAY}" for number in range(tenants)]
    with Simulation(profiles, asset(name="report", period=by_tenant, schedule=reads)(lambda: None), now=NOW) as sim:
        sim.emit("signups", f"first|{DAY}")
        return seconds_to_settle(
            sim, "report", tenants, lambda: [send(sim, each, keys) for each in ("signups", "sales")]
        )


def runtime_window(members):
    """The members come one by one."""
    keys = [f"tenant-{number}" for number in range(members)]

    @asset(schedule=PartitionAtRuntime())
    def tenants(self, outlet_events):
        outlet_events[self].add_partitions(keys)

    together = RollupMapper(upstream_mapper=FixedKeyMapper("all"), window=RuntimeWindow(tenants))
    schedule = PartitionedAssetTimetable(assets=Asset("exports"), default_partition_mapper=together)
    with Simulation(tenants, asset(name="billing", schedule=schedule)(lambda: None), now=NOW) as sim:
        sim.trigger("tenants")
        return seconds_to_settle(sim, "billing", 1, lambda: [sim.emit("exports", key) for key in keys])


def correction_of_the_past(days):
    """The first day is corrected, so each later one is rebuilt in turn."""
    keys = [str(date.fromisoformat(DAY) - timedelta(days=age)) for age in reversed(range(days))]
    options = {"period": "day", "start_date": datetime.fromisoformat(keys[0]), "depends_on_past": True}
    balance = asset(name="balance", schedule=Asset("bookings", period="day"), **options)(lambda: None)
    with Simulation(balance, now=NOW) as sim:
        seconds_to_settle(sim, "balance", days, lambda: send(sim, "bookings", keys))
        seconds = seconds_to_settle(sim, "balance", days, lambda: sim.emit("bookings", keys[0]))
        assert len(sim.runs("balance")) == 2 * days
        return seconds


def key_with_writers(writers):
    """Each writer's partition emits the one key that the reader's partition reads."""
    total = Asset("total")

    with DAG("add_part", schedule=PartitionedAssetTimetable(assets=Asset("parts"))) as add_part:
        task(lambda outlet_events: outlet_events[total].add_partitions("all"), task_id="add", outlets=[total])()

    reader = asset(name="report", schedule=PartitionedAssetTimetable(assets=total))(lambda: None)
    keys = [f"part-{number}" for number in range(writers)]
    with Simulation(add_part, reader, now=NOW) as sim:
        return seconds_to_settle(sim, "report", 1, lambda: send(sim, "parts", keys))


CASES = [
    ("`.latest()` on an asset that a Dag writes: {:,} and {:,} tenants", latest_of_a_written_asset, 200),
    ("A `RuntimeWindow` of {:,} and {:,} members", runtime_window, 1_000),
    ("A correction under `depends_on_past`, {:,} and {:,} days back", correction_of_the_past, 365),
    ("A key with {:,} and {:,} writers", key_with_writers, 1_000),
]


def table():
    yield "Work", "Usual size", "Ten times that", "CPU time grew", "Goal"
    for title, seconds_for, size in CASES:
        before, larger, after = map(seconds_for, (size, 10 * size, size))
        usual = (before + after) / 2
        yield title.format(size, 10 * size), f"{usual:.2f} s", f"{larger:.2f} s", *report.at_most(larger / usual, 12)
