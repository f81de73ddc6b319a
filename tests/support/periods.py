"""What the tests of periods share."""

from datetime import timedelta

import partwise as pw

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
BUSINESS_DAY = pw.Period("day", skip=["sat", "sun"])
BY_REGION, BY_ANY = pw.Period("day", by=["eu", "us"]), pw.Period("day", by=True)
SALES, RATES = pw.Asset("sales", period="day"), pw.Asset("rates", period="day")
TRADES, CUSTOMERS = pw.Asset("trades", period=BUSINESS_DAY), pw.Asset("customers")
USAGE = pw.Asset("usage", period=BY_ANY)


def october(*days):
    """Keys of October 2026, in which the 5th is a Monday. A `Rig` starts on the 6th, at 10:00."""
    return [f"2026-10-{day:02}" for day in days]


def states(sim, dag):
    return {each.key: each.state for each in sim.partitions(dag)}


class Reads(dict):
    """A task's body that notes, by partition, the keys of the events that its last run got from an asset."""

    def __init__(self, asset):
        self.asset = asset

    def __call__(self, context):
        events = context["triggering_asset_events"][self.asset]
        self[context["partition_key"]] = [event.extra.get("version", event.partition_key) for event in events]

    def __bool__(self):
        return True
