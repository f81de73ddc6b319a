"""Reaches an Iceberg table through its catalog, and reads partitions out of its manifests."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import Any

from partwise.partitions.instants import DAY, HOUR, from_instant, from_wall
from partwise.watchers.source import WatcherError, missing_extra
from partwise.watchers.table_changes import TableFile
from partwise.watchers.tables import Values, print_value

try:
    from pyiceberg.catalog import Catalog, load_catalog
    from pyiceberg.conversions import from_bytes
    from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError, NotInstalledError
    from pyiceberg.manifest import DataFileContent, ManifestEntry, ManifestEntryStatus, ManifestFile
    from pyiceberg.partitioning import PartitionField
    from pyiceberg.table import Table
    from pyiceberg.table.snapshots import Operation, Snapshot
except ImportError as error:
    raise missing_extra("IcebergWatcher", "iceberg") from error


class CatalogEntry:
    def __init__(self, catalog: str, table: str, properties: dict[str, str]) -> None:
        self._table = table
        try:
            # A watcher only reads: a mistyped database must not be given a catalog's tables.
            self._catalog = load_catalog(catalog, **{"init_catalog_tables": "false", **properties})
        except (NotInstalledError, ImportError) as error:
            raise WatcherError(f"The Iceberg catalog {catalog!r} needs a package. Install it: {error}") from error
        except ValueError as error:
            raise WatcherError(
                f"The Iceberg catalog {catalog!r} is not set up ({error}). Define it in .pyiceberg.yaml, "
                "or give the watcher properties={'uri': ...}."
            ) from error

    def load(self) -> Table:
        try:
            return self._catalog.load_table(self._table)
        except (NoSuchTableError, NoSuchNamespaceError) as error:
            raise WatcherError(
                f"The Iceberg catalog {self._catalog.name!r} has no table {self._table!r}. Name it as "
                "namespace.table, or create it: the watcher keeps trying."
            ) from error

    def metadata_location(self) -> str | None:
        """Return where the table's metadata is, if the catalog can tell without reading it.

        The metadata grows with the table's history.
        """
        catalog: Any = self._catalog
        namespace = Catalog.namespace_to_string(Catalog.namespace_from(self._table))
        name = Catalog.table_name_from(self._table)
        # By name, since importing a catalog's class needs that catalog's packages.
        if type(catalog).__name__ == "SqlCatalog":
            from pyiceberg.catalog.sql import IcebergTables
            from sqlalchemy import select

            query = select(IcebergTables.metadata_location).filter_by(
                catalog_name=catalog.name, table_namespace=namespace, table_name=name
            )
            with catalog.engine.connect() as connection:
                return connection.scalar(query)  # type: ignore[no-any-return]
        if type(catalog).__name__ == "GlueCatalog":
            with suppress(catalog.glue.exceptions.EntityNotFoundException):
                entry = catalog.glue.get_table(DatabaseName=namespace, Name=name)["Table"]
                return entry.get("Parameters", {}).get("metadata_location")  # type: ignore[no-any-return]
        return None


class Manifests:
    def __init__(self, table: Table, on_answer: Callable[[], None]) -> None:
        self._on_answer = on_answer
        self._io = table.io
        self._specs = {spec_id: spec.fields for spec_id, spec in table.specs().items()}
        self._schemas = [table.schema(), *table.schemas().values()]
        self.columns = {field.field_id: field.name for field in table.spec().fields if not _is_dropped(field)}
        whole = {field.source_id for field in table.spec().fields if str(field.transform) == "identity"}
        # The columns by which a delete can take a partition's oldest rows.
        self.time_columns = {
            column.field_id
            for column in table.schema().fields
            if str(column.field_type).startswith(("timestamp", "date")) and column.field_id not in whole
        }
        self._printed: dict[object, Values] = {}

    def entries(self, snapshot: Snapshot, wanted: Callable[[ManifestFile], bool]) -> Iterator[ManifestEntry]:
        for manifest in filter(wanted, snapshot.manifests(self._io)):
            self._on_answer()
            yield from manifest.fetch_manifest_entry(self._io, discard_deleted=False)

    def live(self, snapshot: Snapshot) -> Iterator[ManifestEntry]:
        return (entry for entry in self.entries(snapshot, lambda _: True) if not is_removal(entry))

    def written_by(self, snapshot: Snapshot) -> Iterator[ManifestEntry]:
        """List the files of data or of row deletes that the snapshot added or removed."""
        for entry in self.entries(
            snapshot, lambda manifest: manifest.added_snapshot_id in (snapshot.snapshot_id, None)
        ):
            # PyIceberg can leave on a removal the id of the snapshot that added the file.
            if is_removal(entry) or (is_addition(entry) and entry.snapshot_id == snapshot.snapshot_id):
                yield entry

    def live_before(self, snapshot: Snapshot) -> Iterator[ManifestEntry]:
        """List the files of the snapshot's parent, which may have expired."""
        written = {entry.data_file.file_path: entry for entry in self.written_by(snapshot)}
        yield from (entry for entry in self.live(snapshot) if entry.data_file.file_path not in written)
        yield from filter(is_removal, written.values())

    def file(self, entry: ManifestEntry, at: int = 0) -> TableFile:
        return TableFile(entry.data_file.file_path, self.values(entry), at, holds_rows(entry))

    def bounds(self, entries: Sequence[ManifestEntry]) -> dict[int, tuple[Any, Any]]:
        """Return the lowest and the highest value of each column for which all these files have them."""
        found = {}
        for column in self._schemas[0].fields:
            lows = [(entry.data_file.lower_bounds or {}).get(column.field_id) for entry in entries]
            highs = [(entry.data_file.upper_bounds or {}).get(column.field_id) for entry in entries]
            if column.field_type.is_primitive and None not in lows + highs:
                read: Callable[[Any], Any] = partial(from_bytes, column.field_type)
                found[column.field_id] = min(map(read, lows)), max(map(read, highs))
        return found

    def values(self, entry: ManifestEntry) -> Values:
        """Read with the file's own spec, under today's names. A column that its spec lacks is null."""
        file = entry.data_file
        fields = self._specs[file.spec_id]
        stored = tuple(file.partition[position] for position in range(len(fields)))
        if (file.spec_id, stored) not in self._printed:
            self._printed[file.spec_id, stored] = dict.fromkeys(self.columns.values()) | {
                self.columns.get(field.field_id, field.name): print_value(self._meaning(field, value))
                for field, value in zip(fields, stored, strict=True)
                if not _is_dropped(field)
            }
        return self._printed[file.spec_id, stored]

    def _meaning(self, field: PartitionField, value: Any) -> object:
        """Decode a partition value. Times are stored as counts since 1970."""
        transform = str(field.transform)
        if not isinstance(value, int) or transform.startswith("bucket"):
            return value
        schema = next(candidate for candidate in self._schemas if candidate.find_column_name(field.source_id))
        kind = str(schema.find_type(field.source_id))
        moment = from_instant if kind.startswith("timestamptz") else from_wall
        if transform == "year":
            return f"{1970 + value:04}"
        if transform == "month":
            return f"{1970 + value // 12:04}-{value % 12 + 1:02}"
        if transform == "day" or kind == "date":
            return date(1970, 1, 1) + timedelta(days=value)
        if transform == "hour":
            return moment(value * HOUR)
        if kind.startswith("timestamp"):
            return moment(value // 1000 if kind.endswith("_ns") else value)
        return from_wall(value % DAY).time() if kind == "time" else value


def is_compaction(snapshot: Snapshot) -> bool:
    return snapshot.summary is not None and snapshot.summary.operation == Operation.REPLACE


def holds_rows(entry: ManifestEntry) -> bool:
    return bool(entry.data_file.content == DataFileContent.DATA)


def deletes_by_position(entry: ManifestEntry) -> bool:
    return bool(entry.data_file.content == DataFileContent.POSITION_DELETES)


def is_addition(entry: ManifestEntry) -> bool:
    return entry.status == ManifestEntryStatus.ADDED


def is_removal(entry: ManifestEntry) -> bool:
    return entry.status == ManifestEntryStatus.DELETED


def _is_dropped(field: PartitionField) -> bool:
    return str(field.transform) == "void"
