"""Stretches, watermarks, bounds, deadlines and names, where a chain or a custom window stands before the partition."""

from datetime import UTC, datetime, timedelta

import pytest

import partwise as pw
from partwise.catalog.deployment import plan_deployment
from partwise.catalog.loading import load_objects
from partwise.testing import Simulation
from tests.support.pipelines import days, hours, keys_from, reader

HOUR = timedelta(hours=1)
BERLIN, MONDAY, NOW = "Europe/Berlin", "2026-10-05", "2026-10-06T10:00Z"
WHOLE_MONDAY = {"start": "2026-10-05T00:00Z", "end": "2026-10-06T00:00Z"}
SAME = pw.IdentityMapper()
raw = pw.Asset("raw")


class Shift(pw.PartitionMapper):
    def __init__(self, minutes):
        self.minutes = minutes

    def to_downstream(self, key):
        return (datetime.fromisoformat(key) + timedelta(minutes=self.minutes)).isoformat()

    def serialize(self):
        return {"minutes": self.minutes}


class BatchNumber(pw.PartitionMapper):
    def to_downstream(self, key):
        return (datetime(2026, 10, 5) + int(key.removeprefix("batch-")) * HOUR).isoformat()


class BatchNumberOnTime(BatchNumber):
    keeps_time = True


class Lower(pw.PartitionMapper):
    def to_downstream(self, key):
        return key.lower()


class Hours(pw.Window):
    expected_decoded_type = datetime

    def __init__(self, first, stop, step=1):
        self.first, self.stop, self.step = first, stop, step

    def to_upstream(self, day):
        return [day + hour * HOUR for hour in range(self.first, self.stop, self.step)]

    def serialize(self):
        return {"first": self.first, "stop": self.stop, "step": self.step}


class OwnDay(pw.PartitionMapper):
    def to_downstream(self, key):
        return key[:10]

    def decode_downstream(self, key):
        return datetime.fromisoformat(key)

    def encode_upstream(self, moment):
        return moment.isoformat()

    def to_partition_date(self, key):
        return datetime.fromisoformat(key).replace(tzinfo=UTC)


def custom(window, policy=None):
    return pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=window, wait_policy=policy)


def own_day(policy=None):
    return pw.RollupMapper(upstream_mapper=OwnDay(), window=pw.DayWindow(), wait_policy=policy)


def simulate(mapper, now=NOW, **options):
    return Simulation(reader("daily", raw, mapper, **options), now=now)


def ran(sim):
    return [run.partition_key for run in sim.runs("daily")]


def codes(receipt):
    return [warning.code for warning in receipt.warnings]


KEEPING = [
    pw.ChainMapper(SAME, days()),
    pw.ChainMapper(pw.AllowedKeyMapper(keys_from(MONDAY, 24, HOUR)), days()),
    pw.ChainMapper(pw.StartOfHourMapper(input_format="%d.%m.%Y %H:%M"), days()),
    pw.ChainMapper(pw.StartOfHourMapper(timezone=BERLIN), days(input_timezone=BERLIN)),
    pw.ChainMapper(SAME, pw.ChainMapper(pw.StartOfHourMapper(output_format="%s"), days(input_format="%s"))),
    pw.ChainMapper(BatchNumberOnTime(), pw.StartOfHourMapper(), days()),
]
NEEDING_KEYS = [
    pw.ChainMapper(Shift(60), days()),
    pw.ChainMapper(BatchNumber(), days()),
    pw.ChainMapper(pw.StartOfHourMapper(timezone=BERLIN, input_timezone="UTC"), days()),
    pw.ChainMapper(pw.StartOfDayMapper(), hours()),
    custom(Hours(0, 24)),
    own_day(),
]


@pytest.mark.parametrize("mapper", KEEPING)
@pytest.mark.parametrize("lane", ["", "eu|"])
def test_links_that_keep_time_pass_stretches_and_watermarks(mapper, lane):
    with simulate(pw.ProductMapper(SAME, mapper) if lane else mapper) as sim:
        assert codes(sim.emit(raw, lane[:2] or None, start="2026-10-05T00:00Z", end="2026-10-05T20:00Z")) == []
        assert sim.partition("daily", lane + MONDAY).received == 20
        assert codes(sim.emit(raw, complete_through="2026-10-06T00:00Z")) == []
        assert ran(sim) == [lane + MONDAY]


@pytest.mark.parametrize("mapper", NEEDING_KEYS)
@pytest.mark.parametrize("lane", ["", "eu|"])
def test_other_windows_of_time_warn_of_stretches_and_watermarks(mapper, lane):
    with simulate(pw.ProductMapper(SAME, mapper) if lane else mapper) as sim:
        for receipt in (sim.emit(raw, lane[:2] or None, **WHOLE_MONDAY), sim.emit(raw, complete_through=NOW)):
            assert codes(receipt) == ["unmappable"] and "Send each member's key" in receipt.warnings[0].message
        assert sim.partitions("daily") == []


def test_a_key_counts_though_its_watermark_is_ignored():
    with simulate(custom(Hours(0, 24))) as sim:
        assert codes(sim.emit(raw, "2026-10-05T03:00", complete_through=NOW)) == ["unmappable"]
        assert (sim.partition("daily", MONDAY).received, ran(sim)) == (1, [])


@pytest.mark.parametrize("mapper", [SAME, pw.StartOfHourMapper(), pw.ChainMapper(Shift(60), pw.StartOfHourMapper())])
def test_an_input_with_no_window_says_nothing_of_a_watermark(mapper):
    with simulate(mapper) as sim:
        assert codes(sim.emit(raw, complete_through=NOW)) == []


def test_a_stretch_with_a_key_that_is_not_allowed_is_refused():
    with simulate(pw.ChainMapper(pw.AllowedKeyMapper(["2026-10-01"]), days())) as sim:
        assert codes(sim.emit(raw, MONDAY, **WHOLE_MONDAY)) == ["unmappable"]


@pytest.mark.parametrize(
    ("first", "warnings", "runs"),
    [
        (SAME, [], ["EU|2026-10-05"]),
        (pw.ProductMapper(Lower(), SAME), [], ["eu|2026-10-05"]),
        (pw.ProductMapper(SAME, Shift(60)), ["unmappable"], []),
        (Lower(), ["unmappable"], []),
    ],
)
def test_only_the_part_that_names_time_must_keep_it(first, warnings, runs):
    with simulate(pw.ChainMapper(first, pw.ProductMapper(SAME, days()))) as sim:
        assert codes(sim.emit(raw, "EU|2026-10-05", **WHOLE_MONDAY)) == warnings
        assert ran(sim) == runs


@pytest.mark.parametrize(
    ("mapper", "key", "first_missing"),
    [
        (pw.ChainMapper(Shift(60), days()), "2026-10-05T05:00", "2026-10-04T23:00:00"),
        (pw.ChainMapper(pw.StartOfHourMapper(input_format="%d.%m.%Y %H"), days()), "05.10.2026 05", "05.10.2026 00"),
        (pw.ChainMapper(BatchNumber(), days()), "batch-5", "2026-10-05T00:00:00 (as mapped)"),
        (pw.ChainMapper(BatchNumberOnTime(), days()), "batch-5", "2026-10-05T00:00:00 (as mapped)"),
        (
            pw.ChainMapper(pw.ProductMapper(SAME, Shift(-60)), pw.ProductMapper(SAME, days())),
            "eu|2026-10-05T05:00",
            "eu|2026-10-05T01:00:00",
        ),
    ],
)
def test_a_missing_name_waives_or_fills_just_its_member(mapper, key, first_missing):
    with simulate(mapper) as sim:
        sim.emit(raw, key)
        (partition,) = sim.partitions("daily")
        first, second, *rest = partition.missing["raw"]
        assert first == first_missing
        sim.waive("daily", partition.key, [first])
        sim.emit(raw, second)
        # A new input makes the Dag count again, from its events and waivers.
        sim.deploy(reader("daily", raw | pw.Asset("other"), mapper))
        assert sim.partition("daily", partition.key).missing["raw"][: len(rest)] == rest


@pytest.mark.parametrize(
    ("mapper", "start", "end"),
    [
        (lambda policy: pw.ChainMapper(Shift(-120), days(policy=policy)), "05T02:00", "06T02:00"),
        (lambda policy: pw.ChainMapper(Shift(30), pw.StartOfHourMapper(), days(policy=policy)), "04T23:30", "05T23:30"),
        (lambda policy: custom(Hours(6, 30), policy), "05T06:00", "06T06:00"),
        (lambda policy: custom(Hours(9, 17), policy), "05T00:00", "06T00:00"),
        (lambda policy: custom(Hours(-48, 49, 24), policy), "03T00:00", "08T00:00"),
        (own_day, "05T00:00", "06T00:00"),
    ],
)
def test_bounds_and_deadlines_follow_the_time_of_the_data(mapper, start, end):
    start, end = (datetime.fromisoformat(f"2026-10-{text}Z") for text in (start, end))
    bounds = {}

    def note(context):
        bounds[context["dag_run"].partition_key] = (context["partition"].start, context["partition"].end)

    with simulate(mapper(pw.After(HOUR)), now="2026-10-05T12:00Z", body=note) as sim:
        sim.emit(raw, "2026-10-05T10:00:00")
        sim.advance(end + HOUR - sim.now - timedelta(seconds=1))
        assert MONDAY not in bounds
        sim.advance(timedelta(seconds=1))
        assert bounds[MONDAY] == (start, end)


@pytest.mark.parametrize(("link", "warns"), [(BatchNumber(), True), (BatchNumberOnTime(), False), (Shift(60), False)])
def test_a_deadline_behind_a_link_that_cannot_be_traced_draws_a_warning(link, warns):
    daily = reader("daily", raw, pw.ChainMapper(link, days()), overdue_after=HOUR)
    warnings = plan_deployment(load_objects([daily]), {}).warnings
    assert ["keeps_time" in warning.message for warning in warnings] == [True] * warns
