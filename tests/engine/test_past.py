"""`depends_on_past`, with each kind of schedule."""

from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise.engine.actions import backfill_targets
from partwise.ledger.sql import Sql
from tests.support.chains import causes, failing_for, is_green, stale
from tests.support.periods import BUSINESS_DAY, BY_ANY, DAY, HOUR, MINUTE, SALES, TRADES, USAGE, Reads, october, states
from tests.support.pipelines import dates_from, periodic, reader, writer

FIVE_DAYS = october(1, 2, 3, 4, 5)
DAILY_TICK = pw.CronPartitionTimetable("0 0 * * *", timezone="UTC", key_format="%Y-%m-%d", run_offset=-1)


def balance(schedule=SALES, period="day", start=1, **options):
    return periodic("balance", schedule, period, start_date=datetime(2026, 10, start), depends_on_past=True, **options)


SCHEDULES = {
    "span": (SALES, "day"),
    "mapper": (pw.PartitionedAssetTimetable(SALES, None, pw.StartOfDayMapper()), None),
    "identity": (pw.PartitionedAssetTimetable(SALES), None),
    "cron": (DAILY_TICK, None),
    "after": (pw.After(HOUR), "day"),
}


@pytest.fixture(params=SCHEDULES)
def scheduled(request, simulate):
    """Gives a simulation in which `balance` has had all that it needs for five days, the last day first."""

    def start(*others, **options):
        sim = simulate(SALES, balance(*SCHEDULES[request.param], **options), *others)
        for day in reversed(FIVE_DAYS):
            sim.emit(SALES, day)
        return sim

    return start


def test_it_runs_in_order_and_reads_what_the_previous_partition_emitted(scheduled):
    sim = scheduled(body=(read := Reads("balance")))
    assert sim.ran("balance") == FIVE_DAYS
    assert list(read.values()) == [[], *([day] for day in FIVE_DAYS[:-1])]


def test_a_failure_holds_the_later_ones_until_it_is_mended(scheduled):
    sim = scheduled(body=failing_for(broken := {"2026-10-02"}))
    sim.advance(HOUR)
    assert sim.ran("balance") == october(1, 2)
    assert causes(sim, "balance", "2026-10-05") == [("failed", "balance", "2026-10-02")]
    broken.clear()
    sim.rerun("balance", "2026-10-02")
    assert sim.ran("balance") == october(1, 2, 2, 3, 4, 5)


def test_a_waiver_lets_the_line_go_on_and_the_mended_day_flows_through_it(scheduled):
    sim = scheduled(body=failing_for(broken := {"2026-10-02"}))
    sim.waive("balance", "2026-10-03", asset="balance")
    assert sim.ran("balance") == FIVE_DAYS and is_green(sim, "balance", "2026-10-05")
    broken.clear()
    sim.rerun("balance", "2026-10-02")
    assert sim.ran("balance")[5:] == october(2, 3, 4, 5)


def test_a_rerun_flows_forward_at_once_and_to_readers_once_for_each(scheduled):
    sim = scheduled(periodic("trend", pw.Asset.ref(name="balance").last(2)))
    sim.rerun("balance", "2026-10-03")
    assert sim.ran("balance")[5:] == october(3, 4, 5)
    sim.advance(5 * MINUTE)
    assert sim.ran("trend")[5:] == october(3, 4, 5) and stale(sim, "balance", "trend") == {}


def test_a_backfill_of_all_runs_each_once_in_order(scheduled):
    sim = scheduled()
    sim.backfill("balance", *october(2, 4), which="all")
    sim.advance(5 * MINUTE)
    assert sim.ran("balance")[5:] == october(2, 3, 4, 5) and stale(sim, "balance") == {}


def test_a_backfill_of_all_runs_each_once_whatever_the_order_of_its_keys(scheduled):
    sim = scheduled()
    sim.call("backfill", "balance", keys=october(4, 3, 2), which="all")
    sim.advance(5 * MINUTE)
    assert sim.ran("balance")[5:] == october(2, 3, 4, 5) and stale(sim, "balance") == {}


def test_a_failed_rerun_makes_the_later_ones_stale_and_holds_new_ones(scheduled):
    sim = scheduled(body=failing_for(broken := set()))
    broken.add("2026-10-03")
    sim.rerun("balance", "2026-10-03")
    sim.advance(DAY)
    sim.emit(SALES, "2026-10-06")
    assert stale(sim, "balance") == {"balance": october(4, 5)} and sim.ran("balance")[5:] == october(3)
    assert causes(sim, "balance", "2026-10-06") == [("failed", "balance", "2026-10-03")]


def test_it_ends_at_its_end_date(scheduled):
    sim = scheduled(end_date=datetime(2026, 10, 3))
    sim.advance(2 * DAY)
    assert sim.ran("balance") == october(1, 2, 3) and "waiting" not in states(sim, "balance").values()


def test_the_next_day_reads_its_past_after_pruning(scheduled):
    sim = scheduled(body=(read := Reads("balance")))
    sim.advance(HOUR)
    sim.prune(keep_days=0)
    sim.advance(DAY)
    sim.emit(SALES, "2026-10-06")
    assert read["2026-10-06"] == october(5) and sim.ran("balance") == [*FIVE_DAYS, "2026-10-06"]


@pytest.mark.parametrize("kind", SCHEDULES)
def test_it_can_be_turned_on_and_off_for_a_dag_that_has_run(simulate, kind):
    unordered = periodic("balance", *SCHEDULES[kind], start_date=datetime(2026, 10, 1), catchup=True)
    sim = simulate(SALES, unordered)
    sim.send("sales", FIVE_DAYS)
    sim.deploy(SALES, balance(*SCHEDULES[kind]))
    sim.advance(DAY)
    sim.emit(SALES, "2026-10-06")
    sim.rerun("balance", "2026-10-04")
    assert sim.ran("balance") == october(1, 2, 3, 4, 5, 6, 4, 5, 6)
    sim.deploy(SALES, unordered)
    sim.advance(DAY)
    sim.emit(SALES, "2026-10-07")
    assert sim.ran("balance")[9:] == october(7) and stale(sim, "balance") == {}


@pytest.mark.parametrize("kind", SCHEDULES)
def test_after_turning_it_on_a_backfill_of_older_days_flows_into_those_that_have_run(simulate, kind):
    sim = simulate(SALES, now="2026-10-04T10:00Z")
    sim.send("sales", october(1, 2, 3))
    sim.deploy(SALES, periodic("balance", *SCHEDULES[kind]))
    sim.advance(DAY)
    sim.emit(SALES, "2026-10-04")
    sim.deploy(SALES, balance(*SCHEDULES[kind]))
    sim.backfill("balance", *october(1, 3))
    assert sim.ran("balance") == october(4, 1, 2, 3, 4) and stale(sim, "balance") == {}


@pytest.mark.parametrize("kind", SCHEDULES)
def test_a_backfill_takes_it_back_to_an_earlier_start_date(simulate, kind):
    sim = simulate(SALES, balance(*SCHEDULES[kind], start=3))
    sim.send("sales", FIVE_DAYS)
    sim.deploy(SALES, balance(*SCHEDULES[kind]))
    sim.backfill("balance", *october(1, 2))
    assert sim.ran("balance") == october(3, 4, 5, 1, 2, 3, 4, 5) and stale(sim, "balance") == {}


@pytest.mark.parametrize("kind", SCHEDULES)
def test_a_later_start_date_frees_the_partition_that_is_now_first(simulate, kind):
    sim = simulate(SALES, balance(*SCHEDULES[kind], body=failing_for({"2026-10-01"})))
    sim.send("sales", FIVE_DAYS)
    sim.deploy(SALES, balance(*SCHEDULES[kind], start=4))
    assert sim.ran("balance") == october(1, 4, 5) and states(sim, "balance").get("2026-10-03") != "waiting"


def test_corrections_of_several_days_run_each_later_day_once(simulate):
    sim = simulate(balance())
    sim.send("sales", FIVE_DAYS)
    sim.send("sales", october(4, 2))
    assert stale(sim, "balance") == {"balance": october(2, 3, 4, 5)}
    sim.advance(MINUTE)
    assert sim.ran("balance")[5:] == october(2, 3, 4, 5) and stale(sim, "balance") == {}


def test_a_run_that_is_forced_out_of_order_is_partial_until_its_past_has_run(simulate):
    sim = simulate(balance())
    sim.send("sales", october(3, 4))
    sim.trigger("balance", "2026-10-03", force=True)
    assert [run.partial for run in sim.runs("balance")] == [True, True]
    sim.send("sales", october(1, 2))
    assert sim.ran("balance")[2:] == october(1, 2, 3, 4) and is_green(sim, "balance", "2026-10-04")


def test_a_day_that_is_no_longer_skipped_joins_the_line(simulate):
    sim = simulate(balance(period=pw.Period("day", skip=["2026-10-03"])))
    sim.send("sales", FIVE_DAYS)
    sim.deploy(balance())
    assert sim.ran("balance") == october(1, 2, 4, 5, 3, 4, 5) and stale(sim, "balance") == {}


def test_with_mark_stale_a_correction_only_marks_the_line(simulate):
    sim = simulate(balance(on_late=pw.MarkStale()))
    sim.send("sales", FIVE_DAYS)
    sim.send("sales", october(3))
    sim.rerun("balance", "2026-10-03")
    sim.advance(HOUR)
    assert stale(sim, "balance") == {"balance": october(4, 5)}
    sim.backfill("balance", *october(4, 5), which="all")
    assert sim.ran("balance")[5:] == october(3, 4, 5) and stale(sim, "balance") == {}


def test_the_past_yields_to_no_deadline(simulate):
    sim = simulate(balance(SALES.wait(pw.WaitForAll() | pw.After(HOUR)), body=failing_for(broken := set())))
    sim.send("sales", FIVE_DAYS)
    broken.add("2026-10-05")
    sim.rerun("balance", "2026-10-05")
    sim.advance(3 * DAY)
    assert sim.ran("balance")[5:] == october(5)


@pytest.mark.parametrize(("length", "count"), [("hour", 3), ("1h", 4), ("30m", 8)])
def test_the_line_goes_through_an_hour_that_repeats(simulate, length, count):
    period, start = pw.Period(length, timezone="America/New_York"), datetime(2026, 11, 1)
    ordered = periodic("balance", pw.After(0 * HOUR), period, start_date=start, depends_on_past=True)
    sim = simulate(ordered, now="2026-11-01T08:00Z")
    starts = [sim.call("partitions", "balance", key)["items"][0]["start"] for key in sim.ran("balance")]
    assert len(starts) == count and starts == sorted(set(starts))


def test_a_backfill_keeps_the_order_from_one_step_to_the_next(simulate, monkeypatch):
    monkeypatch.setattr(backfill_targets, "STEP", 2)
    sim = simulate(balance(pw.After(HOUR), start=6))
    sim.deploy(balance(pw.After(HOUR)))
    sim.backfill("balance", *october(1, 5))
    assert sim.ran("balance") == FIVE_DAYS


@pytest.mark.parametrize("schedule", [pw.After(HOUR), DAILY_TICK, None], ids=["after", "cron", "by hand"])
def test_a_cancelled_backfill_leaves_nothing_in_line(simulate, schedule):
    sim = simulate(
        periodic("balance", schedule, None if schedule is DAILY_TICK else "day", start_date=datetime(2026, 10, 1))
    )
    sim.deploy(balance(schedule))
    backfill = sim.call("backfill", "balance", first="2026-10-01", last="2026-10-05", settle=False)
    sim.call("cancel_backfill", backfill["id"])
    assert sim.call("runs", "balance")["items"] == [] and states(sim, "balance") == {}


def test_a_cancelled_backfill_leaves_the_ticks_that_were_in_line(simulate):
    sim = simulate(balance(pw.After(HOUR), body=failing_for(broken := {"2026-10-02"})))
    sim.advance(MINUTE)
    broken.clear()
    backfill = sim.call("backfill", "balance", first="2026-10-02", last="2026-10-05", which="all", settle=False)
    sim.call("cancel_backfill", backfill["id"])
    sim.rerun("balance", "2026-10-02")
    assert sim.ran("balance") == october(1, 2, 2, 3, 4, 5)


def test_each_value_has_its_own_past(simulate):
    sim = simulate(balance(USAGE, BY_ANY))
    sim.send("usage", ["a|2026-10-02", "b|2026-10-02", "a|2026-10-01"])
    assert sim.ran("balance") == ["a|2026-10-01", "a|2026-10-02"]
    assert causes(sim, "balance", "b|2026-10-02") == [("missing", "usage", "b|2026-10-01")]


def test_monday_follows_friday_if_the_period_skips_the_weekend(simulate):
    sim = simulate(balance(TRADES, BUSINESS_DAY))
    sim.send("trades", october(5, 2, 1))
    assert sim.ran("balance") == october(1, 2, 5)


def test_a_partition_with_only_its_past_as_input_runs_at_its_end(simulate):
    sim = simulate(balance(TRADES, start=2), now="2026-10-03T10:00Z")
    sim.emit(TRADES, "2026-10-02")
    assert sim.why("balance", "2026-10-03")[0].kind == "scheduled"
    sim.advance(14 * HOUR)
    assert sim.ran("balance") == october(2, 3)


def test_a_line_may_begin_with_partitions_that_have_no_members(simulate):
    sim = simulate(balance(TRADES, start=3))
    sim.emit(TRADES, "2026-10-05")
    assert sim.ran("balance") == october(3, 4, 5)


def test_the_identity_mapper_finds_the_past_under_its_producers_spelling(simulate):
    sim = simulate(reader("balance", SALES, start_date=datetime(2026, 10, 1), depends_on_past=True))
    keys = [f"{day}T00:00:00" for day in october(1, 2, 3)]
    for key in (keys[0], keys[2], keys[1]):
        sim.emit(SALES, key)
    assert sim.ran("balance") == keys
    assert [key for key, state in states(sim, "balance").items() if state == "waiting"] == october(4)


def statements_in(monkeypatch, action):
    with monkeypatch.context() as patch:
        done, rows = [], Sql.rows
        patch.setattr(Sql, "rows", lambda *arguments, **values: done.append(1) or rows(*arguments, **values))
        return action(), len(done)


def test_why_on_the_last_of_ten_years_costs_what_it_does_after_one(simulate, monkeypatch):
    sim = simulate(periodic("balance", SALES, start_date=datetime(2016, 10, 1), depends_on_past=True))
    keys = dates_from("2016-10-01", 3_653)
    sim.send("sales", keys[1:])
    near, far = (statements_in(monkeypatch, lambda n=n: causes(sim, "balance", keys[n])) for n in (365, -1))
    assert far == near and far[0] == [("missing", "sales", keys[0])] and 0 < far[1] < 500


def checked_total(broken, *, start, batch=None, depends_on_past=True, **check_options):
    """A running total that writes its outlet, and then fails its check for the days in `broken`."""

    def check(context):
        assert broken.isdisjoint(each.key for each in context["partitions"])

    options = {"depends_on_past": depends_on_past, "start_date": datetime(2026, 10, start), "batch": batch}
    with pw.DAG("total", period="day", schedule=SALES, **options) as total:
        pw.task(task_id="write", outlets=[pw.Asset("total")])(lambda: None)() >> pw.task(**check_options)(check)()
    return total


def test_a_run_before_the_start_that_writes_and_then_fails_marks_the_first_partition(simulate):
    sim = simulate(checked_total({"2026-10-01"}, start=2))
    sim.send("sales", ["2026-10-02", "2026-10-03"])
    sim.trigger("total", "2026-10-01", force=True)
    states = [(each.state, each.stale) for each in sim.partitions("total")]
    assert states[:3] == [("failed", False), ("success", True), ("success", True)]


@pytest.mark.parametrize("excused_by", ["start_date", "waiver"])
def test_a_partition_that_ran_without_its_past_is_stale_from_when_that_writes(simulate, excused_by):
    broken, start = {"2026-10-01"}, 2 if excused_by == "start_date" else 1
    sim = simulate(checked_total(broken, start=start, retries=1, retry_delay=MINUTE))
    sim.send("sales", october(2, 3))
    if excused_by == "waiver":
        sim.call("waive", "total", "2026-10-02", "no opening balance", asset="total")
    assert is_green(sim, "total", "2026-10-03")

    sim.send("sales", october(1))
    if excused_by == "start_date":
        sim.trigger("total", "2026-10-01")
    assert sim.partition("total", "2026-10-01").state == "running"
    assert [sim.partition("total", day).stale for day in october(2, 3)] == [True, True]
    assert "it ran without 2026-10-01, and runs again when that succeeds" in sim.why("total", "2026-10-03")[0].message

    broken.clear()
    sim.advance(MINUTE)
    assert sim.ran("total") == october(2, 3, 1, 2, 3)
    assert all(is_green(sim, "total", day) for day in october(1, 2, 3))


@pytest.mark.parametrize("batch", [None, 3])
def test_a_partition_that_is_excused_from_a_past_that_wrote_and_failed_is_stale(simulate, batch):
    sim = simulate(checked_total(broken := {"2026-10-01"}, start=1, batch=batch))
    sim.send("sales", october(1))
    sim.send("sales", october(2, 3))
    sim.waive("total", "2026-10-02", asset="total")
    for _ in range(2):
        partitions = [sim.partition("total", day) for day in october(2, 3)]
        assert [(each.state, each.stale) for each in partitions] == [("success", True)] * 2
        assert causes(sim, "total", "2026-10-03") == [("failed", "total", "2026-10-01")]
        sim.rerun("total", "2026-10-02")

    broken.clear()
    sim.rerun("total", "2026-10-01")
    assert all(is_green(sim, "total", day) for day in october(1, 2, 3))


def test_a_write_from_before_the_dag_depended_on_its_past_counts_too(simulate):
    sim = simulate(checked_total(broken := {"2026-10-01"}, start=1, depends_on_past=False))
    sim.send("sales", october(1))
    sim.deploy(checked_total(broken, start=1))
    sim.send("sales", october(2))
    sim.waive("total", "2026-10-02", asset="total")
    partition = sim.partition("total", "2026-10-02")
    assert (partition.state, partition.stale) == ("success", True)

    broken.clear()
    sim.rerun("total", "2026-10-01")
    assert all(is_green(sim, "total", day) for day in october(1, 2))


def test_a_write_from_before_it_had_a_past_counts_although_it_was_pruned(simulate):
    def check(context):
        assert context["partition_key"] != "2026-10-01"

    def balance(**options):
        return writer(
            "balance", pw.Asset("payments", period="day"), pw.Asset("out"), check=check, period="day", **options
        )

    sim = simulate(balance())
    sim.emit("payments", "2026-10-01")
    sim.advance(timedelta(days=2))
    sim.prune(keep_days=1)
    sim.deploy(balance(depends_on_past=True, start_date=datetime(2026, 10, 1)))
    sim.emit("payments", "2026-10-02")
    sim.waive("balance", "2026-10-02")
    assert sim.partition("balance", "2026-10-02").stale
