"""The message that tells a batch of alerts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.ledger.alerts import Alert
from partwise.planning.states import AlertKind
from partwise.views.why.causes import Kind
from partwise.views.why.search import why

_DAGS_NAMED, _KEYS_NAMED, _CAUSES_NAMED = 10, 5, 5
_TOLD = (AlertKind.OVERDUE, AlertKind.FAILED, AlertKind.RECOVERED)


class Message(NamedTuple):
    title: str
    body: str
    is_good_news: bool


def compose(tx: Transaction, alerts: list[Alert], address: str) -> Message:
    """One message for these alerts. For each partition, only its latest alert counts."""
    latest = {(alert.dag_id, alert.key or alert.run_id): alert for alert in alerts}
    groups: dict[AlertKind, dict[int, list[Alert]]] = {kind: defaultdict(list) for kind in _TOLD}
    for alert in latest.values():
        groups[alert.kind if alert.kind in _TOLD else AlertKind.OVERDUE][alert.dag_id].append(alert)
    counts = [f"{sum(map(len, dags.values())):,} {kind}" for kind, dags in groups.items() if dags]
    names = list(dict.fromkeys(tx.registry.dag_names[alert.dag_id] for alert in latest.values()))
    paragraphs = ["\n".join(_lines(tx, kind, own, address)) for kind, dags in groups.items() for own in dags.values()]
    more = [f"… and more, at {address}/"] if paragraphs[_DAGS_NAMED:] else []
    return Message(
        f"Partwise: {', '.join(counts)} in {names[0] if len(names) == 1 else f'{len(names)} Dags'}",
        "\n\n".join(paragraphs[:_DAGS_NAMED] + more),
        not groups[AlertKind.OVERDUE] and not groups[AlertKind.FAILED],
    )


def _lines(tx: Transaction, kind: AlertKind, alerts: list[Alert], address: str) -> Iterator[str]:
    name, first = tx.registry.dag_names[alerts[0].dag_id], alerts[0]
    keys = [alert.key or f"run {alert.run_id}" for alert in alerts[:_KEYS_NAMED]]
    more = f" and {len(alerts) - _KEYS_NAMED:,} more" if alerts[_KEYS_NAMED:] else ""
    yield f"{name}: {kind}: {', '.join(keys)}{more}"
    if kind is AlertKind.OVERDUE:
        rows = (tx.ledger.partitions.by_key(alert.dag_id, alert.key or "") for alert in alerts[:_KEYS_NAMED])
        causes = (cause for row in rows if row for cause in why(Partition(tx, row)) if cause.kind is not Kind.NOT_DUE)
        yield from [f"- {message}" for message in dict.fromkeys(cause.message for cause in causes)][:_CAUSES_NAMED]
    elif kind is AlertKind.FAILED and first.run_id and (run := tx.ledger.runs.find(first.run_id)):
        yield f"- {(run.error or '')[:300]}"
    if kind is AlertKind.FAILED or first.key is None:
        yield f"{address}/runs/{first.run_id}"
    else:
        yield f"{address}/dags/{quote(name)}/partition?key={quote(first.key, safe='')}"
