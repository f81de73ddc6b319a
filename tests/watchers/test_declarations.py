from datetime import timedelta

import pytest

from partwise import Asset, DirectoryWatcher, OnMarker, OnQuiet, OnWatermark, PartwiseError


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"complete": OnMarker}, "takes complete= one of OnMarker"),
        ({"complete": OnWatermark("through")}, "takes complete= one of OnMarker"),
        ({"key": "dt"}, "names no partition column"),
        ({"key": "{}"}, "must name a partition column"),
        ({"key": "{dt"}, "is not a format string"),
        ({"layout": "{y}/{m}"}, "names the column 'dt', which layout"),
        ({"layout": "{dt}{h}"}, "does not say where 'h' begins"),
        ({"layout": "{dt:%Y/%m}"}, "only a number of digits"),
        ({"every": timedelta(0)}, "longer than zero"),
        ({"lookback": 5}, "lookback"),
        ({"storage_options": {"session": object()}}, "JSON values"),
    ],
)
def test_a_bad_argument_is_refused_when_declared(arguments, message):
    with pytest.raises(PartwiseError, match=message):
        DirectoryWatcher("orders", **{"key": "{dt}", "complete": OnMarker(), **arguments})


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: OnMarker("a/_SUCCESS"), "cannot hold a '/'"),
        (lambda: OnQuiet(15), "OnQuiet's period"),
        (lambda: Asset("orders", watchers=["orders/"]), "watchers takes DirectoryWatcher"),
    ],
)
def test_a_bad_rule_or_watcher_is_refused(declare, message):
    with pytest.raises(PartwiseError, match=message):
        declare()
