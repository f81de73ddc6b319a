"""The outbox of runs for OpenLineage. One scheduler at a time sends from it, as from that of alerts."""

from partwise.engine.maintenance import alerts
from partwise.engine.transaction import Transaction
from partwise.ledger.openlineage import RunReport
from partwise.partitions.instants import DAY, HOUR

DESTINATION = "openlineage"

_MOST_REPORTS = 500
_QUEUED_FOR = DAY  # after the last server that sends them, so that the outbox does not grow for ever


def keep_queueing(tx: Transaction) -> None:
    alerts.destination(tx, DESTINATION)
    tx.ledger.counters.report_runs_until = tx.now + _QUEUED_FOR


def needs_renewal(tx: Transaction) -> bool:
    return tx.ledger.counters.report_runs_until < tx.now + _QUEUED_FOR - HOUR


def due_reports(tx: Transaction) -> list[RunReport]:
    is_busy = alerts.is_busy(alerts.destination(tx, DESTINATION), tx.now)
    return [] if is_busy else tx.ledger.run_reports.oldest(_MOST_REPORTS)


def record(tx: Transaction, last_done: int, *, failed: bool) -> None:
    """Drop the reports through the id `last_done`, which is 0 for none. After a failure the rest must wait."""
    if last_done:
        tx.ledger.run_reports.delete_through(last_done)
        alerts.record(tx, DESTINATION, last_done, sent=True)
    if failed:
        alerts.record(tx, DESTINATION, last_done, sent=False)
