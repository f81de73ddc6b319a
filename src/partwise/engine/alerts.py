"""Turns the outbox into messages. Each destination has a place in it, and one scheduler at a time sends to it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from partwise.engine.causes import why
from partwise.engine.outbox import OVERDUE, RECOVERED, STILL_OVERDUE
from partwise.engine.work import Work
from partwise.ledger import listings, queries, schema
from partwise.ledger.records import FAILED, Destination
from partwise.partitions.instants import MINUTE, SECOND

_MOST_NOTES = 50_000
_DAGS_NAMED, _KEYS_NAMED, _CAUSES_NAMED = 10, 5, 5
_SENDING_LEASE = 2 * MINUTE


class Note(NamedTuple):
    id: int
    at: int
    kind: str
    dag_id: int
    key: str | None
    run_id: int | None


class Message(NamedTuple):
    title: str
    body: str
    is_good_news: bool


def destination(work: Work, name: str) -> Destination:
    """A new one starts at the end of the outbox, and so is told nothing old."""
    found = work.destinations.select(queries.DESTINATION_BY_NAME, name=name)
    return found[0] if found else work.destinations.save(Destination(work.next_id("other"), name, work.counters.other))


def due_notes(work: Work, name: str, gather: int) -> list[Note]:
    """What to send now. The first note waits `gather`, so that what goes wrong together is told together."""
    state = destination(work, name)
    if state.busy_until > work.now:
        return []
    statement = listings.page_by_id(schema.outbox, (), reverse=False)
    notes = [Note(*row) for row in work.rows(statement, after=state.sent_through, limit=_MOST_NOTES)]
    first = next((note for note in notes if note.kind != STILL_OVERDUE), None)
    return notes if len(notes) == _MOST_NOTES or (first and first.at + gather <= work.now) else []


def reserve(work: Work, name: str, first_note: int) -> bool:
    """False if another scheduler got there first."""
    state = destination(work, name)
    if state.busy_until > work.now or state.sent_through >= first_note:
        return False
    work.destinations.save(state).busy_until = work.now + _SENDING_LEASE
    return True


def record(work: Work, name: str, last_note: int, *, sent: bool) -> None:
    state = work.destinations.save(destination(work, name))
    if sent:
        state.sent_through, state.failures, state.busy_until = max(last_note, state.sent_through), 0, 0
    else:
        state.failures += 1
        state.busy_until = work.now + min(2 ** min(state.failures, 10) * SECOND, 5 * MINUTE)


def compose(work: Work, notes: list[Note], address: str) -> Message:
    """Each partition is told by its latest note."""
    latest = {(note.dag_id, note.key or note.run_id): note for note in notes}
    groups: dict[str, dict[int, list[Note]]] = {kind: defaultdict(list) for kind in (OVERDUE, FAILED, RECOVERED)}
    for note in latest.values():
        groups[OVERDUE if note.kind == STILL_OVERDUE else note.kind][note.dag_id].append(note)
    counts = [f"{sum(map(len, dags.values())):,} {kind}" for kind, dags in groups.items() if dags]
    names = list(dict.fromkeys(work.registry.dag_names[note.dag_id] for note in latest.values()))
    paragraphs = ["\n".join(_lines(work, kind, own, address)) for kind, dags in groups.items() for own in dags.values()]
    more = [f"… and more, at {address}/"] if paragraphs[_DAGS_NAMED:] else []
    return Message(
        f"Partwise: {', '.join(counts)} in {names[0] if len(names) == 1 else f'{len(names)} Dags'}",
        "\n\n".join(paragraphs[:_DAGS_NAMED] + more),
        not groups[OVERDUE] and not groups[FAILED],
    )


def _lines(work: Work, kind: str, notes: list[Note], address: str) -> Iterator[str]:
    name, first = work.registry.dag_names[notes[0].dag_id], notes[0]
    keys = [note.key or f"run {note.run_id}" for note in notes[:_KEYS_NAMED]]
    more = f" and {len(notes) - _KEYS_NAMED:,} more" if notes[_KEYS_NAMED:] else ""
    yield f"{name}: {kind}: {', '.join(keys)}{more}"
    dag = work.registry.graph.dags.get(name)
    if kind == OVERDUE and dag:
        asked = (note.key for note in notes[:_KEYS_NAMED] if note.key and work.find_partition(note.dag_id, note.key))
        causes = list(dict.fromkeys(cause.message for key in asked for cause in why(work, dag, key)))
        yield from (f"- {cause}" for cause in causes[:_CAUSES_NAMED])
    elif kind == FAILED and first.run_id and (run := work.runs.find(first.run_id)):
        yield f"- {(run.error or '')[:300]}"
    if kind == FAILED or first.key is None:
        yield f"{address}/runs/{first.run_id}"
    else:
        yield f"{address}/dags/{quote(name)}/partition?key={quote(first.key, safe='')}"
