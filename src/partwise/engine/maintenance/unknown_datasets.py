"""Remembers the outputs of OpenLineage events that are no asset's, so that a user can find the right `uri`."""

from partwise import limits
from partwise.engine.transaction import Transaction
from partwise.errors import printable
from partwise.ledger.openlineage import UnknownDataset
from partwise.secrets.masking import without_secrets


def note(tx: Transaction, uris: list[str], job: str) -> None:
    shown = dict.fromkeys(without_secrets(printable(uri)) for uri in uris[: limits.UNKNOWN_DATASETS])
    tx.ledger.unknown_datasets.note([UnknownDataset(uri, job, tx.now) for uri in shown], keep=limits.UNKNOWN_DATASETS)
