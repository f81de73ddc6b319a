"""Works out what a deploy changes, as a value. Nothing here reads or writes the ledger."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from partwise.catalog.deployment import Deployment, FileState
from partwise.catalog.graph import Graph
from partwise.catalog.linking import fingerprint
from partwise.catalog.renaming import with_assets_renamed
from partwise.engine.deploy.changes import Change, ChangedReading, change_of, changed_readings
from partwise.jsontext import to_json
from partwise.ledger.definitions import AssetRow, DagRow, FileRow

NO_ID = 0  # of a row that is still to be added

_Row = TypeVar("_Row", AssetRow, DagRow)


class Stored(NamedTuple):
    """Holds the definitions as the ledger has them, the removed ones too."""

    version: int
    graph: Graph
    files: dict[str, FileState]
    assets: list[AssetRow]
    dags: list[DagRow]


class Rename(NamedTuple, Generic[_Row]):
    """Gives a row a new name. A `rival` has that name already, from a deploy with no `renamed_from`."""

    row: _Row
    name: str
    rival: _Row | None


class Edit(NamedTuple, Generic[_Row]):
    """Writes a row. `before` is the row as the renames leave it, and None if it is new."""

    before: _Row | None
    after: _Row


@dataclass(frozen=True)
class Plan:
    """Lists all that a deploy writes of the definitions. It is good until another deploy changes `old`."""

    old: Stored
    new: Deployment
    files: list[FileRow] | None  # all of them, or None if none differs
    asset_renames: list[Rename[AssetRow]]
    dag_renames: list[Rename[DagRow]]
    assets: list[Edit[AssetRow]]
    dags: list[Edit[DagRow]]
    changes: list[Change]  # the Dags among those whose definitions differ
    readings: list[ChangedReading]

    @property
    def is_empty(self) -> bool:
        return self.files is None and not (self.asset_renames or self.dag_renames or self.assets or self.dags)


def make_plan(old: Stored, new: Deployment) -> Plan:
    asset_renames = list(_asset_renames(old.assets, new.graph))
    dag_renames = list(_dag_renames(old.dags, new.graph))
    assets = _after_renames(old.assets, asset_renames)
    for rename in asset_renames:
        if rename.rival:  # its events join those of the renamed asset, so nothing is left to remove
            del assets[set_aside(rename.name, rename.rival.id)]
    dags = _after_renames(old.dags, dag_renames)
    new_asset_names = {rename.row.name: rename.name for rename in asset_renames}
    asset_edits = list(_asset_edits(assets, new.graph))
    dag_edits = list(_dag_edits(dags, new, new_asset_names))
    changes = list(_changes(dag_edits, new.graph))
    return Plan(
        old=old,
        new=new,
        files=None if _have_same_files(old.files, new.files) else [_file_row(*file) for file in new.files.items()],
        asset_renames=asset_renames,
        dag_renames=dag_renames,
        assets=asset_edits,
        dags=dag_edits,
        changes=changes,
        readings=list(changed_readings(new.graph, dags, changes, [before for before, _ in asset_edits if before])),
    )


def set_aside(name: str, row_id: int) -> str:
    """Return the name for a row whose own name goes to a renamed one."""
    return f"{name}.replaced.{row_id}"


def _have_same_files(old: Mapping[str, FileState], new: Mapping[str, FileState]) -> bool:
    return old.keys() == new.keys() and all(
        new[path] is file or _file_row(path, new[path]) == _file_row(path, file) for path, file in old.items()
    )


def _file_row(path: str, file: FileState) -> FileRow:
    return FileRow(
        path,
        to_json(file.document) if file.document else None,
        file.sources.digest if file.sources else None,
        to_json(file.error.to_json()) if file.error else None,
    )


def _asset_renames(rows: list[AssetRow], graph: Graph) -> Iterator[Rename[AssetRow]]:
    stored = {row.name: row for row in rows}
    for former, name in graph.former_names.items():
        if former in stored:
            yield Rename(stored[former], name, stored.get(name))


def _dag_renames(rows: list[DagRow], graph: Graph) -> Iterator[Rename[DagRow]]:
    stored = {row.name: row for row in rows}
    for dag in graph.dags.values():
        if (old := stored.get(dag.renamed_from or "")) is None:
            continue
        rival = stored.get(dag.name)
        if rival and rival.id < old.id and json.loads(rival.document).get("renamed_from") == old.name:
            # A rollback has used the former name again. The Dag that was renamed before keeps its place.
            yield Rename(rival._replace(name=old.name), dag.name, old)
        else:
            yield Rename(old, dag.name, rival)


def _after_renames(rows: list[_Row], renames: list[Rename[_Row]]) -> dict[str, _Row]:
    """Return the rows by the names that they have after some renames."""
    names = {rename.row.id: rename.name for rename in renames}
    names |= {rename.rival.id: set_aside(rename.name, rename.rival.id) for rename in renames if rename.rival}
    renamed = (row._replace(name=names[row.id]) if row.id in names else row for row in rows)
    return {row.name: row for row in renamed}


def _asset_edits(stored: Mapping[str, AssetRow], graph: Graph) -> Iterator[Edit[AssetRow]]:
    for name, asset in graph.assets.items():
        document = to_json(asset.document)
        if (before := stored.get(name)) is None:
            yield Edit(None, AssetRow(NO_ID, name, document, True, 0))
        elif before.document != document or not before.active:
            yield Edit(before, before._replace(document=document, active=True))
    for name, before in stored.items():
        if before.active and name not in graph.assets:
            yield Edit(before, before._replace(active=False))


def _dag_edits(stored: Mapping[str, DagRow], new: Deployment, assets: Mapping[str, str]) -> Iterator[Edit[DagRow]]:
    """Yield the Dags' rows that differ. `assets` has the new name of each asset that is renamed."""
    warnings = defaultdict(list)
    for warning in new.warnings:
        warnings[warning.dag].append(warning.message)
    for name, dag in new.graph.dags.items():
        if name in new.untouched:
            continue
        row = stored.get(name)
        document = to_json(dag.document)
        after = DagRow(
            id=row.id if row else NO_ID,
            name=name,
            document=document,
            fingerprint=row.fingerprint if row and row.document == document else fingerprint(dag.document),
            sources=new.sources_digest_of(dag),
            warnings=to_json(warnings[name]),
            active=True,
        )
        if after != row:
            yield Edit(_with_new_names(row, assets) if row else None, after)
    for name, row in stored.items():
        if name not in new.graph.dags:
            before = _with_new_names(row, assets)
            if (after := before._replace(active=False)) != row:
                yield Edit(before, after)


def _changes(edits: list[Edit[DagRow]], graph: Graph) -> Iterator[Change]:
    for before, after in edits:
        if before is None:
            yield Change(NO_ID, after.name, None)
        elif (before.document, before.active) != (after.document, after.active):
            yield change_of(before, graph.dags.get(after.name))


def _with_new_names(row: DagRow, assets: Mapping[str, str]) -> DagRow:
    if not assets or (document := with_assets_renamed(old := json.loads(row.document), assets)) == old:
        return row
    return row._replace(document=to_json(document), fingerprint=fingerprint(document))
