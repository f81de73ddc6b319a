"""Carries a change of trust down the graph, and the need of live work up it.

An edge holds what its child has been told. When a partition's trust changes, its edges are brought up to date and each
child is rechecked, which may change that child's trust in turn. What does not fit in one transaction stays marked as
`spreading`, and the timers go on with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from partwise import limits
from partwise.engine.partitions.parentage import up_to_date
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.ledger.lineage import Edge
from partwise.planning.freshness import doubt_about
from partwise.planning.happenings import HoldsLiveWork, Recheck, SameDataCame
from partwise.planning.states import Trust

_EDGES_READ = 1_000


def spread(tx: Transaction, corrections: int = 1) -> None:
    """Tell the descendants of the partitions whose trust has changed, up to a limit for each correction.

    Corrections share that limit once the transaction has done its share of work.
    """
    told: set[int] = set()
    while tx.trust_changed or tx.held_live:
        if tx.held_live:
            _hurry_parents(tx, tx.held_live.popitem()[0])
        elif len(told) > limits.DESCENDANTS_AT_ONCE * (corrections if tx.work < limits.WORK_AT_ONCE else 1):
            _leave_for_timers(tx)
        else:
            told.update(_tell_children(tx))


def _tell_children(tx: Transaction) -> list[int]:
    """Pass changes of trust one level down, and return the ids of the children.

    It takes several parents together, so that a child of many is rechecked once.
    """
    ledger, changes = tx.ledger, list[tuple[Edge, Edge]]()
    while tx.trust_changed and (room := _EDGES_READ - len(changes)):
        parent = ledger.partitions[next(iter(tx.trust_changed))]
        life = parent.life
        trusts = doubt_about(life, from_latest_run=True), doubt_about(life, from_latest_run=False)
        edges = ledger.lineage.untold(parent.id, life, *trusts, room)
        changes += [(old, up_to_date(old, parent)) for old in edges]
        if len(edges) < room:
            del tx.trust_changed[parent.id]
    ledger.lineage.put([new for _, new in changes])
    by_child: dict[int, dict[int, list[tuple[Edge, Edge]]]] = defaultdict(lambda: defaultdict(list))
    for old, new in changes:
        by_child[old.place.child_id][old.place.input_id].append((old, new))
    _preload(tx, by_child)
    for child_id, by_input in by_child.items():
        child = Partition(tx, ledger.partitions[child_id], in_any_case=True)
        for input_id, own in by_input.items():
            _note_changes(child, input_id, own)
        if any(old.partial != new.partial for own in by_input.values() for old, new in own):
            apply(child, SameDataCame(ledger.lineage.any_partial(child_id)))
        else:
            apply(child, Recheck())
    return list(by_child)


def _preload(tx: Transaction, inputs_by_child: Mapping[int, Iterable[int]]) -> None:
    children: dict[int, list[int]] = defaultdict(list)
    for child_id, input_ids in inputs_by_child.items():
        for input_id in input_ids:
            children[input_id].append(child_id)
    tx.ledger.partitions.preload(inputs_by_child)
    for input_id, child_ids in children.items():
        tx.ledger.lineage.preload_doubts(input_id, child_ids)


def _note_changes(child: Partition, input_id: int, changes: Sequence[tuple[Edge, Edge]]) -> None:
    failed = [new for _, new in changes if new.trust is Trust.FAILED and new.generation == child.row.generation]
    child.note_edges(input_id, failed, mended=any(old.trust is Trust.FAILED for old, _ in changes))
    name = child.tx.registry.input_names[input_id]
    for old, new in changes:
        if old.partial != new.partial and new.generation == child.row.generation and name in child.sources:
            partial = child.inputs.each[name].progress.partial
            (partial.add if new.partial else partial.discard)(new.place.identity)


def _leave_for_timers(tx: Transaction) -> None:
    for partition_id in tx.trust_changed:
        row = tx.ledger.partitions.save(tx.ledger.partitions[partition_id])
        row.spreading, row.due_at = True, tx.now
    tx.trust_changed.clear()


def _hurry_parents(tx: Transaction, child_id: int) -> None:
    edges = tx.ledger.lineage.in_doubt(child_id, limits.WINDOW_MEMBERS, [Trust.REBUILDING])
    parents = dict.fromkeys(edge.parent_id for edge in edges)
    tx.ledger.partitions.preload(parents)
    for parent_id in parents:
        apply(Partition(tx, tx.ledger.partitions[parent_id], in_any_case=True), HoldsLiveWork())
