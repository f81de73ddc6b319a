"""Excuses members that a partition misses, and keeps the reason."""

from collections.abc import Sequence
from typing import Any

from partwise import limits
from partwise.catalog.specs import Input
from partwise.engine.controls import tally_to_change
from partwise.engine.decisions import decide
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.errors import Conflict, InvalidValue, shown, suggestion
from partwise.jsontext import to_json
from partwise.ledger import schema
from partwise.partitions import bits
from partwise.planning.progress import slot_ranges

_REASON_LENGTH = 2_000


def waive(
    work: Work, actor: str, dag_name: str, key: str, members: Sequence[str] | None, asset: str | None, reason: str
) -> Tally:
    """Excuse these members, or all that are missing."""
    dag = work.registry.graph.dag(dag_name)
    limits.check_text(" ".join(reason.split()) if isinstance(reason, str) else reason, "reason", _REASON_LENGTH)
    if not dag.maps_keys:
        raise InvalidValue(f"Dag {dag.name!r} waits for no partitions, so it has nothing to waive.", field="dag")
    if asset is not None and asset not in dag.inputs:
        advice = suggestion(asset, dag.inputs)
        raise InvalidValue(f"{shown(asset)} is not an input of Dag {dag.name!r}. {advice}", field="asset")
    tally = tally_to_change(work, dag, key).open()
    tally.renew()
    sources = list(dag.inputs.values()) if asset is None else [dag.inputs[asset]]
    if members is None:
        chosen = {source.asset: tally.standing(source.asset).missing for source in sources}
    else:
        chosen = _named_members(tally, sources, members)
    if not any(chosen.values()):
        subject = "Nothing" if members is None else "None of these members"
        raise Conflict(
            f"{subject} is missing from the partition {key!r}, so there is nothing to waive.", field="members"
        )
    for name, waived in chosen.items():
        if waived:
            _keep_waiver(tally, name, waived, actor, reason)
    tally.partition.frozen = None
    decide(tally)
    return tally


def _named_members(tally: Tally, sources: list[Input], members: Sequence[str]) -> dict[str, int]:
    """A key that several inputs expect is waived on each one that misses it."""
    standings = {source.asset: tally.standing(source.asset) for source in sources}
    chosen = dict.fromkeys(standings, 0)
    for name in [members] if isinstance(members, str) else members:
        limits.check_text(name, "members")
        found = {each.asset: _bits_named(tally, each, name) & standings[each.asset].expected for each in sources}
        if not any(found.values()):
            raise InvalidValue(
                f"The partition {tally.partition.key!r} does not expect {name!r}. It misses: "
                f"{', '.join(next(iter(tally.missing(3).values()), ['there is none']))}.",
                field="members",
            )
        for asset, named in found.items():
            chosen[asset] |= named & standings[asset].missing
    return chosen


def _bits_named(tally: Tally, source: Input, key: str) -> int:
    return sum(1 << member for member in set(tally.members_named(source, key)))


def _keep_waiver(tally: Tally, asset: str, waived: int, actor: str, reason: str) -> None:
    work, partition, entries = tally.work, tally.partition, _waiver_entries(tally, asset, waived)
    tally.progress[asset].done |= waived
    row = (work.next_id("other"), partition.id, asset, to_json(entries), reason, actor, work.now)
    work.new_rows(schema.waivers).append(row)
    detail = {"asset": asset, "count": waived.bit_count(), "members": [entry["key"] for entry in entries[:20]]}
    work.audit(actor, "waive", tally.dag.name, partition.key, **detail, reason=reason)


def _waiver_entries(tally: Tally, asset: str, waived: int) -> list[dict[str, Any]]:
    layout, label = tally.layouts[asset], tally.labeller(asset)
    if layout.slots is None:
        return [{"key": label(member)} for member in bits.indexes(waived)]
    return [
        {
            "key": label(first),
            "start": layout.slots.span(layout.slot_of(first))[0],
            "end": layout.slots.span(layout.slot_of(last))[1],
        }
        for first, last in slot_ranges(layout, waived)
    ]
