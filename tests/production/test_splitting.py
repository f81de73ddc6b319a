"""A copy of a ledger goes on with some of its Dags, and reads the assets of the others as source data."""

import pytest

WHOLE = """
    from pathlib import Path
    from partwise import Asset, asset

    @asset(period="hour", schedule=Asset("orders", period="hour"))
    def hourly():
        assert not Path("broken").exists()

    @asset(period="day", schedule=hourly)
    def daily():
        pass
"""
READER = """
    from partwise import Asset, asset

    @asset(period="day", schedule=Asset("hourly", period="hour"))
    def daily():
        pass
"""
HOURS = [f"2026-10-{day:02}T{hour:02}" for day in (5, 6) for hour in range(24)]


def load(project, definitions, asset, keys, label, expect=0):
    project.write("".join(["asset,key,id\n", *(f"{asset},{key},{label}-{key}\n" for key in keys)]), "events.csv")
    project.run("run", definitions, "--events", "events.csv", expect=expect)


def split(project):
    (project.folder / "reports").mkdir()
    project.run("backup", "reports/ledger.db")
    project.env["PARTWISE_HOME"] = "reports"
    project.write(READER, "reports.py")


def days(project):
    return [(each["state"], each["stale"]) for each in project.json("status", "daily")["items"]]


def daily_runs(project):
    return [(run["partition_key"], run["revision"]) for run in project.json("runs")["items"] if run["dag"] == "daily"]


@pytest.fixture(autouse=True)
def all_but_the_last_hour(project):
    project.write(WHOLE)
    load(project, "pipeline.py", "orders", HOURS[:-1], "first")


def test_the_reader_keeps_what_it_built_and_what_it_has_counted(project):
    split(project)
    load(project, "reports.py", "hourly", HOURS[-1:], "told")
    assert daily_runs(project) == [("2026-10-05", 1), ("2026-10-06", 1)]
    assert days(project) == [("success", False)] * 2


def test_an_event_from_the_other_ledger_ends_a_doubt_from_before_the_split(project):
    project.write("", "broken")
    load(project, "pipeline.py", "orders", HOURS[:1], "corrected", expect=1)
    split(project)
    project.run("run", "reports.py")
    assert days(project)[0] == ("success", True)

    load(project, "reports.py", "hourly", HOURS[:1], "told")
    assert daily_runs(project) == [("2026-10-05", 1), ("2026-10-05", 2)]
    assert days(project)[0] == ("success", False)
