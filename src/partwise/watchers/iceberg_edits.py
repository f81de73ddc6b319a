"""Tells from a snapshot's files what it did to each partition, since Iceberg does not keep a delete's condition."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from partwise.watchers.iceberg_files import Manifests, deletes_by_position, holds_rows, is_addition, is_removal
from partwise.watchers.table_changes import Edit

if TYPE_CHECKING:
    from pyiceberg.manifest import ManifestEntry

Edits = dict[tuple[tuple[str, Any], ...], Edit]  # by the partition's values


def edits_in(written: Sequence["ManifestEntry"], manifests: Manifests) -> Edits:
    """Tell what one snapshot, which added and removed these files, did to each partition."""
    by_partition = defaultdict(list)
    for entry in written:
        by_partition[tuple(manifests.values(entry).items())].append(entry)
    return {
        partition: _edit_of(entries, manifests)
        for partition, entries in by_partition.items()
        # Any commit may drop the deletes that no longer apply to a file, and that changes no row.
        if any(holds_rows(entry) or is_addition(entry) for entry in entries)
    }


def beside(edits: Edits, following: Edits) -> Edits:
    """Take no removal for retention if the same delete chose other rows regardless of their age.

    PyIceberg drops whole files in one snapshot, and rewrites the others in the next, so that one counts too.
    """
    if Edit.ERASE not in (*edits.values(), *following.values()):
        return edits
    return {partition: Edit.ERASE if edit is Edit.TRIM else edit for partition, edit in edits.items()}


def _edit_of(entries: Sequence["ManifestEntry"], manifests: Manifests) -> Edit:
    added = [entry for entry in entries if is_addition(entry) and holds_rows(entry)]
    removed = [entry for entry in entries if is_removal(entry) and holds_rows(entry)]
    deletes = [entry for entry in entries if is_addition(entry) and not holds_rows(entry)]
    if not added:
        return Edit.TRIM if all(map(deletes_by_position, deletes)) else Edit.ERASE
    if deletes or _rows(added) >= _rows(removed):
        return Edit.WRITE
    old = manifests.bounds(removed)
    new = manifests.bounds(added)
    shared = old.keys() & new.keys()
    if any(new[column][0] < old[column][0] or new[column][1] > old[column][1] for column in shared):
        return Edit.WRITE
    lost_its_start = any(
        new[column][0] > old[column][0] and new[column][1] == old[column][1]
        for column in shared & (manifests.time_columns or shared)
    )
    return Edit.TRIM if lost_its_start else Edit.ERASE


def _rows(entries: Sequence["ManifestEntry"]) -> int:
    return sum(entry.data_file.record_count for entry in entries)
