"""The events behind a run: those of its partition, up to its start, that nothing had superseded by then."""

from array import array
from collections.abc import Sequence

from partwise.engine.core import Engine
from partwise.engine.runs import running_attempt
from partwise.engine.work import Work
from partwise.errors import Unavailable
from partwise.execution.wire import Page, PageRequest
from partwise.ledger import queries
from partwise.ledger.records import EventRow, Run

PAGE_EVENTS = 500
_REMEMBERED = 16


def event_ids_behind(work: Work, run: Run, asset: str) -> Sequence[int]:
    """Oldest first."""
    if run.partition_id is None or run.generation is None or asset not in work.registry.asset_ids:
        return ()
    links = work.rows(
        queries.LINKS_BEHIND,
        partition_id=run.partition_id,
        generation=run.generation,
        asset_id=work.registry.asset_ids[asset],
        last_event=run.last_event,
    )
    ids, superseded = array("q"), set()
    for event_id, identity, supersedes in links:
        if identity not in superseded and (not ids or ids[-1] != event_id):
            ids.append(event_id)
        if supersedes:
            superseded.add(identity)
    ids.reverse()
    return ids


class InputPages:
    """Answers workers. It remembers the latest lists of ids, so that a page far into a large set costs no more."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ids: dict[tuple[int, str], Sequence[int]] = {}

    def __call__(self, request: PageRequest) -> Page:
        try:
            with self._engine.read() as work:
                return self.page(work, request)
        except Unavailable as error:
            return Page(0, [], str(error))

    def page(self, work: Work, request: PageRequest) -> Page:
        if (attempt := running_attempt(work, request.attempt, request.token)) is None:
            return Page(0, [], "This attempt is no longer running: it was cancelled, or given to another worker.")
        wanted = (attempt.run_id, request.asset)
        if (ids := self._ids.get(wanted)) is None:
            ids = event_ids_behind(work, work.runs[attempt.run_id], request.asset)
            if len(ids) > PAGE_EVENTS:
                self._ids = dict([*self._ids.items(), (wanted, ids)][-_REMEMBERED:])
        on_page = list(ids[request.offset : request.offset + PAGE_EVENTS])
        rows = work.events(queries.EVENTS_BY_ID, ids=on_page) if on_page else []
        return Page(len(ids), [_as_sent(row) for row in rows])


def _as_sent(row: EventRow) -> dict[str, object]:
    stretch = {"start": row.start_at, "end": row.end_at}
    return {"key": row.key, **stretch, "final": bool(row.final), "extra": row.extra, "at": row.stored_at}
