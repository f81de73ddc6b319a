from itertools import islice, takewhile

import pytest

from partwise.partitions.cron import Cron
from partwise.partitions.zones import zone_of
from tests.partitions.model import CHANGES, DAY, clock_of, minutes
from tests.partitions.rollups import MICROS

# An expression, and the minutes of the day that it names.
BY_THE_CLOCK = [
    ("*/20 * * * *", range(0, DAY, 20)),
    ("@hourly", range(0, DAY, 60)),
    ("0 */2 * * *", range(0, DAY, 120)),
]
ONCE_A_DAY = [("@daily", [0]), ("30 1 * * *", [90]), ("15,50 2 * * *", [135, 170]), ("30 23 * * *", [1410])]


def expected_ticks(zone, change, expression, times):
    """With a * in the time, it ticks whenever the clock matches. A fixed time ticks once, when the clock gets there."""
    clock, first, last = clock_of(zone), change - 2 * DAY, change + 2 * DAY
    if (expression, times) in BY_THE_CLOCK:
        return [at for at in range(first, last) if clock[at] % DAY in times]
    walls = [day * DAY + time for day in range(first // DAY - 2, last // DAY + 3) for time in times]
    return sorted({at for at in map(clock.first_from, walls) if first <= at < last})


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_ticks_are_the_same_from_wherever_they_are_counted(zone, change):
    for expression, times in BY_THE_CLOCK + ONCE_A_DAY:
        cron = Cron(expression, zone_of(zone))
        ticks = [tick * MICROS for tick in expected_ticks(zone, change, expression, times)]
        assert list(takewhile(ticks[-1].__ge__, cron.after(ticks[0] - 1))) == ticks, expression
        assert list(takewhile(ticks[0].__le__, cron.before(ticks[-1] + 1))) == ticks[::-1], expression
        for start in [(change + distance) * MICROS for distance in (-300, -121, -60, -10, 0, 10, 60, 121, 300)]:
            assert next(cron.after(start)) == min(tick for tick in ticks if tick > start), expression
            assert next(cron.before(start)) == max(tick for tick in ticks if tick < start), expression
        assert cron.shift(ticks[0], len(ticks) - 1) == ticks[-1]
        assert cron.shift(ticks[-1], 1 - len(ticks)) == ticks[0]
        assert cron.shift(ticks[1], 0) == ticks[1]


def test_a_rare_tick_is_found():
    ticks = islice(Cron("0 0 29 2 *", zone_of("UTC")).after(minutes("2026-01-01") * MICROS), 2)
    assert [tick // MICROS for tick in ticks] == [minutes("2028-02-29"), minutes("2032-02-29")]


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        (5, TypeError, "is a string"),
        ("* * * * * *", ValueError, "five fields"),
        ("@once", ValueError, "@hourly"),
        ("61 * * * *", ValueError, "bad minute"),
        ("0 0 30 2 *", ValueError, "not valid"),
    ],
)
def test_a_bad_expression_is_refused(expression, error, message):
    with pytest.raises(error, match=message):
        Cron(expression, zone_of("UTC"))
