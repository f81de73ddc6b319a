"""An hourly rollup of a Delta table that is partitioned by quarter of an hour. Needs the delta extra.

In an empty folder:

    python watch_delta.py          # the producer: writes an hour in which 09:30 has no trades
    partwise run watch_delta.py    # the watermark excuses 09:30, and the hour runs
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, write_deltalake

from partwise import Asset, DeltaWatcher, OnWatermark, asset

TABLE = "lake/trades"
QUARTER = timedelta(minutes=15)

watcher = DeltaWatcher(TABLE, key="{slot}", complete=OnWatermark("complete-through"))
trades = Asset("trades", period=QUARTER, watchers=[watcher])


# With catchup, hours that were complete before the watcher's first poll run too.
@asset(period="hour", schedule=trades, catchup=True)
def hourly_trades(context: Mapping[str, Any]) -> None:
    start, end = context["partition"].start, context["partition"].end
    rows = DeltaTable(TABLE).to_pyarrow_table(filters=[("slot", ">=", start), ("slot", "<", end)])
    print(f"{start:%H:%M}: {len(rows)} trades")


def produce() -> None:
    for minute in (0, 15, 45):
        slot = datetime(2026, 3, 10, 9, minute, tzinfo=UTC)
        watermark = CommitProperties(custom_metadata={"complete-through": (slot + QUARTER).isoformat()})
        rows = pa.table({"slot": [slot], "cents": [1250]})
        write_deltalake(TABLE, rows, partition_by=["slot"], mode="append", commit_properties=watermark)


if __name__ == "__main__":
    produce()
