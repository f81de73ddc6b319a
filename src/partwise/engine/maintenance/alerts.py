"""Each destination has a place in the outbox of alerts, and one scheduler at a time sends to it."""

from partwise.engine.transaction import Transaction
from partwise.ledger.alerts import Alert, Destination
from partwise.ledger.paging import Paging
from partwise.partitions.instants import MINUTE, SECOND
from partwise.planning.states import AlertKind

_MOST_ALERTS = 50_000
_SENDING_LEASE = 2 * MINUTE
_LONGEST_PAUSE = 5 * MINUTE


def destination(tx: Transaction, name: str) -> Destination:
    """A new one starts at the end of the outbox, and so is told nothing old."""
    destinations, counters = tx.ledger.destinations, tx.ledger.counters
    return destinations.by_name(name) or destinations.save(Destination(counters.next_other(), name, counters.other))


def due_alerts(tx: Transaction, name: str, gather: int) -> list[Alert]:
    """What to send now. The first alert waits `gather`, so that what goes wrong together is told together."""
    state = destination(tx, name)
    if is_busy(state, tx.now):
        return []
    alerts = tx.ledger.outbox.page(Paging(_MOST_ALERTS, state.sent_through))
    first = next((alert for alert in alerts if alert.kind is not AlertKind.STILL_OVERDUE), None)
    return alerts if len(alerts) == _MOST_ALERTS or (first and abs(tx.now - first.at) >= gather) else []


def reserve(tx: Transaction, name: str, first_id: int) -> bool:
    """False if another scheduler got there first."""
    state = destination(tx, name)
    if is_busy(state, tx.now) or state.sent_through >= first_id:
        return False
    tx.ledger.destinations.save(state).busy_until = tx.now + _SENDING_LEASE
    return True


def record(tx: Transaction, name: str, last_id: int, *, sent: bool) -> None:
    state = tx.ledger.destinations.save(destination(tx, name))
    if sent:
        state.sent_through, state.failures, state.busy_until = max(last_id, state.sent_through), 0, 0
    else:
        state.failures += 1
        state.busy_until = tx.now + min(2 ** min(state.failures, 10) * SECOND, _LONGEST_PAUSE)


def is_busy(state: Destination, now: int) -> bool:
    """A time much further off than the longest pause was set by a clock that was ahead."""
    return now < state.busy_until <= now + 2 * _LONGEST_PAUSE
