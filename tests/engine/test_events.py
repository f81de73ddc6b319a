import pytest

import partwise as pw
from partwise.errors import InvalidValue, NotFound, TooLarge
from tests.support.pipelines import days, hours, keys_from, reader
from tests.support.scenes import HOUR, MINUTE, ORDERS, SLOTS, at, hourly


def watching(seen):
    return lambda context: seen.append([(e.partition_key, e.extra) for e in context["triggering_asset_events"][ORDERS]])


def test_an_id_counts_once_for_each_asset(simulate):
    sim = simulate(hourly(), pw.Asset("other"))
    event = {"asset": "orders", "key": SLOTS[0], "id": "a"}
    receipt = sim.call("emit", [event, event, event | {"asset": "other"}])
    assert (receipt.accepted, receipt.duplicates) == (2, 1)
    sim.restart()
    assert sim.emit("orders", SLOTS[1], id="a").duplicates == 1
    assert sim.progress("hourly", HOUR) == ("waiting", 1, 0, 12)


def test_a_final_event_supersedes_every_spelling_of_its_slot(simulate):
    seen = []
    sim = simulate(hourly(hours(30 * MINUTE), body=watching(seen)))
    sim.emit("orders", SLOTS[0], extra={"n": 1})
    sim.emit("orders", "2026-10-06T11:00+02:00", extra={"n": 2})
    sim.emit("orders", SLOTS[0], final=False, extra={"n": 3})
    sim.emit("orders", SLOTS[6], extra={"n": 4})
    assert [[extra["n"] for _, extra in run] for run in seen] == [[2, 3, 4]]


def test_a_task_reads_a_large_set_of_events_in_order(simulate):
    seen, keys = [], keys_from("2026-10-05T00:00", 1440, MINUTE)
    sim = simulate(reader("daily", ORDERS, days(MINUTE), body=watching(seen)))
    sim.send("orders", keys)
    assert [[key for key, _ in run] for run in seen] == [keys]


def test_what_a_consumer_cannot_use_is_stored_with_a_warning(simulate):
    sim = simulate(hourly())
    keys = ["2026-10-06T09:07", "soup", "bread", None, "2026-10-05"]
    warnings = sim.send("orders", keys).to_json()["warnings"]
    assert [each["code"] for each in warnings] == ["off_grid", *["unmappable"] * 3, "coarse_key"]
    assert all("'hourly'" in each["message"] for each in warnings)
    assert len(sim.events("orders")) == 5
    assert sim.progress("hourly", HOUR) == ("waiting", 0, 0, 12)
    shown = {each["code"]: each["count"] for each in sim.call("status")["dags"][0]["warnings"]}
    assert shown == {"off_grid": 1, "unmappable": 3, "coarse_key": 1}


def test_one_bad_event_refuses_the_request_and_names_its_field(simulate):
    sim = simulate(hourly())
    good = {"asset": "orders", "key": SLOTS[0]}
    for field, bad in [
        ("key", {"key": " "}),
        ("key", {"key": "x" * 251}),
        ("partition_key", {"partition_key": "x"}),
        ("final", {"final": "no"}),
        ("extra", {"extra": {"blob": "x" * 70_000}}),
        ("end", {"start": at("09:00")}),
        ("end", {"start": at("09:05"), "end": at("09:00")}),
        ("start", {"start": "2026-10-06T09:00", "end": at("09:05")}),
        ("complete_through", {"complete_through": "1970-01-01T00:00:00Z"}),
        ("complete_through", {"complete_through": at("10:11")}),
        ("writer", {"complete_through": at("09:00"), "writer": "stranger"}),
    ]:
        with pytest.raises(InvalidValue, match="Event 2 of 2") as refusal:
            sim.call("emit", [good, good | bad])
        assert refusal.value.field == field
    with pytest.raises(NotFound, match="Did you mean 'orders'"):
        sim.emit("order", "x")
    with pytest.raises(TooLarge, match="10,000"):
        sim.call("emit", [good] * 10_001)
    assert (sim.events("orders"), sim.partitions("hourly")) == ([], [])
