"""The pages of a graph with periods."""

import re

import pytest

from tests.support.pages import text_of
from tests.support.runs import shared_server
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

PIPELINE = """
    from datetime import datetime, timedelta
    from partwise import *

    rates, customers = Asset("rates", period="day"), Asset("customers")
    usage = Asset("usage", period=Period("day", by=True))
    WORKING_DAY = Period("day", skip=["sat", "sun"], by=["eu", "us"])

    @asset(period="day", schedule=Asset("sales", period="day").last(2), start_date=datetime(2026, 10, 1),
           depends_on_past=True)
    def balance(): pass

    @asset(period=Period("day", by=True), schedule=customers.latest() & rates & usage)
    def bill(): pass

    @asset(period=WORKING_DAY, schedule=After(timedelta(hours=2)))
    def export(): pass

    @asset(period="day", schedule=After(timedelta(hours=2)))
    def nightly(): pass

    @asset(schedule=PartitionedAssetTimetable(rates))
    def copy(): pass
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory.mktemp("periods"), PIPELINE) as started:
        yield started


def test_the_overview_says_each_schedule(server):
    page = text_of(server, "/")
    assert "balance each day: sales.last(2), in order" in page and "copy on rates" in page


def test_an_empty_dag_names_an_input_that_opens_partitions(server):
    assert "The first event of usage opens one" in text_of(server, "/dags/bill")


def test_a_dag_shows_its_period_and_asks_for_a_key_only_if_a_trigger_needs_one(server):
    assert "day; skips sat, sun; by eu, us" in text_of(server, "/dags/export")
    fields = (
        re.search(r'<input name="key"[^>]*>', server.http.get(f"/dags/{dag}").text) for dag in ("export", "nightly")
    )
    assert ["required" in each[0] for each in fields] == [True, False]


def test_a_run_shows_what_it_read_from_its_past(server):
    server.send("sales", ["2026-09-30", "2026-10-01", "2026-10-02"])
    wait_for(lambda: len(server.runs("balance", state="success")) == 2)
    assert "Read from balance 1 event" in text_of(server, f"/runs/{server.runs('balance')[1]['id']}")
    assert "Its previous partition 1 received" in text_of(server, "/dags/balance/partition", key="2026-10-02")
