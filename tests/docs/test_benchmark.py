"""The benchmarks of periods and of a restatement compare like with like, and show when a goal is missed."""

import gc
from collections import Counter
from pathlib import Path

import pytest

from bench import periods, restating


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


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "runs"), [(None, "57 (31 + 25 + 1)"), (10, "8 (4 + 3 + 1)")])
def test_a_month_restated_from_a_file_takes_the_fewest_runs(tmp_path: Path, batch: int | None, runs: str) -> None:
    count = restating.Project(tmp_path, restating.YEAR[:31], batch).count(restating.by_file)
    assert restating.row("", batch, count)[2:] == [runs, runs, "0"]


@pytest.mark.slow
def test_a_restatement_leaves_no_server_behind(tmp_path: Path) -> None:
    with restating.Project(tmp_path, restating.YEAR[:1], None).served() as server:
        assert server.is_healthy()
    assert not server.is_healthy()


def test_runs_past_the_fewest_and_repeated_builds_are_shown() -> None:
    count = restating.Count(Counter(clean=3, monthly=2), Counter(clean=31, monthly=2), Counter(clean=31, monthly=1))
    assert restating.row("", 30, count)[2:] == ["5 (3 + 0 + 2)", "3 (2 + 0 + 1)", "1"]
