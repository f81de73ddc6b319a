import random
import re
from itertools import combinations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import partwise as pw
from partwise.catalog.deployment import plan_deployment
from partwise.catalog.loading import load_objects
from partwise.server.web.diagram import _drawn, lay_out
from tests.support.pages import text_of
from tests.support.scenes import scheduled
from tests.support.services import wait_for


def random_graph(size, seed):
    chance, assets, dags = random.Random(seed), [pw.Asset(f"source_{number}") for number in range(size // 10)], []
    for number in range(size):
        inputs = chance.sample(assets[-40:], chance.choice([0, 1, 1, 1, 2, 3]))
        dags.append(scheduled(f"dag_{number}_{'x' * chance.randrange(40)}", inputs or None))
        assets.append(dags[-1])
    return plan_deployment(load_objects(dags), {}).graph


def points_on(path):
    """Enough of them that no box fits between two."""
    x = y = 0
    for letter, written in re.findall(r"([MCH])([^MCH]+)", path):
        numbers = list(map(float, written.split()))
        end = (numbers[0], y) if letter == "H" else tuple(numbers[-2:])
        if letter != "M":
            yield from ((x + (end[0] - x) * step / 20, y + (end[1] - y) * step / 20) for step in range(1, 20))
        x, y = end


def drawn_edges(diagram):
    """Return the names of the boxes at which each path starts and ends, judging by its pixels alone."""

    def box_at(x, y):
        level = [node for node in diagram.nodes if node.y + node.height // 2 == y]
        (name,) = [node.name for node in level if node.x - 2 <= x <= node.x + node.width + 2]
        return name

    paths = [list(map(int, re.findall(r"-?\d+", path))) for path in diagram.edges]
    return sorted((box_at(*numbers[:2]), box_at(*numbers[-2:])) for numbers in paths)


def assert_nothing_overlaps(diagram):
    for node in diagram.nodes:
        assert node.width > 7.8 * len(node.name) and node.y >= 0
        assert node.x + node.width <= diagram.width and node.y + node.height <= diagram.height
    for one, other in combinations(diagram.nodes, 2):
        assert abs(one.y - other.y) >= one.height or one.x + one.width < other.x or other.x + other.width < one.x
    for x, y in {point for edge in diagram.edges for point in points_on(edge)}:
        assert 0 <= y <= diagram.height
        assert not any(n.y <= y <= n.y + n.height and n.x < x < n.x + n.width for n in diagram.nodes)


def edges_among(letters):
    return st.sets(st.sampled_from([source + target for source in letters for target in letters if source != target]))


@settings(max_examples=150, deadline=None)
@given(
    st.tuples(edges_among("adgjmpq"), edges_among("behkn"), edges_among("cfi")).map(lambda parts: set().union(*parts))
)
@example({"cf", "ga", "ge", "gb", "ab", "gd", "bd"})
def test_the_drawn_edges_are_the_real_ones_in_any_graph_with_several_parts_or_cycles(pairs):
    names, edges = sorted({"z"}.union(*pairs)), sorted(map(tuple, pairs))
    diagram = _drawn(
        tuple(("dag", name) for name in names), tuple((("dag", source), ("dag", target)) for source, target in edges)
    )
    assert sorted(node.name for node in diagram.nodes) == names
    assert drawn_edges(diagram) == edges
    assert_nothing_overlaps(diagram)


def test_a_tree_is_drawn_with_no_crossing():
    chance, dags = random.Random(1), [scheduled("root", None)]
    for number in range(40):
        dags.append(scheduled(f"dag_{number}", [chance.choice(dags)]))
    graph = plan_deployment(load_objects(dags), {}).graph
    diagram = lay_out(graph, graph.dags.values())
    boxes = {node.name: node for node in diagram.nodes}
    for (source, target), (other_source, other_target) in combinations(drawn_edges(diagram), 2):
        if boxes[source].x == boxes[other_source].x:
            assert (boxes[source].y - boxes[other_source].y) * (boxes[target].y - boxes[other_target].y) >= 0


@pytest.mark.parametrize(("size", "seed"), [(60, 1), (60, 2), (300, 3)])
def test_no_edge_runs_behind_a_box_and_every_dag_is_drawn_whole(size, seed):
    graph = random_graph(size, seed)
    diagram = lay_out(graph, graph.dags.values())
    assert {node.name for node in diagram.nodes} >= graph.dags.keys()
    real = [(asset, dag.name) for dag in graph.dags.values() for asset in dag.upstream_assets]
    assert drawn_edges(diagram) == sorted(real)
    assert_nothing_overlaps(diagram)


@pytest.mark.slow
def test_assets_are_found_with_what_is_around_them_and_cut_lists_say_so(project):
    project.write("""
        from partwise import *

        for number in range(60):
            source = Asset(f"Raw_{number}")
            clean = asset(name=f"clean_{number}", schedule=source, tags=["gold"] * (number == 7))(lambda: 1 / 0)
            asset(name=f"report_{number}", schedule=clean)(lambda: None)
    """)
    server = project.serve()
    assert "1 to 50 of 180" in text_of(server, "/assets") and "clean_8" not in text_of(
        server, "/assets", search="raw_7"
    )
    assert "Built from Raw_7 Built on it report_7" in text_of(server, "/asset", name="clean_7")
    assert (
        text_of(server, "/graph").count("report_") == 60 and text_of(server, "/graph", search="gold").count("_7") == 3
    )
    server.post("/v1/events", [{"asset": f"Raw_{number}"} for number in range(8)])
    wait_for(lambda: "3 more incidents" in text_of(server, "/"))
    assert "1 to 50 of 120" in text_of(server, "/") and text_of(server, "/incidents").count("last run failed") == 8
    page = text_of(server, "/", search="GOLD")
    assert "clean_7: its last run failed" in page and "hides 7 incidents" in page and "all clear" not in page
