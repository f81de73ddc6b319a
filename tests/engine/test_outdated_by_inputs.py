"""A partition is outdated if it would now read members, or a location, that its last run did not."""

from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise import limits
from tests.support.pipelines import dates_from, days, keys_from, periodic, reader

DAYS = dates_from("2026-10-01", 3)
sales, rates = pw.Asset("sales", period="day"), pw.Asset("rates", period="day")


def outdated(sim, dag="report"):
    listed = [item["key"] for item in sim.call("partitions", dag, state="outdated")["items"]]
    counted = next(item["partitions"]["outdated"] for item in sim.call("status")["dags"] if item["dag"] == dag)
    assert listed == [partition.key for partition in sim.partitions(dag) if partition.outdated]
    assert counted == len(listed)
    return listed


def built(simulate, schedule, **options):
    sim = simulate(periodic("report", schedule, **options), sales, rates)
    for asset in ("sales", "rates"):
        sim.send(asset, DAYS)
    return sim


FROM_OCTOBER = {"start_date": datetime(2026, 10, 1)}
CHANGES = {
    "another asset": (sales & rates, {}, DAYS),
    "the latest of another": (sales & rates.latest(), {}, DAYS),
    "a wider span": (sales.last(2), {}, DAYS),
    "a span that is wider for some": (sales.to_date("month"), {}, DAYS[1:]),
    "its past": (sales, {"depends_on_past": True}, DAYS[1:]),
    "another policy": (sales.wait(pw.MinimumCount(1)), {}, []),
    "the same span in other words": (sales.last(1), {}, []),
}


@pytest.mark.parametrize("schedule, options, expected", CHANGES.values(), ids=CHANGES)
def test_only_new_members_outdate_and_taking_the_change_back_ends_it(simulate, schedule, options, expected):
    sim = built(simulate, sales, **FROM_OCTOBER)
    sim.deploy(periodic("report", schedule, **FROM_OCTOBER, **options), rates)
    assert (outdated(sim), sim.ran("report")) == (expected, DAYS)
    sim.deploy(periodic("report", sales, **FROM_OCTOBER), rates)
    assert outdated(sim) == []


def test_an_input_fewer_outdates_nothing(simulate):
    sim = built(simulate, sales & rates)
    sim.deploy(periodic("report", sales))
    assert outdated(sim) == []


def test_a_mapper_and_a_span_over_the_same_time_read_the_same(simulate):
    hourly = pw.Asset("hourly", period="hour")
    sim = simulate(reader("report", hourly, days(timedelta(hours=1))))
    sim.send("hourly", keys_from(DAYS[0], 24, timedelta(hours=1)))
    sim.deploy(periodic("report", hourly))
    assert outdated(sim) == []


def test_a_backfill_rebuilds_them_over_several_steps_and_a_restart(simulate, monkeypatch):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 2)
    sim = built(simulate, sales, **FROM_OCTOBER)
    sim.deploy(periodic("report", sales & rates, **FROM_OCTOBER))
    sim.restart()
    sim.backfill("report", DAYS[0], DAYS[1], which="outdated")
    assert outdated(sim) == DAYS[2:]


def test_a_run_in_flight_at_the_deploy_is_outdated_when_it_ends(simulate):
    def deploy(_):
        sim.deploy(periodic("report", sales & rates))

    sim = simulate(periodic("report", sales, body=deploy), rates)
    sim.emit(sales, DAYS[0])
    assert outdated(sim) == DAYS[:1]


def watched(name, path, **options):
    return pw.Asset(
        name, period="day", watchers=[pw.DirectoryWatcher(path, key="{dt}", complete=pw.OnMarker())], **options
    )


MOVES = {
    "another folder": (watched("raw", "/lake/fixed"), DAYS),
    "the same folder": (watched("raw", "/lake/raw/"), []),
    "a URI as well": (watched("raw", "/lake/raw", uri="s3://lake/raw"), []),
    "another name": (watched("landed", "/lake/raw", renamed_from="raw"), []),
    "another name and folder": (watched("landed", "/lake/fixed", renamed_from="raw"), DAYS),
}


@pytest.mark.parametrize("asset, expected", MOVES.values(), ids=MOVES)
def test_a_watcher_that_looks_elsewhere_outdates_its_readers(simulate, asset, expected):
    sim = simulate(periodic("report", watched("raw", "/lake/raw")))
    sim.send("raw", DAYS)
    sim.deploy(periodic("report", asset))
    assert outdated(sim) == expected


def test_a_rename_after_a_change_flags_no_more(simulate):
    sim = built(simulate, sales, **FROM_OCTOBER)
    sim.deploy(periodic("report", sales.to_date("month"), **FROM_OCTOBER))
    renamed = pw.Asset("orders", period="day", renamed_from="sales")
    sim.deploy(periodic("report", renamed.to_date("week"), **FROM_OCTOBER))
    sim.deploy(periodic("report", renamed, **FROM_OCTOBER))
    assert outdated(sim) == []
