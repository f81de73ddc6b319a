"""Several statements in one round trip to PostgreSQL."""

import psycopg
import pytest

from partwise.ledger.dialects import pipelined_connection
from partwise.ledger.dialects.pipelined_connection import PipelinedConnection

ADD = "INSERT INTO notes VALUES (%s, %s)"


@pytest.fixture
def connection(postgres):
    with PipelinedConnection.connect(postgres.new_database(), autocommit=True, prepare_threshold=None) as opened:
        opened.execute("CREATE TABLE notes (id bigint PRIMARY KEY, note text)")
        yield opened


def rows(connection, sql, *values):
    return connection.rows_in(connection.run_together([(sql, values)]))


def test_values_stay_values(connection):
    notes = [(1, "100%s é $1 '"), (2**40, None)]
    connection.run_together([(ADD, note) for note in notes])
    assert rows(connection, "SELECT * FROM notes WHERE id = ANY(%s) ORDER BY id", [1, 2**40]) == notes
    assert rows(connection, "SELECT '%%s', %s, %s", b"\0", True) == [("%s", b"\0", True)]


def test_a_list_of_large_numbers_may_follow_one_of_small_numbers(connection):
    for numbers in ([], [1], [40_000], [-(2**62), 2]):
        assert rows(connection, "SELECT %s::bigint[]", numbers) == [(numbers,)]


def test_the_first_error_is_raised_and_the_connection_goes_on(connection):
    with pytest.raises(psycopg.errors.UniqueViolation):
        connection.run_together([("BEGIN", ()), (ADD, (1, "a")), (ADD, (1, "b")), ("COMMIT", ())])
    connection.rollback()
    with pytest.raises(psycopg.errors.UndefinedTable):
        rows(connection, "SELECT * FROM nothing")
    connection.run_together([(ADD, (2, "c"))])
    assert rows(connection, "SELECT * FROM notes") == [(2, "c")]


def test_more_than_the_sockets_hold_goes_both_ways(connection):
    text = "x" * 100_000
    last = connection.run_together([("SELECT %s::text", [text])] * 300)
    assert connection.rows_in(last) == [(text,)]


def test_prepared_statements_do_not_pile_up(connection, monkeypatch):
    monkeypatch.setattr(pipelined_connection, "_MOST_PREPARED", 3)
    assert [rows(connection, f"SELECT {number}") for number in range(10)] == [[(number,)] for number in range(10)]
    assert rows(connection, "SELECT count(*) <= 4 FROM pg_prepared_statements") == [(True,)]


def test_a_session_that_is_ended_is_an_outage(connection):
    with pytest.raises(psycopg.OperationalError):
        connection.run_together([("SELECT pg_terminate_backend(pg_backend_pid())", ()), ("SELECT 1", ())])
    assert connection.closed
