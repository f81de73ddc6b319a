from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise.partitions.serialization import decode, encode
from tests.partitions.rollups import listed


class MonthToDate(pw.Window):
    expected_decoded_type = datetime

    def to_upstream(self, day):
        return (day.replace(day=number) for number in range(1, day.day + 1))


class SameDayLastYear(pw.Window):
    expected_decoded_type = datetime

    def to_upstream(self, day):
        yield day - timedelta(weeks=52)


class Prefix(pw.PartitionMapper):
    def __init__(self, length=2):
        self.length = length

    def to_downstream(self, key):
        return key[: self.length]


class StoredPrefix(Prefix):
    def serialize(self):
        return {"length": self.length}

    @classmethod
    def deserialize(cls, data):
        return cls(data.pop("length"))


@pytest.mark.parametrize("window", [MonthToDate(), SameDayLastYear()])
def test_a_custom_window_maps_both_ways(window):
    mapper = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=window)
    days = [(datetime(2026, 2, 1) + timedelta(days=number)).date().isoformat() for number in range(59)]
    members = {day: mapper.to_upstream(day) for day in days}
    for key in set().union(*members.values()):
        assert listed(mapper.to_downstream(key)) == [day for day in days if key in members[day]]


def test_a_custom_mapper_is_built_again_as_often_as_needed():
    stored = encode(StoredPrefix(3))
    assert [decode(stored, pw.PartitionMapper).to_downstream("abcd") for _ in range(2)] == ["abc", "abc"]


def test_an_argument_that_serialize_forgets_is_an_error():
    assert decode(encode(Prefix()), pw.PartitionMapper).length == 2
    with pytest.raises(ValueError, match="without length=3"):
        encode(Prefix(3))


def test_a_class_that_is_gone_is_named():
    with pytest.raises(ValueError, match="'json:Gone' cannot be loaded"):
        decode({"type": "json:Gone", "options": {}}, pw.PartitionMapper)


@pytest.mark.parametrize(
    ("base", "method", "message"),
    [(pw.StartOfDayMapper, "normalize", "does not call"), (pw.PartitionMapper, "decode_downstream", "define both")],
)
def test_a_method_that_would_have_no_effect_is_refused(base, method, message):
    with pytest.raises(TypeError, match=message):
        type("Custom", (base,), {method: lambda self, value: value})
