import pytest

from partwise.errors import InvalidValue
from tests.support.pipelines import days, keys_from, reader
from tests.support.scenes import MINUTE, ORDERS, hourly


def walk(sim, listing, field, **query):
    found, cursor = [], None
    while True:
        page = sim.call(listing, limit=2, cursor=cursor, **query)
        found += [item[field] for item in page["items"]]
        if (cursor := page["next"]) is None:
            return found


def test_pages_give_each_item_once_in_either_direction(simulate):
    keys = ["b", "é", "a:1", "Z", "a"]
    sim = simulate(reader("one", ORDERS), reader("two", ORDERS))
    sim.send("orders", keys)
    for reverse, step in [(False, 1), (True, -1)]:
        assert walk(sim, "partitions", "key", dag="one", reverse=reverse) == sorted(keys)[::step]
        assert walk(sim, "partitions", "key", reverse=reverse) == (sorted(keys) * 2)[::step]
        assert walk(sim, "runs", "partition_key", dag="two", reverse=reverse) == keys[::step]
        assert walk(sim, "events", "key", asset="orders", reverse=reverse) == keys[::step]
    sim.emit("orders", "Z")
    assert walk(sim, "partitions", "key", dag="one", state="stale") == ["Z"]
    assert walk(sim, "runs", "dag", key="Z", state="success") == ["one", "two"]


def test_a_bad_query_names_its_field(simulate):
    sim = simulate(hourly())
    for listing in ("partitions", "runs"):
        for field, value in [("cursor", "soup"), ("limit", 0), ("state", "done"), ("dag", "hourl")]:
            with pytest.raises(InvalidValue) as refusal:
                sim.call(listing, **{field: value})
            assert refusal.value.field == field


def test_missing_lists_the_first_thousand(simulate):
    sim = simulate(reader("daily", ORDERS, days(MINUTE)))
    sim.emit("orders", "2026-10-05T00:00")
    assert sim.partition("daily", "2026-10-05").missing == {"orders": keys_from("2026-10-05T00:01", 1000, MINUTE)}
