"""How long opening takes for a ledger of release 0.1 with a million rows."""

from pathlib import Path

from sqlalchemy import Text, cast, func, literal, select, true

from bench import measures, report
from partwise.ledger.database import Database
from tests.support.databases import connect, restore
from tests.support.services import Postgres

DUMP = Path(__file__).parents[1] / "tests/compatibility/release_0_1/every_state.sql"
GROWING = ("partitions", "runs", "attempts", "events", "links")
IDS = ("id", "partition_id", "run_id", "event_id", "last_event")
UNIQUE_TEXTS = ("key", "name", "external_id")
COPIES = 3_500
ID_STEP = 1_000  # above any id in the dump


def fill(url):
    """Copies of a ledger that has partitions in each state. Returns the number of rows."""
    first = select(literal(1).label("number")).cte("copies", recursive=True)
    copies = first.union_all(select(first.c.number + 1).where(first.c.number < COPIES - 1))

    def copied(column):
        if column.name in IDS:
            return column + copies.c.number * ID_STEP
        return column + "#" + cast(copies.c.number, Text) if column.name in UNIQUE_TEXTS else column

    with connect(url) as connection:
        tables = restore(connection, DUMP, "0001")
        for table in map(tables.get, GROWING):
            rows = select(*map(copied, table.c)).select_from(table.join(copies, true()))
            connection.execute(table.insert().from_select(list(table.c), rows))
        connection.exec_driver_sql("ANALYZE")
        return sum(connection.scalar(select(func.count()).select_from(tables[name])) for name in GROWING)


def migrate(url):
    Database.at(url).close()


def table(folder):
    rows = [["Database", "Rows", "Time"]]
    with Postgres(durable=True) as postgres:
        urls = {report.SQLITE: f"sqlite:///{folder / 'old.db'}", report.POSTGRESQL: postgres.new_database()}
        for name, url in urls.items():
            rows.append([name, f"{fill(url):,}", f"{measures.seconds_of(migrate, url):.0f} s"])
    return rows
