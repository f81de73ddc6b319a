"""Data that leaves real folders and tables: what expires, what is retracted, and what is a correction."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import CommitProperties, DeltaTable, write_deltalake

import partwise as pw
from partwise.engine.actions import polls
from partwise.engine.ingest.watching import watchers_in
from partwise.errors import Conflict
from partwise.service.watching import poll_once
from partwise.watchers import rescanning
from tests.support.deletion_vectors import delete_rows
from tests.support.folders import write
from tests.support.iceberg import catalog_in
from tests.support.pipelines import periodic
from tests.support.rig import Rig

NOW = "2026-10-06T10:00Z"
DAYS = [f"2026-10-0{day}" for day in range(1, 6)]
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Scene:
    """A Dag that has run once for each partition of a watched asset."""

    def __init__(self, sim):
        self.sim = sim
        self.poll().forget_runs()

    def forget_runs(self):
        self._first_runs = len(self.sim.ran("total"))

    def poll(self, after=timedelta(minutes=1)):
        self.sim.advance(after)
        assert poll_once(self.sim.engine), self.sim.call("assets")
        self.sim.advance(timedelta(minutes=10))  # past the delay of a re-run
        return self

    def rescan(self):
        return self.poll(DAY)

    @property
    def outcome(self):
        """The keys that ran again, and those that are stale."""
        stale = [partition.key for partition in self.sim.partitions("total") if partition.stale]
        return sorted(self.sim.ran("total")[self._first_runs :]), sorted(stale)

    def has_expired(self, key):
        with pytest.raises(Conflict, match="has expired"):
            self.sim.rerun("total", key)
        return True


@pytest.fixture
def watch(tmp_path):
    rigs = []

    def watch(*watchers, period="day"):
        raw = pw.Asset("raw", period=period, watchers=list(watchers))
        rigs.append(Rig(tmp_path / "ledger.db", periodic("total", raw, period, catchup=True), now=NOW))
        return Scene(rigs[-1].__enter__())

    yield watch
    for rig in rigs:
        rig.__exit__(None, None, None)


# Tables


def rows(*days):
    """Each day has the customers a, b and c, at 01:00, 12:00 and 23:00."""
    times = [datetime.fromisoformat(day).replace(hour=hour, tzinfo=UTC) for day in days for hour in (1, 12, 23)]
    return pa.table({"dt": [f"{time:%F}" for time in times], "ts": times, "customer": list("abc" * len(days))})


class Delta:
    def __init__(self, folder):
        self.path = folder / "table"

    def watcher(self, rule):
        return pw.DeltaWatcher(self.path, key="{dt}", complete=rule)

    def append(self, data, **info):
        options = {"partition_by": ["dt"], "commit_properties": CommitProperties(info)}
        write_deltalake(self.path, data, mode="append", **options)

    def delete(self, condition):
        DeltaTable(self.path).delete(condition)


class Iceberg:
    def __init__(self, folder):
        catalog, self._properties = catalog_in(folder)
        self.table = catalog.create_table("web.visits", rows(DAYS[0]).schema)
        with self.table.update_spec() as spec:
            spec.add_identity("dt")
        self.delete = self.table.delete

    def watcher(self, rule):
        return pw.IcebergWatcher("web.visits", key="{dt}", complete=rule, properties=self._properties)

    def append(self, data, **info):
        self.table.append(data, info)


@pytest.fixture(params=[Delta, Iceberg])
def table(request, tmp_path):
    table = request.param(tmp_path)
    table.append(rows(*DAYS), through="2026-10-06T00:00:00Z")
    return table


@pytest.mark.parametrize(
    ("conditions", "rerun", "stale"),
    [
        (["dt < '2026-10-03'"], [], []),
        (["ts < '2026-10-03T06:00:00+00:00'", "ts < '2026-10-03T18:00:00+00:00'", "dt <= '2026-10-03'"], [], []),
        (["ts < '2026-10-01T06:00:00+00:00'"], [], []),
        (["dt = '2026-10-01' or dt = '2026-10-03'"], [], DAYS[2:3]),
        (["dt = '2026-10-05'"], [], DAYS[4:]),
        (["dt > '2026'"], [], DAYS),
        (["customer = 'a'"], DAYS, []),
        (["customer = 'b'"], DAYS, []),
        (["customer = 'b' and dt = '2026-10-01'"], DAYS[:1], []),
        (["ts < '2026-10-02T06:00:00+00:00'", "customer = 'c'"], DAYS[2:], DAYS[1:2]),
    ],
    ids=[
        "retention",
        "retention cuts a day",
        "retention cuts the first day",
        "the middle",
        "the newest",
        "everything",
        "each day's first customer",
        "a customer",
        "a customer of the oldest day",
        "a customer after retention",
    ],
)
def test_a_delete_in_a_table(watch, table, conditions, rerun, stale):
    scene = watch(table.watcher(pw.OnCommit()))
    for condition in conditions:
        table.delete(condition)
        scene.poll()
    assert scene.outcome == (rerun, stale)
    assert rerun or stale or scene.has_expired(DAYS[0])


def test_a_day_that_had_only_the_deleted_customer_has_not_expired(watch, table):
    table.append(rows("2026-09-30").slice(1, 1))
    scene = watch(table.watcher(pw.OnCommit()))
    table.delete("customer = 'b'")
    assert scene.poll().outcome == (DAYS, ["2026-09-30"])


def test_a_correction_that_retention_overtakes_leaves_its_day_stale(watch, table):
    scene = watch(table.watcher(pw.OnCommit()))
    table.append(rows(DAYS[0]))
    table.delete("dt < '2026-10-03'")
    assert scene.poll().outcome == ([], DAYS[:1])


@pytest.mark.parametrize("rule", [pw.OnCommit(), pw.OnQuiet(timedelta(minutes=5)), pw.OnWatermark("through")])
@pytest.mark.parametrize("polls_between", [False, True])
def test_an_overwrite_as_a_delete_and_a_write_ends_right(watch, table, rule, polls_between):
    scene = watch(table.watcher(rule)).poll()
    scene.forget_runs()
    table.delete("dt = '2026-10-01' or dt = '2026-10-03'")
    if polls_between:
        assert scene.poll().outcome == ([], [DAYS[2]])
    table.append(rows(DAYS[0], DAYS[2]))
    rerun, stale = scene.poll().poll().outcome
    assert (set(rerun), stale) == ({DAYS[0], DAYS[2]}, [])


def test_a_day_that_is_written_again_before_its_watermark_waits_for_that(watch, table):
    table.append(rows("2026-10-06"))
    scene = watch(table.watcher(pw.OnWatermark("through")))
    table.delete("dt = '2026-10-06'")
    scene.poll()
    table.append(rows("2026-10-06"))
    assert scene.poll(DAY).outcome == ([], [])
    table.append(rows("2026-10-07"), through="2026-10-07T00:00:00Z")
    assert scene.poll().outcome == (["2026-10-06"], [])


@pytest.mark.parametrize(
    ("days", "deleted", "outcome"),
    [(DAYS[:1], [0], ([], [])), (DAYS[:2], [0], (DAYS[:2], [])), (DAYS[2:3], [0, 1, 2], ([], DAYS[2:3]))],
    ids=["in the oldest day", "in two days", "of a whole day"],
)
def test_deletion_vectors(watch, tmp_path, days, deleted, outcome):
    table = Delta(tmp_path)
    write_deltalake(table.path, rows(*DAYS), partition_by=["dt"], configuration={"delta.enableDeletionVectors": "true"})
    scene = watch(table.watcher(pw.OnCommit()))
    for line in (table.path / "_delta_log" / f"{0:020}.json").read_text().splitlines():
        if (add := json.loads(line).get("add")) and add["partitionValues"]["dt"] in days:
            delete_rows(table.path, add, deleted)
    assert scene.poll().outcome == outcome


def test_a_poll_with_many_losses_is_stored_in_steps(watch, table, monkeypatch):
    monkeypatch.setattr(polls, "STEP_EVENTS", 1)
    scene = watch(table.watcher(pw.OnCommit()))
    table.delete("dt < '2026-10-03' or dt > '2026-10-03'")
    assert (scene.poll().poll().outcome, scene.has_expired(DAYS[1])) == (([], DAYS[3:]), True)


# Folders


class Lake:
    """Folders of two files and a marker, which were written at the end of their own time."""

    def __init__(self, root):
        self.root = root

    def fill(self, folder, time):
        write(self.root / folder, "a", "b", "_SUCCESS", at=datetime.fromisoformat(f"{time}Z").timestamp())

    def remove(self, folder, *names):
        for name in names:
            (self.root / folder / name).unlink()
        if not names:
            shutil.rmtree(self.root / folder)

    def watcher(self, key="{dt}", rule=None, **options):
        return pw.DirectoryWatcher(self.root, key=key, complete=rule or pw.OnMarker(), **options)


@pytest.fixture
def lake(tmp_path):
    lake = Lake(tmp_path / "lake")
    for day in DAYS:
        lake.fill(f"dt={day}", f"{day}T23:59")
    return lake


@pytest.mark.parametrize("rule", [pw.OnMarker(), pw.OnCommit(), pw.OnQuiet(HOUR)])
def test_the_oldest_folder_expires_and_one_in_the_middle_is_retracted_until_it_is_back(watch, lake, rule):
    scene = watch(lake.watcher(rule=rule))
    lake.remove(f"dt={DAYS[0]}")
    lake.remove(f"dt={DAYS[2]}")
    assert (scene.poll().outcome, scene.has_expired(DAYS[0])) == (([], [DAYS[2]]), True)
    lake.fill(f"dt={DAYS[2]}", f"{DAYS[2]}T23:59")
    assert scene.poll().poll(HOUR).outcome == ([DAYS[2]], [])


@pytest.mark.parametrize("order", [("_SUCCESS", "a", "b"), ("a", "b", "_SUCCESS")], ids=["marker first", "marker last"])
def test_a_lifecycle_rule_takes_hours_over_two_folders(watch, lake, order):
    scene = watch(lake.watcher(rescan_every=HOUR))
    first, second = (f"dt={day}" for day in DAYS[:2])
    steps = [(first, order[0]), *((second, name) for name in order), (first, order[1]), (first, order[2])]
    for folder, name in steps:
        lake.remove(folder, name)
        assert scene.poll(HOUR).outcome == ([], [])
    assert (scene.rescan().rescan().outcome, scene.has_expired(DAYS[1])) == (([], []), True)


@pytest.mark.parametrize("finishes", [True, False])
def test_the_hours_of_the_oldest_day_go_in_any_order_but_within_a_day(watch, tmp_path, finishes):
    lake = Lake(tmp_path / "lake")
    for day in DAYS[:3]:
        for hour in range(3):
            lake.fill(f"dt={day}/hour={hour}", f"{day}T0{hour}:59")
    scene = watch(lake.watcher("{dt}T{hour:02}", rescan_every=HOUR), period="hour")
    lake.remove(f"dt={DAYS[0]}/hour=2")
    lake.remove(f"dt={DAYS[0]}/hour=1", "a")
    assert scene.poll(HOUR).outcome == ([], [])
    if finishes:
        lake.remove(f"dt={DAYS[0]}")
    expected = ([], []) if finishes else ([f"{DAYS[0]}T01"], [f"{DAYS[0]}T02"])
    assert scene.poll(HOUR).rescan().outcome == expected


def test_a_folder_that_was_rebuilt_while_half_gone_does_not_stay_green(watch, lake):
    scene = watch(lake.watcher(rescan_every=HOUR))
    lake.remove(f"dt={DAYS[2]}", "a")
    assert scene.poll(HOUR).outcome == ([DAYS[2]], [])
    for day in DAYS[:3]:
        lake.remove(f"dt={day}")
    assert scene.poll().outcome == ([DAYS[2]], [DAYS[2]])


def test_a_folder_that_was_written_again_outlives_its_neighbours(watch, lake):
    lake.fill(f"dt={DAYS[1]}", "2026-10-06T00:00")
    scene = watch(lake.watcher())
    for day in (DAYS[0], DAYS[2]):
        lake.remove(f"dt={day}")
        scene.poll()
    assert scene.rescan().rescan().outcome == ([], [])


@pytest.mark.parametrize("days", [DAYS, DAYS[:3]], ids=["every day", "the first days"])
def test_a_file_that_leaves_many_days_is_a_correction_however_many_polls_a_rescan_takes(watch, lake, monkeypatch, days):
    monkeypatch.setattr(rescanning, "_FEWEST_FOLDERS", 1)
    scene = watch(lake.watcher(every=timedelta(seconds=0.1)))
    for day in days:
        lake.remove(f"dt={day}", "a")
    scene.poll().rescan()
    if days != DAYS:
        scene.rescan()  # until then it may be a lifecycle rule at work
    assert scene.outcome == (days, [])


def test_a_root_that_is_emptied_expires_nothing_and_one_that_is_missing_changes_nothing(watch, lake):
    scene = watch(lake.watcher())
    away = lake.root.rename(lake.root.with_name("away"))
    assert not poll_once(scene.sim.engine)
    away.rename(lake.root)
    assert scene.rescan().outcome == ([], [])
    for day in DAYS:
        lake.remove(f"dt={day}")
    assert scene.poll().outcome == ([], DAYS)


def test_files_that_are_replaced_under_a_marker_that_stays_end_right(watch, lake):
    scene = watch(lake.watcher())
    lake.remove(f"dt={DAYS[4]}", "a", "b")
    assert scene.poll().outcome == ([], DAYS[4:])
    write(lake.root / f"dt={DAYS[4]}", "c")
    assert scene.poll().outcome == (DAYS[4:], [])


def test_a_rescan_sees_a_copy_with_an_old_time_even_in_the_oldest_folder(watch, lake):
    scene = watch(lake.watcher())
    lake.remove(f"dt={DAYS[0]}", "a", "b")
    for day in (DAYS[0], DAYS[2]):
        write(lake.root / f"dt={day}", "copied", at=1e9)
    assert scene.rescan().rescan().outcome == ([DAYS[0], DAYS[2]], [])


def test_a_renamed_asset_keeps_its_digests(watch, lake):
    scene = watch(lake.watcher())
    renamed = pw.Asset("source", period="day", watchers=[lake.watcher()], renamed_from="raw")
    scene.sim.deploy(periodic("total", renamed, catchup=True))
    lake.remove(f"dt={DAYS[2]}", "a")
    assert scene.rescan().outcome == ([DAYS[2]], [])


@pytest.fixture
def regions(tmp_path):
    lake = Lake(tmp_path / "regions")
    for region, days in (("eu", DAYS), ("us", DAYS[2:])):
        for day in days:
            lake.fill(f"region={region}/dt={day}", f"{day}T23:59")
    return lake


def test_each_value_is_a_series_of_its_own(watch, regions):
    scene = watch(regions.watcher("{region}|{dt}"), period=pw.Period("day", by=["eu", "us"]))
    for region in ("eu", "us"):
        regions.remove(f"region={region}/dt={DAYS[2]}")
    assert scene.poll().outcome == ([], [f"eu|{DAYS[2]}"])


@pytest.mark.parametrize("watchers", [1, 2])
def test_a_key_that_still_has_data_elsewhere_is_corrected(watch, regions, watchers):
    apart = [Lake(regions.root / f"region={region}").watcher() for region in ("eu", "us")]
    scene = watch(*apart) if watchers == 2 else watch(regions.watcher())
    regions.remove(f"region=eu/dt={DAYS[3]}")
    assert scene.poll().outcome == ([DAYS[3]], [])
    regions.remove(f"region=us/dt={DAYS[3]}")
    assert scene.poll().outcome == ([DAYS[3]], [DAYS[3]])


def test_a_key_that_two_folders_give_waits_for_both_markers(watch, regions):
    scene = watch(regions.watcher())
    write(regions.root, "region=eu/dt=2026-10-06/_SUCCESS", "region=us/dt=2026-10-06/_temporary/a")
    assert scene.poll().outcome == ([], [])
    write(regions.root, "region=us/dt=2026-10-06/_SUCCESS")
    assert scene.poll().outcome == (["2026-10-06"], [])


@pytest.mark.parametrize("marker", ["_SUCCESS", "a"])
@pytest.mark.parametrize("order", [1, -1], ids=["to a marker", "from a marker"])
def test_another_rule_finds_no_change_in_old_folders(watch, lake, marker, order):
    former, rule = [pw.OnCommit(), pw.OnMarker(marker)][::order]
    scene = watch(lake.watcher(rule=former))
    raw = pw.Asset("raw", period="day", watchers=[lake.watcher(rule=rule)])
    scene.sim.deploy(periodic("total", raw, catchup=True))
    rerun, stale = scene.rescan().outcome
    assert (set(rerun) <= {DAYS[-1]}, stale) == (True, [])  # the newest is listed at each poll, and may be unfinished


def test_the_inventory_follows_the_folders_on_each_database(simulate, lake):
    raw = pw.Asset("raw", period="day", watchers=[lake.watcher()])
    scene = Scene(simulate(periodic("total", raw, catchup=True), now=NOW))
    lake.remove(f"dt={DAYS[0]}")
    lake.remove(f"dt={DAYS[2]}", "a")
    assert scene.poll().rescan().outcome == ([DAYS[2]], [])
    with scene.sim.engine.read() as tx:
        (name,) = watchers_in(tx.registry.graph)
        records = tx.ledger.watchers.inventory(tx.ledger.watchers.by_name(name).id, "")
    assert sorted(record["values"]["dt"] for record in records.values()) == DAYS[1:]
