"""Which overdue partitions begin an outage, and which only continue one."""

import partwise as pw
from partwise.ledger.paging import Paging
from tests.support.scenes import MINUTE, at, hourly


def test_each_regions_outage_is_told_once(simulate):
    by_region = pw.ProductMapper(pw.AllowedKeyMapper(["eu", "us"]), pw.StartOfHourMapper())
    sim = simulate(hourly(by_region, overdue_after=10 * MINUTE), now=at("10:00"))
    sim.send("orders", ["us|2026-10-06T10", "us|2026-10-06T11"])
    sim.advance(5 * 60 * MINUTE)
    alerts = sim.engine.look(lambda tx: tx.ledger.outbox.page(Paging(100)))
    assert [alert.key for alert in alerts if alert.kind == "overdue"] == ["eu|2026-10-06T10", "us|2026-10-06T12"]
    assert len(alerts) == 6
