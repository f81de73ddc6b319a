"""What a server answers with ten times the partitions. Only a preview has ten times as many to count."""

import json
from contextlib import closing
from statistics import median

from bench import measures
from bench.systems import Partwise
from partwise.engine.core import Engine
from partwise.ledger.database import Database
from partwise.ledger.partitions import PartitionRow

PAGES = {"The overview": "/", "`/metrics`": "/metrics", "The page of another, tiny Dag": "/dags/each_item"}


def add_waiting(ledger_file, first, stop):
    """Rows alone, since a million partitions by events would take several minutes."""
    with closing(Database.at(ledger_file)) as database:
        for start in range(first, stop, 10_000):
            with Engine(database).write() as tx:
                dag_id = tx.registry.dag_ids["wide_total"]
                for number in range(start, start + 10_000):
                    row = PartitionRow(tx.ledger.counters.next_partition(), dag_id, f"{number:07}", 1, tx.now)
                    tx.ledger.partitions.add(row)


def preview_seconds(server, hours):
    first, *_, last = server.hours.take(hours)
    body = json.dumps({"dag": "hourly", "first": first, "last": last, "force": True})
    return measures.seconds_of(server.client().call, "/v1/backfills/preview", body)


def row(title, usual, larger):
    return [title, f"{1000 * usual:,.0f} ms", f"{1000 * larger:,.0f} ms", f"{larger / usual:.1f} times"]


def table(folder):
    server, seconds = Partwise("Partwise", folder), {title: [] for title in PAGES}
    server.start()
    try:
        for first, stop in ((0, 100_000), (100_000, 1_000_000)):
            add_waiting(folder / ".partwise/ledger.db", first, stop)
            for title, path in PAGES.items():
                seconds[title].append(median(measures.seconds_of(server.client().call, path) for _ in range(15)))
        previews = [preview_seconds(server, hours) for hours in (10_000, 100_000)]
    finally:
        server.close()
    return [
        ["Work", "Usual size", "Ten times that", "Time grew"],
        *(row(f"{title}: 100,000 and 1,000,000 partitions", *own) for title, own in seconds.items()),
        row("A backfill's preview: 10,000 and 100,000 partitions", *previews),
    ]
