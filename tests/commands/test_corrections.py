"""Files of events that correct earlier ones, or that reach ahead of the clock."""

from datetime import UTC, datetime, timedelta

PIPELINE = """
    from datetime import timedelta
    from partwise import Asset

    Asset("orders", period="day")
    Asset("prices", period="hour", ahead=timedelta(days=2))
"""


def test_rows_that_were_loaded_before_count_once_for_each_correction(project):
    def stored(*options):
        return project.json("emit", "--file", "fixes.csv", *options)["accepted"]

    project.write(PIPELINE)
    project.write("asset,key,id\norders,2026-10-01,\norders,2026-10-02,own\n", "fixes.csv")
    project.run("run", "pipeline.py", "--events", "fixes.csv")
    assert "--correction NAME" in project.run("emit", "--file", "fixes.csv").stderr
    assert [stored("--correction", name) for name in ("refunds", "refunds", "taxes")] == [2, 0, 2]
    assert stored() == 0


def test_a_file_is_checked_by_each_assets_period_and_ahead(project):
    now = datetime.now(UTC)
    stretch = f"{now.isoformat()},{(now + timedelta(hours=40)).isoformat()}"
    project.write(PIPELINE)
    project.run("run", "pipeline.py")
    project.write(f"asset,start,end\nprices,{stretch}\n", "good.csv")
    project.write(f"asset,start,end\nprices,{stretch}\norders,{stretch}\n", "bad.csv")
    assert "bad.csv, line 3" in project.run("emit", "--file", "bad.csv", expect=2).stderr
    assert project.json("emit", "--file", "good.csv")["accepted"] == 1
