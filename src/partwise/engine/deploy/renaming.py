"""Follows `renamed_from`: gives what is stored its new names, so that the rest of the deploy finds nothing changed.

The new name may be taken already, by a deploy that had no `renamed_from`. That Dag is then set aside as a removed one,
and that asset's events join the others.
"""

import json
from collections.abc import Sequence

from partwise import limits
from partwise.catalog.inputs.stored import input_digest
from partwise.catalog.linking import fingerprint
from partwise.catalog.renaming import Names, input_name, renamed_input
from partwise.catalog.specs import AssetSpec
from partwise.engine.deploy.changes import Change
from partwise.engine.deploy.plans import Plan, set_aside
from partwise.engine.ingest.watching import watchers_of
from partwise.engine.transaction import Transaction
from partwise.jsontext import to_json
from partwise.ledger.dag_states import DagState, Renaming
from partwise.ledger.definitions import AssetRow, DagRow
from partwise.ledger.paging import NEWEST, Paging
from partwise.ledger.warnings import WarningRow

MAYBE_RENAMED = "maybe_renamed"
_ACTOR = "deploy"


def follow_renames(tx: Transaction, plan: Plan) -> set[str]:
    """Give what is stored its new names.

    Return the assets that were merged with another, whose readers must count again.
    """
    if assets := {rename.row.name: rename.name for rename in plan.asset_renames}:
        _rename_inputs(tx, {row.id: row.name for row in plan.old.assets}, assets)
        _rename_in_former_definitions(tx, assets)
    for rename in plan.asset_renames:
        _rename_asset(tx, *rename)
    for dag_rename in plan.dag_renames:
        _rename_dag(tx, *dag_rename)
    return {rename.name for rename in plan.asset_renames if rename.rival}


def step_renaming(tx: Transaction, state: DagState) -> None:
    """Store some more of a Dag's partitions under the new names of its inputs. Until then they are read so."""
    if (renaming := state.renaming) is None:
        return
    rows = tx.ledger.partitions.page_by_id(Paging(limits.PARTITIONS_IN_A_STEP, renaming.after), state.id)
    for row in rows:
        tx.ledger.partitions.save(row).rename_inputs(renaming.inputs)
    is_done = len(rows) < limits.PARTITIONS_IN_A_STEP
    tx.ledger.dag_states.save(state).renaming = None if is_done else Renaming(renaming.inputs, rows[-1].id)


def finish_renaming(tx: Transaction, state: DagState) -> None:
    """Finish a Dag's rename at once, since it is about to change again and might use a former name
    for another input.
    """
    while state.renaming:
        step_renaming(tx, state)


def suggest_renames(tx: Transaction, changes: Sequence[Change]) -> list[str]:
    """Warn each new Dag that has the schedule of one that this deploy drops, if that has had a run. Returns those."""
    messages = []
    dags = [(change, tx.registry.dag_by_id(change.dag_id)) for change in changes]
    added = [dag for change, dag in dags if dag and change.old is None and not dag.renamed_from]
    for change in (change for change, dag in dags if dag is None and added):
        if change.old and tx.ledger.runs.page(NEWEST, change.dag_id):
            former = tx.registry.dag_names[change.dag_id]
            schedule = fingerprint(change.old)
            for dag in (dag for dag in added if fingerprint(dag.document) == schedule):
                message = (
                    f"Dag {dag.name!r} is new, and has the schedule of {former!r}, which is gone. If it is the same "
                    f"one, give it renamed_from={former!r} to keep its progress and its runs."
                )
                dag_id = tx.registry.dag_ids[dag.name]
                tx.ledger.warnings.add(WarningRow(dag_id, "", MAYBE_RENAMED, 1, None, message, tx.now))
                messages.append(message)
    return messages


def _rename_asset(tx: Transaction, asset: AssetRow, name: str, rival: AssetRow | None) -> None:
    names = tx.ledger.names
    if rival:
        names.merge_assets(rival.id, asset.id)
        names.name_asset(rival.id, name, set_aside(name, rival.id))
        tx.ledger.definitions.update_asset(rival._replace(active=False))
    names.name_asset(asset.id, asset.name, name)
    document = json.loads(asset.document)
    before, after = (watchers_of(AssetSpec.of(named)) for named in (document, document | {"name": name}))
    for former, watcher in zip(before, after, strict=True):
        if not (rival and tx.ledger.watchers.by_name(watcher).id):
            names.name_watcher(former, watcher)
    tx.audit(_ACTOR, "rename", None, asset=name, renamed_from=asset.name)


def _rename_inputs(tx: Transaction, asset_names: dict[int, str], assets: Names) -> None:
    inputs = tx.ledger.definitions.inputs()
    taken = {(row.dag_id, row.name) for row in inputs}
    by_dag = dict[int, dict[str, str]]()
    for row in inputs:
        if (name := input_name(row.name, asset_names[row.asset_id], assets)) != row.name:
            tx.ledger.names.name_in_waivers(row.dag_id, row.name, name)
            if (row.dag_id, name) not in taken:
                tx.ledger.names.name_input(row.id, name)
                by_dag.setdefault(row.dag_id, {})[row.name] = name
    for dag_id, names in by_dag.items():
        finish_renaming(tx, state := tx.ledger.dag_states[dag_id])
        state.rename_inputs(names)
        tx.ledger.dag_states.save(state).due_at = tx.now


def _rename_in_former_definitions(tx: Transaction, assets: Names) -> None:
    definitions = tx.ledger.definitions
    for kept in definitions.former_readings():
        inputs = dict(renamed_input(*stored, assets) for stored in kept.reading.inputs.items())
        locations = {assets.get(asset, asset): places for asset, places in kept.reading.locations.items()}
        renamed = kept.reading._replace(inputs=inputs, locations=locations)
        definitions.add_former_readings([kept._replace(reading=renamed)], replace=True)
    for former in definitions.former_inputs():
        name, mapper = renamed_input(former.name, json.loads(former.mapper), assets)
        if (digest := input_digest(name, mapper)) != former.digest:
            definitions.delete_former_input(former.dag_id, former.digest)
            definitions.delete_former_input(former.dag_id, digest)
            definitions.add_former_input(former._replace(digest=digest, name=name, mapper=to_json(mapper)))
            state = tx.ledger.dag_states[former.dag_id]
            if state.unmarked and former.digest in state.unmarked:
                state.unmarked[digest] = state.unmarked.pop(former.digest)
                tx.ledger.dag_states.save(state)


def _rename_dag(tx: Transaction, dag: DagRow, name: str, rival: DagRow | None) -> None:
    if rival:
        tx.ledger.names.name_dag(rival.id, set_aside(name, rival.id))
        tx.ledger.warnings.clear([rival.id])
    tx.ledger.names.name_dag(dag.id, name)
    tx.ledger.names.name_in_audit(dag.name, name)
    tx.audit(_ACTOR, "rename", name, renamed_from=dag.name)
