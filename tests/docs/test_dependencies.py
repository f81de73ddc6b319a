"""Each row in the table of dependencies waits for what the row says, and runs once that has come."""

import re
from typing import Any, NamedTuple

import pytest

from partwise import asset
from partwise.testing import Simulation
from tests.docs.pages import ROOT, blocks_of, prose_of

PAGE = ROOT / "docs" / "how-to" / "dependencies-in-time.md"
DAG_ID = "itself"  # what the table calls a Dag's own past


class Row(NamedTuple):
    dependency: str
    arguments: str
    key: str
    waits_for: str


def rows() -> list[Row]:
    lines = re.findall(r"^\| (.+`.+) \|$", prose_of(PAGE), flags=re.MULTILINE)
    return [Row(*line.replace("`", "").replace(r"\|", "|").split(" | ")) for line in lines]


def simulate(row: Row) -> Simulation:
    names: dict[str, Any] = {}
    exec(blocks_of(PAGE)[0].text, names)
    arguments = eval(f"dict({row.arguments})", names)
    return Simulation(asset(name=DAG_ID, **arguments)(lambda: None), now="2026-11-01T00:00Z")


def members_of(row: Row) -> dict[str, list[str]]:
    """A forced run is told all that its partition lacks."""
    with simulate(row) as sim:
        sim.trigger(DAG_ID, row.key, force=True)
        return sim.runs(DAG_ID)[0].missing


def in_words(keys: list[str]) -> str:
    first, *rest = sorted(keys)
    return f"{first} to {rest[-1]}" if len(rest) > 1 else " and ".join([first, *rest])


@pytest.mark.parametrize("row", rows(), ids=lambda row: row.dependency)
def test_a_row_waits_for_what_it_says(row: Row) -> None:
    shown = {f"{name} {in_words(keys)}" for name, keys in members_of(row).items()}
    assert shown == set(row.waits_for.split("; "))


@pytest.mark.parametrize("row", rows(), ids=lambda row: row.dependency)
def test_a_row_runs_with_its_last_member(row: Row) -> None:
    members = [(name, key) for name, keys in members_of(row).items() for key in keys]
    with simulate(row) as sim:
        for name, key in members:
            assert row.key not in [run.partition_key for run in sim.runs(DAG_ID)]
            if name == DAG_ID:
                sim.trigger(DAG_ID, key, force=True)
            else:
                assert sim.emit(name, None if key == "(any event)" else key).warnings == []
        assert [run.state for run in sim.runs(DAG_ID) if run.partition_key == row.key] == ["success"]


def test_every_row_is_read() -> None:
    assert len(rows()) == prose_of(PAGE).count("schedule=") > 0
