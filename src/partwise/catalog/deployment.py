"""Decides which definitions come into force: each file's new ones, or its last good ones if the new ones are wrong."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from partwise.catalog.checks import errors_in, warnings_in
from partwise.catalog.documents import Document
from partwise.catalog.graph import Graph
from partwise.catalog.linking import link
from partwise.catalog.loading import Loaded
from partwise.catalog.problems import Problem
from partwise.catalog.sources import Sources
from partwise.catalog.specs import AssetSpec, DagSpec
from partwise.partitions.serialization import encoded_values


@dataclass(frozen=True)
class FileState:
    """A file's definitions in force, the sources that they were loaded with, and why they are not the newest."""

    document: Document | None = None
    sources: Sources | None = None
    error: Problem | None = None


@dataclass
class Deployment:
    files: dict[str, FileState]
    graph: Graph
    warnings: list[Problem]

    @property
    def errors(self) -> list[Problem]:
        return list(dict.fromkeys(file.error for file in self.files.values() if file.error))


def plan_deployment(loaded: Loaded, previous: Mapping[str, FileState]) -> Deployment:
    sources = _sources_to_store(loaded, previous)
    files = {path: FileState(document, sources) for path, document in sorted(loaded.documents.items())}
    for path, error in loaded.errors.items():
        files[path] = replace(previous.get(path, FileState()), error=error)
    if loaded.errors and loaded.sources:
        # A module that only the broken file imports was not loaded this time, and is not gone.
        kept = {path: old for path, old in previous.items() if Path(loaded.sources.root, path).is_file()}
        files = {path: replace(old, error=None) for path, old in kept.items()} | files
    while True:
        linked = link({path: file.document for path, file in files.items() if file.document})
        if linked.errors:
            files |= _fall_back(linked.errors, files, previous)
            continue
        sourced = [(dag, files[dag["file"] or ""].sources) for dag in linked.dags.values()]
        graph = build_graph(linked.assets.values(), sourced)
        if not (errors := errors_in(graph)):
            return Deployment(files, graph, linked.warnings + warnings_in(graph))
        files |= _fall_back(errors, files, previous)


def _sources_to_store(loaded: Loaded, previous: Mapping[str, FileState]) -> Sources | None:
    """Data that breaks a file makes no new version, since new workers could not import that file's last good Dags."""
    if loaded.sources is None:
        return None
    digests = {path: digest for path, digest in loaded.sources.data_digests.items() if path not in loaded.errors}
    for path in loaded.errors:
        if (old := previous.get(path, FileState()).sources) and path in old.data_digests:
            digests[path] = old.data_digests[path]
    return Sources(loaded.sources.root, loaded.sources.texts, digests)


def build_graph(assets: Iterable[Document], dags: Iterable[tuple[Document, Sources | None]]) -> Graph:
    specs: list[DagSpec] = []
    for document, sources in dags:
        has_custom_class = any(":" in each["type"] for each in encoded_values(document["schedule"]))
        with sources.active() if sources and has_custom_class else nullcontext():
            specs.append(DagSpec(document))
    return Graph(map(AssetSpec.of, assets), specs)


def _fall_back(
    errors: list[Problem], files: Mapping[str, FileState], previous: Mapping[str, FileState]
) -> dict[str, FileState]:
    """Take back the changed files behind each error. If none has changed, the error's own file cannot stay."""
    reverted: dict[str, FileState] = {}
    for error in errors:
        involved = [path or "" for path in (error.file, *error.also_in)]
        last_good = {path: previous.get(path, FileState()) for path in involved}
        changed = {path: old for path, old in last_good.items() if old.document != files[path].document}
        fresh = {path: old for path, old in changed.items() if files[path].error is None}
        for path, old in (fresh or {involved[0]: FileState()}).items():
            first = reverted[path].error if path in reverted else None
            reverted[path] = replace(old, error=replace(first, message=f"{first.message}\n{error}") if first else error)
    return reverted
