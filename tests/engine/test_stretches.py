import partwise as pw
from tests.support.pipelines import hours, reader
from tests.support.scenes import HOUR, ORDERS, SLOTS, at, hourly


def test_irregular_overlapping_slices_finish_the_slots_that_they_cover(simulate):
    sim = simulate(hourly())
    sim.emit("orders", start=at("09:00"), end=at("09:07"))
    sim.emit("orders", start=at("09:08"), end=at("10:03"))
    sim.emit("orders", start=at("09:05"), end=at("09:10"), final=False)
    assert sim.partition("hourly", HOUR).missing == {"orders": [SLOTS[1]]}
    sim.restart()
    sim.emit("orders", start=at("09:06"), end=at("09:09"))
    assert sim.progress("hourly", HOUR) == ("success", 12, 0, 12)
    assert sim.progress("hourly", "2026-10-06T10") == ("waiting", 0, 0, 12)


def test_a_watermark_and_a_slice_finish_a_slot_together(simulate):
    sim = simulate(hourly())
    sim.emit("orders", start=at("09:57"), end=at("10:00"))
    sim.emit("orders", complete_through=at("09:57"))
    assert sim.progress("hourly", HOUR) == ("success", 1, 11, 12)


def test_the_key_of_a_stretch_says_whose_time_it_is(simulate):
    sim = simulate(hourly(pw.ProductMapper(pw.IdentityMapper(), hours())))
    sim.emit("orders", f"eu|{SLOTS[0]}", start=at("09:00"), end=at("10:00"))
    assert sim.emit("orders", start=at("09:00"), end=at("10:00")).warnings[0].code == "unmappable"
    assert [(each.key, each.state) for each in sim.partitions("hourly")] == [(f"eu|{HOUR}", "success")]


def test_a_stretch_that_is_too_long_or_has_no_window_opens_nothing(simulate):
    sim = simulate(hourly(), reader("plain", ORDERS))
    receipt = sim.emit("orders", start="2026-01-01T00:00Z", end=at("09:00"))
    assert sorted(each.code for each in receipt.warnings) == ["fan_out_exceeded", "unmappable"]
    assert sim.partitions("hourly") == sim.partitions("plain") == []
