import pytest

from tests.support.commands import python
from tests.support.runs import shared_server

SERVER_SIDE = ("sqlalchemy", "fastapi", "pydantic")


def command(*arguments):
    source = f"sys.argv[1:] = {list(arguments)!r}\nfrom partwise.cli.main import main\nmain()"
    return python(source, without=SERVER_SIDE)


@pytest.fixture
def server(tmp_path):
    with shared_server(tmp_path, "from partwise import Asset\norders = Asset('orders')", "--workers", 1) as started:
        yield started


def test_help_and_commands_through_a_server_need_no_server_library(server):
    assert "backfill" in command("--help").stdout
    assert command("emit", "orders", "k", "--server", server.url).stdout == "Stored 1 event.\n"
