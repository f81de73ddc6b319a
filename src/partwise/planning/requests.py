"""Works out what a request's events feed, and the warnings for its sender, before any transaction begins."""

from collections.abc import Sequence
from typing import NamedTuple

from partwise import limits
from partwise.catalog.graph import Consumer, Graph
from partwise.errors import MapperBusy, MapperFailed
from partwise.partitions.matching.base import Notice
from partwise.planning.events import Event
from partwise.planning.placement import Placement, WorkEstimate, failure_notice, notices_in, place
from partwise.receipts import EventWarning

_QUICK_PLACEMENTS = 8  # each may feed up to `limits.DOWNSTREAM_KEYS` partitions


class Warned(NamedTuple):
    """The warnings of one event. Past what a reply lists, only its first is kept."""

    listed: list[EventWarning]
    total: int


class RequestPlan(NamedTuple):
    placements: list[list[Placement]] | None  # by event. None if they are too much work for one transaction.
    warnings: dict[int, Warned]  # by the event's place in the request
    work: int


def plan_request(events: Sequence[Event], graph: Graph, *, wants_warnings: bool) -> RequestPlan:
    """Work out where a request's events go.

    What will be applied in steps is placed here only for its warnings, and so only if someone `wants_warnings`.
    """
    kept = list[list[Placement]]()
    warnings = dict[int, Warned]()
    work = WorkEstimate()
    room = limits.REPLY_WARNINGS
    for number, event in enumerate(events):
        if not (fits := work.total <= limits.WORK_AT_ONCE) and not wants_warnings:
            break
        found = [
            _try(event, consumer, wants_warnings) if consumer.input.runs_users_code else place(event, consumer)
            for consumer in graph.distinct_consumers.get(event.asset, ())
        ]
        is_warned = any(placement.notice for placement in found)
        if not (is_warned or fits):
            continue
        placements = _for_each(graph.consumers.get(event.asset, ()), found)
        if fits:
            kept.append(placements)
            work.add(placements)
        if is_warned:
            notices = list(notices_in(placements))
            listed = [
                event_warning(dag.name, event.asset, event.key, notice) for dag, notice in notices[: max(1, room)]
            ]
            warnings[number] = Warned(listed, len(notices))
            room = room - len(listed)
    if work.total > limits.WORK_AT_ONCE:
        return RequestPlan(None, warnings, len(events))
    return RequestPlan(kept, warnings, max(len(events), work.total))


def is_quick_to_place(body: object, graph: Graph) -> bool:
    """Tell whether a request, not yet checked, is a few keys for a few built-in mappers."""
    placements = 0
    for fields in body if isinstance(body, list) else [body]:
        if not isinstance(fields, dict) or not isinstance(asset := fields.get("asset"), str):
            return True  # it is refused at once
        asset = graph.former_names.get(asset, asset)
        inputs = (consumer.input for consumer in graph.distinct_consumers.get(asset, ()))
        if any(source.runs_users_code or source.has_raised_limit for source in inputs):
            return False
        placements += len(graph.consumers.get(asset, ())) * (1 if fields.get("start") is None else _QUICK_PLACEMENTS)
    return placements <= _QUICK_PLACEMENTS


def event_warning(dag: str, asset: str, key: str | None, notice: Notice) -> EventWarning:
    return EventWarning(notice.code, f"Dag {dag!r}: {notice.message}", dag, asset, key)


def _try(event: Event, consumer: Consumer, is_wanted: bool) -> Placement:
    try:
        return Placement(consumer, (), place(event, consumer).notice if is_wanted else None)
    except MapperBusy:
        return Placement(consumer, (), None)
    except MapperFailed as error:
        return Placement(consumer, (), failure_notice(error))


def _for_each(consumers: Sequence[Consumer], found: list[Placement]) -> list[Placement]:
    if len(found) == len(consumers):
        return found
    alike = {placement.consumer[1:]: placement[1:] for placement in found}
    return [Placement(consumer, *alike[consumer[1:]]) for consumer in consumers]
