"""Arranges a directed graph in columns, so that its edges run from left to right and seldom cross.

This is Sugiyama's method: choose each node's column, order each column, and then choose the heights. An edge that
passes a column has a place of its own in it, a lane, so that it runs behind no node.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

Edge = tuple[int, int]  # the numbers of its source and of its target

_LANE_ROWS = 0.25  # a node takes one row
_SWEEPS = 4


class Place(NamedTuple):
    column: int
    row: float  # of its middle; the top one is 0


class Part(NamedTuple):
    """Nodes that edges connect with each other, and with no others."""

    places: dict[int, Place]  # by node
    routes: list[list[Place]]  # for each edge: its source, its lanes and its target


class _Slot(NamedTuple):
    """A node, or a lane that the edges from that node share."""

    node: int
    column: int
    is_lane: bool = False


_Columns = list[list[_Slot]]
_Neighbours = dict[_Slot, list[_Slot]]


def arrange(node_count: int, edges: Sequence[Edge]) -> list[Part]:
    """Return the parts of a graph whose nodes are numbered from 0, the largest first. No edge may be a loop."""
    groups = sorted(_connected_groups(node_count, edges), key=len, reverse=True)
    return [_arrange_part(nodes, [edge for edge in edges if edge[0] in nodes]) for nodes in groups]


def _connected_groups(node_count: int, edges: Sequence[Edge]) -> Iterator[set[int]]:
    neighbours = defaultdict(list)
    for source, target in edges:
        neighbours[source].append(target)
        neighbours[target].append(source)
    seen: set[int] = set()
    for first in range(node_count):
        if first in seen:
            continue
        group = set()
        pending = [first]
        while pending:
            if (node := pending.pop()) not in group:
                group.add(node)
                pending += neighbours[node]
        seen |= group
        yield group


def _arrange_part(nodes: set[int], edges: list[Edge]) -> Part:
    column_of = _choose_columns(nodes, edges)
    slot_of = {node: _Slot(node, column_of[node]) for node in sorted(nodes)}
    routes = [_route(slot_of[source], slot_of[target]) for source, target in edges]
    to_the_left: _Neighbours = defaultdict(list)
    to_the_right: _Neighbours = defaultdict(list)
    for step in dict.fromkeys(step for route in routes for step in pairwise(route)):
        left, right = sorted(step, key=lambda slot: slot.column)
        to_the_left[right].append(left)
        to_the_right[left].append(right)
    columns = _order_columns(_first_order(list(slot_of.values()), to_the_left, to_the_right), to_the_left, to_the_right)
    rows = _choose_rows(columns, to_the_left, to_the_right)
    top = min(rows.values())
    places = {slot: Place(slot.column, row - top) for slot, row in rows.items()}
    return Part(
        {node: places[slot] for node, slot in slot_of.items()}, [[places[slot] for slot in route] for route in routes]
    )


def _route(source: _Slot, target: _Slot) -> list[_Slot]:
    step = 1 if source.column < target.column else -1
    passed = range(source.column + step, target.column, step)
    return [source, *(_Slot(source.node, column, is_lane=True) for column in passed), target]


# Columns


def _choose_columns(nodes: set[int], edges: list[Edge]) -> dict[int, int]:
    """Put each node as far left as it can go. Then move it right, to its targets, unless that lengthens more edges."""
    position = {node: number for number, node in enumerate(_sources_first(nodes, edges))}
    before = defaultdict(list)
    after = defaultdict(list)
    for edge in edges:
        earlier, later = sorted(edge, key=position.__getitem__)
        before[later].append(earlier)
        after[earlier].append(later)
    column_of: dict[int, int] = {}
    for node in position:
        column_of[node] = max((column_of[earlier] + 1 for earlier in before[node]), default=0)
    for node in reversed(position):
        if after[node] and len(after[node]) >= len(before[node]):
            column_of[node] = min(column_of[later] for later in after[node]) - 1
    return column_of


def _sources_first(nodes: set[int], edges: list[Edge]) -> list[int]:
    """Sort the nodes so that edges lead forward, except for one edge of each cycle."""
    sources: dict[int, list[int]] = {node: [] for node in sorted(nodes)}
    for source, target in edges:
        sources[target].append(source)
    while True:
        try:
            return list(TopologicalSorter(sources).static_order())
        except CycleError as error:
            *_, source, target = error.args[1]
            sources[target].remove(source)


# The order within each column


def _first_order(nodes: list[_Slot], to_the_left: _Neighbours, to_the_right: _Neighbours) -> _Columns:
    """Fill the columns by a walk along the edges, depth first, which keeps each branch together."""
    columns: _Columns = [[] for _ in range(max(slot.column for slot in nodes) + 1)]
    seen = set()
    pending = [min(nodes, key=lambda slot: slot.column)]
    while pending:
        if (slot := pending.pop()) not in seen:
            seen.add(slot)
            columns[slot.column].append(slot)
            pending += reversed(to_the_right[slot] + to_the_left[slot])
    return columns


def _order_columns(columns: _Columns, to_the_left: _Neighbours, to_the_right: _Neighbours) -> _Columns:
    """Sort each column by where its neighbours are, back and forth. Return the order with the fewest crossings."""
    tried = [columns]
    for _ in range(_SWEEPS):
        tried.append(_sorted_by_neighbours(tried[-1], to_the_left))
        tried.append(_sorted_by_neighbours(tried[-1][::-1], to_the_right)[::-1])
    return min(tried, key=lambda order: sum(_crossings(*pair, to_the_right) for pair in pairwise(order)))


def _sorted_by_neighbours(columns: _Columns, neighbours: _Neighbours) -> _Columns:
    """Sort each column by the mean position of its neighbours in the one before. A slot with none stays in place."""
    done = [columns[0]]
    for column in columns[1:]:
        position = {slot: number for number, slot in enumerate(done[-1])}
        means = {
            slot: sum(position[other] for other in neighbours[slot]) / len(neighbours[slot])
            for slot in column
            if neighbours[slot]
        }
        moving = iter(sorted(means, key=means.__getitem__))
        done.append([next(moving) if slot in means else slot for slot in column])
    return done


def _crossings(left: list[_Slot], right: list[_Slot], to_the_right: _Neighbours) -> int:
    position = {slot: number for number, slot in enumerate(right)}
    count = 0
    earlier_ends = list[int]()
    for slot in left:
        for end in sorted(position[other] for other in to_the_right[slot]):
            count += len(earlier_ends) - bisect_right(earlier_ends, end)
            insort(earlier_ends, end)
    return count


# Rows


def _choose_rows(columns: _Columns, to_the_left: _Neighbours, to_the_right: _Neighbours) -> dict[_Slot, float]:
    """Move each slot level with its neighbours, back and forth, as far as the others in its column allow."""
    packed = [_packed_rows(column) for column in columns]
    rows = {slot: row for column in packed for slot, row in column.items()}
    for _ in range(_SWEEPS):
        for sweep, neighbours in ((packed[::-1], to_the_right), (packed, to_the_left)):
            for column in sweep:
                # A slot that is moved down takes those below it along, so the shifts from the packed rows never fall.
                wanted = [median(rows[other] for other in neighbours[slot] or [slot]) - column[slot] for slot in column]
                for slot, shift in zip(column, _nearest_rising(wanted), strict=True):
                    rows[slot] = column[slot] + shift
    return rows


def _packed_rows(column: list[_Slot]) -> dict[_Slot, float]:
    """Return the row of each slot's middle when there is no space between the slots."""
    heights = [_LANE_ROWS if slot.is_lane else 1 for slot in column]
    return {slot: end - height / 2 for slot, height, end in zip(column, heights, accumulate(heights), strict=True)}


def _nearest_rising(values: list[float]) -> list[float]:
    """Return the closest values that never fall, by giving neighbours that are out of order their mean."""
    pools: list[tuple[float, int]] = []  # the mean of some neighbours, and their count
    for value in values:
        mean = value
        count = 1
        while pools and pools[-1][0] > mean:
            earlier_mean, earlier_count = pools.pop()
            mean = (mean * count + earlier_mean * earlier_count) / (count + earlier_count)
            count += earlier_count
        pools.append((mean, count))
    return [mean for mean, count in pools for _ in range(count)]
