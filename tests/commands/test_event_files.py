import pytest

from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec
from partwise.cli.event_files import EventFile
from partwise.partitions.instants import parse_instant

CLEAN = "asset,key,complete_through,final,row_count\norders,eu café,,false,3\norders,,2026-10-06T11:00:00Z,,\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "events"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        file = EventFile(path, "events")
        list(file.check(Graph([AssetSpec.of({"name": "orders"})], ()), parse_instant("2026-10-07T00:00Z", "now")))
        return list(file.events())

    return read


def test_other_columns_go_into_extra_and_empty_cells_are_absent(read):
    assert [{name: value for name, value in event.items() if name != "id"} for event in read(CLEAN)] == [
        {"asset": "orders", "key": "eu café", "final": False, "extra": {"row_count": "3"}},
        {"asset": "orders", "complete_through": "2026-10-06T11:00:00Z"},
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Orders, October\n\nsep=;\n" + CLEAN.replace(",", ";"),
        "[Export] of assets\n" + CLEAN,
        CLEAN.replace("asset,key,complete_through,final,row_count", '"Asset", KEY ,Complete Through,Final,Row Count'),
        CLEAN.replace("false", "FALSE").rstrip(),
        '\n{"asset": "orders", "key": "eu café", "final": false, "row_count": "3"}\n\n'
        '{"asset": "orders", "key": null, "complete_through": "2026-10-06T11:00:00Z"}',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_events_and_ids(read, saved):
    assert read(saved) == read(CLEAN)


def test_the_ids_of_rows_never_change(read):
    assert [event["id"] for event in read(CLEAN)] == [
        "eucaf-15228826d1aea8483c97f34d-1",
        "20261006T110000Z-0dea84132d2387c1a3a76ba3-1",
    ]


def test_a_repeated_row_is_an_event_of_its_own_and_a_grown_file_keeps_its_ids(read):
    twice = read("asset,key\norders,a\norders,a\n")
    assert twice[0]["id"] != twice[1]["id"]
    assert read("asset,key\norders,a\norders,a\norders,b\norders,a\n")[:2] == twice
    assert read("asset,key,id\norders,a,mine\n")[0]["id"] == "mine"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nasset,key\n\norders,a\norders,\n", "line 5: The row has no key"),
        ('asset,key,note\norders,a,"two\nlines"\nordres,b,\n', "line 4: Unknown asset 'ordres'"),
        ('asset,key,note\norders,a,"never closed\norders,b,\n', "line 2: The row cannot be read"),
        ("asset,key\norders,a,b\n", "line 2: The row has 3 cells"),
        ("asset,key,Key\n", "line 1: The header has the column 'key' twice"),
        ("asset,key,final\norders,a,perhaps\n", "line 2: final must be true or false"),
        ("asset,start,end\norders,2026-10-06 10:00,2026-10-06 11:00\n", "line 2: start .* has no offset"),
        ("orders,a\n", "has no header"),
        ('{"asset": "orders", "key": "a"}\n{"asset": \n', "line 2: This is not JSON"),
        ('[{"asset": "orders", "key": "a"}]', "holds a JSON array"),
        ("asset,key\norders,café\n".encode("latin-1"), "is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_by_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "extra", "row_id"),
    [
        ("asset,key,Version\norders,a,v1\n", "v1", "a-608df5a7082c25abaf70ded2-1"),
        ('{"asset":"orders","key":"a","version":7}', 7, "a-7be998f1a0234e7681375d0e-1"),
        ('{"asset":"orders","key":"b","version":{"x":1}}', {"x": 1}, "b-f253fcfbfc3220d59c6263f9-1"),
    ],
)
def test_a_version_column_is_only_a_field_of_extra(read, content, extra, row_id):
    (event,) = read(content)
    assert (event.get("version"), event["extra"], event["id"]) == (None, {"version": extra}, row_id)


@pytest.mark.parametrize("heading", ["data_version", "Data Version", "DataVersion"])
def test_the_column_data_version_is_the_events_version(read, heading):
    (event,) = read(f"asset,key,version,{heading}\norders,a,1,v2\n")
    assert (event["version"], list(event["extra"].values())) == ("v2", ["1", "v2"])


def test_a_data_version_that_cannot_be_one_is_refused(read):
    with pytest.raises(ValueError, match="line 1: data_version"):
        read('{"asset":"orders","key":"b","data_version":{"x":1}}')
