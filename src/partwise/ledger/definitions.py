"""What was deployed: files and their sources, assets, Dags and their inputs. Documents are JSON text here."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import select

from partwise.jsontext import to_json
from partwise.ledger.clauses import deleting, matching, updating, upserting
from partwise.ledger.schema.definitions import (
    assets,
    dags,
    files,
    former_code,
    former_inputs,
    former_readings,
    former_writers,
    inputs,
    source_sets,
)
from partwise.ledger.sql import Queries, Statement
from partwise.planning.outdated_by_inputs import Reading


class FileRow(NamedTuple):
    path: str
    document: str | None
    sources: str | None  # their digest
    error: str | None


class AssetRow(NamedTuple):
    id: int
    name: str
    document: str
    active: bool
    created_at: int
    horizon: int | None = None


class DagRow(NamedTuple):
    id: int
    name: str
    document: str
    fingerprint: str
    sources: str | None
    warnings: str
    active: bool


class InputRow(NamedTuple):
    """An input of a Dag. Its id goes with its name, also if it is removed and later comes back."""

    id: int
    dag_id: int
    name: str
    asset_id: int


class FormerInput(NamedTuple):
    """An input that a Dag no longer has. It is kept because partitions were built on it."""

    dag_id: int
    digest: str
    name: str
    mapper: str  # or span
    generation: int  # the Dag's last one that had it
    last_event: int  # the last that the Dag read from it
    last_date: int | None  # of the Dag's partitions then


class FormerWriter(NamedTuple):
    """A Dag that no longer writes an asset. Its runs that started by the event `last_event` did write it."""

    asset_id: int
    dag_id: int
    last_event: int


class FormerReading(NamedTuple):
    """Records the inputs that a Dag had before a deploy, and the last run that started with them."""

    dag_id: int
    last_start: int
    reading: Reading


class FormerCode(NamedTuple):
    """A Dag as it was before a deploy, kept for the runs that were in flight: those that started by `last_start`."""

    dag_id: int
    last_start: int
    document: str
    assets: str  # the documents of those that it names, as a list
    sources: str | None


_FORMER_CODE = Statement(select(former_code).order_by(former_code.c.last_start))
_DELETE_FORMER_CODE = deleting(former_code, "dag_id", "last_start")
_FORMER_READINGS = Statement(select(former_readings).order_by(former_readings.c.last_start))
_ADD_FORMER_READING = upserting(former_readings, replace=False)
_PUT_FORMER_READING = upserting(former_readings)
_FORMER_WRITERS = Statement(select(former_writers))
_PUT_FORMER_WRITER = upserting(former_writers)
_DELETE_FORMER_WRITER = deleting(former_writers, "asset_id", "dag_id")
_FILES = Statement(select(files).order_by(files.c.path))
_FILE_ERRORS = Statement(select(files.c.error).where(files.c.error.is_not(None)).order_by(files.c.path))
_SOURCES = Statement(select(source_sets.c.content).where(*matching(source_sets, "digest")))
_SOURCE_DIGESTS = Statement(select(source_sets.c.digest))
_ASSETS = Statement(select(assets).order_by(assets.c.name))
_DAGS = Statement(select(dags).order_by(dags.c.name))
_ASSET_IDS = Statement(select(assets.c.name, assets.c.id))
_DAG_IDS = Statement(select(dags.c.name, dags.c.id))
_INPUTS = Statement(select(inputs))
_FORMER_INPUTS = Statement(select(former_inputs))
_DELETE_FORMER_INPUT = deleting(former_inputs, "dag_id", "digest")
_DELETE_FILE = deleting(files, "path")
_DELETE_SOURCES = deleting(source_sets, "digest")
_UPDATE_ASSET = updating(assets, ["id"], ["document", "active"])
_UPDATE_DAG = updating(dags, ["id"], list(DagRow._fields[2:]))


class Definitions(Queries):
    def files(self) -> list[FileRow]:
        return self._sql.records(FileRow, _FILES)

    def file_errors(self) -> list[str]:
        return self._sql.column(_FILE_ERRORS)

    def set_files(self, wanted: Iterable[FileRow]) -> None:
        """Replace the stored list of files, writing only what differs."""
        new = set(wanted)
        present = set(self.files())
        for file in present - new:
            self._sql.change(_DELETE_FILE, path=file.path)
        self._sql.add(files, list(new - present))

    def sources(self, digest: str) -> str:
        (content,) = self._sql.column(_SOURCES, digest=digest)
        return str(content)

    def source_digests(self) -> set[str]:
        return set(self._sql.column(_SOURCE_DIGESTS))

    def add_sources(self, digest: str, content: str) -> None:
        self._sql.add(source_sets, [(digest, content)])

    def delete_sources(self, digest: str) -> None:
        self._sql.change(_DELETE_SOURCES, digest=digest)

    def assets(self) -> list[AssetRow]:
        """Return all assets, removed ones too."""
        return [row._replace(active=bool(row.active)) for row in map(AssetRow._make, self._sql.rows(_ASSETS))]

    def asset_ids(self) -> dict[str, int]:
        return dict(self._sql.rows(_ASSET_IDS))

    def add_asset(self, asset: AssetRow) -> None:
        self._sql.add(assets, [asset])

    def update_asset(self, asset: AssetRow) -> None:
        self._sql.change(_UPDATE_ASSET, of_id=asset.id, **asset._asdict())

    def dags(self) -> list[DagRow]:
        """Return all Dags, removed ones too."""
        return [row._replace(active=bool(row.active)) for row in map(DagRow._make, self._sql.rows(_DAGS))]

    def dag_ids(self) -> dict[str, int]:
        return dict(self._sql.rows(_DAG_IDS))

    def add_dag(self, dag: DagRow) -> None:
        self._sql.add(dags, [dag])

    def update_dags(self, changed: Iterable[DagRow]) -> None:
        self._sql.change_many(_UPDATE_DAG, [(*dag[2:], dag.id) for dag in changed])

    def inputs(self) -> list[InputRow]:
        """Return all inputs, former ones too."""
        return self._sql.records(InputRow, _INPUTS)

    def add_input(self, row: InputRow) -> None:
        self._sql.add(inputs, [row])

    def former_inputs(self) -> list[FormerInput]:
        return self._sql.records(FormerInput, _FORMER_INPUTS)

    def add_former_input(self, former: FormerInput) -> None:
        self._sql.add(former_inputs, [former])

    def delete_former_input(self, dag_id: int, digest: str) -> None:
        self._sql.change(_DELETE_FORMER_INPUT, dag_id=dag_id, digest=digest)

    def former_writers(self) -> list[FormerWriter]:
        return self._sql.records(FormerWriter, _FORMER_WRITERS)

    def put_former_writer(self, former: FormerWriter) -> None:
        self._sql.change_many(_PUT_FORMER_WRITER, [former])

    def delete_former_writer(self, asset_id: int, dag_id: int) -> None:
        self._sql.change(_DELETE_FORMER_WRITER, asset_id=asset_id, dag_id=dag_id)

    def former_code(self) -> list[FormerCode]:
        """Return all that is kept, the oldest first."""
        return self._sql.records(FormerCode, _FORMER_CODE)

    def add_former_code(self, code: FormerCode) -> None:
        self._sql.add(former_code, [code])

    def delete_former_code(self, code: FormerCode) -> None:
        self._sql.change(_DELETE_FORMER_CODE, dag_id=code.dag_id, last_start=code.last_start)

    def former_readings(self) -> list[FormerReading]:
        rows = self._sql.rows(_FORMER_READINGS)
        return [FormerReading(dag_id, last_start, Reading(*json.loads(stored))) for dag_id, last_start, stored in rows]

    def add_former_readings(self, readings: Iterable[FormerReading], *, replace: bool = False) -> None:
        """Store former readings. One that no run started under is left out, since an earlier one has its place."""
        rows = [(former.dag_id, former.last_start, to_json(former.reading)) for former in readings]
        self._sql.change_many(_PUT_FORMER_READING if replace else _ADD_FORMER_READING, rows)
