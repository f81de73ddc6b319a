import partwise as pw
from tests.support.scenes import MINUTE, at, scheduled

A, B, C = map(pw.Asset, "abc")


def job(schedule, **options):
    return scheduled("job", schedule, **options)


def test_each_run_uses_up_the_events_of_its_assets(simulate):
    sim = simulate(job(A & B))
    for asset, runs in [("a", 0), ("a", 0), ("b", 1), ("b", 1), ("a", 2)]:
        sim.emit(asset)
        assert sim.ran("job") == [None] * runs
    assert [event.partition_key for event in sim.events("job")] == [None, None]


def test_events_gather_in_one_run_while_paused(simulate):
    sim = simulate(job(A))
    sim.pause("job")
    sim.emit("a")
    sim.emit("a")
    sim.resume("job")
    assert sim.ran("job") == [None]


def test_a_changed_condition_keeps_what_was_gathered_and_not_what_was_used(simulate):
    sim = simulate(job(A & B), C)
    for asset in "aba":
        sim.emit(asset)
    sim.deploy(job(A & B & C))
    sim.emit("c")
    assert len(sim.runs("job")) == 1
    sim.emit("b")
    assert len(sim.runs("job")) == 2


def test_a_cron_string_runs_once_for_an_outage(simulate):
    sim = simulate(job("@hourly"), now=at("10:30"))
    sim.restart(down_for=300 * MINUTE)
    assert sim.ran("job") == [None]
    sim.advance(30 * MINUTE)
    assert sim.ran("job") == [None, None]
