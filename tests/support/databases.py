"""A ledger's database, reached from outside the product."""

from contextlib import contextmanager

from sqlalchemy import create_engine
from sqlalchemy.pool import NullPool


@contextmanager
def connect(url):
    with create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin() as connection:
        yield connection
