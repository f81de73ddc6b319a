"""What the tests of taking back share: a record of what tasks were given, and what an amendment must outlast."""

from partwise.engine.actions import amendments
from partwise.engine.partitions.start_replay import count_again
from partwise.ledger.paging import Paging


class Given(dict):
    """A task's body that notes, by partition, the events that its last run got from an asset."""

    def __init__(self, asset):
        self.asset = asset

    def __call__(self, context):
        self[context["partition_key"]] = [
            event.extra.get("n") or event.partition_key or f"{event.start:%H:%M}-{event.end:%H:%M}"
            for event in context["triggering_asset_events"][self.asset]
        ]

    def __bool__(self):
        return True


def replay(sim):
    """Have every Dag count its progress again, as a changed schedule does."""
    with sim.engine.write() as tx:
        for dag in tx.registry.graph.dags.values():
            count_again(tx, dag)
    sim.call("status")


def expire(sim, asset, keys):
    """Say what a watcher says when retention has removed these keys."""
    sim.engine.transact(lambda tx: amendments.commit(tx, amendments.expiry(tx, "watcher", asset, keys, "retention")))
    sim.call("status")


def prune_and_replay(sim):
    sim.prune(keep_days=0)
    replay(sim)


UPHEAVALS = {"live": lambda sim: None, "replayed": replay, "restarted": lambda sim: sim.restart()}


def lives(sim):
    """The life of each open partition, by its Dag and key."""
    with sim.engine.read() as tx:
        rows = tx.ledger.partitions.page_by_id(Paging(100_000))
        return {(tx.registry.dag_names[row.dag_id], row.key): row.life for row in rows}
