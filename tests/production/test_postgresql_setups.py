"""PostgreSQL as it is really set up: with timeouts, narrow roles, several hosts and poolers."""

import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from partwise.errors import InvalidValue
from partwise.ledger.database import Database
from tests.support.services import free_port, program, wait_for, wait_until_listening

pytestmark = pytest.mark.slow

SESSIONS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'partwise'"


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def works(url):
    with closing(Database.at(url)) as database:
        database.announce(7)
        with database.write() as ledger:
            ledger.counters.changes += 1
        return database.schedulers() == {7}


def test_idle_sessions_are_not_cut_and_a_cut_one_is_not_noticed(postgres):
    url = postgres.new_database()
    execute(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET idle_session_timeout = '300ms'")
    with closing(Database.at(url)) as database:
        database.announce(7)
        database.schedulers()
        with psycopg.connect(url, autocommit=True, application_name="other") as other:
            gone = f"SELECT pid FROM pg_stat_activity WHERE pid = {other.info.backend_pid}"
            wait_for(lambda: not execute(url, gone))
        assert database.schedulers() == {7}
        assert execute(url, f"SELECT pg_terminate_backend(pid) {SESSIONS}")
        wait_for(lambda: not execute(url, f"SELECT pid {SESSIONS}"))
        with database.write() as ledger:
            ledger.counters.changes += 1
        assert database.schedulers() == {7}


def test_a_role_that_cannot_create_tables_is_told_the_grant(postgres):
    url = postgres.new_database()
    execute(url, 'REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE "Narrow" LOGIN')
    narrow = url.replace("partwise@", "Narrow@")
    with pytest.raises(InvalidValue, match="permission denied") as refusal:
        Database.at(narrow)
    execute(url, str(refusal.value).partition("run: ")[2].partition(";")[0])
    assert works(narrow)


@pytest.mark.parametrize(
    "form",
    ["partwise@127.0.0.1:{down},127.0.0.1:{up}/{name}", "partwise@/{name}?host=127.0.0.1,127.0.0.1&port={down},{up}"],
)
def test_of_several_hosts_the_one_that_is_up_is_used(postgres, form):
    name = postgres.new_database().rpartition("/")[2]
    assert works("postgresql://" + form.format(down=free_port(), up=postgres.port, name=name))


@contextmanager
def pgbouncer(postgres, mode):
    port, name = free_port(), postgres.new_database().rpartition("/")[2]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=partwise\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n"
        )
        user = ["--user", "postgres"] if os.geteuid() == 0 else []
        with subprocess.Popen([program("pgbouncer"), "--quiet", *user, "pgbouncer.ini"], cwd=folder) as process:
            try:
                wait_until_listening(process, port)
                yield f"postgresql://partwise@127.0.0.1:{port}/{name}"
            finally:
                process.kill()


def test_pgbouncer_works_in_session_mode(postgres):
    with pgbouncer(postgres, "session") as url:
        assert works(url)


def test_pgbouncer_in_transaction_mode_is_refused_at_the_start(postgres):
    with pgbouncer(postgres, "transaction") as url, pytest.raises(InvalidValue, match="pool_mode = session"):
        Database.at(url)
