"""Gives stored assets, Dags and inputs other names. Their ids stay, and so does all that refers to those."""

from typing import Any

from sqlalchemy import Table, and_, bindparam, exists, null, select

from partwise.ledger.clauses import deleting, updating
from partwise.ledger.schema.access import audit
from partwise.ledger.schema.definitions import assets, dags, former_writers, inputs, warnings
from partwise.ledger.schema.events import amendments, events, pruned_events, pruned_ids, watchers, watermarks
from partwise.ledger.schema.partitions import custom_reads, keys_read, partitions, waivers
from partwise.ledger.schema.runs import run_backlog
from partwise.ledger.sql import Queries, Statement

_ASSET = updating(assets, ["id"], ["name"])
_DAG = updating(dags, ["id"], ["name"])
_INPUT = updating(inputs, ["id"], ["name"])
_AUDIT = updating(audit, ["dag"], ["dag"])
_WATCHER = updating(watchers, ["name"], ["name"])
_DELETE_WATCHER = deleting(watchers, "name")
_WARNINGS = updating(warnings, ["asset"], ["asset"])
_DELETE_WARNINGS = deleting(warnings, "asset")
_OF_DAG = select(partitions.c.id).where(
    partitions.c.id == waivers.c.partition_id, partitions.c.dag_id == bindparam("dag_id")
)
_WAIVERS = Statement(
    waivers.update()
    .where(waivers.c.input == bindparam("former"), exists(_OF_DAG.correlate(waivers)))
    .values(input=bindparam("name"))
)


def _has_twin(table: Table, asset: str, *columns: str) -> Any:
    """Build the condition that the asset with the id in this parameter has a row that is alike in these columns."""
    twin = table.alias("twin")
    alike = and_(*(twin.c[name] == table.c[name] for name in columns))
    return exists(select(twin.c.asset_id).where(twin.c.asset_id == bindparam(asset), alike).correlate(table))


def _merging() -> list[Statement]:
    twice_seen = events.c.asset_id == bindparam("newer"), _has_twin(events, "older", "external_id")
    superseded = [
        (table, [column.name for column in table.primary_key if column.name != "asset_id"])
        for table in (pruned_events, watermarks, pruned_ids, former_writers, keys_read, custom_reads)
    ]
    moved = (events, *(table for table, _ in superseded), amendments, inputs, run_backlog)
    return [
        Statement(events.update().where(*twice_seen).values(external_id=null())),
        *(
            Statement(table.delete().where(table.c.asset_id == bindparam("older"), _has_twin(table, "newer", *key)))
            for table, key in superseded
        ),
        *(
            Statement(table.update().where(table.c.asset_id == bindparam("newer")).values(asset_id=bindparam("older")))
            for table in moved
        ),
    ]


_MERGE = _merging()


class Names(Queries):
    def name_asset(self, asset_id: int, former: str, name: str) -> None:
        self._sql.change(_ASSET, of_id=asset_id, name=name)
        self._sql.change(_DELETE_WARNINGS, asset=name)
        self._sql.change(_WARNINGS, of_asset=former, asset=name)

    def name_dag(self, dag_id: int, name: str) -> None:
        self._sql.change(_DAG, of_id=dag_id, name=name)

    def name_in_audit(self, former: str, dag: str) -> None:
        self._sql.change(_AUDIT, of_dag=former, dag=dag)

    def name_input(self, input_id: int, name: str) -> None:
        self._sql.change(_INPUT, of_id=input_id, name=name)

    def name_in_waivers(self, dag_id: int, former: str, name: str) -> None:
        self._sql.change(_WAIVERS, dag_id=dag_id, former=former, name=name)

    def name_watcher(self, former: str, name: str) -> None:
        """Rename a watcher. It replaces a watcher that has the name already."""
        self._sql.change(_DELETE_WATCHER, name=name)
        self._sql.change(_WATCHER, of_name=former, name=name)

    def merge_assets(self, newer: int, older: int) -> None:
        """Give the older asset the events, amendments, watermarks and readers of the newer."""
        for statement in _MERGE:
            self._sql.change(statement, newer=newer, older=older)
