import json
import random

import pytest

from partwise import limits
from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec
from partwise.cli.event_files import EventFile
from partwise.partitions.instants import parse_instant
from tests.support.pipelines import keys_from

KEYS = keys_from("2026-01-01", 1_200)
SHUFFLED = [{"key": key} for key in random.Random(0).sample(KEYS, len(KEYS))]
REQUEST = 120


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives a file's events in the order of its rows, and in the order in which they are sent."""
    monkeypatch.setattr(limits, "REQUEST_EVENTS", REQUEST)

    def read(rows):
        (path := tmp_path / "events").write_text("".join(json.dumps({"asset": "orders", **row}) + "\n" for row in rows))
        file = EventFile(path, "events")
        written = list(file.events())
        list(file.check(Graph([AssetSpec.of({"name": "orders"})], ()), parse_instant("2026-10-07T00:00Z", "now")))
        return written, list(file.events())

    return read


def test_each_request_feeds_few_partitions_and_every_row_keeps_its_id(read):
    written, sent = read(SHUFFLED + SHUFFLED[:5])
    assert sorted(sent, key=str) == sorted(written, key=str)
    hours = [{event["key"][:13] for event in sent[start : start + REQUEST]} for start in range(0, len(sent), REQUEST)]
    assert max(map(len, hours)) <= REQUEST // 12 + 2


def test_the_rows_of_one_time_keep_their_order_and_the_last_final_row_stays_last(read):
    again = [{"key": "2026-01-01 00:05", "data_version": "b"}, {"key": KEYS[1], "data_version": "a"}]
    _, sent = read([*again, *SHUFFLED, {"key": KEYS[7], "data_version": "last"}, {"key": KEYS[9], "final": False}])
    assert [event.get("version") for event in sent[:4]] == [None, "b", "a", None]
    assert sent[-1]["version"] == "last"


@pytest.mark.parametrize(
    "rows",
    [
        SHUFFLED[:REQUEST],
        [{"key": f"{region}|{key}"} for region in ("eu", "us") for key in KEYS],
        [*SHUFFLED, {"complete_through": "2026-01-02T00:00Z"}],
        [*SHUFFLED, {"key": "2026-01-01T00:00Z"}],
        [*SHUFFLED, {"key": "eu"}],
    ],
    ids=["short", "by value", "a watermark", "with and without offsets", "no time"],
)
def test_other_files_are_sent_as_they_are(read, rows):
    written, sent = read(rows)
    assert sent == written
