import pytest

from tests.support.commands import python
from tests.support.runs import shared_server

SERVER_SIDE = ("sqlalchemy", "fastapi")


def command(*arguments):
    source = f"sys.argv[1:] = {list(arguments)!r}\nfrom partwise.cli.main import main\nmain()"
    return python(source, without=SERVER_SIDE)


@pytest.fixture
def server(tmp_path):
    with shared_server(tmp_path, "from partwise import Asset\norders = Asset('orders')", "--workers", 1) as started:
        yield started


def test_importing_the_commands_needs_no_pydantic():
    """Typer loads it later, to convert a command's arguments."""
    done = python("import partwise.cli.main", without=(*SERVER_SIDE, "pydantic"))
    assert done.returncode == 0, done.stderr


def test_help_and_commands_through_a_server_need_no_server_library(server):
    assert "backfill" in command("--help").stdout
    assert command("emit", "orders", "k", "--server", server.url).stdout == "Stored 1 event.\n"
