"""A connection to PostgreSQL that sends several prepared statements in one round trip.

It calls libpq itself, since psycopg's cursor takes more time for each statement than PostgreSQL does.
"""

import re
import select
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.rows import TupleRow
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper

_MOST_PREPARED = 512


class PipelinedConnection(psycopg.Connection[TupleRow]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Psycopg would choose a number's type by its size, and that of all lists of numbers by the first that it sees.
        self.adapters.register_dumper(int, Int8Dumper)
        self.adapters.register_dumper(int, Int8BinaryDumper)
        self._converter = Transformer(self)
        self._statement_names: dict[tuple[str, Any], bytes] = {}  # by text and types

    def run_together(self, statements: Iterable[tuple[str, Sequence[Any]]]) -> PGresult:
        """Run statements in order, each with its values for `%s`. Return the last result, or raise the first error."""
        if len(self._statement_names) > _MOST_PREPARED:
            self.execute("DEALLOCATE ALL")
            self._statement_names.clear()
        return self._exchange([self._call_of(sql, values) for sql, values in statements])

    def rows_in(self, result: PGresult) -> list[TupleRow]:
        self._converter.set_pgresult(result)
        return self._converter.load_rows(0, result.ntuples, tuple)

    def _call_of(self, sql: str, values: Sequence[Any]) -> Callable[[], None]:
        """Return what sends a statement. It is prepared first, if it is new."""
        converted = self._converter.dump_sequence(values, [PyFormat.AUTO] * len(values))
        types = self._converter.types
        if (name := self._statement_names.get((sql, types))) is None:
            name = b"partwise_%d" % len(self._statement_names)
            self._exchange([partial(self.pgconn.send_prepare, name, _with_numbered_parameters(sql), types)])
            self._statement_names[sql, types] = name
        return partial(self.pgconn.send_query_prepared, name, converted, self._converter.formats)

    def _exchange(self, calls: list[Callable[[], None]]) -> PGresult:
        try:
            results = self._results_of(calls)
        except BaseException:
            self.pgconn.finish()  # answers may be under way, which the next statement would take for its own
            raise
        for result in results:
            _raise_if_failed(result)
        return results[-1]

    def _results_of(self, calls: list[Callable[[], None]]) -> list[PGresult]:
        libpq = self.pgconn
        libpq.enter_pipeline_mode()
        for send in calls:
            send()
        libpq.pipeline_sync()
        while libpq.flush():
            self._await_socket(select.POLLIN | select.POLLOUT)
        results = []
        for _ in calls:
            results.append(self._next_result())
            libpq.get_result()  # None, which ends each statement's results
        self._next_result()  # the answer to the sync
        libpq.exit_pipeline_mode()
        return results

    def _next_result(self) -> PGresult:
        while self.pgconn.is_busy():
            self._await_socket(select.POLLIN)
        if (result := self.pgconn.get_result()) is None:
            raise psycopg.OperationalError("the connection is lost")
        return result

    def _await_socket(self, events: int) -> None:
        watched = select.poll()
        watched.register(self.pgconn.socket, events)
        watched.poll()
        self.pgconn.consume_input()


def _raise_if_failed(result: PGresult) -> None:
    if result.status == ExecStatus.FATAL_ERROR:
        error = error_from_result(result)
        # An error with no code is libpq's own, about the connection.
        raise error if error.sqlstate else psycopg.OperationalError(str(error))


def _with_numbered_parameters(sql: str) -> bytes:
    numbers = count(1)
    return re.sub("%[s%]", lambda found: f"${next(numbers)}" if found[0] == "%s" else "%", sql).encode()
