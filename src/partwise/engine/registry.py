"""The definitions in force, as the ledger has them."""

import json
from dataclasses import dataclass, field

from partwise.catalog.deployment import build_graph
from partwise.catalog.documents import FORMAT
from partwise.catalog.graph import Graph
from partwise.catalog.sources import Sources, content_digest
from partwise.catalog.specs import DagSpec
from partwise.errors import InvalidValue, unknown
from partwise.execution.wire import Definitions
from partwise.ledger import queries
from partwise.ledger.statements import Transaction


@dataclass
class Registry:
    """Ids and names cover removed Dags and assets too, since their history stays."""

    version: int = -1
    graph: Graph = field(default_factory=lambda: Graph((), ()))
    asset_ids: dict[str, int] = field(default_factory=dict)
    horizons: dict[str, int] = field(default_factory=dict)
    dag_ids: dict[str, int] = field(default_factory=dict)
    dag_names: dict[int, str] = field(default_factory=dict)
    dag_warnings: dict[str, list[str]] = field(default_factory=dict)
    sources_of: dict[str, str | None] = field(default_factory=dict)
    definitions: list[Definitions] = field(default_factory=list)  # what workers import
    contents: set[str] = field(default_factory=set)  # their digests, wherever the files lie
    unloadable: list[DagSpec] = field(default_factory=list)

    def dag_by_id(self, dag_id: int) -> DagSpec | None:
        return self.graph.dags.get(self.dag_names[dag_id])

    def id_of(self, dag: str) -> int:
        if dag not in self.dag_ids:
            raise unknown("Dag", dag, self.graph.dags, field="dag")
        return self.dag_ids[dag]


def read_sources(tx: Transaction) -> dict[str, Sources]:
    return {digest: Sources(**json.loads(content)) for digest, content in tx.rows(queries.ALL_SOURCE_SETS)}


def read_registry(tx: Transaction, version: int, graph: Graph | None = None) -> Registry:
    """`graph` saves building it again, for the process that has just deployed it."""
    registry, assets, dags = Registry(version), [], []
    for asset_id, name, document, active, _, horizon in tx.rows(queries.ALL_ASSETS):
        registry.asset_ids[name] = asset_id
        registry.horizons |= {} if horizon is None else {name: horizon}
        assets += [json.loads(document)] if active else []
    for dag_id, name, document, _, digest, warnings, active in tx.rows(queries.ALL_DAGS):
        registry.dag_ids[name], registry.dag_names[dag_id] = dag_id, name
        if active:
            registry.dag_warnings[name], registry.sources_of[name] = json.loads(warnings), digest
            dags.append(json.loads(document))
    if newer := [dag for dag in dags if dag["format"] > FORMAT]:
        raise InvalidValue(f"Dag {newer[0]['id']!r} was deployed by a newer release of Partwise. Upgrade this one.")
    sources = read_sources(tx)
    for digest, each in sorted(sources.items()):
        if files := sorted({dag["file"] for dag in dags if registry.sources_of[dag["id"]] == digest}):
            registry.definitions.append(Definitions(digest, each.root, dict(each.texts), files))
        registry.contents.add(content_digest(each.texts))
    registry.graph = graph or build_graph(assets, [(d, sources.get(registry.sources_of[d["id"]] or "")) for d in dags])
    registry.unloadable = [dag for dag in registry.graph.dags.values() if dag.error]
    return registry
