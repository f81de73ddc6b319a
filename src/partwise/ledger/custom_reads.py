"""The keys that runs have read through custom mappers, for when those mappers are gone."""

from sqlalchemy import bindparam, select, text

from partwise.ledger.clauses import LIMIT, matching
from partwise.ledger.schema.partitions import custom_reads, links, partitions
from partwise.ledger.sql import Queries, Statement

_COPY_LINKS = Statement(
    text(
        "INSERT INTO custom_reads SELECT DISTINCT links.asset_id, events.key, links.partition_id "
        "FROM links JOIN events ON events.id = links.event_id WHERE links.partition_id = :partition_id "
        "AND links.asset_id = :asset_id AND events.key IS NOT NULL ON CONFLICT DO NOTHING"
    ),
    links,
)
_READER = custom_reads.c.partition_id
_READERS = Statement(
    select(_READER)
    .join(partitions, partitions.c.id == _READER)
    .where(*matching(custom_reads, "asset_id", "key"), *matching(partitions, "dag_id"), bindparam("after") < _READER)
    .order_by(_READER)
    .limit(LIMIT)
)
_KEYS = Statement(select(custom_reads.c.key).where(*matching(custom_reads, "partition_id", "asset_id")))


class CustomReads(Queries):
    def copy_links(self, partition_id: int, asset_id: int) -> None:
        self._sql.flush()
        self._sql.change(_COPY_LINKS, partition_id=partition_id, asset_id=asset_id)

    def readers(self, asset_id: int, key: str, dag_id: int, after: int, limit: int) -> list[int]:
        """Return the ids of a Dag's partitions that have read a key, beyond the id `after`."""
        return self._sql.column(_READERS, asset_id=asset_id, key=key, dag_id=dag_id, after=after, limit=limit)

    def keys(self, partition_id: int, asset_id: int) -> list[str]:
        return self._sql.column(_KEYS, partition_id=partition_id, asset_id=asset_id)
