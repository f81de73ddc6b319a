"""Real Iceberg tables in a SQL catalog."""

from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update.snapshot import _OverwriteFiles


def catalog_in(folder):
    """The catalog, with the namespace `web`, and the properties that define it."""
    properties = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
    catalog = load_catalog("default", **properties)
    catalog.create_namespace("web")
    return catalog, properties


class _Rewrite(_OverwriteFiles):
    def _summary(self, snapshot_properties=None):
        return Summary(Operation.REPLACE, **super()._summary().additional_properties)


def compact(table):
    """Rewrites every file in a `replace` snapshot, for which PyIceberg has no call."""
    scan = table.scan()
    rows, files = scan.to_arrow(), [task.file for task in scan.plan_files()]
    with table.transaction() as transaction, _Rewrite(Operation.OVERWRITE, transaction, table.io) as rewrite:
        for file in files:
            rewrite.delete_data_file(file)
        for file in _dataframe_to_data_files(table.metadata, rows, table.io):
            rewrite.append_data_file(file)
    assert table.current_snapshot().summary.operation == Operation.REPLACE
    assert table.scan().count() == len(rows)
