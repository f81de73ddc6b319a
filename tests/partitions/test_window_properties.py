from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import partwise as pw
from partwise.partitions.composite_mappers import matcher_of
from partwise.partitions.serialization import decode, encode
from tests.partitions.model import CHANGES, DAY, HOUR, WEEK, Rollup, clock_of, is_increasing, minutes, moment, naive
from tests.partitions.rollups import MAPPERS, MICROS, TILING, build, listed, parts_of, places, rollups

pytestmark = pytest.mark.slow

seeded = settings(max_examples=200)
never = st.just(False)


def spans_of(layout):
    return [tuple(edge // MICROS for edge in layout.slots.span(slot)) for slot in range(layout.count)]


def keys_near(model, instant):
    """Each partition whose window could hold an instant."""
    reach = model.length + model.step + model.unit + (DAY if model.zone == "Pacific/Apia" else 2 * HOUR)
    mapper = build(model).upstream_mapper
    every = 15 if model.unit == HOUR else 12 * HOUR
    # A clock change can leave a period only a minute long.
    edges = [at - 1 for zone, at in CHANGES if zone == model.zone and abs(at - instant) < reach]
    samples = [*range(instant - reach, instant + reach, every), *edges]
    keys = {mapper.to_downstream(moment("UTC", at).isoformat()): at for at in samples}
    return {key for key, at in keys.items() if model.length >= model.unit or model.backward or model.window_time(at)}


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_the_listed_clock_changes_are_real(zone, change):
    assert clock_of(zone)[change] - clock_of(zone)[change - 1] != 1


@settings(seeded, max_examples=700)
@given(rollups())
def test_a_window_has_the_slots_that_the_clock_shows(case):
    model, instant = case
    mapper, key = build(model), model.key_of(instant)
    assert mapper.upstream_mapper.to_downstream(moment("UTC", instant).isoformat()) == key
    layout = matcher_of(mapper).layout(key)
    spans = spans_of(layout)
    assert [start for start, _ in spans] == model.starts(instant)
    assert all(start < end <= following for (start, end), (following, _) in pairwise(spans))
    assert layout.dating.date == model.time_of(instant)[0] * MICROS
    if model.origin is not None:
        assert {end - start for start, end in spans} == {model.step}
    if not model.backward:
        start = model.window_time(instant)[0]
        assert (layout.dating.start, layout.dating.end) == (start * MICROS, model.window_end(instant) * MICROS)


@seeded
@given(rollups(TILING, origin=never, backward=never))
def test_the_slots_of_neighbouring_periods_tile_time(case):
    model, instant = case
    matcher = matcher_of(build(model))
    spans = sorted(span for key in keys_near(model, instant) for span in spans_of(matcher.layout(key)))
    near = [(start, end) for start, end in spans if end > instant - model.unit and start < instant + model.unit]
    assert all(end == following for (_, end), (following, _) in pairwise(near))
    assert near[0][0] <= instant < near[-1][1]


@seeded
@given(rollups(TILING, origin=never, backward=st.just(True), with_offset=never))
def test_trailing_periods_share_no_slot(case):
    model, instant = case
    matcher = matcher_of(build(model))
    starts = [start for key in keys_near(model, instant) for start, _ in spans_of(matcher.layout(key))]
    assert is_increasing(sorted(starts))


@seeded
@given(
    rollups(), st.sampled_from([None, "UTC", "America/New_York"]), st.sampled_from([None, "%Y%m%d %H%M%z"]), st.data()
)
def test_a_key_feeds_exactly_the_partitions_that_expect_it(case, input_timezone, input_format, data):
    model, instant = case
    mapper = build(model, input_timezone=input_timezone, input_format=input_format)
    matcher, starts = matcher_of(mapper), model.starts(instant)
    slot = data.draw(st.sampled_from([0, len(starts) - 1]) | st.integers(0, len(starts) - 1))
    key = matcher.layout(model.key_of(instant)).label(slot, None)
    assert key in mapper.to_upstream(model.key_of(instant))
    expecting = {
        partition
        for partition in keys_near(model, starts[slot])
        if starts[slot] * MICROS in matcher.layout(partition).slots.starts()
    }
    assert set(listed(mapper.to_downstream(key))) == expecting
    for hit in matcher.locate(key):
        assert (matcher.layout(hit.partition).label(hit.member, None), hit.notice) == (key, None)


@seeded
@given(rollups(), st.integers(1, 200))
def test_a_stretch_of_time_feeds_the_windows_that_it_overlaps(case, length):
    model, start = case
    matcher, end = matcher_of(build(model)), start + length
    expected = {
        key
        for key in keys_near(model, start) | keys_near(model, end)
        if any(first < end and last > start for first, last in spans_of(matcher.layout(key)))
    }
    assert {key for _, keys in matcher.keys_over(start * MICROS, end * MICROS) for key in keys} == expected
    if expected:
        assert {hit.partition for hit in matcher.locate_stretch(None, start * MICROS, end * MICROS)} == expected
    else:
        with pytest.raises(ValueError, match="lies in no window"):
            matcher.locate_stretch(None, start * MICROS, end * MICROS)


@seeded
@given(rollups([(HOUR, HOUR), (DAY, DAY)], origin=never, backward=never, with_offset=never))
def test_a_wall_time_names_each_slot_that_starts_when_the_clock_shows_it(case):
    model, instant = case
    wall = model.clock[instant - 200] + 200  # carried on past the change, so that it may be skipped
    if model.step == DAY and wall % DAY == 0:
        return  # it names the day; see test_keys
    matcher, key = matcher_of(build(model)), naive(wall).isoformat()
    if not (shown_at := model.clock.showing(wall, wall + 1)):
        with pytest.raises(ValueError, match="skipped"):
            matcher.locate(key)
        return
    hits = matcher.locate(key)
    spans = [spans_of(matcher.layout(hit.partition))[hit.member] for hit in hits]
    codes = {hit.notice and hit.notice.code for hit in hits}
    if named := [at for at in shown_at if at in model.starts(at)]:
        assert [start for start, _ in spans] == named
        assert codes == {"ambiguous_time" if len(named) == 2 else None}
    else:
        assert all(start < at < end for at, (start, end) in zip(shown_at, spans, strict=True))
        assert codes == {"off_grid"}


@seeded
@given(rollups(), st.sampled_from(["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M%z"]))
def test_a_fan_out_prints_each_slot(case, pattern):
    model, instant = case
    mapper = pw.FanOutMapper(**parts_of(model), downstream_mapper=pw.StartOfHourMapper(output_format=pattern))
    printed = {}
    for start in model.starts(instant):
        printed.setdefault(moment(model.zone, start).strftime(pattern), start)
    assert mapper.to_downstream(moment("UTC", instant).isoformat()) == list(printed)
    if "%z" in pattern:
        key, start = printed.popitem()
        assert mapper.to_partition_date(key).timestamp() == start * 60


@seeded
@given(places, st.sampled_from([HOUR, DAY, WEEK]), st.booleans(), st.integers(-9, 9), st.integers(1, 200))
def test_a_mapper_alone_finds_each_period_of_a_stretch(place, unit, with_offset, quarters, length):
    zone, start = place[0], place[1] + 15 * quarters
    model = Rollup(zone, unit, unit, unit, with_offset=with_offset)
    mapper = MAPPERS[unit](timezone=zone, output_format=model.output_format)
    matcher = matcher_of(mapper)
    found = {key for _, keys in matcher.keys_over(start * MICROS, (start + length) * MICROS) for key in keys}
    assert {mapper.to_downstream(moment("UTC", at).isoformat()) for at in range(start, start + length)} <= found
    for key in found:
        dating = matcher.layout(key).dating
        assert dating.start < (start + length) * MICROS
        assert dating.end > start * MICROS


@settings(seeded, max_examples=100)
@given(rollups(), st.sampled_from([None, "Asia/Tokyo"]))
def test_a_stored_rollup_has_the_same_members(case, input_timezone):
    model, instant = case
    mapper, key = build(model, input_timezone=input_timezone), model.key_of(instant)
    restored = decode(encode(mapper), pw.PartitionMapper)
    assert encode(restored) == encode(mapper)
    assert restored.to_upstream(key) == mapper.to_upstream(key)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_long_windows_have_one_slot_for_each_day_or_month(zone, change, backward):
    clock, today = clock_of(zone), moment(zone, change - 30)
    for mapper, window, months in [
        (pw.StartOfMonthMapper, pw.MonthWindow, 1),
        (pw.StartOfQuarterMapper, pw.QuarterWindow, 3),
        (pw.StartOfYearMapper, pw.YearWindow, 12),
    ]:
        number = (today.year * 12 + today.month - 1) // months * months
        numbers = range(number, number + months + 1)
        edges = [minutes(datetime(each // 12, each % 12 + 1, 1).isoformat()) for each in numbers]
        walls = list(range(edges[0], edges[1] + 1, DAY)) if months == 1 else edges
        walls = walls[1:] if backward else walls[:-1]
        rollup = pw.RollupMapper(
            upstream_mapper=mapper(timezone=zone), window=window(direction="backward" if backward else "forward")
        )
        key = rollup.upstream_mapper.to_downstream(naive(edges[-1] if backward else edges[0]).date().isoformat())
        starts = [start for start, _ in spans_of(matcher_of(rollup).layout(key))]
        assert starts == sorted({clock.first_from(wall) for wall in walls})
        assert {rollup.to_downstream(member) for member in rollup.to_upstream(key)} == {key}
