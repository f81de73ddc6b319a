import pytest

PIPELINE = """
    from datetime import timedelta
    from pathlib import Path
    from partwise import *

    orders = Asset("orders", writers=["a", "b"])
    by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(step=timedelta(minutes=20)))

    @asset(schedule=PartitionedAssetTimetable(assets=orders, default_partition_mapper=by_hour))
    def hourly(context):
        print("[bold]totalling[/bold]", context["partition_key"])
        if Path("broken").exists():
            raise OSError("[red]no warehouse \\x1b[31m")

    @asset(schedule=PartitionedAssetTimetable(assets=hourly))
    def report():
        pass

    @asset(schedule=PartitionedAssetTimetable(assets=Asset("left") & Asset("right")))
    def joined():
        pass
"""


@pytest.fixture
def pipeline(project):
    """Hour 09 is complete, and hour 10 lacks its last batch."""
    project.write(PIPELINE)
    keys = ["09:00", "09:20", "09:40", "10:00", "10:20"]
    project.write("asset,key\n" + "".join(f"orders,2026-10-06T{key}\n" for key in keys), "events.csv")
    return project
