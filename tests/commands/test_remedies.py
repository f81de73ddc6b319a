"""Each command that `status` prints for a partition with a period does what it is offered for."""

import shlex

import pytest

PIPELINE = """
    from datetime import datetime
    from partwise import *

    rates = Asset("rates", period=Period("day", timezone="Asia/Kathmandu", skip=["sat", "sun"]))
    regional = Asset("regional", period=Period("12h", by=["eu", "us west"]))

    @asset
    def customers(): pass

    @asset(period="day", schedule=rates.last(2) & rates.shift(-1) & regional & customers.latest())
    def daily(): pass

    @asset(period="day", schedule=daily.to_date("week"), start_date=datetime(2024, 5, 6), depends_on_past=True)
    def balance(): pass
"""


@pytest.mark.slow
@pytest.mark.parametrize("preferred", [0, -1], ids=["sending", "waiving"])
def test_following_the_remedies_leads_to_a_run(project, preferred):
    project.write(PIPELINE)
    project.run("run", "pipeline.py")
    project.run("emit", "regional", "eu|2024-05-06T12:00")
    for _ in range(4):
        for cause in project.json("status", "balance", "2024-05-07")["causes"]:
            project.run(*shlex.split(cause["commands"][preferred])[1:])
        project.run("run", "pipeline.py")
        if (state := project.json("status", "balance", "2024-05-07")["state"]) == "success":
            break
    assert state == "success"
