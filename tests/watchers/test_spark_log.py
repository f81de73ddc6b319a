"""Folders that a Spark stream writes, whose files count once `_spark_metadata` lists them."""

import json

import pytest

from partwise import OnCommit
from partwise.watchers.directory import DirectorySource
from partwise.watchers.listing import Folders
from partwise.watchers.source import WatcherError
from tests.support.folders import Watched, write

NOW = 1_800_000_000


def commit(sink, batch, *paths):
    entries = [json.dumps({"path": f"s3a://elsewhere/{path}", "action": "add"}) for path in paths]
    write(sink / "_spark_metadata", batch, text="\n".join(["v1", *entries]), at=NOW)


@pytest.mark.parametrize("below", ["", "region=eu"])
def test_a_file_counts_once_its_batch_is_committed(tmp_path, below):
    sink, watched = tmp_path / below, Watched(tmp_path, "{n}", OnCommit())
    (sink / "_spark_metadata").mkdir(parents=True)
    write(sink, "n=1/part-a", "n=2/part-b", "n=2/part-failed", at=NOW)
    assert watched.poll(NOW) == []
    commit(sink, "0", "n=1/part-a")
    assert watched.poll(NOW) == [("1", False)]
    commit(sink, "1.compact", "n=1/part-a", "n=2/part-b")
    (sink / "_spark_metadata/0").unlink()
    assert watched.poll(NOW) == [("2", False)]
    (sink / "n=2/part-failed").unlink()
    assert (watched.findings(NOW).records, watched.warning) == ({}, None)


def test_an_idle_poll_reads_no_batch_again(tmp_path, monkeypatch):
    write(tmp_path, "n=1/part-a")
    commit(tmp_path, "0", "n=1/part-a")
    watched = Watched(tmp_path, "{n}", OnCommit())
    source = DirectorySource(watched.document)
    assert watched.ask(source, NOW).changes
    monkeypatch.delattr(Folders, "read")
    assert [watched.ask(source, NOW).records for _ in range(2)] == [{}, {}]


def test_a_log_that_another_producer_has_left_behind_is_named(tmp_path):
    commit(tmp_path, "0")
    write(tmp_path, "n=1/part-a", at=NOW + 1)
    watched = Watched(tmp_path, "{n}", OnCommit())
    assert (watched.poll(NOW + 2), watched.warning) == ([], None)
    assert watched.poll(NOW + 7200) == []
    assert "'_spark_metadata' does not list it" in watched.warning


def test_an_unknown_format_is_refused(tmp_path):
    write(tmp_path, "_spark_metadata/0", text="v2")
    with pytest.raises(WatcherError, match="only Spark's format v1"):
        Watched(tmp_path).poll()
