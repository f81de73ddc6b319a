"""Reads a Delta table's log: its commits, its checkpoints, and the files that are live at a version."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from typing import Any, NamedTuple

from partwise.jsontext import Json
from partwise.watchers.source import WatcherError, missing_extra
from partwise.watchers.table_changes import TableFile
from partwise.watchers.tables import MILLISECOND, Values, print_value

try:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError, TableNotFoundError
    from deltalake.fs import DeltaStorageHandler
    from pyarrow import fs, parquet  # type: ignore[import-untyped]
except ImportError as error:
    raise missing_extra("DeltaWatcher", "delta") from error

Columns = dict[str, list[str]]  # each partition column's name and type, by the name that the log has for it

_STAMPED_BYTES = 4096
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint\.")
# The table features with which commits go through a catalog, and reach `_delta_log` late or never.
_CATALOG_FEATURE = re.compile(r"catalog-?managed|catalogOwned|coordinatedCommits|managedCommit", re.IGNORECASE)


class File(NamedTuple):
    path: str
    values: Values
    at: int
    deletion_vector: Json | None = None
    rows: int | None = None  # with those that the vector deletes

    def in_table(self) -> TableFile:
        vector = self.deletion_vector
        deleted = f" {vector['pathOrInlineDv']} {vector.get('offset')}" if vector else ""
        holds_rows = self.rows is None or self.rows > (vector["cardinality"] if vector else 0)
        return TableFile(self.path + deleted, self.values, self.at, holds_rows)


class Commit(NamedTuple):
    version: int
    stamp: str
    actions: list[Json]

    def of_kind(self, kind: str) -> list[Json]:
        return [action[kind] for action in self.actions if kind in action]

    @property
    def info(self) -> Json:
        return next(iter(self.of_kind("commitInfo")), {})

    def written_at(self, default: int) -> int:
        return MILLISECOND * int(self.info.get("inCommitTimestamp") or self.info.get("timestamp") or 0) or default

    def field(self, name: str) -> str | None:
        """Return a field of the commit's information.

        Spark lets a writer set only `userMetadata`, so the field may be in a JSON object there.
        """
        value = self.info.get(name)
        if value is None:
            with suppress(ValueError, TypeError, KeyError):
                value = json.loads(self.info["userMetadata"])[name]
        return None if value is None else str(value)


class DeltaLog:
    def __init__(self, location: str, options: dict[str, str], on_answer: Callable[[], None]) -> None:
        self._on_answer = on_answer
        self._location = location
        self._options = options or None
        self._storage: Any = None

    def load(self, version: int | None = None) -> DeltaTable:
        try:
            table = DeltaTable(self._location, version, self._options)
        except TableNotFoundError as error:
            raise self._missing() from error
        except DeltaError as error:
            self._refuse_if_managed(str(error))
            raise
        self._refuse_if_managed(str(table.protocol().writer_features))
        return table

    def commit(self, version: int) -> Commit | None:
        if (content := self._read(version)) is None:
            return None
        commit = Commit(version, _stamp(content), [json.loads(line) for line in content.splitlines() if line.strip()])
        self._refuse_if_managed(str(commit.of_kind("protocol")))
        return commit

    def stamp(self, version: int) -> str | None:
        """Return a digest that tells this commit from the one with the same number in a table that took its place."""
        content = self._read(version, _STAMPED_BYTES)
        return None if content is None else _stamp(content)

    def first_checkpoint_after(self, version: int) -> int | None:
        """Return the oldest one from which the commits go on without a gap."""
        names = self._names()
        last_missing = max(int(name[:20]) for name in names if name[:20].isdigit())
        while last_missing > version and f"{last_missing:020}.json" in names:
            last_missing -= 1
        checkpoints = (int(found[1]) for name in names if (found := _CHECKPOINT.match(name)))
        return min(
            (checkpoint for checkpoint in checkpoints if checkpoint >= last_missing and checkpoint > version),
            default=None,
        )

    def oldest_version(self) -> int:
        """Return the first version that can still be loaded."""
        names = self._names()
        checkpoints = [int(found[1]) for name in names if (found := _CHECKPOINT.match(name))]
        return 0 if f"{0:020}.json" in names else min(checkpoints)

    def tombstones(self, version: int, columns: Columns) -> Iterator[File]:
        """Return the removed files that a checkpoint still remembers."""
        prefix = f"{version:020}.checkpoint."
        paths = [f"_delta_log/{name}" for name in self._names() if name.startswith(prefix)]
        while paths:
            for action in self._checkpoint_actions(paths.pop()):
                if sidecar := action.get("sidecar"):
                    paths.append(f"_delta_log/_sidecars/{sidecar['path'].rpartition('/')[2]}")
                elif (gone := action.get("remove")) and gone.get("partitionValues"):
                    values = values_of(dict(gone["partitionValues"]), columns)
                    yield File(gone["path"], values, MILLISECOND * (gone.get("deletionTimestamp") or 0))

    def _checkpoint_actions(self, path: str) -> list[Json]:
        with self._files().open_input_file(path) as file:
            if path.endswith(".json"):
                return [json.loads(line) for line in file.read().splitlines()]
            return list(parquet.ParquetFile(file).read(["remove", "sidecar"], use_threads=False).to_pylist())

    def _names(self) -> set[str]:
        return {info.base_name for info in self._files().get_file_info_selector(fs.FileSelector("_delta_log"))}

    def _read(self, version: int, limit: int | None = None) -> bytes | None:
        try:
            with self._files().open_input_file(f"_delta_log/{version:020}.json") as file:
                return bytes(file.read(min(file.size(), limit or file.size())))
        except FileNotFoundError:
            return None
        finally:
            self._on_answer()

    def _files(self) -> Any:
        if self._storage is None:
            try:
                self._storage = DeltaStorageHandler(self._location, self._options)
            except TableNotFoundError as error:
                raise self._missing() from error
        return self._storage

    def _refuse_if_managed(self, features: str) -> None:
        if feature := _CATALOG_FEATURE.search(features):
            raise WatcherError(
                f"The Delta table {self._location!r} is managed by its catalog ({feature[0]}), so "
                "_delta_log may lack its newest commits, and a DeltaWatcher would miss them. Have its producer send "
                "events, or watch a table whose commits go straight to its log."
            )

    def _missing(self) -> WatcherError:
        return WatcherError(
            f"There is no Delta table at {self._location!r}. Give the folder that holds _delta_log, "
            "or create the table: the watcher keeps trying."
        )


def live_files(table: DeltaTable) -> list[File]:
    actions = table.get_add_actions(flatten=False)  # flattening fails if only some files have a deletion vector
    if not actions.num_rows:
        return []
    columns = [actions[column].to_pylist() for column in ("path", "modification_time", "partition", "num_records")]
    has_vectors = "deletion_vector" in actions.column_names
    vectors = actions["deletion_vector"].to_pylist() if has_vectors else [None] * actions.num_rows
    return [
        File(path, {name: _printed(value) for name, value in values.items()}, MILLISECOND * at, vector, rows)
        for path, at, values, rows, vector in zip(*columns, vectors, strict=True)
    ]


def columns_of(schema: str, partitioned_by: list[str]) -> Columns:
    return {
        field["metadata"].get("delta.columnMapping.physicalName", field["name"]): [field["name"], field["type"]]
        for field in json.loads(schema)["fields"]
        if field["name"] in partitioned_by
    }


def values_of(logged: Mapping[str, str | None], columns: Columns) -> Values:
    """Return a file's partition values. A column that the file was not partitioned by is null."""
    return {name: _printed(_parse(logged.get(physical), kind)) for physical, (name, kind) in columns.items()}


def _parse(text: str | None, kind: str) -> object:
    if not text:
        return None
    if kind.startswith("timestamp"):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC) if kind == "timestamp" else moment
    if kind in ("byte", "short", "integer", "long"):
        return int(text)
    if kind in ("float", "double"):
        return float(text)
    return Decimal(text) if kind.startswith("decimal") else text


def _printed(value: object) -> str | int | None:
    # The log does not say how wide a float is, and the library widens it.
    return f"{value:.7g}" if isinstance(value, float) else print_value(value)


def _stamp(content: bytes) -> str:
    return sha256(content[:_STAMPED_BYTES]).hexdigest()[:16]
