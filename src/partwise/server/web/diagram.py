"""Lays out the graph of assets and Dags, left to right."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from partwise.catalog.graph import Graph

NODE_WIDTH, NODE_HEIGHT = 190, 44
_COLUMN, _ROW, _MARGIN = 250, 58, 4

_Name = tuple[str, str]  # "asset" or "dag", and the name


class Node(NamedTuple):
    kind: str
    name: str
    x: int
    y: int


@dataclass
class Diagram:
    nodes: list[Node]
    edges: list[str]  # SVG paths
    width: int
    height: int


def lay_out(graph: Graph, dags: list[str]) -> Diagram:
    """These Dags with their assets. An `@asset` and its Dag are one node."""
    shown = set(dags)
    upstream: dict[_Name, list[_Name]] = {}

    def node_of(asset: str) -> _Name:
        own = asset in shown and [dag.name for dag in graph.producers.get(asset, ())] == [asset]
        return ("dag" if own else "asset", asset)

    for dag in (graph.dags[name] for name in graph.order if name in shown):
        for asset in dag.upstream_assets:
            upstream.setdefault(node_of(asset), [])
        upstream["dag", dag.name] = [node_of(asset) for asset in dag.upstream_assets]
        for outlet in (node for node in map(node_of, dag.outlets) if node[0] == "asset"):
            upstream[outlet] = [*upstream.pop(outlet, []), ("dag", dag.name)]
    depth: dict[_Name, int] = {}
    for name, sources in upstream.items():
        depth[name] = max((depth.get(source, 0) + 1 for source in sources), default=0)
    rows = _rows(upstream, depth)
    nodes = {name: Node(*name, _MARGIN + depth[name] * _COLUMN, _MARGIN + rows[name] * _ROW) for name in upstream}
    edges = [_curve(nodes[source], nodes[name]) for name, sources in upstream.items() for source in sources]
    right, bottom = (max((getattr(node, axis) for node in nodes.values()), default=0) for axis in "xy")
    return Diagram(list(nodes.values()), edges, right + NODE_WIDTH + _MARGIN, bottom + NODE_HEIGHT + _MARGIN)


def _rows(upstream: dict[_Name, list[_Name]], depth: dict[_Name, int]) -> dict[_Name, int]:
    """Each node goes beside its first source or below that, and unrelated pipelines get rows of their own."""
    neighbours: dict[_Name, list[_Name]] = defaultdict(list)
    for name, sources in upstream.items():
        for source in sources:
            neighbours[name].append(source)
            neighbours[source].append(name)
    rows: dict[_Name, int] = {}
    for first in sorted(upstream, key=lambda name: (depth[name], name[1])):
        if first in rows:
            continue
        pipeline, top = [first], max(rows.values(), default=-1) + 1
        for name in pipeline:
            pipeline += [other for other in dict.fromkeys(neighbours[name]) if other not in pipeline]
        free: dict[int, int] = {}
        for column in sorted({depth[name] for name in pipeline}):
            wanted = {
                n: min((rows.get(s, top) for s in upstream[n]), default=top) for n in pipeline if depth[n] == column
            }
            for name in sorted(wanted, key=lambda name: (wanted[name], name[1])):
                rows[name] = max(wanted[name], free.get(column, top))
                free[column] = rows[name] + 1
    return rows


def _curve(source: Node, target: Node) -> str:
    x1, y1, x2, y2 = source.x + NODE_WIDTH, source.y + NODE_HEIGHT // 2, target.x - 2, target.y + NODE_HEIGHT // 2
    return f"M{x1} {y1}C{x1 + 30} {y1} {x2 - 30} {y2} {x2} {y2}"
