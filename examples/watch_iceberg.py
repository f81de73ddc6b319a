"""An hourly rollup of an Iceberg table that is partitioned by hour.

Needs the iceberg extra, and pyiceberg[pyarrow,pyiceberg-core] to write the table. In an empty folder:

    python watch_iceberg.py          # the producer: writes into 09:00 and 10:00, and vouches for all before 10:15
    partwise run watch_iceberg.py    # 09:00 runs, and 10:00 waits
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog

from partwise import Asset, IcebergWatcher, OnWatermark, asset

CATALOG = {"uri": "sqlite:///catalog.db", "warehouse": Path("lake").absolute().as_uri()}
WATERMARK = "kafka.connect.valid-through-ts"

watcher = IcebergWatcher("web.visits", key="{ts_hour}", complete=OnWatermark(WATERMARK), properties=CATALOG)
visits = Asset("visits", period="hour", watchers=[watcher])


# With catchup, hours that were complete before the watcher's first poll run too.
@asset(period="hour", schedule=visits, catchup=True)
def hourly_visits(context: Mapping[str, Any]) -> None:
    start, end = context["partition"].start, context["partition"].end
    table = load_catalog("default", **CATALOG).load_table("web.visits")
    count = table.scan(f"ts >= '{start.isoformat()}' and ts < '{end.isoformat()}'").count()
    print(f"{start:%H:%M}: {count} visits")


def produce() -> None:
    catalog = load_catalog("default", **CATALOG)
    catalog.create_namespace("web")
    table = catalog.create_table("web.visits", pa.schema({"ts": pa.timestamp("us", "UTC"), "page": pa.string()}))
    table.update_spec().add_field("ts", "hour", "ts_hour").commit()
    for minutes in (5, 40, 75):
        moment = datetime(2026, 3, 10, 9, tzinfo=UTC) + timedelta(minutes=minutes)
        table.append(pa.table({"ts": [moment], "page": ["/"]}), snapshot_properties={WATERMARK: moment.isoformat()})


if __name__ == "__main__":
    produce()
