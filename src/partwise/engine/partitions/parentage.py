"""What ties a partition to an event that it reads: a link to the event, and an edge from the run that emitted it."""

from partwise.catalog.inputs import PAST, Input
from partwise.engine.partitions.partition import Partition
from partwise.ledger.events import StoredEvent
from partwise.ledger.lineage import Edge, EdgeKey
from partwise.ledger.links import Link
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.matching.base import Hit
from partwise.planning.freshness import doubt_about
from partwise.planning.states import Trust


def link_to(partition: Partition, source: Input, hit: Hit, stored: StoredEvent) -> Link:
    """Links are kept by asset, so those of an asset that is read twice carry their input's id."""
    row, event = partition.row, stored.event
    identity = hit.identity if source.name == source.asset else f"{hit.identity} in {partition.input_id(source.name)}"
    return row.id, row.generation, partition.tx.registry.asset_ids[event.asset], stored.id, identity, event.supersedes


def edge_to(partition: Partition, source: Input, hit: Hit, stored: StoredEvent) -> tuple[EdgeKey, Edge | None]:
    """The place of an event's key in a partition's lineage, and its edge: None if the event is source data."""
    row, partitions, event = partition.row, partition.tx.ledger.partitions, stored.event
    asset = PAST if source.is_past else event.asset
    place = EdgeKey(row.id, partition.input_id(source.name), partition.tx.registry.asset_ids[asset], hit.identity)
    if not stored.origin.partition_id:
        return place, None
    parent, row.has_parents = partitions[stored.origin.partition_id], True
    if not parent.has_children:
        partitions.save(parent).has_children = True
    told = Edge(place, parent.id, row.generation, stored.id, event.key or "", Trust.CURRENT, None, event.partial)
    return place, up_to_date(told, parent)


def up_to_date(edge: Edge, parent: PartitionRow) -> Edge:
    """The edge, with what its event is worth now."""
    life = parent.life
    from_latest_run = edge.event_id > (life.last_event or 0)
    trust = doubt_about(life, from_latest_run=from_latest_run)
    partial = life.shortfall is not None if from_latest_run else edge.partial
    return Edge(edge.place, parent.id, edge.generation, edge.event_id, edge.key, trust, life.rebuilding_since, partial)
