"""The statements behind `partwise prune`."""

from sqlalchemy import bindparam, func, or_, select

from partwise.ledger.dialects.lists import OneOf
from partwise.ledger.queries import matching
from partwise.ledger.schema import assets, attempts, dag_states, events, links, outbox, output, runs
from partwise.ledger.statements import Statement

_CUTOFF = bindparam("cutoff", type_=events.c.stored_at.type)

ANY_REPLAY = Statement(select(dag_states.c.id).where(dag_states.c.replay.is_not(None)).limit(1))
RAISE_HORIZON = Statement(
    assets.update()
    .where(assets.c.id == bindparam("asset_id"), or_(assets.c.horizon.is_(None), assets.c.horizon < _CUTOFF))
    .values(horizon=_CUTOFF)
)
_LAST_LINKED = select(func.max(links.c.event_id)).where(*matching(links, "partition_id")).scalar_subquery()
LATEST_ACTIVITY = Statement(
    select(
        select(events.c.stored_at).where(events.c.id == _LAST_LINKED).scalar_subquery(),
        select(func.max(runs.c.ended_at)).where(*matching(runs, "partition_id")).scalar_subquery(),
    )
)
OLD_LINKS = Statement(
    select(links.c.partition_id, links.c.event_id)
    .join(events, events.c.id == links.c.event_id)
    .where(events.c.stored_at < _CUTOFF)
)
DELETE_OUTPUT = Statement(
    output.delete().where(output.c.attempt_id.in_(select(attempts.c.id).where(*matching(attempts, "run_id"))))
)
DELETE_ATTEMPTS = Statement(attempts.delete().where(*matching(attempts, "run_id")))
DELETE_EVENTS = Statement(events.delete().where(OneOf(events.c.id, "ids")))
DELETE_OLD_ALERTS = Statement(outbox.delete().where(outbox.c.at < _CUTOFF))
