"""Totals each hour of orders when a producer, which knows nothing of Partwise, has marked its four quarters.

In an empty folder:

    mkdir orders
    partwise run watch_folders.py    # the first poll: what is there already is history
    python watch_folders.py          # the producer
    partwise run watch_folders.py    # 09:00 runs, and 10:00 waits for three more quarters
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from partwise import Asset, DirectoryWatcher, OnMarker, asset

watcher = DirectoryWatcher("orders", key="{dt}T{hour:02}:{minute:02}:00", complete=OnMarker("_SUCCESS"))
orders = Asset("orders", period="15m", watchers=[watcher])


@asset(period="hour", schedule=orders)
def hourly_cents(context: Mapping[str, Any]) -> None:
    folders = {Path(event.extra["path"]) for event in context["triggering_asset_events"][orders]}
    cents = sum(int(line) for folder in folders for file in folder.glob("*.csv") for line in file.read_text().split())
    Path(f"total-{context['partition_key']}.txt").write_text(f"{cents}\n")


if __name__ == "__main__":
    for hour, minute in [(9, 0), (9, 15), (9, 30), (9, 45), (10, 0)]:
        folder = Path(f"orders/dt=2026-03-10/hour={hour}/minute={minute}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "part-0.csv").write_text("1200\n300\n")
        (folder / "_SUCCESS").touch()
