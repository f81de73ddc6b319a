"""Stops expecting a value of a key, such as a region that has closed."""

from partwise import limits
from partwise.engine.transaction import Transaction
from partwise.errors import NotFound


def forget(tx: Transaction, actor: str, asset: str, value: str) -> list[str]:
    """Stop expecting a value until its data comes again. Its partitions stay. Returns the Dags that had it."""
    name, ids = tx.registry.graph.asset(limits.check_text(asset, "asset")).name, tx.registry.dag_ids
    limits.check_text(value, "value")
    readers = tx.registry.graph.readers.get(name, ())
    if not (dags := [dag.name for dag in readers if tx.ledger.key_values.delete(ids[dag.name], value)]):
        raise NotFound(
            f"No reader of {name!r} expects the value {value!r}. `partwise status` names those that are silent.",
            field="value",
        )
    tx.audit(actor, "forget", None, None, asset=name, value=value)
    return dags
