"""Finds, when deployed, the mistakes that would otherwise show as a partition that waits for ever, or not at all."""

from collections.abc import Iterator
from graphlib import CycleError
from itertools import pairwise

from partwise.catalog.checks import cron, dates, idle_options, joins, key_formats, spans, tasks, windows
from partwise.catalog.graph import Graph
from partwise.catalog.problems import Problem, about
from partwise.catalog.specs import DagSpec


def errors_in(graph: Graph) -> list[Problem]:
    if broken := [about(dag.document, dag.error) for dag in graph.dags.values() if dag.error]:
        return broken
    try:
        dags = [graph.dags[name] for name in graph.order]
    except CycleError as error:
        return [_cycle([graph.dags[name] for name in error.args[1]])]
    sizes = (
        problem for dag in dags for check in (spans.too_wide, windows.impossible_policies) for problem in check(dag)
    )
    return [*sizes, *key_formats.misread_zones(graph), *tasks.unlike_pools(graph)]


def warnings_in(graph: Graph) -> list[Problem]:
    own = (problem for dag in graph.dags.values() for problem in _warnings_about(graph, dag))
    return [*own, *windows.unfilled(graph), *idle_options.of_assets(graph), *cron.of_assets(graph)]


def _warnings_about(graph: Graph, dag: DagSpec) -> Iterator[Problem]:
    if not dag.tasks:
        yield about(dag.document, f"Dag {dag.name!r} has no tasks. Call each @task function inside it.")
    yield from tasks.warnings_about(dag)
    yield from key_formats.mixed_years(dag)
    yield from windows.unsure_deadlines(dag)
    yield from joins.keys_never_equal(graph, dag)
    yield from spans.never_fed(dag)
    yield from spans.ready_without_data(dag)
    yield from spans.unlike_outlets(graph, dag)
    yield from spans.unwritten_days(graph, dag)
    yield from dates.in_another_zone(dag)
    yield from cron.of_dag(dag)
    yield from idle_options.of_dag(graph, dag)


def _cycle(dags: list[DagSpec]) -> Problem:
    assets = [next(name for name in a.outlets if name in b.upstream_assets) for a, b in pairwise(dags)]
    message = f"These assets form a cycle: {' → '.join([*assets, assets[0]])}. Remove one of them from a schedule."
    if len(assets) == 1:
        message += " To read its own previous partition, give the Dag depends_on_past=True."
    return about(dags[0].document, message, *(dag.document for dag in dags))
