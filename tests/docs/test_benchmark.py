"""The benchmark of periods compares like with like, and says when a goal is missed."""

import gc

import pytest

from bench import periods


@pytest.mark.slow
@pytest.mark.parametrize("case", periods.CASES, ids=lambda case: case.title)
def test_both_sides_take_the_same_keys_into_the_same_partitions(case: periods.Case) -> None:
    try:
        assert min(periods.sample(case._replace(keys=lambda: case.keys()[:200]))) > 0
    finally:
        gc.unfreeze()


def test_the_median_ratio_is_held_against_the_goal() -> None:
    case = periods.CASES[0]._replace(goal=2)
    assert periods.row(case, [(1, 1), (2, 1), (9, 1)])[3] == "2.00 (1.00 to 9.00)"
    assert periods.row(case, [(1, 1), (3, 1), (9, 1)])[3] == "3.00 (1.00 to 9.00), not met"
