"""Carries a change of trust down the graph, and the need of live work up it.

An edge holds what its child has been told. When a partition's trust changes, its edges are brought up to date and each
child is rechecked, which may change that child's trust in turn. What does not fit in one transaction stays marked as
`spreading`, and the timers go on with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from partwise import limits
from partwise.engine.partitions.co_writers import expect_write
from partwise.engine.partitions.parentage import up_to_date
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.partitions.writers import untie_dropped
from partwise.engine.transaction import Transaction
from partwise.ledger.lineage import Edge
from partwise.planning.happenings import DataCame, Happening, HoldsLiveWork, Recheck, SameDataCame
from partwise.planning.states import Priority, Trust
from partwise.planning.writers import Write

_EDGES_READ = 1_000


def spread(tx: Transaction, corrections: int = 1) -> None:
    """Tell the descendants of the partitions whose trust has changed, up to a limit for each correction.

    Corrections share that limit once the transaction has done its share of work.
    """
    told: set[int] = set()
    while tx.trust_changed or tx.held_live or tx.expected_writers:
        if tx.expected_writers:
            expect_write(tx, tx.ledger.partitions[tx.expected_writers.popitem()[0]])
        elif tx.held_live:
            _hurry_parents(tx, tx.held_live.popitem()[0])
        elif len(told) > limits.DESCENDANTS_AT_ONCE * (corrections if tx.work < limits.WORK_AT_ONCE else 1):
            _leave_for_timers(tx)
        else:
            told.update(_tell_children(tx))


def _tell_children(tx: Transaction) -> list[int]:
    """Pass changes of trust one level down, and return the ids of the children.

    It takes several parents together, so that a child of many is rechecked once.
    """
    ledger = tx.ledger
    changes = list[tuple[Edge, Edge]]()
    while tx.trust_changed and (room := _EDGES_READ - len(changes)):
        parent = ledger.partitions[next(iter(tx.trust_changed))]
        edges = ledger.lineage.untold(parent.id, parent.life, room, has_key=parent.key is not None)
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
        apply(child, _note_changes(child, by_input))
    return list(by_child)


def _preload(tx: Transaction, inputs_by_child: Mapping[int, Iterable[int]]) -> None:
    children: dict[int, list[int]] = defaultdict(list)
    for child_id, input_ids in inputs_by_child.items():
        for input_id in input_ids:
            children[input_id].append(child_id)
    tx.ledger.partitions.preload(inputs_by_child)
    for input_id, child_ids in children.items():
        tx.ledger.lineage.preload_doubts(input_id, child_ids)


def _note_changes(child: Partition, by_input: Mapping[int, Sequence[tuple[Edge, Edge]]]) -> Happening:
    """Bring a child's progress up to date with its edges, given as they were and as they are. Returns what happened."""
    tx = child.tx
    generation = child.row.generation
    has_lost_rows = may_change_partial = False
    for input_id, changes in by_input.items():
        dropped = [new for _, new in changes if new.write is Write.DROPPED]
        if dropped:
            has_lost_rows |= untie_dropped(child, input_id, {})
        failed = [new for _, new in changes if new.trust is Trust.FAILED and new.generation == generation]
        child.note_edges(input_id, failed, mended=bool(dropped) or any(old.trust is Trust.FAILED for old, _ in changes))
        if changed := [new.place.identity for old, new in changes if old.partial != new.partial]:
            child.note_partial_edges(tx.registry.input_names[input_id], without=changed)
            may_change_partial = True
    if has_lost_rows:
        return DataCame(Priority.LIVE)
    return SameDataCame(tx.ledger.lineage.any_partial(child.row.id)) if may_change_partial else Recheck()


def _leave_for_timers(tx: Transaction) -> None:
    for partition_id in tx.trust_changed:
        row = tx.ledger.partitions.save(tx.ledger.partitions[partition_id])
        row.spreading = True
        row.due_at = tx.now
    tx.trust_changed.clear()


def _hurry_parents(tx: Transaction, child_id: int) -> None:
    parents = tx.ledger.lineage.rebuilding_parents(child_id, limits.WINDOW_MEMBERS)
    tx.ledger.partitions.preload(parents)
    for parent_id in parents:
        apply(Partition(tx, tx.ledger.partitions[parent_id], in_any_case=True), HoldsLiveWork())
