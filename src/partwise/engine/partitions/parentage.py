"""What ties a partition to an event that it reads: a link to the event, and an edge from the run that emitted it."""

from partwise.catalog.inputs import Input
from partwise.engine.partitions.partition import Partition
from partwise.ledger.events import StoredEvent
from partwise.ledger.lineage import Edge, EdgeKey
from partwise.ledger.links import Link
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.matching.base import Hit
from partwise.planning.freshness import doubt_about


def link_to(partition: Partition, source: Input, hit: Hit, stored: StoredEvent) -> Link:
    """Links are kept by asset, so those of an asset that is read twice carry their input's name."""
    row, event = partition.row, stored.event
    identity = hit.identity if source.name == source.asset else f"{hit.identity} in {source.name}"
    return row.id, row.generation, partition.tx.registry.asset_ids[event.asset], stored.id, identity, event.supersedes


def edge_to(partition: Partition, source: Input, hit: Hit, stored: StoredEvent) -> tuple[EdgeKey, Edge | None]:
    """The place of an event's key in a partition's lineage, and its edge: None if the event is source data."""
    row, partitions, event = partition.row, partition.tx.ledger.partitions, stored.event
    place = EdgeKey(row.id, partition.input_id(source.name), partition.tx.registry.asset_ids[event.asset], hit.identity)
    if not stored.origin.partition_id:
        return place, None
    parent, row.has_parents = partitions[stored.origin.partition_id], True
    if not parent.has_children:
        partitions.save(parent).has_children = True
    return place, edge_from(parent, place, row.generation, stored.id, event.key or "")


def edge_from(parent: PartitionRow, place: EdgeKey, generation: int, event_id: int, key: str) -> Edge:
    """The edge from a parent's event to a child, with the trust that the event has now."""
    trust = doubt_about(parent.life, from_latest_run=event_id > (parent.life.last_event or 0))
    return Edge(place, parent.id, generation, event_id, key, trust, parent.life.rebuilding_since)
