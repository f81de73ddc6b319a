"""Decides which definitions come into force: each file's new ones, or its last good ones if the new ones are wrong."""

import json
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from partwise.catalog.checks import errors_in, warnings_in
from partwise.catalog.custom_code import Patience
from partwise.catalog.documents import Document
from partwise.catalog.graph import Graph
from partwise.catalog.inputs import Input, is_custom
from partwise.catalog.linking import link
from partwise.catalog.loading import Loaded
from partwise.catalog.mapper_process import MapperProcesses
from partwise.catalog.problems import Problem
from partwise.catalog.sources import Sources
from partwise.catalog.specs import AssetSpec, DagSpec
from partwise.jsontext import to_json

_CHECKING_SECONDS = 5  # after which the checks that need a custom mapper's answers are left out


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
        with Patience(_CHECKING_SECONDS):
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
    """Dags that read an asset in the same way share one input, so that an event is placed once for all of them."""
    processes = cache(MapperProcesses)

    @cache
    def shared_input(name: str, stored: str, sources: Sources | None) -> Input:
        return Input.of(name, json.loads(stored), processes(sources) if sources else None)

    def input_of(sources: Sources | None, name: str, stored: Document | None) -> Input:
        return shared_input(name, to_json(stored), sources if is_custom(stored) else None)

    specs: list[DagSpec] = []
    for document, sources in dags:
        with sources.active() if sources and is_custom(document["schedule"]) else nullcontext():
            specs.append(DagSpec(document, partial(input_of, sources)))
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
