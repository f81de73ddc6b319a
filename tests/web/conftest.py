import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.services import needs

PIPELINE = """
    import time
    from datetime import timedelta
    from pathlib import Path
    from partwise import *

    def on(assets, mapper=None):
        return PartitionedAssetTimetable(assets=assets, default_partition_mapper=mapper)

    orders, items = Asset("orders"), Asset("s3://lake/<items>")
    by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow(step=timedelta(minutes=5)))
    by_week = RollupMapper(upstream_mapper=StartOfWeekMapper(), window=WeekWindow(step=timedelta(minutes=1)))
    local = StartOfDayMapper(timezone="America/New_York", input_timezone="UTC")

    @asset(schedule=on(orders, by_hour))
    def hourly():
        pass

    @asset(schedule=on(hourly, RollupMapper(upstream_mapper=local, window=DayWindow())))
    def daily():
        pass

    @asset(schedule=on(Asset("ticks"), by_week))
    def weekly():
        pass

    @asset(schedule=on(Asset("regional"), ProductMapper(IdentityMapper(), by_hour)))
    def by_region():
        pass

    @asset(schedule=on(items), description="<i>each</i> item")
    def each(context):
        print("first", context["partition_key"])
        while Path("hold").exists():
            time.sleep(0.02)
        print("second")
        assert "fails" not in context["partition_key"], context["partition_key"]
"""

expect.set_options(timeout=30_000)


@pytest.fixture
def server(project):
    project.write(PIPELINE)
    return project.serve()


@pytest.fixture(scope="module")
def browser():
    path = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server):
    """Fails the test on any script error or breach of the Content-Security-Policy."""
    problems = []
    with browser.new_context(base_url=server.url) as context:
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on(
            "console", lambda message: "Content Security Policy" in message.text and problems.append(message.text)
        )
        yield opened
    assert problems == []
