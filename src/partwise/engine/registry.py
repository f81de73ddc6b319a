"""The definitions in force, as the ledger has them."""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from partwise.catalog.documents import FORMAT, Document
from partwise.catalog.graph import Graph
from partwise.catalog.graph_building import build_graph, unchanged_dags
from partwise.catalog.inputs.base import Input
from partwise.catalog.inputs.building import former_input
from partwise.catalog.inputs.stored import gathers_events
from partwise.catalog.projects import DEFAULT_PROJECT, project_of, unqualified
from partwise.catalog.sources import Sources, content_digest
from partwise.catalog.specs import AssetSpec, DagSpec
from partwise.errors import InvalidValue, unknown
from partwise.execution.wire import Definitions
from partwise.ledger.definitions import FormerCode, FormerInput, FormerReading, FormerWriter
from partwise.ledger.runs import Run
from partwise.ledger.transaction import Ledger


class Code(NamedTuple):
    """Holds the version of a Dag, with its assets and sources, from which a run's tasks are taken."""

    dag: DagSpec
    assets: Mapping[str, AssetSpec]
    sources: str | None  # their digest


class FormerReader(NamedTuple):
    """Holds an input that a Dag has lost. A custom one has no `source`, since its class may be gone."""

    input: FormerInput
    asset: str
    source: Input | None


@dataclass
class Registry:
    """Ids, names and projects cover removed Dags, assets and inputs too, since their history stays."""

    version: int = -1
    graph: Graph = field(default_factory=lambda: Graph((), ()))
    asset_ids: dict[str, int] = field(default_factory=dict)
    asset_names: dict[int, str] = field(default_factory=dict)
    asset_projects: dict[str, str] = field(default_factory=dict)
    horizons: dict[str, int] = field(default_factory=dict)  # see the column in `ledger.schema`
    dag_ids: dict[str, int] = field(default_factory=dict)
    dag_names: dict[int, str] = field(default_factory=dict)
    dag_projects: dict[str, str] = field(default_factory=dict)
    input_ids: dict[tuple[int, str], int] = field(default_factory=dict)  # by the Dag's id and the input's name
    input_names: dict[int, str] = field(default_factory=dict)
    input_assets: dict[tuple[int, str], str] = field(default_factory=dict)  # by the Dag's id and the input's name
    former_readers: dict[str, list[FormerReader]] = field(default_factory=dict)  # by asset
    former_readings: dict[int, list[FormerReading]] = field(default_factory=dict)  # by the Dag's id, oldest first
    former_writers: dict[int, list[FormerWriter]] = field(default_factory=dict)  # by the asset's id
    # The assets that a Dag with no partitions reads, or once read.
    read_without_partitions: set[str] = field(default_factory=set)
    unread_after: dict[tuple[int, str], int] = field(default_factory=dict)  # for former inputs that are back
    former_code: dict[int, list[tuple[int, Code]]] = field(default_factory=dict)  # by Dag, with each `last_start`
    dag_warnings: dict[str, list[str]] = field(default_factory=dict)
    sources_of: dict[str, str | None] = field(default_factory=dict)
    sources: dict[str, Sources] = field(default_factory=dict)  # by digest
    definitions: list[Definitions] = field(default_factory=list)  # what workers import, for former code too
    contents: set[str] = field(default_factory=set)  # the default project's digests, wherever the files lie
    unloadable: list[DagSpec] = field(default_factory=list)

    def dag_by_id(self, dag_id: int) -> DagSpec | None:
        """Return the Dag with this id, or None if it was removed."""
        return self.graph.dags.get(self.dag_names[dag_id])

    def project_of_dag(self, dag_id: int) -> str:
        return self.dag_projects[self.dag_names[dag_id]]

    def check_project(self, project: str | None) -> None:
        """Refuse to narrow a view to a project that has never had a Dag or an asset."""
        if project is not None and project not in {*self.dag_projects.values(), *self.asset_projects.values()}:
            raise unknown("project", project, self.graph.projects, field="project")

    def code_of(self, run: Run) -> Code | None:
        """Return the Dag as it was when a run started. None if it was removed before an upgrade that keeps such."""
        for last_start, code in self.former_code.get(run.dag_id, ()):
            if (run.start_order or 0) <= last_start:
                return code
        dag = self.dag_by_id(run.dag_id)
        return Code(dag, self.graph.assets, self.sources_of[dag.name]) if dag else None

    def read_otherwise_since(self, dag_id: int, start_order: int | None) -> bool:
        """Tell whether a deploy has changed what a Dag reads since one of its runs started."""
        former = self.former_readings.get(dag_id)
        return bool(former and (start_order or 0) <= former[-1].last_start)

    def definitions_of(self, projects: Container[str]) -> list[Definitions]:
        return [definitions for definitions in self.definitions if definitions.project in projects]

    def outlet_id(self, name: str) -> int:
        """Return the id of a task's outlet, which a deploy may have renamed while the run was in flight."""
        return self.asset_ids[self.graph.former_names.get(name, name)]

    def id_of(self, dag: str) -> int:
        if dag not in self.dag_ids:
            raise unknown("Dag", dag, self.graph.dags, field="dag")
        return self.dag_ids[dag]


def read_registry(ledger: Ledger, before: Registry, graph: Graph | None = None) -> Registry:
    """Read the definitions in force from the ledger, but for the sources that were known `before`.

    `graph` saves building it again, for the process that has just deployed it.
    """
    registry = Registry(ledger.counters.catalog)
    assets = []
    dags = []
    for asset in ledger.definitions.assets():
        registry.asset_ids[asset.name] = asset.id
        registry.asset_names[asset.id] = asset.name
        registry.horizons |= {} if asset.horizon is None else {asset.name: asset.horizon}
        document = graph.assets[asset.name].document if graph and asset.active else json.loads(asset.document)
        registry.asset_projects[asset.name] = project_of(document)
        if asset.active:
            assets.append(document)
    without_partitions: set[int] = set()
    for dag in ledger.definitions.dags():
        document = graph.dags[dag.name].document if graph and dag.active else json.loads(dag.document)
        if gathers_events(document):
            without_partitions.add(dag.id)
        registry.dag_ids[dag.name] = dag.id
        registry.dag_names[dag.id] = dag.name
        registry.dag_projects[dag.name] = project_of(document)
        if dag.active:
            registry.dag_warnings[dag.name] = json.loads(dag.warnings)
            registry.sources_of[dag.name] = dag.sources
            dags.append(document)
    for source in ledger.definitions.inputs():
        registry.input_ids[source.dag_id, source.name] = source.id
        registry.input_names[source.id] = source.name
        registry.input_assets[source.dag_id, source.name] = registry.asset_names[source.asset_id]
        if source.dag_id in without_partitions:
            registry.read_without_partitions.add(registry.asset_names[source.asset_id])
    for writer in ledger.definitions.former_writers():
        registry.former_writers.setdefault(writer.asset_id, []).append(writer)
    for reading in ledger.definitions.former_readings():
        registry.former_readings.setdefault(reading.dag_id, []).append(reading)
    if newer := [dag for dag in dags if dag["format"] > FORMAT]:
        raise InvalidValue(f"Dag {newer[0]['id']!r} was deployed by a newer release of Partwise. Upgrade this one.")
    sources = registry.sources = {
        digest: before.sources.get(digest) or Sources.stored(digest, ledger.definitions.sources(digest))
        for digest in ledger.definitions.source_digests()
    }
    if graph is None:
        unchanged = unchanged_dags(before.graph, {a["name"]: a for a in assets}, {dag["id"]: dag for dag in dags})
        unchanged = {name: dag for name, dag in unchanged.items() if _has_same_mappers(dag, before, registry)}
        graph = build_graph(assets, [(d, sources.get(registry.sources_of[d["id"]] or "")) for d in dags], unchanged)
    registry.graph = graph
    _add_former_code(registry, ledger.definitions.former_code())
    _add_definitions(registry, sources)
    registry.unloadable = [dag for dag in registry.graph.dags.values() if dag.error]
    _add_former_inputs(registry, ledger.definitions.former_inputs())
    return registry


def _has_same_mappers(dag: DagSpec, before: Registry, after: Registry) -> bool:
    """Tell whether a Dag's custom mappers, if it has any, need not be imported again.

    The default project's may answer differently after any deploy, since not all of its files are stored.
    """
    has_same_files = dag.project != DEFAULT_PROJECT and before.sources_of[dag.name] == after.sources_of[dag.name]
    return has_same_files or not dag.runs_users_code


def _add_former_inputs(registry: Registry, former_inputs: list[FormerInput]) -> None:
    alike: dict[str, list[FormerInput]] = {}
    for former in former_inputs:
        dag = registry.dag_by_id(former.dag_id)
        if dag and any(source.digest == former.digest for source in dag.inputs.values()):
            registry.unread_after[former.dag_id, former.digest] = former.last_event
        else:
            alike.setdefault(former.digest, []).append(former)
    for readers in alike.values():
        stored = json.loads(readers[0].mapper)
        source = former_input(readers[0].name, stored)
        asset = source.asset if source else stored.get("asset", readers[0].name)
        registry.former_readers.setdefault(asset, []).extend(FormerReader(own, asset, source) for own in readers)


def _add_former_code(registry: Registry, stored: list[FormerCode]) -> None:
    for row in stored:
        dag = DagSpec(json.loads(row.document), partial(_input_as_it_was, registry.dag_by_id(row.dag_id)))
        assets = {asset.name: asset for asset in map(AssetSpec.of, json.loads(row.assets))}
        registry.former_code.setdefault(row.dag_id, []).append((row.last_start, Code(dag, assets, row.sources)))


def _input_as_it_was(present: DagSpec | None, name: str, stored: Document | None) -> Input:
    """Build an input of former code without importing that. A custom mapper that has changed is left out."""
    if present and (same := present.inputs.get(name)) and same.stored == (stored or {}):
        return same
    return (former_input(name, stored) if stored else None) or Input(name, name, None)


def _add_definitions(registry: Registry, sources: dict[str, Sources]) -> None:
    in_force = [(registry.sources_of[name], dag) for name, dag in registry.graph.dags.items()]
    former = [(code.sources, code.dag) for own in registry.former_code.values() for _, code in own]
    files: dict[str | None, set[str]] = {}
    for digest, dag in (*in_force, *former):
        files.setdefault(digest, set()).add(unqualified(dag.project, dag.document["file"] or ""))
    only_former = {digest for digest, _ in former} - {digest for digest, _ in in_force}
    for digest, stored in sorted(sources.items()):
        if digest in files:
            definitions = Definitions(
                digest=digest,
                root=stored.root,
                texts=dict(stored.texts),
                files=sorted(files[digest]),
                is_former=digest in only_former,
                project=stored.project,
                sent_files=stored.sent_files,
            )
            registry.definitions.append(definitions)
        if digest not in only_former and stored.project == DEFAULT_PROJECT:
            registry.contents.add(content_digest(stored.texts))
