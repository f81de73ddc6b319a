import re
import shutil
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from partwise.ledger.database import Database
from tests.support.commands import Project
from tests.support.rig import Rig
from tests.support.services import Postgres, Redis

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A test counts as marked `slow` if it starts commands or servers of its own, or PostgreSQL, or if its id matches.
SLOW_FIXTURES = {"project", "postgres"}
SLOW_CASES = (
    "*[[-]postgresql*",
    "tests/authoring/test_virtualenvs.py::*",
    "tests/commands/test_start_up.py::*",
    "tests/compatibility/*",
    "tests/engine/*[[-]replayed[]-]*",
    "tests/engine/*[[-]restarted[]-]*",
    "tests/execution/test_isolation.py::*",
    "tests/execution/test_workers.py::*",
    "tests/ledger/test_cost.py::*",
    "tests/model/test_state_machine.py::*",
    "tests/model/test_freshness.py::test_green_is_right_*[1-9]0]",
    "tests/model/test_freshness.py::test_it_fails_when_*",
    "tests/model/test_freshness.py::test_the_same_when_*",
    "tests/partitions/test_period_properties.py::test_a_span_*",
    "tests/projects/*",
    "tests/server/test_reloading.py::*",
    "tests/watchers/test_delta.py::*",
    "tests/watchers/test_iceberg.py::*",
    "tests/watchers/test_removals.py::*",
)

# Some tests run live, after a replay and after a restart. To keep CI short, PostgreSQL gets only the replay.
LEFT_OUT = re.compile(r"tests/engine/.*\[postgresql-(.*-)?(live|restarted)[]-]")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not LEFT_OUT.match(item.nodeid)]
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or any(fnmatchcase(item.nodeid, pattern) for pattern in SLOW_CASES):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'ledger.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "ledger.db"
    Database.at(path).close()
    return path


@pytest.fixture
def simulate(database_url, empty_ledger):
    """`simulate(*definitions, now=...)` gives a `Rig`, once on each database."""

    def start(*definitions, **options):
        scheme, _, file = database_url.partition(":///")
        if scheme == "sqlite" and not Path(file).exists():
            shutil.copy(empty_ledger, file)  # making the tables would take longer than most tests
        return stack.enter_context(Rig(database_url, *definitions, **options))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def project(request, tmp_path):
    """Fault tests run commands from several threads and beside kills, so there each gets a process."""
    with closing(Project(tmp_path, own_processes=bool(request.node.get_closest_marker("fault")))) as started:
        yield started


@pytest.fixture
def redis():
    with Redis() as broker:
        yield broker
