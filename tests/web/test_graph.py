import random
import re
from itertools import combinations

import pytest

import partwise as pw
from partwise.catalog.deployment import plan_deployment
from partwise.catalog.loading import load_objects
from partwise.server.web.diagram import lay_out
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


@pytest.mark.parametrize(("size", "seed"), [(60, 1), (60, 2), (300, 3)])
def test_no_edge_runs_behind_a_box_and_every_dag_is_drawn_whole(size, seed):
    graph = random_graph(size, seed)
    diagram = lay_out(graph, graph.dags.values())
    assert {node.name for node in diagram.nodes} >= graph.dags.keys()
    assert len(diagram.edges) == sum(len(dag.upstream_assets) for dag in graph.dags.values())
    for node in diagram.nodes:
        assert node.width > 7.8 * len(node.name) and node.y >= 0
        assert node.x + node.width <= diagram.width and node.y + node.height <= diagram.height
    for one, other in combinations(diagram.nodes, 2):
        assert abs(one.y - other.y) >= one.height or one.x + one.width < other.x or other.x + other.width < one.x
    for x, y in (point for edge in diagram.edges for point in points_on(edge)):
        assert not any(n.y <= y <= n.y + n.height and n.x < x < n.x + n.width for n in diagram.nodes)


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
