"""A poll that finds more events than one transaction should store."""

from itertools import count

import pyarrow as pa
import pytest
from deltalake import CommitProperties, write_deltalake

import partwise as pw
from partwise.engine.actions import polls
from partwise.engine.ingest import watching
from partwise.errors import Unavailable
from partwise.service.watching import Watch, poll_once
from tests.support.folders import write
from tests.support.pipelines import days, reader

HOURS = [f"2026-10-05T{hour:02}" for hour in range(10)]
STEP = 3


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(polls, "STEP_EVENTS", STEP)


@pytest.fixture
def orders(tmp_path):
    write(tmp_path / "lake", *(f"hour={hour}/_SUCCESS" for hour in HOURS), at=1e9)
    return pw.Asset("orders", watchers=[pw.DirectoryWatcher(tmp_path / "lake", key="{hour}", complete=pw.OnMarker())])


def poll_until_the_crash(sim, after, between=lambda: None):
    """Lets so many transactions through, calling `between` before each, and then starts the engine again."""
    written = count()

    def write_or_crash(operation):
        if next(written) == after:
            raise Unavailable("The process has died.")
        between()
        return sim.engine.transact(operation)

    ((name, watcher),) = watching.watchers_in(sim.engine.refresh().graph).items()
    with pytest.raises(Unavailable):
        Watch(sim.engine, write_or_crash, name, *watcher).poll()
    sim.restart()


def keys(sim, asset="orders"):
    return [event["key"] for event in sim.call("events", asset)["items"]]


@pytest.mark.parametrize("after", [1, 3])
def test_a_crash_between_steps_loses_and_doubles_nothing(simulate, tmp_path, orders, after):
    sim = simulate(reader("load", orders))
    poll_until_the_crash(sim, after)
    assert keys(sim) == HOURS[: after * STEP]
    write(tmp_path / "lake", "hour=2026-10-05T10/_SUCCESS", at=1e9)
    assert poll_once(sim.engine)
    assert keys(sim) == [*HOURS, "2026-10-05T10"]
    assert sim.ran("load") == ["2026-10-05T10"]  # the others are history, in whichever step they came


def test_no_run_starts_on_half_of_a_poll(simulate, orders):
    read = []

    def note(context):
        read.append(len(list(context["triggering_asset_events"][orders])))

    sim = simulate(reader("daily", orders, pw.StartOfDayMapper(), body=note, catchup=True))
    poll_until_the_crash(sim, after=2)
    assert read == []
    poll_once(sim.engine)
    sim.restart()
    assert read == [len(HOURS)]


def test_a_watcher_that_is_removed_holds_up_no_run(simulate, orders):
    sim = simulate(reader("load", orders, catchup=True))
    poll_until_the_crash(sim, after=1)
    sim.deploy(reader("load", pw.Asset("orders"), catchup=True))
    assert sim.ran("load") == HOURS[:STEP]


def test_the_backlog_follows_a_rename(simulate, orders):
    sim = simulate(reader("load", orders))
    poll_until_the_crash(sim, after=1)
    sim.deploy(reader("load", pw.Asset("purchases", watchers=orders.watchers, renamed_from="orders")))
    poll_once(sim.engine)
    assert keys(sim, "purchases") == HOURS


def test_a_step_that_another_server_has_stored_is_not_stored_again(simulate, orders):
    sim = simulate(reader("load", orders))
    poll_until_the_crash(sim, after=1)
    poll_until_the_crash(sim, after=1, between=lambda: poll_once(sim.engine))
    assert keys(sim) == HOURS


def test_a_watermark_comes_after_all_its_events(simulate, tmp_path):
    through = CommitProperties({"through": "2026-10-06T00:00:00Z"})
    rows = pa.table({"hour": HOURS, "cents": range(len(HOURS))})
    write_deltalake(tmp_path / "table", rows, partition_by=["hour"], commit_properties=through)
    watcher = pw.DeltaWatcher(tmp_path / "table", key="{hour}", complete=pw.OnWatermark("through"))
    sim = simulate(reader("daily", pw.Asset("orders", watchers=[watcher]), days(), catchup=True))
    poll_until_the_crash(sim, after=3)
    assert {each["complete_through"] for each in sim.call("assets")["items"]} == {None}
    poll_once(sim.engine)
    assert keys(sim)[-1] is None
    assert (sim.ran("daily"), sim.progress("daily", "2026-10-05")) == (["2026-10-05"], ("success", 10, 14, 24))
