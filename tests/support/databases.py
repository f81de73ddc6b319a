"""A ledger's database, reached from outside the product."""

import sqlite3
from contextlib import closing, contextmanager

from sqlalchemy import Boolean, MetaData, create_engine
from sqlalchemy.pool import NullPool

from partwise.ledger.migrate import run_migrations


@contextmanager
def connect(url):
    with create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin() as connection:
        yield connection


def restore(connection, dump_file, revision):
    """Put the rows of a SQLite dump into the tables of that schema revision, on either database. Returns the tables."""
    run_migrations(connection, None, revision)
    (tables := MetaData()).reflect(connection)
    with closing(sqlite3.connect(":memory:")) as dump:
        dump.executescript(dump_file.read_text())
        for table in tables.sorted_tables:
            cursor = dump.execute(f"SELECT * FROM {table.name}")
            names = [column[0] for column in cursor.description]
            flags = {name for name in names if isinstance(table.c[name].type, Boolean)}
            rows = [{n: bool(v) if n in flags else v for n, v in zip(names, row, strict=True)} for row in cursor]
            connection.execute(table.delete())
            if rows:
                connection.execute(table.insert(), rows)
    return tables.tables
