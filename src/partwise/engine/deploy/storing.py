"""Reads the stored definitions for a plan, and writes the rows that a plan lists."""

import json
from operator import attrgetter

from partwise.catalog.deployment import FileState
from partwise.catalog.problems import Problem
from partwise.catalog.projects import DEFAULT_PROJECT, project_of
from partwise.engine.deploy.changes import Change
from partwise.engine.deploy.plans import Plan, Stored
from partwise.engine.partitions.start_replay import last_event_applied
from partwise.engine.transaction import Transaction
from partwise.jsontext import to_json
from partwise.ledger.dag_states import DagState
from partwise.ledger.definitions import AssetRow, FormerInput, InputRow


def read_stored(tx: Transaction) -> Stored:
    definitions = tx.ledger.definitions
    files = {
        path: FileState(
            json.loads(document) if document else None,
            tx.registry.sources.get(digest or ""),
            Problem(**json.loads(error)) if error else None,
        )
        for path, document, digest, error in definitions.files()
    }
    return Stored(tx.ledger.counters.catalog, tx.registry.graph, files, definitions.assets(), definitions.dags())


def store_folder_error(tx: Transaction, problem: Problem) -> None:
    """Mark all files of the default project as not loaded, as when its folder is gone."""
    error = to_json(problem.to_json())
    tx.ledger.definitions.set_files(
        file._replace(error=error) if project_of(json.loads(file.document or "{}")) == DEFAULT_PROJECT else file
        for file in tx.ledger.definitions.files()
    )


def store_plan(tx: Transaction, plan: Plan) -> list[Change]:
    """Write a plan's rows, once its renames are made. Return the Dags whose definitions it changes."""
    _store_files(tx, plan)
    for before, asset in plan.assets:
        if before:
            tx.ledger.definitions.update_asset(asset)
        else:
            tx.ledger.definitions.add_asset(asset._replace(id=tx.ledger.counters.next_other(), created_at=tx.now))
    changes = _store_dags(tx, plan)
    _store_former_inputs(tx, changes)
    _store_inputs(tx, plan)
    return changes


def _store_files(tx: Transaction, plan: Plan) -> None:
    definitions = tx.ledger.definitions
    in_use = {file.sources.digest: file.sources for file in plan.new.files.values() if file.sources}
    stored = definitions.source_digests()
    for digest in in_use.keys() - stored:
        definitions.add_sources(digest, to_json(in_use[digest].to_json()))
    for digest in stored - in_use.keys() - {code.sources for code in definitions.former_code()}:
        definitions.delete_sources(digest)
    if plan.files is not None:
        definitions.set_files(plan.files)


def _store_dags(tx: Transaction, plan: Plan) -> list[Change]:
    """Write the Dags' rows. Return the plan's changes, with the ids that the new Dags have got."""
    new_ids = {}
    for before, dag in plan.dags:
        if before is None:
            new_ids[dag.name] = tx.ledger.counters.next_other()
            tx.ledger.definitions.add_dag(dag._replace(id=new_ids[dag.name]))
            tx.ledger.dag_states.save(DagState(new_ids[dag.name]))
    tx.ledger.definitions.update_dags([dag for before, dag in plan.dags if before])
    tx.ledger.dag_states.preload(change.dag_id for change in plan.changes if change.old)
    return [change if change.old else change._replace(dag_id=new_ids[change.name]) for change in plan.changes]


def _store_former_inputs(tx: Transaction, changes: list[Change]) -> None:
    """Note each input that a Dag with runs loses."""
    ledger = tx.ledger
    noted = {(former.dag_id, former.digest) for former in ledger.definitions.former_inputs()}
    losing = ledger.runs.dags_with_any([change.dag_id for change in changes if change.lost_inputs])
    last_dates = ledger.partitions.last_dates(losing)
    for change in (change for change in changes if change.dag_id in losing):
        state = ledger.dag_states[change.dag_id]
        as_it_stood = state.generation, last_event_applied(tx, state), last_dates[state.id]
        for lost in change.lost_inputs:
            if (state.id, lost.digest) not in noted:
                ledger.definitions.add_former_input(FormerInput(state.id, *lost, *as_it_stood))


def _store_inputs(tx: Transaction, plan: Plan) -> None:
    definitions = tx.ledger.definitions
    known = {(row.dag_id, row.name) for row in definitions.inputs()}
    asset_ids = definitions.asset_ids()
    dag_ids = definitions.dag_ids()
    touched = (dag for name, dag in plan.new.graph.dags.items() if name not in plan.new.untouched)
    for dag in sorted(touched, key=attrgetter("name")):
        dag_id = dag_ids[dag.name]
        for name, source in dag.inputs.items():
            if (dag_id, name) not in known:
                asset_id = asset_ids.get(source.ledger_asset) or _add_stand_in(tx, asset_ids, source.ledger_asset)
                definitions.add_input(InputRow(tx.ledger.counters.next_other(), dag_id, name, asset_id))


def _add_stand_in(tx: Transaction, asset_ids: dict[str, int], name: str) -> int:
    """Add an asset that is never active, for an input that reads none: lineage names an asset for each."""
    asset_ids[name] = tx.ledger.counters.next_other()
    tx.ledger.definitions.add_asset(AssetRow(asset_ids[name], name, to_json({"name": name}), False, tx.now))
    return asset_ids[name]
