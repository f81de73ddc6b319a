"""Compares each changed Dag with what it was, as part of a plan, so that the deploy itself has little left to do."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from partwise.catalog.documents import Document
from partwise.catalog.graph import Graph
from partwise.catalog.inputs.stored import input_digest
from partwise.catalog.linking import fingerprint
from partwise.catalog.specs import DagSpec
from partwise.jsontext import to_json
from partwise.ledger.definitions import AssetRow, DagRow
from partwise.planning.outdated_by_inputs import Reading, reading_of


class LostInput(NamedTuple):
    digest: str
    name: str
    mapper: str  # or span


class Change(NamedTuple):
    """A Dag that is new, changed or removed."""

    dag_id: int
    name: str
    old: Document | None  # as it was last deployed; None if it is new
    was_removed: bool = False
    has_new_schedule: bool = False  # its progress must be counted again
    lost_inputs: Sequence[LostInput] = ()


class ChangedReading(NamedTuple):
    """A Dag that will no longer read what it did."""

    dag_id: int
    name: str
    before: Reading | None  # None if the Dag was removed, since its assets may have moved meanwhile


def change_of(before: DagRow, new: DagSpec | None) -> Change:
    """Compare a stored Dag with what takes its place, which is None if it is removed."""
    old = json.loads(before.document)
    if not before.active:
        return Change(before.id, before.name, old, was_removed=True, has_new_schedule=new is not None)
    has_new_schedule = new is not None and fingerprint(old) != fingerprint(new.document)
    kept = {input_digest(*named) for named in _inputs_in(new.document)} if new else set()
    had = (LostInput(input_digest(name, mapper), name, to_json(mapper)) for name, mapper in _inputs_in(old))
    lost = [source for source in had if source.digest not in kept]
    return Change(before.id, before.name, old, has_new_schedule=has_new_schedule, lost_inputs=lost)


def changed_readings(
    graph: Graph, dags: Mapping[str, DagRow], changes: Sequence[Change], assets_before: Sequence[AssetRow]
) -> Iterator[ChangedReading]:
    """Yield the stored Dags that read otherwise, through a change of their own or of one of `assets_before`."""
    new_assets = {name: asset.document for name, asset in graph.assets.items()}
    old_assets = new_assets | {asset.name: json.loads(asset.document) for asset in assets_before}
    readers = (dag for asset in assets_before for dag in graph.readers.get(asset.name, ()) if dag.name in dags)
    candidates = {dag.name: Change(dags[dag.name].id, dag.name, dag.document) for dag in readers}
    candidates |= {change.name: change for change in changes}
    for name, change in candidates.items():
        if change.old is None:
            continue
        before = None if change.was_removed else reading_of(change.old, old_assets)
        dag = graph.dags.get(name)
        if not (dag and before and before.is_same(reading_of(dag.document, new_assets))):
            yield ChangedReading(change.dag_id, name, before)


def _inputs_in(dag: Document) -> list[tuple[str, Document]]:
    return list(dag["schedule"].get("inputs", {}).items())
