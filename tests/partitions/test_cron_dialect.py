"""Compares the spellings that Airflow takes with croniter, which reads them there."""

from datetime import UTC, datetime
from itertools import islice

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

import partwise as pw
from partwise.partitions.cron import Cron
from partwise.partitions.instants import from_instant, to_instant
from partwise.partitions.zones import zone_of
from tests.support.rig import Rig

START = datetime(2026, 1, 14, 23, 10, tzinfo=UTC)


def ticks_agree(expression, count=30):
    cron, agree = Cron(expression, zone_of("UTC")), True
    for ours, theirs in ((cron.after, croniter.get_next), (cron.before, croniter.get_prev)):
        airflow = croniter(expression, START)
        expected = [theirs(airflow, datetime) for _ in range(count)]
        agree &= list(map(from_instant, islice(ours(to_instant(START)), count))) == expected
    return agree


@pytest.mark.parametrize(
    "expression",
    [
        *("0 9 * * SAT-SUN", "0 9 * * fri-mon", "0 9 * * 7-2", "0 9 * * 6-0,3", "0 9 13 * SAT-SUN"),
        *("0 22-2 * * *", "*/30 22-2 * * *", "50-10/7 3 * * *", "0 0 1 NOV-FEB *", "0 0 28-3 * *", "0 0 25-L * *"),
        *("0 9 ? * MON", "0 9 15 * ?", "0 9 ? * ?"),
        *("0 9 * * L5", "0 9 ? * l0", "0 9 * * L1,L7", "0 9 25-28 * L5"),
        *("0 9 15W * *", "0 9 1W * ?", "0 9 W15 * *", "0 9 31W * *", "0 9 30W 2 *", "0 9 15W * FRI"),
    ],
)
def test_airflows_spellings_give_its_ticks(expression):
    assert ticks_agree(expression)
    assert not list(Cron(expression, zone_of("UTC")).dialect.differences_from_airflow())


@settings(max_examples=60)
@given(st.data())
def test_any_range_that_wraps_round_gives_airflows_ticks(data):
    place, low, high = data.draw(st.sampled_from([(0, 0, 59), (1, 0, 23), (2, 1, 31), (3, 1, 12), (4, 0, 6)]))
    last, first = sorted(data.draw(st.sets(st.integers(low, high), min_size=2, max_size=2)))
    fields = ["0", "0", "1" if place == 3 else "*", "*", "*"]
    fields[place] = f"{first}-{last}/{data.draw(st.integers(1, 6))}"
    assert ticks_agree(" ".join(fields), count=12)


@pytest.mark.parametrize(
    "bad", ["? 0 * * *", "0 0 32W * *", "0 0 0W * *", "0 0 1W,15W * *", "0 0 * * L8", "0 25-2 * * *"]
)
def test_what_croniter_refuses_is_refused(bad):
    assert not croniter.is_valid(bad)
    with pytest.raises(ValueError, match="is not valid"):
        Cron(bad, zone_of("UTC"))


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("0 0 */2 * 1", "as 1-31/2 and 1"),
        ("0 0 13 * */2", "as 13 and 0-6/2"),
        ("0 0 13 * 5#2", "Airflow needs both"),
        ("0 9-9 * * *", "Write 9 or *"),
        ("0 0 * * 1/2", "counts Sunday"),
    ],
)
def test_where_airflow_ticks_at_other_times_there_is_advice(expression, advice):
    assert not ticks_agree(expression, count=8)
    (difference,) = Cron(expression, zone_of("UTC")).dialect.differences_from_airflow()
    assert advice in difference


def test_both_day_fields_still_have_to_match_and_the_advice_gives_airflows_ticks():
    def days(expression):
        return [from_instant(at).day for at in islice(Cron(expression, zone_of("UTC")).after(to_instant(START)), 4)]

    airflow = croniter("0 0 */2 * 1", START)
    assert days("0 0 */2 * 1") == [19, 9, 23, 9]
    assert days("0 0 1-31/2 * 1") == [airflow.get_next(datetime).day for _ in range(4)]


@pytest.mark.parametrize("options", [{"schedule": "0 0 */2 * 1"}, {"period": "0 0 */2 * 1"}])
def test_a_deploy_warns_of_it(options, tmp_path):
    @pw.asset(**options)
    def report():
        pass

    with Rig(tmp_path / "ledger.db", report) as sim:
        (warning,) = sim.call("status")["dags"][0]["warnings"]
    assert "In Dag 'report', the cron expression '0 0 */2 * 1' ticks on the days that match both" in warning["message"]
