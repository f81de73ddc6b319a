"""When a waiting partition is ready, and when it is overdue."""

from collections.abc import Mapping

from partwise.catalog.linking import Condition
from partwise.catalog.specs import DagSpec, Input
from partwise.partitions.instants import NEVER
from partwise.partitions.matching.base import Layout
from partwise.partitions.policies import Wait
from partwise.planning.progress import Standing


def input_ready_at(source: Input, layout: Layout, standing: Standing, opened_at: int) -> int:
    if source.declared_by and not standing.expected:
        return NEVER
    wait = Wait(standing.done.bit_count(), standing.required, opened_at, window_end(layout))
    return source.policy.ready_at(wait)


def ready_at(condition: Condition, inputs: Mapping[str, int]) -> int:
    """The instant from which the Dag's `&` and `|` hold, given the instant from which each input is ready."""
    if isinstance(condition, str):
        return inputs[condition]
    ((operator, parts),) = condition.items()
    return (max if operator == "all" else min)(ready_at(part, inputs) for part in parts)


def holding_back(condition: Condition, inputs: Mapping[str, int], now: int) -> set[str]:
    """The inputs that are not ready, apart from those whose `|` another input has satisfied."""
    if ready_at(condition, inputs) <= now:
        return set()
    if isinstance(condition, str):
        return {condition}
    (parts,) = condition.values()
    return {asset for part in parts for asset in holding_back(part, inputs, now)}


def overdue_at(dag: DagSpec, layouts: Mapping[str, Layout], opened_at: int) -> int:
    if dag.overdue_after is None:
        return NEVER
    ends = [end for layout in layouts.values() if (end := window_end(layout)) is not None]
    return Wait(0, 0, opened_at, max(ends, default=None)).after(dag.overdue_after)


def window_end(layout: Layout) -> int | None:
    if layout.slots:
        return layout.slots.end
    return layout.dating.end if layout.dating else None
