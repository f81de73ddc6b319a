"""Gives each of Airflow's requests its transaction."""

from partwise.engine.core import Engine
from partwise.jsontext import Json
from partwise.server.airflow import events, runs
from partwise.server.airflow.assets import no_such_asset
from partwise.server.airflow.requests import NewAssetEvent, NewDagRun
from partwise.service.operations import Operations
from partwise.service.writer import Writer


class Service:
    def __init__(self, engine: Engine, operations: Operations, write: Writer) -> None:
        self._engine = engine
        self._operations = operations
        self._write = write
        self.read = engine.look

    def post_event(self, event: NewAssetEvent) -> Json:
        registry = self._engine.registry
        asset = next((name for name in registry.graph.assets if registry.asset_ids[name] == event.asset_id), None)
        if asset is None:
            raise no_such_asset(event.asset_id)
        extra = (event.extra or {}) | {"from_rest_api": True}  # Airflow's mark, which tasks may read
        batch = self._operations.prepare_events({"asset": asset, "key": event.partition_key, "extra": extra})
        return self._write(lambda tx: events.store_event(tx, batch))

    def trigger(self, dag: str, wanted: NewDagRun) -> Json:
        return self._write(lambda tx: runs.trigger(tx, self._operations.actor, dag, wanted))
