"""Three Dags in a row, for the tests of freshness: each shift of a day, the day, and a report on it."""

from datetime import timedelta

import partwise as pw
from tests.support.pipelines import days, keys_from, reader
from tests.support.scenes import ORDERS

SHIFT = timedelta(hours=8)
DAY, MIDDLE, SHIFTS = "2026-10-05", "2026-10-05T08", keys_from("2026-10-05", 3, SHIFT)


def failing_for(keys):
    """A task's body that raises while its key is in `keys`, which the test may change."""

    def body(context):
        if context["partition_key"] in keys:
            raise RuntimeError("the check failed")

    return body


def chain(broken=(), *, on_late=None, policy=None, daily_on_late=None, **hourly_options):
    body = failing_for(broken)
    hourly = reader("hourly", ORDERS, pw.StartOfHourMapper(), body=body, on_late=on_late, **hourly_options)
    daily = reader("daily", hourly, days(SHIFT, policy), on_late=daily_on_late)
    return hourly, daily, reader("report", daily)


def stale(sim, *dags):
    """The stale keys of each Dag that has some."""
    found = {
        dag: [each.key for each in sim.partitions(dag) if each.stale] for dag in dags or ("hourly", "daily", "report")
    }
    return {dag: keys for dag, keys in found.items() if keys}


def is_green(sim, dag, key):
    partition = sim.partition(dag, key)
    return partition.state == "success" and not (partition.stale or partition.partial)


def causes(sim, dag, key):
    return [(cause.kind, cause.asset, cause.key) for cause in sim.why(dag, key)]
