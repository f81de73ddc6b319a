"""An event that feeds more partitions than fit in one step."""

import pytest

from partwise import limits
from partwise.engine.timers import fire_due
from tests.support.periods import BY_ANY, CUSTOMERS, MINUTE, RATES, SALES, USAGE, Reads, october, states
from tests.support.pipelines import periodic

STEP = 5


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(limits, "DOWNSTREAM_KEYS", STEP)


def emit_unsettled(sim, asset, key=None, **fields):
    sim.call("emit", {"asset": asset, "key": key, **fields}, settle=False)


def queued(sim, dag):
    return sum(state == "queued" for state in states(sim, dag).values())


def test_it_goes_in_bounded_steps_and_on_from_each_after_a_restart(simulate):
    sim = simulate(periodic("hourly", SALES, "hour"))
    emit_unsettled(sim, "sales", "2026-10-04")
    emit_unsettled(sim, "sales", "2026-10-05")
    counts = [queued(sim, "hourly")]
    while counts[-1] < 48 and len(counts) < 30:
        sim.restart(settle=False)
        sim.engine.transact(fire_due)
        counts.append(queued(sim, "hourly"))
    assert max(after - before for before, after in zip([0, *counts], counts, strict=False)) <= 2 * STEP
    sim.advance(5 * MINUTE)
    assert sim.ran("hourly") == [f"{day}T{hour:02}" for day in october(4, 5) for hour in range(24)]


def test_other_dags_do_not_wait_for_it(simulate):
    sim = simulate(periodic("hourly", SALES, "hour"), periodic("daily", SALES))
    emit_unsettled(sim, "sales", "2026-10-04")
    emit_unsettled(sim, "sales", "2026-10-05")
    assert (queued(sim, "hourly"), queued(sim, "daily")) == (STEP, 2)
    assert [cause.kind for cause in sim.why("hourly", "2026-10-04T23")] == ["replaying"]


def test_a_wide_correction_runs_each_partition_once_with_the_new_event(simulate):
    sim = simulate(periodic("hourly", SALES & SALES.shift(-2), "hour", body=(read := Reads(SALES))))
    for version in (1, 2):
        sim.emit(SALES, "2026-10-05", extra={"version": version})
        sim.advance(5 * MINUTE)
    assert list(read.values()) == [[2]] * 22 and len(sim.ran("hourly")) == 44


@pytest.mark.parametrize("change", [{"schedule": SALES.last(2)}, {"overdue_after": 9_000 * MINUTE}], ids=str)
def test_a_deploy_between_its_steps_loses_no_run(simulate, change):
    sim = simulate(periodic("hourly", SALES, "hour"))
    sim.emit(SALES, "2026-10-04")
    emit_unsettled(sim, "sales", "2026-10-05")
    sim.deploy(periodic("hourly", period="hour", **{"schedule": SALES} | change))
    sim.advance(5 * MINUTE)
    assert sorted(sim.ran("hourly")) == [f"{day}T{hour:02}" for day in october(4, 5) for hour in range(24)]


def test_a_watermark_that_comes_with_it_is_laid_after_it(simulate):
    sim = simulate(periodic("hourly", SALES, "hour", body=(read := Reads(SALES))))
    sim.emit(SALES, "2026-10-04", complete_through="2026-10-06T00:00Z")
    sim.advance(5 * MINUTE)
    assert [read[key] for key in sorted(read)] == [october(4)] * 24 + [[]] * 24 and len(sim.ran("hourly")) == 48


@pytest.mark.parametrize("shared", [RATES.last(2), CUSTOMERS.latest()], ids=repr)
@pytest.mark.parametrize("tenants", [STEP, 12])
def test_an_event_that_all_values_share_reaches_them_in_steps(simulate, shared, tenants):
    sim = simulate(periodic("bill", USAGE & shared, BY_ANY, body=(read := Reads(shared.asset))))
    keys = [f"t{number}|{day}" for number in range(tenants) for day in october(4, 5)]
    sim.send("usage", keys)
    event = {"start": "2026-10-03T00:00Z", "end": "2026-10-06T00:00Z", "extra": {"version": 1}}
    emit_unsettled(sim, shared.asset.name, **event)
    assert queued(sim, "bill") == STEP
    emit_unsettled(sim, "usage", "new|2026-10-04")
    sim.restart()
    sim.advance(5 * MINUTE)
    assert sorted(sim.ran("bill")) == sorted([*keys, "new|2026-10-04"]) and all(each == [1] for each in read.values())
