"""The incidents of checks that have failed without blocking. One that blocks has failed its run."""

from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.views.incidents.incident import Incidents, Kind

_LOOKED_AT = 500
_NAMES_IN_A_TITLE = 3


def add_failed_checks(tx: Transaction, incidents: Incidents) -> None:
    failed = tx.ledger.checks.failed_without_blocking(_LOOKED_AT)
    names: dict[str, dict[str, None]] = {}
    for check in failed:
        dag = tx.registry.dag_by_id(check.dag_id)
        asset = tx.registry.asset_names[check.asset_id]
        if dag is None or asset not in dag.outlets:  # no run could pass it again
            continue
        incident = incidents[Kind.CHECK, dag.name]
        incident.since = check.at
        incident.is_counted = len(failed) < _LOOKED_AT
        where = f" for {check.key}" if check.key else ""
        incident.details.append(f"{check.name} of {asset} failed{where}, in run {check.run_id}.")
        row = tx.ledger.partitions.by_key(check.dag_id, check.key)
        if row and all(culprit.row is not row for culprit in incident.culprits):
            incident.culprits.append(Partition(tx, row))
        (own := names.setdefault(dag.name, {}))[check.name] = None
        listed = ", ".join(list(own)[:_NAMES_IN_A_TITLE]) + (" and more" if len(own) > _NAMES_IN_A_TITLE else "")
        incident.headline = f"the check{'s' if len(own) > 1 else ''} {listed} failed"
