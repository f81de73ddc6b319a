"""Notes the outlets that a Dag's present partitions will not write again, so that the next writer replaces them."""

from collections.abc import Sequence

from partwise.catalog.documents import Document
from partwise.catalog.graph import Graph
from partwise.catalog.inputs.stored import gathers_events
from partwise.catalog.linking import fingerprint
from partwise.engine.deploy.changes import Change
from partwise.engine.transaction import Transaction
from partwise.ledger.definitions import FormerWriter
from partwise.partitions.period_keys import period_keys


def note_former_writers(tx: Transaction, graph: Graph, changes: Sequence[Change]) -> None:
    definitions = tx.ledger.definitions
    counters = tx.ledger.counters
    asset_ids = definitions.asset_ids() if changes else {}
    for dag_id, name, old, was_removed, *_ in changes:
        if old is None:
            continue
        new = graph.dags.get(name)
        written = set() if was_removed else {asset for task in old["tasks"] for asset in task["outlets"]}
        goes_on = set(new.outlets) if new and _has_same_partitions(old, new.document) else set()
        for asset in written - goes_on:
            definitions.put_former_writer(FormerWriter(asset_ids[asset], dag_id, counters.event))
            counters.event += 1  # so that the runs which start from now on are told apart
        for asset in goes_on - written:
            definitions.delete_former_writer(asset_ids[asset], dag_id)


def _has_same_partitions(old: Document, new: Document) -> bool:
    """Tell whether what a Dag has built can still be built again after a deploy."""
    if gathers_events(old) or gathers_events(new):
        return gathers_events(old) and gathers_events(new) and fingerprint(old) == fingerprint(new)
    if "period" not in old or "period" not in new or old["period"] == new["period"]:
        return True
    before = period_keys(old["period"])
    after = period_keys(new["period"])
    return before.has_same_times(after) and (before.has_values, before.print(0)) == (after.has_values, after.print(0))
