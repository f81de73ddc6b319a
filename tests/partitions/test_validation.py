from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.partitions.instants import ALWAYS, MINUTE, NEVER
from partwise.partitions.policies import Wait, WaitPolicy
from partwise.partitions.serialization import decode, encode

DAYS, SAME = pw.StartOfDayMapper(), pw.IdentityMapper()


def rollup(mapper=DAYS, window=None, **options):
    return pw.RollupMapper(upstream_mapper=mapper, window=window or pw.DayWindow(), **options)


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


BAD_VALUES = {
    "direction must be": lambda: pw.HourWindow(direction="up"),
    "does not divide": lambda: pw.HourWindow(step=timedelta(minutes=7)),
    "whole number of seconds": lambda: pw.HourWindow(step=timedelta(0)),
    "has no offset": lambda: pw.HourWindow(origin=datetime(2026, 1, 1)),
    "needs 1 to": lambda: pw.SegmentWindow([]),
    "Did you mean 'Europe/Berlin'": lambda: pw.StartOfDayMapper(timezone="Europe/Berln"),
    "can read no key": lambda: pw.StartOfDayMapper(input_format="%Y-%Q"),
    "output_format prints is blank": lambda: pw.StartOfDayMapper(output_format=""),
    "does not tell one day": lambda: rollup(pw.StartOfDayMapper(output_format="%Y-%m")),
    "not an ISO 8601": lambda: DAYS.to_downstream("yesterday"),
    "outside the years": lambda: DAYS.to_downstream("9999-12-31"),
    "max_downstream_keys must be": lambda: pw.IdentityMapper(max_downstream_keys=0),
    "allow nothing": lambda: pw.AllowedKeyMapper([]),
    "not one of the allowed": lambda: pw.AllowedKeyMapper(["eu"]).to_downstream("us"),
    "delimiter must be": lambda: pw.ProductMapper(SAME, SAME, delimiter=""),
    "must have 2 parts": lambda: pw.ProductMapper(SAME, SAME).to_downstream("eu"),
    "limit is 1,000,000": lambda: pw.ProductMapper(*[rollup()] * 5),
    "last link only": lambda: pw.ChainMapper(rollup(), SAME),
    "downstream_mapper": lambda: pw.FanOutMapper(upstream_mapper=DAYS, window=pw.HourWindow()),
    "keys that 'files' emits": lambda: rollup(window=pw.RuntimeWindow("files")).to_upstream("2026-10-06"),
    "wait for nothing": lambda: pw.MinimumCount(0),
    "between zero and": lambda: pw.Rerun(within=timedelta(seconds=-1)),
    "must be a string": lambda: limits.check_text(5),
    "limit is 250": lambda: limits.check_text("x" * 251),
    "control character": lambda: limits.check_text("a\nb"),
    "must be an object": lambda: limits.encode_extra([]),
    "32 levels": lambda: limits.encode_extra(nested(33)),
    "only JSON values": lambda: limits.encode_extra({"a": float("nan")}),
    "64 KiB": lambda: limits.encode_extra({"a": "é" * 33_000}),
}
BAD_TYPES = {
    "step must be a timedelta": lambda: pw.HourWindow(step=5),
    "origin must be a datetime": lambda: pw.HourWindow(origin="2026"),
    "takes no step": lambda: pw.MonthWindow(step=timedelta(days=1)),
    "list of names": lambda: pw.SegmentWindow("eu"),
    "takes an asset": lambda: pw.RuntimeWindow(5),
    "list of keys": lambda: pw.AllowedKeyMapper("eu"),
    "timezone must be a name": lambda: pw.StartOfDayMapper(timezone=2),
    "strftime format": lambda: pw.StartOfDayMapper(output_format=2),
    "to create one": lambda: rollup(pw.StartOfDayMapper),
    "must define to_downstream": lambda: rollup(pw.PartitionMapper()),
    "must define to_upstream": lambda: rollup(window=pw.Window()),
    "sets is_rollup": lambda: rollup(type("Custom", (pw.IdentityMapper,), {"is_rollup": True})()),
    "window must be": lambda: rollup(window="day"),
    "needs times": lambda: rollup(SAME),
    "holds names": lambda: rollup(window=pw.SegmentWindow(["eu"])),
    "slots are months": lambda: rollup(window=pw.YearWindow()),
    "cannot be an upstream_mapper": lambda: rollup(rollup()),
    "wait_policy must be": lambda: rollup(wait_policy=3),
    "gathers keys": lambda: pw.FanOutMapper(upstream_mapper=DAYS, window=pw.RuntimeWindow("files")),
    "declares whole keys": lambda: pw.ProductMapper(SAME, rollup(window=pw.RuntimeWindow("files"))),
    "holds no rollup": lambda: pw.ProductMapper(SAME, SAME).to_upstream("a|b"),
    "whole number": lambda: pw.MinimumCount(0.5),
    "delay must be a timedelta": lambda: pw.After(20),
    "not with 'and'": lambda: pw.WaitForAll() or pw.MinimumCount(1),
}


@pytest.mark.parametrize("message", [*BAD_VALUES, *BAD_TYPES])
def test_bad_input_is_refused_with_its_cause(message):
    with pytest.raises(ValueError if message in BAD_VALUES else TypeError, match=message) as caught:
        (BAD_VALUES | BAD_TYPES)[message]()
    assert isinstance(caught.value, pw.PartwiseError)


def test_values_at_the_limits_are_taken():
    assert limits.check_text("é" * 250) == "é" * 250
    assert limits.encode_extra(nested(32)).count("{") == 32


def test_unset_options_are_not_stored():
    options = rollup().serialize()
    assert set(options) == {"upstream_mapper", "window"}
    assert set(options["upstream_mapper"]["options"]) == {"timezone", "output_format"}


@pytest.mark.parametrize(
    ("done", "opened_at", "ready_at"), [(12, 0, ALWAYS), (10, 0, 80 * MINUTE), (10, 90, 110 * MINUTE), (9, 0, NEVER)]
)
def test_a_stored_policy_says_when_an_input_is_ready(done, opened_at, ready_at):
    policy = pw.WaitForAll() | (pw.MinimumCount(-2) & pw.After(timedelta(minutes=20)))
    assert decode(encode(policy), WaitPolicy).ready_at(Wait(done, 12, opened_at * MINUTE, 60 * MINUTE)) == ready_at
