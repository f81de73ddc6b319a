"""Draws the graph of assets and Dags, left to right.

The layout library orders each column, and keeps a place free in it for every edge that crosses it. Edges bend only
between the columns, so none runs behind a box.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from unicodedata import east_asian_width

from fast_sugiyama import from_edges

from partwise.catalog.graph import Graph
from partwise.catalog.specs import DagSpec

_HEIGHT, _ROW, _BETWEEN_COLUMNS, _MARGIN = 44, 58, 56, 4
_LETTER, _PADDING, _LEAST_LETTERS = 8, 32, 16  # labels are monospaced
_MOST_EDGES = 1_500
_MOST_EDGES_KEPT_SHORT = 300  # the ranking that keeps edges short takes much longer

_Name = tuple[str, str]  # "asset" or "dag", and the name


class Node(NamedTuple):
    kind: str
    name: str
    x: int
    y: int
    width: int
    height: int = _HEIGHT


@dataclass
class Diagram:
    nodes: list[Node] = field(default_factory=list)
    edges: list[str] = field(default_factory=list)  # SVG paths
    width: int = 0
    height: int = 0


def lay_out(graph: Graph, dags: Iterable[DagSpec], assets: set[str] | None = None) -> Diagram | None:
    """These Dags with their assets, or those among `assets`. An `@asset` is one node. None if there are too many."""
    shown = {dag.name: dag for dag in dags}

    def node_of(asset: str) -> _Name:
        is_own = asset in shown and [dag.name for dag in graph.producers.get(asset, ())] == [asset]
        return "dag" if is_own else "asset", asset

    edges: set[tuple[_Name, _Name]] = set()
    for name, dag in shown.items():
        edges |= {(node_of(each), ("dag", name)) for each in dag.upstream_assets if assets is None or each in assets}
        edges |= {(("dag", name), node_of(each)) for each in dag.outlets if assets is None or each in assets}
    names = {("dag", name) for name in shown}.union(*edges)
    kept = tuple(sorted(edge for edge in edges if edge[0] != edge[1]))
    return _drawn(tuple(sorted(names)), kept) if len(kept) <= _MOST_EDGES else None


@lru_cache(maxsize=32)
def _drawn(names: tuple[_Name, ...], edges: tuple[tuple[_Name, _Name], ...]) -> Diagram:
    # The library numbers its own points from the count of the nodes that it is given.
    joined = sorted({name for edge in edges for name in edge})
    numbers = {name: number for number, name in enumerate(joined)}
    parts = from_edges(
        [(numbers[source], numbers[target]) for source, target in edges],
        vertex_spacing=_ROW,
        dummy_vertices=True,
        ranking_type="minimize" if len(edges) <= _MOST_EDGES_KEPT_SHORT else "up",
        transpose=len(edges) <= _MOST_EDGES_KEPT_SHORT,
    )
    diagram = Diagram(height=_MARGIN)
    for points, _, _, links in sorted(parts, key=lambda part: (-len(part[0]), min(point for point, _ in part[0]))):
        places = {int(point): (float(x), float(y)) for point, (x, y) in points}
        _add_part(diagram, joined, places, [(int(source), int(target)) for source, target in links or ()])
    for name in (name for name in names if name not in numbers):
        _add_part(diagram, [name], {0: (0, 0)}, [])
    return diagram


def _add_part(
    diagram: Diagram, names: list[_Name], places: dict[int, tuple[float, float]], links: list[tuple[int, int]]
) -> None:
    """Add one connected part below the others. The library lays it out from the top down, so x and y trade places."""
    levels = {level: column for column, level in enumerate(sorted({y for _, y in places.values()}, reverse=True))}
    top = diagram.height + _HEIGHT // 2 - min(x for x, _ in places.values())
    column = {point: levels[y] for point, (_, y) in places.items()}
    middle = {point: round(top + x) for point, (x, _) in places.items()}
    widths = [0] * len(levels)
    for point in (point for point in places if point < len(names)):
        widths[column[point]] = max(widths[column[point]], _width_of(names[point][1]))
    lefts = list(accumulate((width + _BETWEEN_COLUMNS for width in widths), initial=_MARGIN))
    for point in sorted((p for p in places if p < len(names)), key=lambda point: (column[point], middle[point])):
        own = column[point]
        diagram.nodes.append(Node(*names[point], lefts[own], middle[point] - _HEIGHT // 2, widths[own]))
    following = {source: target for source, target in links if source >= len(names)}
    for source, target in sorted(link for link in links if link[0] < len(names)):
        path = f"M{lefts[column[source] + 1] - _BETWEEN_COLUMNS} {middle[source]}"
        while True:
            x, bend = lefts[column[target]], lefts[column[target]] - _BETWEEN_COLUMNS // 2
            path += f"C{bend} {middle[source]} {bend} {middle[target]} {x - 2} {middle[target]}"
            if target not in following:
                break
            path += f"H{x + widths[column[target]]}"
            source, target = target, following[target]
        diagram.edges.append(path)
    diagram.width = max(diagram.width, lefts[-1] - _BETWEEN_COLUMNS + _MARGIN)
    diagram.height = max(middle.values()) + _ROW - _HEIGHT // 2


def _width_of(label: str) -> int:
    letters = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in label)
    return max(letters, _LEAST_LETTERS) * _LETTER + _PADDING
