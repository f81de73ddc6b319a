import shutil
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from fsspec.implementations.local import LocalFileSystem
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from partwise import OnCommit, OnMarker
from partwise.watchers.source import WatcherError
from tests.support.folders import HOURLY, Watched, write
from tests.support.inventories import losses_in
from tests.support.services import stub_server

NINE, KEY = "dt=2026-03-10/hour=9", "2026-03-10T09"
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC).timestamp()
DAY = 86_400
YMDH = "{y}-{m:02}-{d:02}T{h:02}"


@pytest.mark.parametrize(
    ("folder", "layout", "key", "expected"),
    [
        (NINE, None, HOURLY, KEY),
        ("dt=2026-03-10/hour=09", None, HOURLY, KEY),
        ("ts=2026-03-10 09%3A05%3A00", None, "{ts}", "2026-03-10 09:05:00"),
        ("a%3Db=x%2Fy+z%2525", None, "{a=b}", "x/y+z%25"),
        ("year=2026/month=03/day=10/hour=09", None, "{year}-{month:02}-{day:02}T{hour:02}", KEY),
        ("2026/03/10/09", "{y}/{m}/{d}/{h}", YMDH, KEY),
        ("2026-03-10--09", "{y}-{m}-{d}--{h}", YMDH, KEY),
        ("2026-03-10-09", "{dt}-{hour}", HOURLY, KEY),
        ("2026031009", "{y:04}{m:02}{d:02}{h:02}", YMDH, KEY),
        ("topics/t (1)/dt=2026-03-10/h9/out", "topics/t (1)/dt={dt}/h{hour}/out/", HOURLY, KEY),
    ],
)
def test_each_producers_spelling_gives_the_key(tmp_path, folder, layout, key, expected):
    write(tmp_path, f"{folder}/t+2+0000104200.parquet")
    watched = Watched(tmp_path, key, OnCommit(), layout=layout)
    assert watched.poll() == [(expected, False)]
    assert watched.poll() == []


def test_a_null_value_is_none_and_the_path_is_given(tmp_path):
    write(tmp_path, "dt=__HIVE_DEFAULT_PARTITION__/hour=9/a")
    (change,) = Watched(tmp_path).findings().changes
    assert change.values == {"dt": None, "hour": "9"}
    assert change.extra == {"path": f"{tmp_path}/dt=__HIVE_DEFAULT_PARTITION__/hour=9"}


def test_hidden_names_are_not_data(tmp_path):
    write(tmp_path, "_delta_log/0", f"_temporary/0/{NINE}/a", f".spark-staging-1/{NINE}/a")
    write(tmp_path / NINE, ".part-0.inprogress", "_temporary/0/a", "_SUCCESS", "a._COPYING_")
    watched = Watched(tmp_path, complete=OnCommit())
    assert (watched.poll(), watched.warning) == ([], None)


@pytest.mark.parametrize("marker", ["_SUCCESS", "dt=2026-03-10/_SUCCESS", f"{NINE}/region=eu/_SUCCESS"])
def test_a_marker_in_another_folder_finishes_nothing_and_says_so(tmp_path, marker):
    write(tmp_path, f"{NINE}/region=eu/a", marker)
    watched = Watched(tmp_path)
    assert watched.poll() == [(KEY, False)]
    assert f"{marker!r} finishes no partition" in watched.warning


@pytest.mark.parametrize("marker", ["_SUCCESS", "done"])
def test_the_life_of_a_folder(tmp_path, marker):
    watched, folder = Watched(tmp_path, complete=OnMarker(marker)), tmp_path / NINE
    assert watched.poll() == []
    for second, (name, marked) in enumerate([("a", False), (marker, True), ("a", False), (marker, True)]):
        write(folder, name, at=NOW + second)
        assert watched.poll() == [(KEY, marked)]
        assert watched.poll() == []
    (folder / marker).unlink()
    assert (watched.poll(), watched.poll()) == ([], [])
    (folder / "a").unlink()
    assert [record.is_empty for record in losses_in(watched.findings())] == [True]


@pytest.mark.parametrize("seen_gone", [True, False])
def test_a_folder_that_is_deleted_and_written_again(tmp_path, seen_gone):
    write(tmp_path / NINE, "a", "_SUCCESS", at=NOW)
    watched = Watched(tmp_path)
    watched.poll()
    shutil.rmtree(tmp_path / "dt=2026-03-10")
    assert not seen_gone or watched.poll() == []
    write(tmp_path / NINE, "a", "_SUCCESS", at=NOW + 1)
    assert watched.poll() == [(KEY, True)]


def test_what_vanishes_during_a_poll_is_passed_over_and_found_when_it_is_back(tmp_path, monkeypatch):
    write(tmp_path, f"{NINE}/a", f"{NINE}/fleeting", "dt=2026-03-10/hour=8/a")
    (tmp_path / NINE / "dangling").symlink_to(tmp_path / "nothing")
    info = LocalFileSystem.info

    def info_while_a_job_cleans_up(self, path, **options):
        if getattr(path, "name", None) == "fleeting":
            (tmp_path / NINE / "fleeting").unlink()
        if str(path).endswith("hour=8"):
            shutil.rmtree(path)
        return info(self, path, **options)

    watched = Watched(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(LocalFileSystem, "info", info_while_a_job_cleans_up)
        assert watched.poll() == [(KEY, False)]
    write(tmp_path, "dt=2026-03-10/hour=8/a")
    assert watched.poll() == [("2026-03-10T08", False)]


def test_a_linked_folder_is_followed(tmp_path):
    write(tmp_path, "elsewhere/hour=9/_SUCCESS", "table/README")
    (tmp_path / "table/dt=2026-03-10").symlink_to(tmp_path / "elsewhere")
    assert Watched(tmp_path / "table").poll() == [(KEY, True)]


def test_corrections_are_seen_within_the_lookback_and_unfinished_folders_for_ever(tmp_path):
    for day in (1, 2, 3, 4):
        write(tmp_path / f"dt=2026-03-0{day}/hour=0", "a", *(["_SUCCESS"] * (day != 1)), at=NOW - (day != 3) * 5 * DAY)
    watched = Watched(tmp_path, rescan_every=timedelta(days=365))
    watched.poll(NOW)
    for day in (1, 2, 3, 4):
        write(tmp_path / f"dt=2026-03-0{day}/hour=0", "_SUCCESS", at=NOW + 1)
    after_a_long_stop = watched.poll(NOW + 30 * DAY)
    assert after_a_long_stop == [(f"2026-03-0{day}T00", True) for day in (1, 3, 4)]


def test_an_older_folder_that_becomes_the_newest_is_not_repeated(tmp_path):
    write(tmp_path, "dt=2026-03-01/hour=0/_SUCCESS", f"{NINE}/_SUCCESS", at=NOW - 2 * DAY)
    watched = Watched(tmp_path)
    watched.poll(NOW)
    shutil.rmtree(tmp_path / "dt=2026-03-10")
    assert watched.poll(NOW) == []
    write(tmp_path, "dt=2026-03-01/hour=1/_SUCCESS")
    assert watched.poll(NOW) == [("2026-03-01T01", True)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["y=2025/m=9/d=9", "y=2025/m=10/d=9"], ["y=2025/m=10/d=10", "y=2025/m=11/d=1", "y=2026/m=1/d=1"]),
        (["y=eu/m=2026-03-01/d=1", "y=us/m=2026-03-09/d=1"], ["y=eu/m=2026-03-01/d=2", "y=ap/m=2026-03-01/d=1"]),
        ([f"y={shop}/m=2026-03-01/d=1" for shop in (7, 8, 9, 2001, 2002)], ["y=2001/m=2026-03-02/d=1"]),
        (["y=2026-03-09/m=7/d=1", "y=2026-03-09/m=8/d=1"], ["y=2026-03-09/m=7/d=2"]),
        (["y=2026-03-09/m=1/d=1", "y=2099-01-01/m=1/d=1"], ["y=2026-03-09/m=2/d=1"]),
        (["y=2026-03-01/m=1/d=1", "y=2026-03-09/m=1/d=1"], ["y=2026-03-05/m=1/d=1", "y=2019-01-01/m=1/d=1"]),
    ],
    ids=["unpadded", "regions first", "ids first", "ids in a day", "a wrong clock", "a backfill"],
)
def test_new_folders_are_found_at_every_level_however_idle_the_table(tmp_path, old, new):
    write(tmp_path, *(f"{folder}/_SUCCESS" for folder in old), at=NOW - 9 * DAY)
    watched = Watched(tmp_path, "y={y}/m={m}/d={d}", lookback=timedelta(0))
    assert len(watched.poll(NOW)) == len(old)
    for folder in new:
        assert watched.poll(NOW) == []
        write(tmp_path, f"{folder}/_SUCCESS", at=NOW - 9 * DAY)
        assert watched.poll(NOW) == [(folder, True)]


@pytest.mark.parametrize(
    ("spelling", "key", "step", "listings"),  # the root, plus the folders listed at each level
    [
        ("dt={0:%F}/hour={0.hour}", HOURLY, 1, 1 + 2 + 24),
        ("y={0.year}/m={0.month}/d={0.day}/h={0.hour}", YMDH, 12, 1 + 1 + 1 + 1 + 2),
        ("region=eu/dt={0:%Y%m%d}/hour={0.hour}", HOURLY, 12, 1 + 1 + 1 + 2),
        ("epoch={1}", "{epoch}", 12, 1 + 2),
        ("ts={0:%F %H}%3A00%3A00", "{ts}", 12, 1 + 2),
    ],
)
def test_an_idle_poll_of_a_year_lists_one_day(tmp_path, monkeypatch, spelling, key, step, listings):
    times = range(int(NOW), int(NOW) - 365 * DAY, -3600 * step)
    for at in times:
        write(tmp_path, spelling.format(datetime.fromtimestamp(at, UTC), at) + "/_SUCCESS", at=at, text="")
    watched = Watched(tmp_path, key)
    assert len(watched.poll(NOW)) == len(times)
    listed, ls = [], LocalFileSystem.ls
    monkeypatch.setattr(LocalFileSystem, "ls", lambda fs, path, **more: listed.append(path) or ls(fs, path, **more))
    assert watched.poll(NOW) == []
    assert len(listed) == listings
    assert len(str(watched.cursor)) < 4000


def test_a_key_with_other_columns_repeats_nothing(tmp_path):
    write(tmp_path, f"{NINE}/a", at=NOW - 1)
    watched = Watched(tmp_path, "{dt}")
    assert watched.poll(NOW) == [("2026-03-10", False)]
    write(tmp_path, "dt=2026-03-10/hour=10/a", at=NOW)
    watched.document["key"] = HOURLY
    assert watched.poll(NOW) == [("2026-03-10T10", False)]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("nowhere", {}, "There is no folder .*nowhere.* Check the path"),
        (f"hive/{NINE}/a", {}, "There is no folder"),
        ("hive", {"key": "{dt}T{hours}"}, "names 'hours', which is not a partition column.*Did you mean 'hour'"),
        ("plain", {}, "'2026' is not a folder named column=value.*layout="),
        ("plain", {"layout": "{dt}--{hour}"}, "'2026' does not fit layout"),
    ],
)
def test_a_watcher_that_can_find_nothing_says_why(tmp_path, path, options, message):
    write(tmp_path, f"hive/{NINE}/a", "plain/2026/03/a")
    with pytest.raises(WatcherError, match=message):
        Watched(tmp_path / path, **options).poll()


def test_a_stray_file_holds_up_no_partition(tmp_path):
    write(tmp_path, f"{NINE}/a", "dt=2026-03-11/notes.txt", "README", "scratch/a")
    watched = Watched(tmp_path)
    assert watched.poll() == [(KEY, False)]
    assert "dt=2026-03-11/notes.txt" in watched.warning


def test_an_unknown_file_system_is_named():
    with pytest.raises(WatcherError, match=r"'lake://orders' cannot be opened.*Check the URL"):
        Watched("lake://orders").poll()


def test_a_column_may_start_with_an_underscore_as_in_spark(tmp_path):
    write(tmp_path, "_date=2026-03-10/_hour=9/_SUCCESS", "._date=2026-03-09/_hour=9/_SUCCESS", "_temporary/0/a")
    watched = Watched(tmp_path, "{_date}T{_hour:02}")
    assert (watched.poll(), watched.warning) == ([(KEY, True)], None)
    write(tmp_path, "_date=2026-03-10/_hour=9/_region=eu/a")
    assert watched.poll() == [(KEY, False)]


def test_ftp_is_refused_by_name_without_its_password(tmp_path):
    write(tmp_path, f"orders/{NINE}/_SUCCESS")
    (users := DummyAuthorizer()).add_user("reader", "hunter2", str(tmp_path))
    server, over = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users})), threading.Event()

    def serve():
        while not over.is_set():
            server.serve_forever(0.01, blocking=False, handle_exit=False)
        server.close_all()

    threading.Thread(target=serve, daemon=True).start()
    with pytest.raises(WatcherError, match=r"^ftp:// cannot be watched, .* such as sftp://") as refusal:
        Watched(f"ftp://reader:hunter2@127.0.0.1:{server.address[1]}/orders").poll()
    over.set()
    assert "hunter2" not in str(refusal.value)


def test_so_is_any_other_file_system_that_has_no_times(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write(tmp_path, "orders/2026/part-0")
    pages = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with stub_server(pages) as site, pytest.raises(WatcherError, match=r"^http:// cannot be watched"):
        Watched(f"{site.url}/orders/", "{y}", OnCommit(), layout="{y}").poll()
