from datetime import timedelta

import pytest

import partwise as pw
from partwise.partitions.composite_mappers import matcher_of
from tests.partitions.rollups import listed

BY_HOUR = pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=pw.HourWindow(step=timedelta(minutes=5)))
REGIONS = pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=pw.SegmentWindow(["eu", "us"]))
SLIDING = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.WeekWindow(direction="backward"))


@pytest.mark.parametrize(
    "key",
    [
        "2026-10-06 10:05",
        "2026-10-06T10:05:00.000Z",
        "2026-10-06T12:05+02:00",
        "2026-10-06T05:05:00-0500",
        "20261006T100500",
        "2026-W41-2T10:05",
    ],
)
def test_every_spelling_names_the_same_slot(key):
    assert matcher_of(BY_HOUR).locate(key) == matcher_of(BY_HOUR).locate("2026-10-06T10:05:00")


@pytest.mark.parametrize(
    "key", ["2024-01-01T00", "2024-01-01", "2024-W01", "2024-01-01 (W01)", "2024-01", "2024-Q1", "2024"]
)
def test_a_coarse_key_fills_one_slot_with_a_warning(key):
    [hit] = matcher_of(BY_HOUR).locate(key)
    assert (hit.partition, hit.member, hit.notice.code) == ("2024-01-01T00", 0, "coarse_key")


def test_an_off_grid_key_names_the_nearest_slots():
    [hit] = matcher_of(BY_HOUR).locate("2026-10-06T10:07")
    assert "'2026-10-06T10:05:00' and '2026-10-06T10:10:00'" in hit.notice.message


@pytest.mark.parametrize(("zone", "day"), [("America/Santiago", "2024-09-08"), ("America/Havana", "2024-11-03")])
def test_a_date_names_its_day_whatever_happens_at_midnight(zone, day):
    matcher = matcher_of(pw.RollupMapper(upstream_mapper=pw.StartOfWeekMapper(timezone=zone), window=pw.WeekWindow()))
    for key in (day, f"{day}T00:00:00"):
        assert [(hit.member, hit.notice) for hit in matcher.locate(key)] == [(6, None)]


def test_an_explicit_format_is_exact():
    mapper = pw.StartOfDayMapper(input_format="%d.%m.%Y")
    assert mapper.to_downstream("06.10.2026") == "2026-10-06"
    with pytest.raises(ValueError, match="does not match the format"):
        mapper.to_downstream("2026-10-06")


@pytest.mark.parametrize(
    ("mapper", "partitions", "count"),
    [
        (pw.ProductMapper(REGIONS, BY_HOUR), ["all|2026-10-06T10", "all|2026-10-06T11"], 24),
        (pw.ProductMapper(SLIDING, pw.IdentityMapper(), REGIONS), ["2026-10-06|a|all", "2026-10-08|a|all"], 14),
        (pw.ChainMapper(pw.IdentityMapper(), SLIDING), ["2026-10-06", "2026-10-08"], 7),
    ],
)
def test_composite_rollups_map_both_ways(mapper, partitions, count):
    members, matcher = {partition: mapper.to_upstream(partition) for partition in partitions}, matcher_of(mapper)
    assert {len(keys) for keys in members.values()} == {count}
    for key in set().union(*members.values()):
        assert set(listed(mapper.to_downstream(key))) & set(partitions) == {p for p in partitions if key in members[p]}
        assert {matcher.layout(hit.partition).label(hit.member, None) for hit in matcher.locate(key)} == {key}
