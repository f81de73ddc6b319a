import shutil
import time
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import PyArrowFile
from pyiceberg.transforms import DayTransform, HourTransform

from partwise import IcebergWatcher, OnWatermark
from partwise.watchers import iceberg
from partwise.watchers.source import WatcherError
from tests.support.commands import python
from tests.support.iceberg import catalog_in, compact
from tests.support.inventories import Memory, losses_in

MOMENT = datetime(2026, 3, 10, 9, 5, tzinfo=UTC)


def rows(*hours):
    return pa.table({"hour": pa.array(hours, pa.int32()), "cents": range(len(hours))})


class Lake(Memory):
    """A real table, and a reader that starts afresh from its stored cursor at each poll."""

    def __init__(self, folder):
        self.catalog, self.properties = catalog_in(folder)
        super().__init__()

    def create(self, schema=None, fields=(("hour", "identity", "hour"),), version=2):
        properties = {"format-version": str(version)}
        self.table = self.catalog.create_table("web.visits", schema or rows(0).schema, properties=properties)
        with self.table.update_spec() as spec:
            for field in fields:
                spec.add_field(*field)

    def write(self, *hours, through=None, **options):
        self.table.append(rows(*hours), {"through": through} if through else {}, **options)
        return self.table.current_snapshot().snapshot_id

    def expire(self, *snapshots):
        self.table.maintenance.expire_snapshots().by_ids(list(snapshots)).commit()

    def roll_back(self, snapshot):
        self.table.manage_snapshots().rollback_to_snapshot(snapshot).commit()

    @property
    def document(self):
        rule = OnWatermark("through")
        return IcebergWatcher("web.visits", key="{hour}", complete=rule, properties=self.properties).serialize()

    def poll(self):
        self.found = self.ask(iceberg.IcebergSource(self.document), time.time_ns() // 1000)
        return [dict(change.values) for change in self.found.changes + losses_in(self.found)]

    def hours(self):
        return sorted(values["hour"] for values in self.poll())

    def hours_to_the_end(self):
        hours, self.warning = self.hours(), self.found.warning
        while self.found.more:
            hours += self.hours()
        return sorted(hours)


@pytest.fixture
def empty(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def lake(empty):
    empty.create()
    return empty


@pytest.mark.parametrize("version", [1, 2])
def test_appends_overwrites_and_deletes_are_changes_and_compaction_is_not(empty, version):
    lake = empty
    lake.create(version=version)
    assert lake.hours() == []
    lake.write(1, 2, 3, 3)
    assert lake.hours() == [1, 2, 3]
    snapshot = lake.write(1)
    assert lake.hours() == [1]
    assert lake.found.changes[0].extra == {"snapshot_id": str(snapshot)}
    compact(lake.table)
    assert lake.hours() == []
    lake.table.overwrite(rows(2), "hour = 2")
    assert lake.hours() == [2]
    lake.table.delete("cents = 3")
    assert lake.hours() == [3]
    lake.table.delete("hour = 1")
    assert (lake.hours(), lake.found.warning) == ([1], None)
    lake.cursor, lake.records = None, {}
    assert lake.hours() == [2, 3]


def test_merged_manifests_and_other_branches_add_no_changes(lake):
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"}
    lake.table.transaction().set_properties(merging).commit_transaction()
    first = lake.write(1)
    lake.poll()
    lake.table.manage_snapshots().create_branch(first, "audit").commit()
    lake.write(8, branch="audit")
    lake.write(2)
    assert len(lake.table.current_snapshot().manifests(lake.table.io)) == 1
    assert lake.hours() == [2]


def test_times_print_as_iso_8601(empty):
    columns = {
        "hourly": (MOMENT, "hour", "2026-03-10T09:00:00Z"),
        "wall": (MOMENT.replace(tzinfo=None), "hour", "2026-03-10T09:00:00"),
        "daily": (MOMENT, "day", "2026-03-10"),
        "monthly": (MOMENT, "month", "2026-03"),
        "yearly": (MOMENT, "year", "2026"),
        "exact": (MOMENT, "identity", "2026-03-10T09:05:00Z"),
        "dated": (date(2026, 3, 10), "identity", "2026-03-10"),
        "bucketed": (MOMENT, "bucket[1]", 0),
        "text": ("a b/%3A", "identity", "a b/%3A"),
        "flag": (True, "identity", "true"),
    }
    data = pa.table({name: [value, None] for name, (value, _, _) in columns.items()})
    empty.create(data.schema, [(name, transform, f"{name}_p") for name, (_, transform, _) in columns.items()])
    empty.table.append(data)
    expected = {f"{name}_p": printed for name, (_, _, printed) in columns.items()}
    assert sorted(empty.poll(), key=lambda values: values["text_p"] is None) == [expected, dict.fromkeys(expected)]


def test_each_manifest_is_read_with_its_own_spec(empty):
    data = pa.table({"ts": [MOMENT]})
    empty.create(data.schema, [("ts", DayTransform(), "ts_day")])
    empty.poll()
    empty.table.append(data)
    empty.table.update_spec().remove_field("ts_day").add_field("ts", HourTransform(), "ts_hour").commit()
    empty.table.append(data)
    assert empty.poll() == [{"ts_day": "2026-03-10", "ts_hour": None}, {"ts_hour": "2026-03-10T09:00:00Z"}]


def test_the_watermark_is_the_named_property_and_keeps_to_its_batch(lake, monkeypatch):
    monkeypatch.setattr(iceberg, "COMMITS_PER_POLL", 2)
    lake.write(1, through="2026-03-10T01:00Z")
    lake.write(2, through="2026-03-10T02:00Z")
    lake.write(3)
    assert (lake.hours(), lake.found.more, lake.found.watermark[0]) == ([1, 2, 3], False, "2026-03-10T02:00Z")
    lake.write(4)
    lake.write(5)
    lake.write(6, through="2026-03-10T06:00Z")
    assert (lake.hours(), lake.found.more, lake.found.watermark) == ([4, 5], True, None)
    assert (lake.hours(), lake.found.more, lake.found.watermark[0]) == ([6], False, "2026-03-10T06:00Z")


@pytest.mark.parametrize("expired", [False, True])
def test_a_rollback_changes_the_partitions_that_it_undoes(lake, expired):
    kept = lake.write(1)
    undone = lake.write(2)
    lake.poll()
    lake.roll_back(kept)
    lake.write(3)
    if expired:
        lake.expire(undone)
    assert lake.hours_to_the_end() == [2, 3]
    assert "rolled back" in lake.warning
    lake.write(4)
    assert (lake.hours(), lake.found.warning) == ([4], None)


def test_the_cursors_own_snapshot_may_expire(lake):
    seen = lake.write(1)
    lake.poll()
    lake.write(2)
    lake.expire(seen)
    assert (lake.hours(), lake.found.warning) == ([2], None)


@pytest.mark.parametrize(("version", "compacted"), [(1, False), (2, False), (2, True)])
def test_snapshots_that_expire_unread_skip_nothing_and_repeat_nothing(empty, version, compacted):
    lake = empty
    lake.create(version=version)
    seen = lake.write(1)
    lake.poll()
    unread = [lake.write(2), lake.write(3)]
    if compacted:
        compact(lake.table)
    lake.write(4, through="2026-03-10T04:00Z")
    lake.expire(seen, *unread)
    assert (lake.hours_to_the_end(), lake.found.watermark[0]) == ([2, 3, 4], "2026-03-10T04:00Z")
    assert "expired snapshots" in lake.warning
    assert lake.hours() == []


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_gap_hides_no_deletion_that_the_table_has_forgotten(lake, is_kept):
    seen = lake.write(1, 2)
    lake.poll()
    lake.table.delete("hour = 1")
    unread = [lake.table.current_snapshot().snapshot_id, lake.write(3)]
    lake.write(4)
    lake.expire(*unread, *([] if is_kept else [seen]))
    assert lake.hours_to_the_end() == [1, 3, 4]
    assert lake.hours() == []


def test_a_recreated_table_is_read_from_its_start(lake):
    lake.write(1)
    lake.poll()
    lake.catalog.drop_table("web.visits")
    with pytest.raises(WatcherError, match=r"has no table 'web\.visits'.*create it"):
        lake.poll()
    lake.create()
    lake.write(2)
    assert lake.hours() == [1, 2]
    assert "recreated" in lake.found.warning


def test_an_idle_poll_opens_no_file_whatever_the_history(lake, monkeypatch):
    opened, open_file = [], PyArrowFile.open
    monkeypatch.setattr(PyArrowFile, "open", lambda file, **how: opened.append(file) or open_file(file, **how))
    lake.poll()
    for commits in (1, 10):
        for hour in range(commits):
            lake.write(hour)
        lake.poll()
        lake.write(0)
        opened.clear()
        assert (lake.hours(), len(opened)) == ([0], 3)  # the metadata, the manifest list and one manifest
        opened.clear()
        assert (lake.hours(), opened) == ([], [])


def test_an_idle_poll_of_a_glue_catalog_opens_no_file(empty, tmp_path, aws_url):
    empty.properties = {
        "type": "glue",
        "warehouse": tmp_path.as_uri(),
        "glue.endpoint": aws_url,
        "glue.region": "us-east-1",
        "glue.access-key-id": "testing",
        "glue.secret-access-key": "testing",
    }
    empty.catalog = load_catalog("default", **empty.properties)
    empty.catalog.create_namespace("web")
    empty.create()
    empty.poll()
    empty.write(1)
    assert empty.hours() == [1]
    shutil.rmtree(tmp_path / "web.db")
    assert empty.hours() == []


def test_an_unpartitioned_table_or_an_unknown_catalog_is_named_with_the_fix(empty):
    empty.create(fields=())
    with pytest.raises(WatcherError, match=r"not partitioned.*Partition it"):
        empty.poll()
    with pytest.raises(WatcherError, match=r"'nowhere' is not set up.*properties="):
        iceberg.IcebergSource({**empty.document, "catalog": "nowhere", "options": {}})


def test_a_missing_extra_is_named():
    assert "needs the iceberg extra" in python("import partwise.watchers.iceberg", without=["pyiceberg"]).stderr


def test_a_local_table_is_read_without_pyarrow(lake):
    lake.write(7)
    source = f"iceberg.IcebergSource({lake.document!r})"
    code = f"from partwise.watchers import iceberg; print({source}.poll(None, 0, lambda _: {{}}).changes)"
    done = python(code, without=["pyarrow", "pyiceberg_core"])
    assert "{'hour': 7}" in done.stdout, done.stderr


@pytest.mark.parametrize("meanwhile", ["nothing", "a write", "a gap", "a rollback"])
def test_a_cursor_from_before_inventories_repeats_nothing(lake, meanwhile):
    first, seen = lake.write(1), lake.write(2)
    lake.poll()
    del lake.cursor["before"], lake.cursor["names"]
    lake.cursor["recent"], lake.records = [[{"hour": 2}, lake.cursor["at"]]], {}
    if meanwhile == "a rollback":
        lake.roll_back(first)
        lake.expire(seen)
    elif meanwhile != "nothing":
        unread = lake.write(3)
        lake.write(4)
        if meanwhile == "a gap":
            lake.expire(first, seen, unread)
    assert lake.hours_to_the_end() == {"nothing": [], "a rollback": [2]}.get(meanwhile, [3, 4])
    lake.table.delete("hour = 1")
    assert lake.hours() == [1]


def test_a_renamed_field_repeats_nothing_and_renames_the_inventory(lake):
    lake.write(1, 2)
    lake.poll()
    lake.table.update_spec().rename_field("hour", "slot").commit()
    assert (lake.poll(), lake.poll()) == ([], [])
    assert sorted(record["values"]["slot"] for record in lake.records.values()) == [1, 2]
