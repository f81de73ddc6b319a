"""`renamed_from` on assets and Dags: what is kept, and the suggestion to use it."""

from datetime import datetime

import pytest

import partwise as pw
from partwise import limits
from partwise.errors import PartwiseError
from tests.support.amending import UPHEAVALS, Given
from tests.support.chains import is_green, stale
from tests.support.periods import CUSTOMERS, DAY, MINUTE, SALES, october, states
from tests.support.pipelines import dates_from, hours, periodic, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, deploy_only, hourly

A_WHILE = 10 * MINUTE
PURCHASES = pw.Asset("purchases", renamed_from="orders")
TAKINGS = pw.Asset("takings", period="day", renamed_from="sales")


@pytest.fixture(params=UPHEAVALS)
def upheaval(request):
    return UPHEAVALS[request.param]


def warnings_of(sim, dag):
    return [each for shown in sim.call("status")["dags"] if shown["dag"] == dag for each in shown["warnings"]]


def test_an_asset_keeps_its_events_waivers_watermark_and_retractions(simulate, upheaval):
    sim = simulate(hourly())
    sim.call("emit", [{"asset": "orders", "key": key, "id": key} for key in SLOTS[1:9]])
    sim.emit("orders", complete_through=at("09:30"))
    sim.retract("orders", start=at("09:05"), end=at("09:10"))
    sim.waive("hourly", HOUR, [SLOTS[9]])
    sim.waive(asset="orders", start=at("09:50"), end=at("09:55"))
    sim.deploy(hourly(asset=PURCHASES, body=(given := Given(PURCHASES))))
    upheaval(sim)
    assert sim.partition("hourly", HOUR).missing == {"purchases": [SLOTS[1], SLOTS[11]]}
    assert sim.emit("purchases", SLOTS[2], id=SLOTS[2]).duplicates == 1
    sim.send("orders", [SLOTS[1], SLOTS[11]])
    assert given[HOUR] == [*SLOTS[2:9], SLOTS[1], SLOTS[11]]
    sim.unwaive("hourly", HOUR)
    sim.unwaive(asset="orders")
    assert sim.partition("hourly", HOUR).missing == {"purchases": SLOTS[9:11]}


def test_an_asset_function_renames_its_dag_and_its_asset_with_doubt_in_flight(simulate, upheaval):
    def pipeline(name, **options):
        clean = periodic(name, SALES, **options)
        return clean, periodic("total", clean.last(2) & clean.shift(-1))

    sim = simulate(*pipeline("clean"))
    sim.send("sales", october(1, 2))
    sim.retract("sales", "2026-10-01")
    sim.pause("clean")
    sim.deploy(*pipeline("tidy", renamed_from="clean"))
    upheaval(sim)
    assert [(cause.kind, cause.asset) for cause in sim.why("total", "2026-10-02")] == [("missing", "sales")]
    sim.emit("sales", "2026-10-01")
    sim.resume("tidy")
    sim.advance(A_WHILE)
    assert (sim.ran("tidy"), sim.ran("total")) == (october(1, 2, 1), october(2, 2))
    assert stale(sim, "tidy", "total") == {}
    assert [each["action"] for each in sim.call("audit", "tidy")["items"]] == ["pause", "rename", "resume"]


def test_a_running_task_reads_and_writes_under_the_old_names(simulate):
    def rename_meanwhile(context):
        tidy = periodic("tidy", TAKINGS, renamed_from="clean")
        sim.deploy(tidy, periodic("total", tidy))
        given(context)

    given, clean = Given(SALES), periodic("clean", SALES, body=rename_meanwhile)
    sim = simulate(clean, periodic("total", clean))
    sim.emit("sales", "2026-10-01")
    assert given == {"2026-10-01": october(1)} and is_green(sim, "total", "2026-10-01")


def test_the_past_the_latest_and_versions_are_kept(simulate, upheaval):
    def balance(name, sales, customers, **options):
        schedule = sales & customers.latest()
        return periodic(name, schedule, start_date=datetime(2026, 10, 1), depends_on_past=True, **options)

    sim = simulate(balance("balance", SALES, CUSTOMERS))
    sim.emit("customers")
    sim.emit("sales", "2026-10-01", version="a")
    sim.deploy(balance("ledger", TAKINGS, pw.Asset("clients", renamed_from="customers"), renamed_from="balance"))
    upheaval(sim)
    sim.emit("takings", "2026-10-01", version="a")
    sim.emit("takings", "2026-10-02")
    sim.advance(A_WHILE)
    assert sim.ran("ledger") == october(1, 2)


def test_declared_keys_are_kept(simulate):
    def gather(orders, tenants):
        window = pw.RuntimeWindow(tenants)
        return reader("gather", orders, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper("all"), window=window))

    sim = simulate(gather(ORDERS, pw.Asset("tenants")))
    sim.send("tenants", ["a", "b"])
    sim.emit("orders", "a")
    sim.deploy(gather(PURCHASES, pw.Asset("clients", renamed_from="tenants")))
    assert sim.partition("gather", "all").missing == {"purchases": ["b"]}


def test_a_dag_with_no_partitions_keeps_what_it_has_gathered(simulate):
    sim = simulate(periodic("joined", ORDERS & CUSTOMERS, None))
    sim.emit("orders")
    sim.deploy(periodic("both", PURCHASES & CUSTOMERS, None, renamed_from="joined"))
    sim.emit("customers")
    assert len(sim.runs("both")) == 1


def test_a_clock_goes_on_where_it_was(simulate):
    sim = simulate(periodic("export", pw.After(MINUTE)))
    sim.advance(DAY)
    sim.deploy(periodic("extract", pw.After(MINUTE), renamed_from="export"))
    sim.advance(DAY)
    assert sim.ran("extract") == october(6, 7)


def test_once_the_argument_is_dropped_the_old_name_is_unknown(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[:6])
    sim.deploy(hourly(asset=PURCHASES))
    sim.deploy(hourly(asset=pw.Asset("purchases")))
    with pytest.raises(PartwiseError, match="orders"):
        sim.emit("orders", SLOTS[6])
    sim.send("purchases", SLOTS[6:])
    assert is_green(sim, "hourly", HOUR)


@pytest.mark.parametrize("name", ["receipts", "sales"], ids=["onward", "back"])
def test_a_second_rename_follows_one_that_is_unfinished(simulate, monkeypatch, name):
    monkeypatch.setattr(limits, "PARTITIONS_IN_A_STEP", 2)
    sim = simulate(periodic("trend", SALES.last(2)))
    sim.send("sales", dates_from("2026-09-01", 12)[::2])
    deploy_only(sim, periodic("trend", TAKINGS.last(2)))
    deploy_only(sim, periodic("trend", pw.Asset(name, period="day", renamed_from="takings").last(2)))
    sim.restart()
    assert [each.received for each in sim.partitions("trend")] == [1] * 12


def test_a_rename_and_a_new_schedule_in_one_deploy(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[1:])
    sim.deploy(reader("per_hour", PURCHASES, hours(policy=pw.MinimumCount(-1)), renamed_from="hourly"))
    assert sim.ran("per_hour") == [HOUR]


def test_a_deploy_suggests_it_and_following_that_brings_the_history_back(simulate):
    def pipeline(name, **options):
        clean = periodic(name, SALES, **options)
        return clean, periodic("total", clean.last(2))

    sim = simulate(*pipeline("clean"))
    sim.send("sales", october(1, 2))
    sim.deploy(*pipeline("tidy"))
    (warning,) = warnings_of(sim, "tidy")
    assert "renamed_from='clean'" in warning["message"]
    sim.emit("sales", "2026-10-03")
    sim.deploy(*pipeline("tidy", renamed_from="clean"))
    sim.advance(A_WHILE)
    assert warnings_of(sim, "tidy") == []
    assert states(sim, "tidy") == dict(zip(october(1, 2, 3), ["success", "success", "skipped"], strict=True))
    assert [is_green(sim, "total", key) for key in october(2, 3)] == [True, True]
    sim.emit("sales", "2026-10-03")
    assert stale(sim, "total") == {"total": october(3)}


def test_an_asset_that_is_renamed_late_gets_the_events_of_both_names(simulate):
    sim = simulate(hourly())
    sim.send("orders", SLOTS[:6])
    sim.deploy(hourly(asset=pw.Asset("purchases")))
    sim.send("purchases", SLOTS[6:])
    sim.deploy(hourly(asset=PURCHASES, body=(given := Given(PURCHASES))))
    assert given == {HOUR: SLOTS}


def test_a_deploy_that_is_rolled_back_and_forward_keeps_the_history(simulate):
    def pipeline(name, source, **options):
        clean = periodic(name, source, **options)
        return clean, periodic("total", clean)

    before, after = pipeline("clean", SALES), pipeline("tidy", TAKINGS, renamed_from="clean")
    sim = simulate(*before)
    sim.send("sales", october(1, 2))
    for definitions in (after, before, after):
        sim.deploy(*definitions)
    assert (sim.ran("tidy"), len(sim.events("takings"))) == (october(1, 2), 2)
    sim.emit("takings", "2026-10-01")
    assert stale(sim, "total") == {"total": october(1)}
    sim.advance(A_WHILE)
    assert (sim.ran("total"), stale(sim, "tidy", "total")) == (october(1, 2, 1), {})


def test_a_dag_with_no_runs_or_another_schedule_draws_no_suggestion(simulate):
    sim = simulate(periodic("idle", TAKINGS), hourly())
    sim.send("orders", SLOTS)
    sim.deploy(periodic("quiet", TAKINGS), reader("copy", ORDERS))
    assert warnings_of(sim, "quiet") == warnings_of(sim, "copy") == []


@pytest.mark.parametrize(
    "definitions",
    [
        lambda: [ORDERS, PURCHASES],
        lambda: [PURCHASES, pw.Asset("sold", renamed_from="orders")],
        lambda: [hourly(), reader("per_hour", ORDERS, renamed_from="hourly")],
        lambda: [reader("a", ORDERS, renamed_from="hourly"), reader("b", ORDERS, renamed_from="hourly")],
        lambda: [pw.Asset("orders", renamed_from="orders")],
    ],
    ids=["asset still there", "two assets", "dag still there", "two dags", "itself"],
)
def test_a_name_that_is_claimed_twice_is_refused(simulate, definitions):
    sim = simulate(hourly())
    sim.send("orders", SLOTS)
    with pytest.raises(ValueError, match="renamed_from"):
        sim.deploy(*definitions())
    assert sim.ran("hourly") == [HOUR]
