from datetime import UTC, datetime

import pytest

import partwise as pw
from partwise.testing import Simulation
from tests.support.pipelines import days, reader

TOKYO, BERLIN = "Asia/Tokyo", "Europe/Berlin"
raw = pw.Asset("raw")


def epoch(text):
    return str(int(datetime.fromisoformat(text).timestamp()))


def cron(key_format):
    return pw.CronPartitionTimetable("@daily", timezone="UTC", key_format=key_format)


@pytest.mark.parametrize(
    ("pattern", "key"),
    [("%s", "{}"), ("ts=%s.%f", "ts={}.25"), ("%s000", "{}000"), ("%Y%m%d%s", "20261006{}"), ("%%s-%s", "%s-{}")],
)
def test_seconds_since_1970_are_read_as_an_instant(pattern, key):
    mapper = pw.StartOfHourMapper(timezone=TOKYO, input_format=pattern)
    assert mapper.to_downstream(key.format(epoch("2026-10-05T15:20Z"))) == "2026-10-06T00"


@pytest.mark.parametrize(("key", "message"), [("soon", "does not match"), ("1791213600000", "not milliseconds")])
def test_a_key_that_is_not_seconds_is_refused(key, message):
    with pytest.raises(ValueError, match=message):
        pw.StartOfHourMapper(input_format="%s").to_downstream(key)


def test_a_rollup_reads_and_prints_seconds_in_any_zone():
    mapper, day = days(timezone=BERLIN, input_format="%s", output_format="%s"), epoch("2026-10-25T00:00+02:00")
    assert mapper.to_upstream(day) == {str(int(day) + 3600 * hour) for hour in range(25)}
    assert {mapper.to_downstream(key) for key in mapper.to_upstream(day)} == {day}


def test_a_fan_out_dates_the_seconds_that_it_prints():
    mapper = pw.FanOutMapper(
        upstream_mapper=pw.StartOfDayMapper(timezone=TOKYO),
        window=pw.DayWindow(),
        downstream_mapper=pw.StartOfHourMapper(output_format="%s"),
    )
    first = mapper.to_downstream("2026-10-06")[0]
    assert first == epoch("2026-10-05T15:00Z")
    assert mapper.to_partition_date(first) == datetime(2026, 10, 5, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "define",
    [cron, lambda text: pw.StartOfHourMapper(input_format=text), lambda text: pw.StartOfHourMapper(output_format=text)],
)
@pytest.mark.parametrize(
    ("java", "strftime"),
    [
        ("yyyyMMddHH", "%Y%m%d%H"),
        ("yyyy-MM-dd'T'HH:mm:ss", "%Y-%m-%dT%H:%M:%S"),
        ("dt=YYYY-MM-DD", "dt=%Y-%m-%d"),
        ("yyyy-mm-dd", "%Y-%m-%d"),
        ("%Y-MM-dd", "%Y-%m-%d"),
    ],
)
def test_a_java_format_is_refused_with_its_strftime_spelling(define, java, strftime):
    with pytest.raises(ValueError, match=f"Write '{strftime}'"):
        define(java)


@pytest.mark.parametrize("pattern", ["summary-address-%Y", "HH/%Y-%m-%d", "%Hh%Mm%Ss", "latest"])
def test_words_in_a_format_are_not_taken_for_java(pattern):
    assert (
        pw.StartOfDayMapper(output_format=pattern).to_downstream("2026-10-05") == f"{datetime(2026, 10, 5):{pattern}}"
    )


@pytest.mark.parametrize(
    "define",
    [
        lambda: pw.StartOfWeekMapper(input_format="%Y-W%V"),
        lambda: pw.RollupMapper(upstream_mapper=pw.StartOfWeekMapper(output_format="%Y-W%V"), window=pw.WeekWindow()),
    ],
)
def test_weeks_that_must_be_read_back_need_their_own_year(define):
    with pytest.raises(ValueError, match="write '%G-W%V'"):
        define()


def test_weeks_with_their_own_year_stay_apart():
    with Simulation(reader("weekly", raw, pw.StartOfWeekMapper(output_format="%G-W%V"))) as sim:
        sim.emit(raw, "2024-01-01")
        sim.emit(raw, "2024-12-30")
        assert [run.partition_key for run in sim.runs("weekly")] == ["2024-W01", "2025-W01"]
