import json
from types import SimpleNamespace

import pytest

import partwise as pw
from partwise.authoring.outlets import OutletEvents
from partwise.execution import wire
from partwise.execution.payloads import payloads
from partwise.execution.triggering import EventSequence

REPORT = wire.Report(7, "token", "two\nlines \ud800")


def test_a_message_is_one_line_with_its_version():
    line = wire.encode(REPORT)
    assert line.count(b"\n") == 1
    assert json.loads(line)["version"] == 1
    assert wire.decode(line) == REPORT


def test_a_field_from_a_later_release_is_ignored():
    assert wire.decode(json.dumps(json.loads(wire.encode(REPORT)) | {"later": 1}).encode()) == REPORT


def test_another_version_is_refused_with_the_fix():
    with pytest.raises(ValueError, match=r"version 2.*same release"):
        wire.decode(b'{"version": 2, "type": "report"}')


@pytest.mark.parametrize("line", [b"", b"[]", b"\xff", b'{"version": 1, "type": "report"}'])
def test_other_lines_are_refused(line):
    with pytest.raises(ValueError, match="not a Partwise message"):
        wire.decode(line)


def test_an_outlets_keys_share_one_payload():
    chosen, plain = pw.Asset(name="chosen", uri="s3://lake/chosen"), pw.Asset("plain")
    outlets = OutletEvents([chosen, plain])
    outlets[chosen].add_partitions(["us", "eu", "us"])
    outlets[chosen].extra = {"rows": 3}
    *found, own = payloads(outlets, SimpleNamespace(partition_key="own", start=None, end=None, batch=[]))
    destination = {"name": "chosen", "uri": "s3://lake/chosen"}
    assert found == [
        {"dest_asset_key": destination, "extra": {"rows": 3}, "keys": [["eu", None, None], ["us", None, None]]}
    ]
    assert (own["dest_asset_key"]["name"], own["partition_key"]) == ("plain", "own")


def test_a_page_is_fetched_only_when_it_is_read():
    asked = []

    def fetch(_, offset):
        asked.append(offset)
        fields = {"start": None, "end": None, "final": True, "extra": None, "at": 0}
        return wire.Page(250, [fields | {"key": str(n)} for n in range(offset, min(offset + 100, 250))])

    events = EventSequence("orders", fetch)
    assert asked == []
    assert [event.partition_key for event in events] == list(map(str, range(250)))
    assert asked == [0, 100, 200]
