"""When the warnings of a table's watcher go."""

from datetime import timedelta

import pyarrow as pa
import pytest
from deltalake import CommitProperties, DeltaTable, write_deltalake

import partwise as pw
from partwise.service.watching import poll_once
from tests.support.iceberg import catalog_in
from tests.support.rig import Rig

RULE = pw.OnWatermark("through")


def rows(*hours):
    return pa.table({"hour": pa.array(hours, pa.int32()), "cents": range(len(hours))})


class Delta:
    def __init__(self, folder):
        self._path = folder / "table"
        self.watcher = pw.DeltaWatcher(self._path, key="{hour}", complete=RULE)

    def append(self, *hours, **info):
        write_deltalake(
            self._path, rows(*hours), mode="append", partition_by=["hour"], commit_properties=CommitProperties(info)
        )

    def delete(self, condition):
        DeltaTable(self._path).delete(condition)


class Iceberg:
    def __init__(self, folder):
        catalog, properties = catalog_in(folder)
        self._table = catalog.create_table("web.visits", rows(0).schema)
        with self._table.update_spec() as spec:
            spec.add_identity("hour")
        self.watcher = pw.IcebergWatcher("web.visits", key="{hour}", complete=RULE, properties=properties)
        self.delete = self._table.delete

    def append(self, *hours, **info):
        self._table.append(rows(*hours), info)


@pytest.fixture(params=[Delta, Iceberg])
def table(request, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def warning(table, tmp_path):
    """Lets time pass, polls, and gives the watcher's warning."""
    with Rig(tmp_path / "ledger.db", pw.Asset("visits", watchers=[table.watcher])) as sim:

        def warning(after=timedelta(minutes=1)):
            sim.advance(after)
            assert poll_once(sim.engine)
            return sim.call("assets")["items"][0]["watchers"][0]["warning"]

        yield warning


def test_that_of_null_values_goes_with_their_rows_or_after_a_week(table, warning):
    table.append(1, None)
    assert "has a null 'hour'" in warning()
    table.append(2)
    assert "has a null 'hour'" in warning()
    table.delete("hour IS NULL")
    assert warning() is None
    table.append(None)
    assert (bool(warning()), bool(warning(timedelta(days=6))), warning(timedelta(days=1))) == (True, True, None)


def test_that_of_a_bad_watermark_goes_with_the_next_good_one(table, warning):
    table.append(1, through="soon")
    assert "'through' was passed over" in warning()
    table.append(2)
    assert "'through' was passed over" in warning()
    table.append(3, through="2026-10-06T09:00:00Z")
    assert warning() is None
