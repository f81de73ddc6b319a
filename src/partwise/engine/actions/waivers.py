"""Excuses members that a partition misses, and keeps the reason."""

from collections.abc import Sequence

from partwise import limits
from partwise.engine.actions.selections import coming_tick
from partwise.engine.actions.targets import partition_to_change
from partwise.engine.partitions.opening import open_partition, renew
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, InvalidValue, shown, suggestion
from partwise.ledger.waivers import Waived, Waiver
from partwise.partitions import bits
from partwise.partitions.instants import iso
from partwise.planning.happenings import InputsChanged
from partwise.planning.progress import slot_ranges

_REASON_LENGTH = 2_000


def waive(
    tx: Transaction, actor: str, dag_name: str, key: str, members: Sequence[str] | None, asset: str | None, reason: str
) -> Partition:
    """Excuse these members, or all that are missing."""
    dag = tx.registry.graph.dag(dag_name)
    limits.check_text(" ".join(reason.split()) if isinstance(reason, str) else reason, "reason", _REASON_LENGTH)
    if not dag.maps_keys:
        raise InvalidValue(f"Dag {dag.name!r} waits for no partitions, so it has nothing to waive.", field="dag")
    assets = [source.asset for source in dag.inputs.values()]
    if asset is not None and asset not in assets:
        advice = suggestion(asset, assets)
        raise InvalidValue(f"{shown(asset)} is not an input of Dag {dag.name!r}. {advice}", field="asset")
    partition = renew(open_partition(partition_to_change(tx, dag, key)))
    if tick := coming_tick(partition):
        raise Conflict(f"The partition {key!r} would run before its time. Waive after {iso(tick)}.", field="key")
    names = [name for name, source in dag.inputs.items() if asset in (None, source.asset)]
    if members is None:
        chosen = {name: partition.inputs.standing(name).missing for name in names}
    else:
        chosen = _named_members(partition, names, members)
    if not any(chosen.values()):
        subject = "Nothing" if members is None else "None of these members"
        raise Conflict(
            f"{subject} is missing from the partition {key!r}, so there is nothing to waive.", field="members"
        )
    for name, waived in chosen.items():
        if waived:
            entries = _entries(partition, name, waived)
            partition.inputs.each[name].progress.waive(waived)
            waiver = Waiver(tx.ledger.counters.next_other(), partition.row.id, name, entries, reason, actor, tx.now)
            tx.ledger.waivers.add(waiver)
            detail = {"count": waived.bit_count(), "members": [entry.key for entry in entries[:20]], "reason": reason}
            tx.audit(actor, "waive", dag.name, key, asset=dag.inputs[name].asset, **detail)
    partition.row.frozen = None
    apply(partition, InputsChanged())
    return partition


def _named_members(partition: Partition, names: list[str], members: Sequence[str]) -> dict[str, int]:
    """A key that several inputs expect is waived on each one that misses it."""
    standings = {name: partition.inputs.standing(name) for name in names}
    chosen = dict.fromkeys(names, 0)
    for member in [members] if isinstance(members, str) else members:
        limits.check_text(member, "members")
        found = {name: partition.members_named(name, member) & standings[name].expected for name in names}
        if not any(found.values()):
            raise InvalidValue(
                f"The partition {partition.key!r} does not expect {member!r}. It misses: "
                f"{', '.join(next(iter(partition.missing(3).values()), ['there is none']))}.",
                field="members",
            )
        for name, named in found.items():
            chosen[name] |= named & standings[name].missing
    return chosen


def _entries(partition: Partition, name: str, waived: int) -> list[Waived]:
    layout, label = partition.inputs.each[name].layout, partition.labeller(name)
    if (slots := layout.slots) is None:
        return [Waived(label(member)) for member in bits.indexes(waived)]
    return [
        Waived(label(first), slots.span(layout.slot_of(first))[0], slots.span(layout.slot_of(last))[1])
        for first, last in slot_ranges(layout, waived)
    ]
