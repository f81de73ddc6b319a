"""Stops expecting an asset from outside, or a value of its keys, such as a region that has closed."""

from partwise import limits
from partwise.engine.transaction import Transaction
from partwise.errors import NotFound


def forget_asset(tx: Transaction, actor: str, asset: str) -> list[str]:
    """Stop expecting an asset until it comes regularly again. Returns the Dags that read it."""
    name = tx.registry.graph.asset(limits.check_text(asset, "asset")).name
    if not tx.ledger.arrivals.delete(tx.registry.asset_ids[name]):
        raise NotFound(
            f"Nothing is expected of {name!r}. `partwise status` names the assets and values that are silent.",
            field="asset",
        )
    tx.audit(actor, "forget", None, None, asset=name)
    return [dag.name for dag in tx.registry.graph.readers.get(name, ())]


def forget_value(tx: Transaction, actor: str, asset: str, value: str) -> list[str]:
    """Stop expecting a value until its data comes again. Its partitions stay. Returns the Dags that had it."""
    name = tx.registry.graph.asset(limits.check_text(asset, "asset")).name
    ids = tx.registry.dag_ids
    limits.check_text(value, "value")
    readers = tx.registry.graph.readers.get(name, ())
    if not (dags := [dag.name for dag in readers if tx.ledger.key_values.delete(ids[dag.name], value)]):
        raise NotFound(
            f"No reader of {name!r} expects the value {value!r}. `partwise status` names those that are silent.",
            field="value",
        )
    tx.audit(actor, "forget", None, None, asset=name, value=value)
    return dags
