"""Each destination has a place in the outbox of alerts, and one scheduler at a time sends to it."""

from collections.abc import Collection

from partwise.engine.transaction import Transaction
from partwise.ledger.alerts import NO_DAG, Alert, Destination, Subject
from partwise.ledger.paging import Paging
from partwise.partitions.instants import MINUTE, SECOND
from partwise.planning.states import AlertKind

MOST_ALERTS = 50_000
_ALL_DESTINATIONS = ""
_SENDING_LEASE = 2 * MINUTE
_LONGEST_PAUSE = 5 * MINUTE


def destination(tx: Transaction, name: str) -> Destination:
    """Return a destination of alerts, by name.

    A new one starts at the end of the outbox, and so is told nothing old.
    """
    destinations = tx.ledger.destinations
    counters = tx.ledger.counters
    return destinations.by_name(name) or destinations.save(Destination(counters.next_other(), name, counters.other))


def due_alerts(tx: Transaction, name: str, gather: int, quiet_through: int = 0) -> list[Alert]:
    """Return the alerts to send now. The first waits `gather`, so that what goes wrong together is told together.

    Those up to the id `quiet_through` are known to be no news, and wait for the next message.
    """
    state = destination(tx, name)
    if is_busy(state, tx.now):
        return []
    alerts = tx.ledger.outbox.page(Paging(MOST_ALERTS, state.sent_through))
    news = (alert for alert in alerts if alert.kind is not AlertKind.STILL_OVERDUE and alert.id > quiet_through)
    first = next(news, None)
    return alerts if len(alerts) == MOST_ALERTS or (first and abs(tx.now - first.at) >= gather) else []


def announced(tx: Transaction) -> set[str]:
    """Return the ids of the open incidents that have had an alert of their own."""
    return {subject.key for subject in tx.ledger.paged_incidents.members(_ALL_DESTINATIONS)}


def announce(tx: Transaction, begun: Collection[str], ended: Collection[str]) -> None:
    """Add an alert for each of these incidents, unless another scheduler has."""
    known = announced(tx)
    incidents = tx.ledger.paged_incidents
    for name in sorted(set(begun) - known):
        incidents.add_members(_ALL_DESTINATIONS, name, [Subject(NO_DAG, name)])
        tx.alert(AlertKind.OVERDUE, NO_DAG, name)
    for name in sorted(known.intersection(ended)):
        incidents.remove_members(_ALL_DESTINATIONS, [Subject(NO_DAG, name)])
        tx.alert(AlertKind.RECOVERED, NO_DAG, name)


def reserve(tx: Transaction, name: str, first_id: int) -> bool:
    """Claim a destination's next alerts for sending. Return False if another scheduler got there first."""
    state = destination(tx, name)
    if is_busy(state, tx.now) or state.sent_through >= first_id:
        return False
    tx.ledger.destinations.save(state).busy_until = tx.now + _SENDING_LEASE
    return True


def record(tx: Transaction, name: str, last_id: int, *, sent: bool) -> None:
    state = tx.ledger.destinations.save(destination(tx, name))
    if sent:
        state.sent_through = max(last_id, state.sent_through)
        state.failures = 0
        state.busy_until = 0
    else:
        state.failures += 1
        state.busy_until = tx.now + min(2 ** min(state.failures, 10) * SECOND, _LONGEST_PAUSE)


def is_busy(state: Destination, now: int) -> bool:
    """Tell whether a destination is being sent to, or is resting after a failure.

    A time much further off than the longest pause was set by a clock that was ahead.
    """
    return now < state.busy_until <= now + 2 * _LONGEST_PAUSE
