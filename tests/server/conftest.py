import pytest

from tests.support.runs import shared_server

PIPELINE = """
from datetime import timedelta
import partwise as pw

free = pw.Asset("free")
watched = pw.Asset("watched", watchers=[pw.DirectoryWatcher("drop", key="{n}", complete=pw.OnMarker())])
hours = pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=pw.HourWindow(step=timedelta(minutes=30)))

@pw.asset(schedule=pw.PartitionedAssetTimetable(assets=pw.Asset("orders"), default_partition_mapper=hours))
def hourly():
    print("totalled")

@pw.asset(schedule=pw.PartitionedAssetTimetable(assets=pw.Asset("names")))
def named():
    pass

by_region = pw.Period("hour", by=True)

@pw.asset(period=by_region, schedule=pw.Asset("sales", period=by_region))
def regional():
    pass

@pw.asset(schedule=None)
def by_hand():
    pass
"""


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    with shared_server(tmp_path_factory.mktemp("api"), PIPELINE, "--workers", 1) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("api")
    with shared_server(folder, PIPELINE, "--workers", 1, "--db", postgres.new_database()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def api(request):
    """A server on each database, shared by the tests. Each test uses keys of its own."""
    return request.getfixturevalue(f"{request.param}_server")
