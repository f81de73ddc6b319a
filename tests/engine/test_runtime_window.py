import partwise as pw
from tests.support.pipelines import reader
from tests.support.scenes import MINUTE, ORDERS


def gather(policy=None):
    window = pw.RuntimeWindow(pw.Asset("tenants"))
    return reader(
        "gather", ORDERS, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=window, wait_policy=policy)
    )


def test_it_waits_for_a_declaration_and_then_for_the_declared_keys(simulate):
    sim = simulate(gather())
    sim.send("orders", ["a", "stranger"])
    assert [cause.kind for cause in sim.why("gather", "all")] == ["undeclared"]
    sim.send("tenants", ["a", "b"])
    assert sim.partition("gather", "all").missing == {"orders": ["b"]}
    sim.emit("orders", "b")
    assert sim.progress("gather", "all") == ("success", 2, 0, 2)


def test_a_key_declared_after_the_run_reruns_it_once_it_has_arrived(simulate):
    sim = simulate(gather())
    sim.emit("tenants", "a")
    sim.emit("orders", "a")
    sim.emit("tenants", "a")
    assert not sim.partition("gather", "all").stale
    sim.emit("tenants", "b")
    sim.advance(10 * MINUTE)
    assert (sim.ran("gather"), sim.partition("gather", "all").stale) == (["all"], True)
    assert [cause.key for cause in sim.why("gather", "all")] == ["b"]
    sim.emit("orders", "b")
    sim.advance(MINUTE)
    assert [run.partial for run in sim.runs("gather")] == [False, False]


def test_declared_keys_and_their_waivers_survive_a_changed_policy(simulate):
    sim = simulate(gather())
    sim.send("tenants", ["a", "b", "c", "d"])
    sim.waive("gather", "all", ["c"])
    sim.emit("orders", "a")
    sim.deploy(gather(pw.MinimumCount(-1)))
    assert sim.partition("gather", "all").missing == {"orders": ["b", "d"]}
    sim.emit("orders", "d")
    assert sim.progress("gather", "all") == ("success", 2, 1, 4)
