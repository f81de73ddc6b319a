"""PostgreSQL, through psycopg."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import structlog
from sqlalchemy import Engine, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from partwise import limits
from partwise.errors import InvalidValue, WriterBusy, needs_extra
from partwise.ledger.dialects.base import Backend
from partwise.ledger.dialects.pipelining import PipelinedSql
from partwise.ledger.dialects.urls import libpq_options
from partwise.ledger.dialects.watchdog import Watchdog

log = structlog.get_logger()

# A database whose machine has vanished must become an error, not a wait without end.
_PATIENCE = {
    "connect_timeout": limits.WRITER_WAIT_SECONDS,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_WRITER_LOCK = 0x70617274
_PRESENCE_LOCKS = 0x77697365

# Every statement has an index, and a plan made while a table was empty must not scan it once it is large.
# A connection rests for as long as nothing happens. PostgreSQL 13 has no `idle_session_timeout` to turn off.
_SETTINGS = """
    SET enable_seqscan = off; SET jit = off;
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'
"""
# The keepalives end the session of a server whose machine has vanished, and with it that server's locks.
_WRITER_SETTINGS = f"""
    SET lock_timeout = '{limits.WRITER_WAIT_SECONDS}s'; SET idle_in_transaction_session_timeout = '60s';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_SESSIONS_WITH_LOCK = """
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database() AND classid =
"""
# A session that waits for its client in the middle of a batch is `active`, so no timeout of PostgreSQL's ends it.
_HOLDER = f"""
    SELECT pid, application_name, coalesce(host(client_addr) || ':' || client_port, 'this machine'),
        wait_event_type = 'Client' AND state_change < now() - interval '{limits.FROZEN_WRITER_SECONDS}s'
    {_SESSIONS_WITH_LOCK} {_WRITER_LOCK}
"""
# The session of another role does not show when it last spoke.
_PRESENT = f"""
    SELECT objid::bigint {_SESSIONS_WITH_LOCK} {_PRESENCE_LOCKS}
    AND coalesce(state_change > clock_timestamp() - make_interval(secs => %s), true)
"""
_UPTIME = "SELECT extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())"


class PostgreSQL(Backend):
    begin_write = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITER_LOCK}, 0)"
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    sql = PipelinedSql

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise InvalidValue(needs_extra("PostgreSQL", "postgres")) from None
        from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

        from partwise.ledger.dialects.pipelined_connection import PipelinedConnection

        self._driver = psycopg
        self._connect = PipelinedConnection.connect
        self._options = {"application_name": "partwise", **_PATIENCE, **libpq_options(url)}
        self._watchdog = Watchdog(self._answers)
        self._knows_pooling = False
        self.dialect = PGDialect_psycopg(paramstyle="format")  # type: ignore[no-untyped-call]
        self.outages = (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.errors.ReadOnlySqlTransaction,
            psycopg.errors.IdleInTransactionSessionTimeout,
            OSError,
        )

    def connect(self, *, writer: bool) -> Any:
        connection = self._open()
        with self.watching(connection):
            if not self._knows_pooling:
                self._refuse_shared_sessions(connection)
            connection.execute(_SETTINGS)
            if writer:
                connection.execute(_WRITER_SETTINGS)
        return connection

    @contextmanager
    def migrating(self, connection: Any) -> Iterator[Engine]:
        try:
            yield create_engine("postgresql+psycopg://", connect_args=self._options, poolclass=NullPool)
        except DBAPIError as error:
            errors = self._driver.errors
            if isinstance(error.orig, (errors.InsufficientPrivilege, errors.InvalidSchemaName)):
                raise InvalidValue(_lacking_grant(connection, error.orig.diag.message_primary)) from None
            raise

    def watching(self, connection: Any) -> AbstractContextManager[None]:
        return self._watchdog.watching(connection)

    def begin(self, connection: Any, *, writes: bool) -> Any:
        try:
            return super().begin(connection, writes=writes)
        except self._driver.errors.LockNotAvailable:
            connection.rollback()
        holder = connection.execute(_HOLDER).fetchone()
        if holder is None or (holder[-1] and self._throw_off(connection, holder[0])):
            return super().begin(connection, writes=writes)
        raise WriterBusy(f"the session {holder[0]} of {holder[1]!r} from {holder[2]}")

    def erase_deleted(self, connection: Any) -> None:
        # These are small, so their readers wait only a moment. The server's own log of writes is beyond reach.
        connection.execute("VACUUM FULL files, assets, dags, former_inputs, warnings, watchers, dag_states")

    def is_cut(self, connection: Any) -> bool:
        return bool(connection.closed) and not self._watchdog.has_cut(connection)

    def announce(self, owner: int, connection: Any) -> None:
        connection.execute(f"SELECT pg_advisory_lock_shared({_PRESENCE_LOCKS}, {owner:d})")

    def renew_presence(self, connection: Any) -> None:
        connection.execute("SELECT")  # PostgreSQL notes when each session last spoke

    def present(self, cursor: Any, silence: float) -> set[int]:
        return {owner for (owner,) in cursor.execute(_PRESENT, [silence]).fetchall()}

    def uptime(self, cursor: Any) -> float:
        return float(cursor.execute(_UPTIME).fetchone()[0])

    def close(self) -> None:
        self._watchdog.close()

    def _open(self, **options: Any) -> Any:
        try:
            # If psycopg prepared statements too, it would drop all that are prepared at each rollback.
            return self._connect(
                autocommit=True, prepare_threshold=None, client_encoding="utf8", **self._options | options
            )
        except self._driver.ProgrammingError as error:
            raise InvalidValue(f"--db cannot be used: {str(error).strip()}. It takes libpq's options.") from None

    def _answers(self) -> bool:
        try:
            self._open(connect_timeout=3).close()
        except self._driver.Error as error:
            return not isinstance(error, self._driver.errors.ConnectionTimeout)  # a refusal is an answer
        return True

    def _throw_off(self, connection: Any, session: int) -> bool:
        """End the session of a frozen writer, which undoes its transaction. False if this role may not."""
        try:
            connection.execute("SELECT pg_terminate_backend(%s::integer)", [session])
        except self._driver.errors.InsufficientPrivilege:
            return False
        log.warning("ended the session of a frozen writer", session=session)
        return True

    def _refuse_shared_sessions(self, connection: Any) -> None:
        """Refuse a pooler that does not let two clients each keep a session of their own."""
        if _session_of(connection) != connection.info.backend_pid:
            with self._open() as other:
                first, second, second_again, first_again = map(_session_of, (connection, other, other, connection))
            if first == second or first != first_again or second != second_again:
                connection.close()
                raise InvalidValue(
                    "--db leads to a pooler that shares sessions, as PgBouncer does in transaction mode. Partwise "
                    "holds locks and settings for a session. Connect to PostgreSQL itself, or set pool_mode = session."
                )
        self._knows_pooling = True


def _session_of(connection: Any) -> int:
    return int(connection.execute("SELECT pg_backend_pid()").fetchone()[0])


def _lacking_grant(connection: Any, cause: str | None) -> str:
    query = "SELECT quote_ident(current_user), quote_ident(coalesce(current_schema(), 'public'))"
    role, schema = connection.execute(query).fetchone()
    return (
        f"The role {role} cannot set up Partwise's tables: {cause}. As the database's owner, run: "
        f"GRANT USAGE, CREATE ON SCHEMA {schema} TO {role}; "
        "If the tables are there, connect as the role that owns them."
    )
