import pytest

import partwise as pw
from partwise.testing import Simulation

ORDERS = pw.Asset("orders", period="hour")


class Patient(pw.WaitForAll):
    pass


class Eager(pw.Rerun):
    pass


def rollup(policy):
    mapper = pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=pw.DayWindow(), wait_policy=policy)
    return pw.PartitionedAssetTimetable(ORDERS, None, mapper)


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"schedule": rollup(Patient())}, "uses Patient, .* Combine WaitForAll"),
        ({"schedule": rollup(pw.MinimumCount(2) | Patient())}, "uses Patient, .* Combine WaitForAll"),
        ({"schedule": ORDERS.wait(Patient()), "period": "day"}, "uses Patient, .* Combine WaitForAll"),
        ({"schedule": ORDERS, "period": "day", "on_late": Eager()}, "uses Eager, .* Give on_late=Rerun"),
    ],
)
def test_a_subclass_of_a_policy_is_refused_with_the_fix(options, refusal):
    with pytest.raises(ValueError, match=refusal):
        Simulation(pw.asset(name="daily", **options)(lambda: None))
