"""What operators say about an asset: retractions, watermarks that are set back, and waivers for all its readers."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.actions.dry_runs import Affected, Downstream
from partwise.engine.amending.affected_partitions import BEGINNING, Visit, next_visits, readers, windows_over
from partwise.engine.amending.applying import amend, lay_over, lies_inside
from partwise.engine.amending.changes import change_in
from partwise.engine.amending.former_inputs import former_readers_of, mark_for_amendment
from partwise.engine.amending.writers_with_a_past import writers_with_a_past
from partwise.engine.ingest.watermarks import AssetWatermarks
from partwise.engine.partitions.keyless_runs import note_removal, reads_taken_back
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.start_replay import fall_behind, go_on_amending
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, InvalidValue, shown, suggestion
from partwise.partitions import spans
from partwise.partitions.instants import NEVER, SECOND, iso, optional_iso, parse_instant
from partwise.partitions.spans import Span
from partwise.planning.amendments import Amendment, AmendmentKind
from partwise.planning.events import Event, check_writer, parse_stretch
from partwise.planning.happenings import MarkedStale
from partwise.planning.placement import hits_of
from partwise.planning.reasons import NoRun
from partwise.planning.waivers import waivers_in_force

_ACTIONS = {
    AmendmentKind.RETRACTION: "retract",
    AmendmentKind.SET_BACK: "retract",
    AmendmentKind.WAIVER: "waive",
    AmendmentKind.WAIVER_UNDONE: "unwaive",
}


class Draft(NamedTuple):
    """An amendment that has been checked. Setting back a writer may leave the asset's own watermark where it is."""

    amendment: Amendment

    @property
    def reaches_readers(self) -> bool:
        return self.amendment.kind is not AmendmentKind.SET_BACK or self.amendment.end is not None


# Checking


def retraction(
    tx: Transaction, actor: str, asset: str, keys: Sequence[str], start: object, end: object, reason: str
) -> Draft:
    if len(keys) > limits.RETRACTED_KEYS:
        raise InvalidValue(f"A retraction takes at most {limits.RETRACTED_KEYS:,} keys. Give a range.", field="keys")
    draft = _draft(tx, actor, asset, AmendmentKind.RETRACTION, reason, *parse_stretch({"start": start, "end": end}))
    if keys or draft.stretch:
        draft = draft._replace(keys=list(dict.fromkeys(limits.check_text(key, "keys") for key in keys)))
        _refuse_keys_outside_stretch(tx, draft)
        return Draft(draft)
    if (newest := tx.ledger.events.newest_keyless(draft.asset, NEVER)) is None:
        raise InvalidValue(
            f"Say what to retract from {draft.asset!r}: keys, a stretch (--start and --end), "
            "or a watermark (--complete-through).",
            field="keys",
        )
    return Draft(draft._replace(first_event=newest))


def set_back(tx: Transaction, actor: str, asset: str, to: object, writer: str | None, reason: str) -> Draft:
    through = parse_instant(to, "complete_through")
    draft = _draft(tx, actor, asset, AmendmentKind.SET_BACK, reason, through, None)
    check_writer(writer, tx.registry.graph.asset(asset))
    watermarks = AssetWatermarks(tx, draft.asset)
    if (highest := watermarks.highest(writer)) is None or highest <= through:
        whose = f"The writer {writer!r} of {draft.asset!r}" if writer else f"The asset {draft.asset!r}"
        has = "no watermark" if highest is None else f"the watermark {iso(highest)}, which is not after {iso(through)}"
        raise Conflict(f"{whose} has {has}, so there is nothing to set back.", field="complete_through")
    return Draft(draft._replace(end=watermarks.set_back(writer, through), writer=writer))


def waiver(
    tx: Transaction, actor: str, asset: str, start: object, end: object, reason: str, values: Sequence[str] | None
) -> Draft:
    first, last = _whole_stretch(start, end)
    draft = _draft(tx, actor, asset, AmendmentKind.WAIVER, reason, first, last)
    draft = draft._replace(keys=_checked_values(tx, draft.asset, values))
    if last > tx.now:
        raise InvalidValue(
            f"end {iso(last)} has not come: the clock shows {iso(tx.now - tx.now % SECOND)}. "
            "Waive up to now, and the rest once it has passed.",
            field="end",
        )
    for dag in _consumers(tx, draft):
        for consumer in readers(tx, dag, draft):
            if next(islice(windows_over(consumer, first, last, draft.keys), limits.LONGEST_GAP, None), None):
                raise InvalidValue(
                    f"The stretch holds more than {limits.LONGEST_GAP:,} partitions of Dag {dag.name!r}. "
                    "Check its start, or waive it in parts.",
                    field="start",
                )
    return Draft(draft)


def waiver_undone(
    tx: Transaction, actor: str, asset: str, start: object, end: object, reason: str, values: Sequence[str] | None
) -> Draft:
    """Check the undoing of an asset's waivers. With no stretch it is at any time, and with no values for all."""
    name = tx.registry.graph.asset(asset).name
    named = _checked_values(tx, name, values)
    in_force = waivers_in_force(tx.ledger.amendments.of_asset(name))
    waived = spans.merge(time for _, value, time in in_force if not (named and value) or value in named)
    if start is not None or end is not None:
        waived = spans.clip(waived, *_whole_stretch(start, end))
    if not waived:
        raise Conflict(
            f"The asset {name!r} has no waiver {'in that time' if start else 'of its own'}, so there is nothing to "
            "undo. A partition's own are undone on that partition (partwise waive DAG KEY --undo).",
            field="asset",
        )
    draft = _draft(tx, actor, name, AmendmentKind.WAIVER_UNDONE, reason, waived[0][0], waived[-1][1])
    return Draft(draft._replace(keys=named))


def expiry(tx: Transaction, actor: str, asset: str, keys: Sequence[str], reason: str) -> Draft:
    """Say that retention has removed these keys of an asset. What was built on them stays right."""
    return Draft(_draft(tx, actor, asset, AmendmentKind.EXPIRY, reason, None, None)._replace(keys=list(keys)))


def _checked_values(tx: Transaction, asset: str, values: Sequence[str] | None) -> list[str]:
    if values is None:
        return []
    named = [values] if isinstance(values, str) else list(dict.fromkeys(values))
    if not 0 < len(named) <= limits.RETRACTED_KEYS:
        raise InvalidValue(
            f"values takes from 1 to {limits.RETRACTED_KEYS:,} values. Leave it out to mean all.", field="values"
        )
    period = tx.registry.graph.period_of(asset)
    if period and not period.has_values:
        raise InvalidValue(f"The keys of {asset!r} have only a time. Leave the values out.", field="values")
    for value in named:
        limits.check_text(value, "values")
        if period and period.values is not None and value not in period.lanes:
            advice = suggestion(value, period.values)
            raise InvalidValue(f"{shown(value)} is not a value of {asset!r}. {advice}", field="values")
    return named


def _draft(
    tx: Transaction, actor: str, asset: str, kind: AmendmentKind, reason: str, start: int | None, end: int | None
) -> Amendment:
    name = tx.registry.graph.asset(limits.check_text(asset, "asset")).name
    limits.check_reason(reason)
    return Amendment(tx.ledger.counters.event + 1, name, kind, [], start, end, 0, reason, actor, tx.now)


def _refuse_keys_outside_stretch(tx: Transaction, draft: Amendment) -> None:
    """Refuse a key whose time lies outside the stretch.

    The user means both, and only the stretch would be retracted.
    """
    if (stretch := draft.stretch) is None:
        return
    for source, key in product(
        [consumer.input for consumer in tx.registry.graph.consumers.get(draft.asset, ())], draft.keys
    ):
        time = None if key.isdecimal() else source.time_of(key)  # a value such as 1234 would read as a year
        if time and not spans.overlap(time, stretch) and hits_of(Event(draft.asset, key), source)[0].hits:
            raise InvalidValue(
                f"The key {key!r} lies outside the range. Beside a range, a key only says whose time it is, as 'eu' "
                "does. Retract keys and a range each with its own request.",
                field="keys",
            )


def _whole_stretch(start: object, end: object) -> Span:
    first, last = parse_stretch({"start": start, "end": end})
    if first is None or last is None:
        raise InvalidValue("A waiver for all of an asset's readers needs a stretch (--start and --end).", field="start")
    return first, last


# Doing it


def commit(tx: Transaction, draft: Draft) -> None:
    """Store an amendment, and take each reader's first step. A Dag that is replaying comes to it in its turn."""
    amendment = draft.amendment
    detail = {"asset": amendment.asset, "reason": amendment.reason}
    if amendment.kind is AmendmentKind.SET_BACK:
        assert amendment.start is not None
        watermarks = AssetWatermarks(tx, amendment.asset)
        watermarks.set_back(amendment.writer, amendment.start)
        watermarks.store()
        said = {
            "complete_through": iso(amendment.start),
            "was": optional_iso(amendment.end),
            "writer": amendment.writer,
        }
    else:
        said = {"start": optional_iso(amendment.start), "end": optional_iso(amendment.end)}
    listed = "keys" if amendment.kind is AmendmentKind.RETRACTION else "values"
    named = {"count": len(amendment.keys), listed: amendment.keys[:20]} if amendment.keys else {}
    given = {name: value for name, value in said.items() if value is not None}
    if amendment.kind in _ACTIONS:  # retention would fill the audit trail
        tx.audit(amendment.actor, _ACTIONS[amendment.kind], None, None, **detail, **named, **given)
    if not draft.reaches_readers:
        return
    for dag in tx.registry.unloadable:
        fall_behind(tx, tx.state_of(dag))
    tx.ledger.counters.event = amendment.id
    tx.ledger.amendments.add(amendment)
    for dag in _consumers(tx, amendment):
        if (state := tx.state_of(dag)).replay:
            continue
        if tx.work > limits.WORK_AT_ONCE or state.retry_at or dag in tx.registry.graph.with_custom_code:
            go_on_amending(tx, state, amendment.id, None)
        elif position := amend(tx, dag, amendment, None):
            go_on_amending(tx, state, amendment.id, position)
    mark_for_amendment(tx, amendment)
    for partition in writers_with_a_past(tx, amendment):
        apply(partition, MarkedStale(NoRun.OUTPUT_RETRACTED))
    note_removal(tx, amendment)


def _consumers(tx: Transaction, amendment: Amendment) -> list[DagSpec]:
    return tx.registry.graph.readers.get(amendment.asset, [])


# The dry run


def preview(tx: Transaction, draft: Draft) -> tuple[Affected, list[str]]:
    """Return what an amendment would affect, with warnings. `tx` must be one that only reads."""
    amendment = draft.amendment
    warnings = []
    downstream = Downstream(tx, starts_runs=amendment.kind is AmendmentKind.WAIVER)
    if not draft.reaches_readers:
        return downstream.count(), [
            "Another writer holds the asset's watermark before that time, so no partition changes."
        ]
    tx.ledger.amendments.suppose(amendment)
    for dag in _consumers(tx, amendment):
        if tx.state_of(dag).replay:
            warnings.append(
                f"Dag {dag.name!r} is replaying, so its count may be too low. It comes to this in its turn."
            )
        lay_over(tx, dag, amendment)
        for visit in _visits(tx, dag, amendment):
            if not visit.partition.is_open:
                if lies_inside(visit):
                    downstream.add_progressed(visit.partition)
            elif (change := change_in(*visit)).loses and (change.is_late or not visit.partition.life.has_started):
                downstream.add([visit.partition], follow=visit.partition.life.has_started)
            elif change.is_excused and (visit.partition.life.wants_rerun or not visit.partition.life.has_started):
                downstream.add_progressed(visit.partition)
        if amendment.kind is AmendmentKind.RETRACTION:
            warnings += _unusable_keys(tx, dag, amendment)
    downstream.add(chain(former_readers_of(tx, amendment), writers_with_a_past(tx, amendment)))
    downstream.add(Partition(tx, tx.ledger.partitions[read.partition_id]) for read in reads_taken_back(tx, amendment))
    affected = downstream.count()
    if not affected.partitions:
        warnings.append(f"No partition is affected. {_advice(amendment)}")
    return affected, warnings


def _visits(tx: Transaction, dag: DagSpec, amendment: Amendment) -> Iterator[Visit]:
    position: Sequence[int] | None = BEGINNING
    while position:
        visits, position = next_visits(tx, dag, amendment, position)
        yield from visits


def _unusable_keys(tx: Transaction, dag: DagSpec, amendment: Amendment) -> list[str]:
    events = [Event(amendment.asset, key, amendment.start, amendment.end) for key in amendment.keys]
    uses = [consumer for consumer in readers(tx, dag, amendment) if consumer.input.timed or not amendment.stretch]
    notices = (hits_of(event, consumer.input, declares=consumer.declares)[1] for consumer in uses for event in events)
    return [f"Dag {dag.name!r}: {notice.message}" for notice in islice(filter(None, notices), 1)]


def _advice(amendment: Amendment) -> str:
    if amendment.kind is AmendmentKind.WAIVER:
        return "No reader misses a member that lies wholly in that time."
    if amendment.kind is AmendmentKind.RETRACTION:
        return f"No reader has that of {amendment.asset!r}: it was never sent, or is retracted already."
    return "None has counted on that."
