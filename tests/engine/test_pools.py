from random import Random

import pytest

import partwise as pw
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.errors import Conflict, NotFound
from partwise.execution.wire import Report
from partwise.planning.dispatching import Capacity
from tests.support.scenes import ORDERS, deploy_only, emit_only, take

WAREHOUSE, PER_TENANT = pw.Pool("warehouse", 2), pw.Pool("tenants", 1, per_key_part=0)


def chain(name, *pools, asset=ORDERS, **options):
    """A Dag with a task for each of these pools, one after another. None is a task with no pool."""
    with pw.DAG(name, schedule=pw.PartitionedAssetTimetable(asset), **options) as dag:
        earlier = []
        for number, pool in enumerate(pools):
            earlier = earlier >> pw.task(task_id=f"t{number}", pool=pool)(lambda: None)()
    return dag


def end(sim, *assignments):
    for each in assignments:
        sim.engine.transact(lambda tx, each=each: finish(tx, Outcome(Report(each.attempt, each.token), tx.registry)))


def places(assignments):
    return [(each.dag, each.partition_key) for each in assignments]


def test_a_full_pool_takes_no_worker_and_its_dags_take_turns(simulate):
    sim = simulate(chain("a", WAREHOUSE), chain("b", WAREHOUSE), chain("free", None))
    emit_only(sim, "orders", "123456")
    running = take(sim, 20)
    pooled = [each for each in running if each.pool]
    assert (len(pooled), len(running)) == (2, 8)
    order = []
    while pooled:
        end(sim, first := pooled.pop(0))
        order.append(first.dag)
        pooled += take(sim, 20)
        assert len(pooled) <= 2
    assert all(set(order[at : at + 3]) == {"a", "b"} for at in range(10))


def test_why_names_the_pool_and_who_is_in_it(simulate):
    sim = simulate(chain("a", WAREHOUSE))
    emit_only(sim, "orders", "1234")
    take(sim, 9)
    for key in "34":
        (cause,) = sim.why("a", key)
        assert cause.kind == "pool"
        assert cause.message.endswith("the pool 'warehouse' (2 slots), which has a 1 (t0, run 1), a 2 (t0, run 2).")


def test_a_busy_tenant_holds_up_no_other(simulate):
    sim = simulate(chain("a", PER_TENANT, max_active_runs=2))
    emit_only(sim, "orders", [*(f"acme|{number}" for number in range(40)), "bolt|1"])
    assert places(take(sim, 9)) == [("a", "acme|0"), ("a", "bolt|1")]


def test_a_deploy_that_enlarges_a_pool_starts_what_waits(simulate):
    sim = simulate(chain("a", WAREHOUSE))
    emit_only(sim, "orders", "123456")
    assert len(take(sim, 9)) == 2
    deploy_only(sim, chain("a", pw.Pool("warehouse", 5)))
    assert len(take(sim, 9)) == 3


def test_two_sizes_of_one_pool_are_refused(simulate):
    with pytest.raises(ValueError, match="Define it once"):
        simulate(chain("a", WAREHOUSE), chain("b", pw.Pool("warehouse", 3)))


@pytest.mark.parametrize("seed", range(12))
def test_no_pool_is_overfull_or_left_idle_whatever_operators_do(simulate, seed):
    rng, pools = Random(seed), [WAREHOUSE, PER_TENANT, None]
    dags = [
        chain(name, *rng.choices(pools, k=rng.randint(1, 2)), max_active_runs=rng.choice([2, 16])) for name in "abc"
    ]
    sim, running = simulate(*dags), []
    keys = [f"{tenant}|{number}" for tenant in "xyz" for number in range(4)]

    def claim_some(count):
        running.extend(take(sim, count))
        live = {each.id for each in sim.engine.look(lambda tx: tx.ledger.attempts.working())}
        live |= {stray.id for stray in sim.engine.look(lambda tx: tx.ledger.stopping_strays())}
        running[:] = [each for each in running if each.attempt in live]
        for share in {each.pool for each in running} - {None}:
            assert sum(each.pool == share for each in running) <= (2 if share == "warehouse" else 1)

    for _ in range(60):
        name, key = rng.choice("abc"), rng.choice(keys)
        operation = rng.choice(["emit", "emit", "end", "end", "end", "pause", "resume", "cancel_partition", "retract"])
        try:
            if operation == "emit":
                emit_only(sim, "orders", rng.sample(keys, 3))
            elif operation == "end":
                end(sim, *rng.sample(running, min(2, len(running))))
            elif operation == "retract":
                sim.call("retract", "orders", "bad", keys=[key], settle=False)
            else:
                sim.call(operation, *(name, key)[: 1 + (operation == "cancel_partition")], settle=False)
        except (Conflict, NotFound):
            pass
        claim_some(rng.randint(0, 3))
    for name in "abc":
        if sim.engine.look(lambda tx, name=name: tx.state_of(tx.registry.graph.dags[name]).paused):
            sim.call("resume", name, settle=False)
    claim_some(9)
    while running:
        end(sim, running[0])
        claim_some(9)
    assert {each.state for name in "abc" for each in sim.partitions(name)}.isdisjoint(["queued", "running"])


def test_dags_take_turns_task_by_task(simulate):
    with pw.DAG("wide", schedule=pw.PartitionedAssetTimetable(ORDERS)) as wide:
        for _ in range(200):
            pw.task(task_id="part")(lambda: None)()
    sim = simulate(wide, chain("other", None, asset=pw.Asset("clicks")))
    emit_only(sim, "orders", "a")
    take(sim, 2)
    emit_only(sim, "clicks", "ab")
    assert sorted(each.dag for each in take(sim, 4)) == ["other", "other", "wide", "wide"]


def test_a_backfill_leaves_the_last_worker_to_live_work(simulate):
    sim = simulate(chain("a", None))
    sim.send("orders", "1234")
    sim.call("backfill", "a", keys=list("1234"), which="all", settle=False)

    def claimed(free):
        return places(sim.engine.transact(lambda tx: claim(tx, Claimant(0), Capacity(free, keeps_one_free=True))))

    assert claimed(3) == [("a", "1"), ("a", "2")]
    assert claimed(1) == []
    emit_only(sim, "orders", "5")
    assert claimed(1) == [("a", "5")]
