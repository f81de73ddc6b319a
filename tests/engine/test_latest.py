"""`.latest()`: which event a run reads, and how it waits for the runs that write one."""

import pytest

import partwise as pw
from tests.support.chains import causes, is_green
from tests.support.periods import CUSTOMERS, DAY, HOUR, MINUTE, SALES, Reads, october, states
from tests.support.pipelines import periodic


class Loader:
    """The Dag that writes `customers`. While it is `slow`, a run stays in progress, waiting ten minutes to retry."""

    def __init__(self):
        self.slow, self.version = False, 0

        @pw.asset(name="customers", default_args={"retries": 1, "retry_delay": 10 * MINUTE})
        def load(outlet_events):
            if self.slow:
                raise RuntimeError("not yet")
            self.version += 1
            outlet_events[CUSTOMERS].extra = {"version": self.version}

        self.definition = load

    def begin(self, sim):
        self.slow = True
        sim.trigger("customers")
        self.slow = False


@pytest.fixture
def read():
    return Reads(CUSTOMERS)


@pytest.fixture
def loader():
    return Loader()


def report(read, latest=None):
    return periodic("report", SALES & (latest or CUSTOMERS.latest()), body=read)


def test_only_a_final_event_makes_it_hold_and_each_run_reads_the_newest(simulate, read):
    sim = simulate(report(read))
    sim.send("sales", october(3, 4))
    sim.emit(CUSTOMERS, "a", final=False)
    sim.emit(CUSTOMERS, complete_through="2026-10-06T00:00Z")
    assert read == {} and "no final event" in sim.why("report", "2026-10-03")[0].message
    for version in (1, 2):
        sim.emit(CUSTOMERS, extra={"version": version})
    sim.emit(CUSTOMERS, "b", final=False)
    sim.advance(HOUR)
    assert read == {key: [1] for key in october(3, 4)} and is_green(sim, "report", "2026-10-03")
    sim.rerun("report", "2026-10-03")
    assert read == {"2026-10-03": [2], "2026-10-04": [1]}


def test_why_names_an_asset_with_no_event_once_for_all_the_partitions_that_wait_for_it(simulate, read):
    sim = simulate(daily := report(read), periodic("trend", daily.last(3)))
    sim.send("sales", october(3, 4, 5))
    assert [cause.message for cause in sim.why("trend", "2026-10-05")] == ["customers has had no final event yet."]


def test_a_run_waits_for_the_runs_in_progress_and_not_for_later_ones(simulate, read, loader):
    sim = simulate(loader.definition, report(read))
    sim.trigger("customers")
    loader.begin(sim)
    sim.emit(SALES, "2026-10-05")
    sim.advance(5 * MINUTE)
    loader.begin(sim)
    sim.restart()
    assert causes(sim, "report", "2026-10-05") == [("running", "customers", None)]
    sim.advance(5 * MINUTE)
    assert read == {"2026-10-05": [2]} and sim.runs("customers")[-1].state == "running"


def test_a_rerun_waits_too(simulate, read, loader):
    sim = simulate(loader.definition, report(read))
    sim.trigger("customers")
    sim.emit(SALES, "2026-10-05")
    loader.begin(sim)
    sim.emit(SALES, "2026-10-05")
    sim.advance(10 * MINUTE)
    assert read == {"2026-10-05": [2]} and len(sim.ran("report")) == 2


@pytest.mark.parametrize("end", ["fails", "is cancelled", "is removed"])
def test_the_wait_ends_with_the_older_version_if_the_writer(simulate, read, loader, end):
    sim = simulate(loader.definition, report(read))
    sim.trigger("customers")
    loader.begin(sim)
    sim.emit(SALES, "2026-10-05")
    assert states(sim, "report") == {"2026-10-05": "waiting"}
    if end == "fails":
        loader.slow = True
        sim.advance(10 * MINUTE)
    elif end == "is cancelled":
        sim.call("cancel_run", sim.call("runs", "customers")["items"][-1]["id"])
    else:
        sim.deploy(report(read))
    assert read == {"2026-10-05": [1]}


def test_the_queue_of_a_writer_holds_it_only_until_that_is_paused(simulate, read, loader):
    sim = simulate(loader.definition, report(read))
    sim.trigger("customers")
    sim.call("trigger", "customers", settle=False)
    sim.call("emit", {"asset": "sales", "key": "2026-10-05"}, settle=False)
    assert states(sim, "report") == {"2026-10-05": "waiting"}
    sim.call("pause", "customers")
    assert read == {"2026-10-05": [1]}


def test_a_deadline_starts_a_first_run_while_the_asset_is_being_written(simulate, read, loader):
    sim = simulate(loader.definition, report(read, CUSTOMERS.latest().wait(pw.WaitForAll() | pw.After(2 * MINUTE))))
    sim.trigger("customers")
    loader.begin(sim)
    sim.emit(SALES, "2026-10-05")
    sim.advance(3 * MINUTE)
    assert read == {"2026-10-05": [1]}


def test_it_waits_for_a_writer_that_the_same_event_starts(simulate, read):
    sim = simulate(report(read), periodic("customers", SALES))
    for day in october(4, 5):
        sim.emit(SALES, day)
    assert read == {day: [day] for day in october(4, 5)}


def test_the_newest_event_outlives_pruning_and_a_replay(simulate, read):
    sim = simulate(report(read))
    for version in (1, 2):
        sim.emit(CUSTOMERS, "all", extra={"version": version})
    sim.advance(10 * DAY)
    sim.prune(keep_days=1)
    sim.emit(SALES, "2026-10-14")
    sim.deploy(periodic("report", SALES.last(2) & CUSTOMERS.latest(), body=read))
    sim.emit(SALES, "2026-10-15")
    assert read == {key: [2] for key in october(14, 15)} and len(sim.events(CUSTOMERS)) == 1


def test_a_first_event_after_a_waiver_is_late_data(simulate, read):
    sim = simulate(report(read))
    sim.emit(SALES, "2026-10-05")
    sim.waive("report", "2026-10-05")
    assert read == {"2026-10-05": []}
    sim.emit(CUSTOMERS, extra={"version": 1})
    sim.advance(MINUTE)
    assert read == {"2026-10-05": [1]}
