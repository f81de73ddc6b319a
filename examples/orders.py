"""Five-minute order files, totalled by hour and by day. `partwise demo` runs this file.

To run it yourself, in an empty folder:  partwise run orders.py --trigger orders
"""

import csv
import random
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from partwise import Asset, PartitionAtRuntime, asset

DAY = datetime(2026, 10, 6)
FIVE_MINUTES = timedelta(minutes=5)
HELD_BACK = Path("held-back.txt")  # batches that the shop has not sent yet


@asset(period="5m", schedule=PartitionAtRuntime())
def orders(self: Asset, context: Mapping[str, Any], outlet_events: Any) -> None:
    """Write the batches that have come since the last run. Which ones those are is known only now."""
    held_back = HELD_BACK.read_text().split() if HELD_BACK.exists() else []
    run_id = context["dag_run"].run_id
    for key in ((DAY + number * FIVE_MINUTES).isoformat() for number in range(288)):
        # A file is named after the run that wrote it, so that a retry announces it again.
        written_by = {file.stem for file in batch_folder(key).glob("*.csv")}
        if key not in held_back and written_by <= {run_id}:
            write_batch(batch_folder(key) / f"{run_id}.csv", key)
            outlet_events[self].add_partitions(key)


@asset(period="hour", schedule=orders)
def hourly_totals(self: Asset, context: Mapping[str, Any], outlet_events: Any) -> None:
    """Runs once for each hour, when all twelve of its batches are there."""
    cents = [
        int(row["cents"])
        for event in context["triggering_asset_events"][orders]
        for file in batch_folder(event.partition_key).glob("*.csv")
        for row in csv.DictReader(file.read_text().splitlines())
    ]
    outlet_events[self].extra = report(context["partition_key"], len(cents), sum(cents))


@asset(period="day", schedule=hourly_totals)
def daily_totals(context: Mapping[str, Any]) -> None:
    """Runs once for each day, when all its hours have run."""
    hours = [event.extra for event in context["triggering_asset_events"][hourly_totals]]
    report(context["partition_key"], sum(hour["orders"] for hour in hours), sum(hour["cents"] for hour in hours))


def batch_folder(key: str) -> Path:
    return Path("orders", key.replace(":", ""))


def write_batch(file: Path, key: str) -> None:
    """Made-up orders, the same each time."""
    shop = random.Random(key)
    rows = [f"{key}-{number},{shop.randint(300, 12_000)}" for number in range(shop.randint(5, 40))]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(["order,cents", *rows, ""]))


def report(period: str, count: int, cents: int) -> dict[str, int]:
    print(f"{period}: {count:,} orders, ${cents / 100:,.2f}")
    return {"orders": count, "cents": cents}
