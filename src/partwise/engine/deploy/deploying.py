"""Plans a deploy and applies the plan, and starts what each change to a Dag calls for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial

from partwise import limits
from partwise.catalog.deployment import Deployment, FileState, plan_deployment, plan_whole_project
from partwise.catalog.documents import Document
from partwise.catalog.graph import Graph
from partwise.catalog.loading import Loaded
from partwise.catalog.period_clock import PeriodClock
from partwise.catalog.specs import DagSpec
from partwise.engine.attempts.lines import requeue_dag, requeue_those_waiting_for
from partwise.engine.attempts.pools import stop_waiting
from partwise.engine.clock.catching_up import note_wider_dates
from partwise.engine.clock.reruns import set_next_rerun
from partwise.engine.clock.ticks import set_dag_timer, start_clock
from partwise.engine.core import Engine, Result
from partwise.engine.deploy import scrubbing
from partwise.engine.deploy.changes import Change
from partwise.engine.deploy.former_code import keep_code_in_use
from partwise.engine.deploy.former_writers import note_former_writers
from partwise.engine.deploy.outdating import note_former_readings
from partwise.engine.deploy.plans import Plan, make_plan
from partwise.engine.deploy.renaming import finish_renaming, follow_renames, suggest_renames
from partwise.engine.deploy.storing import read_stored, store_plan
from partwise.engine.feeds.latest import wake_all_latest_readers
from partwise.engine.ingest.mapper_retries import hurry_retries
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.start_replay import compare_readings, count_again, decide_again
from partwise.engine.registry import read_registry
from partwise.engine.runs.dispatch import resume_dispatch
from partwise.engine.runs.on_change import queue_version_run
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, MapperFailed
from partwise.ledger.dag_states import DagState, OwedTicks
from partwise.ledger.partitions import KeyPaging, PartitionRow
from partwise.partitions.instants import NEVER
from partwise.planning.states import Priority, RunCause, State


class Overtaken(Conflict):
    """Another deploy came between a plan and its deploy."""


def plan_folder(engine: Engine, loaded: Loaded) -> Plan:
    """Plan a deploy of the default project, in which a file that is wrong keeps its last good definitions."""
    scrubbing.before_deploy(engine, loaded)
    return _plan(engine, partial(plan_deployment, loaded))


def plan_project(engine: Engine, loaded: Loaded, take_from: Collection[str] = ()) -> Plan:
    """Plan a deploy of a whole project. Raise `DefinitionError` if any of it is refused."""
    return _plan(engine, partial(plan_whole_project, loaded, take_from=take_from))


def _plan(engine: Engine, decide: Callable[[Mapping[str, FileState], Graph], Deployment]) -> Plan:
    stored = engine.look(read_stored)
    deployment = decide(stored.files, stored.graph)
    engine.look(_list_waiting, deployment)
    return make_plan(stored, deployment)


def until_not_overtaken(plan_and_deploy: Callable[[], Result]) -> Result:
    """Plan and deploy again for as long as other deploys come in between."""
    while True:
        with suppress(Overtaken):
            return plan_and_deploy()


def _with_users_code(deployment: Deployment) -> list[DagSpec]:
    return [dag for dag in deployment.graph.dags.values() if dag.runs_users_code and dag.project == deployment.project]


def _list_waiting(tx: Transaction, deployment: Deployment) -> None:
    """Ask custom classes now what `deploy` will ask them while it holds the writer."""
    for dag in _with_users_code(deployment):
        if dag.name in tx.registry.dag_ids:
            with suppress(MapperFailed):
                for row in _last_waiting(tx, dag):
                    dag.list_members(row.key or "")


def deploy(tx: Transaction, plan: Plan) -> list[str]:
    """Apply a plan, and return advice for whoever deploys."""
    if plan.old.version != tx.ledger.counters.catalog:
        raise Overtaken("Another deploy came in between. Try again.")
    deployment = plan.new
    before = tx.ledger.rows_changed()
    keep_code_in_use(tx, deployment)
    merged = follow_renames(tx, plan)
    changes = store_plan(tx, plan)
    note_former_writers(tx, deployment.graph, changes)
    reading_otherwise = note_former_readings(tx, plan)
    # Custom classes may answer differently though nothing stored has changed, so what they said before is dropped.
    custom = _with_users_code(deployment)
    if custom or tx.ledger.rows_changed() != before:
        tx.ledger.counters.catalog += 1
        tx.use(read_registry(tx.ledger, tx.registry, deployment.graph))
    count_again(tx, *_to_count_again(tx, changes))
    for change in changes:
        _adjust(tx, change)
    _resume(tx, [change.dag_id for change in changes])
    for dag_id in reading_otherwise:
        compare_readings(tx, dag_id)
    if changes:
        wake_all_latest_readers(tx)
        for name in sorted(dag.name for dag in plan.old.graph.suppliers if dag.name in deployment.graph.dags):
            requeue_dag(tx, tx.registry.dag_ids[name])  # the Dag that it waited for may be gone
    readers = (consumer.dag for asset in merged for consumer in deployment.graph.consumers.get(asset, ()))
    count_again(tx, *dict.fromkeys(readers))
    if tx.ledger.watchers.names_with_backlog():  # the watcher that a Dag waited for may be gone
        _resume(tx, [tx.registry.dag_ids[name] for name in deployment.graph.dags])
    advice = suggest_renames(tx, changes)
    for dag in custom:
        try:
            if _lists_other_members(tx, dag):
                count_again(tx, dag)
        except MapperFailed:
            decide_again(tx, tx.state_of(dag))  # which looks at each waiting partition, in steps
    if custom or changes:
        hurry_retries(tx)
    return advice


def _to_count_again(tx: Transaction, changes: list[Change]) -> Iterator[DagSpec]:
    """Yield the Dags that have another schedule, and the new ones whose inputs have a history."""
    has_history = cache(partial(_has_history, tx))
    for change in changes:
        if dag := tx.registry.dag_by_id(change.dag_id):
            reads_history = change.old is None and dag.maps_keys and any(map(has_history, dag.upstream_assets))
            if change.has_new_schedule or reads_history:
                yield dag


def _resume(tx: Transaction, dag_ids: list[int]) -> None:
    """Let some Dags, and those that wait for them, start what they held back. One query tells which have runs."""
    at_work = tx.ledger.runs.dags_at_work(dag_ids)
    for dag_id in dag_ids:
        if dag_id in at_work:
            resume_dispatch(tx, dag_id)
        else:
            requeue_those_waiting_for(tx, dag_id)


def _adjust(tx: Transaction, change: Change) -> None:
    state = tx.ledger.dag_states[change.dag_id]
    dag = tx.registry.dag_by_id(change.dag_id)
    if dag is None:
        state.replay = state.owed_ticks = None
        tx.ledger.partitions.wake_unsettled(state.id, tx.now)
    elif change.old is None:
        start_clock(tx, dag, state, is_new=True)
    else:
        _adjust_changed(tx, dag, state, change, change.old)
    if dag and dag.runs_on_change and _has_new_version(dag, change):
        queue_version_run(tx, change.dag_id)
    set_next_rerun(tx, dag, state)
    set_dag_timer(tx, state)


def _has_new_version(dag: DagSpec, change: Change) -> bool:
    """Tell whether a Dag with the schedule `OnChange` was not in force with that schedule and this version."""
    old = change.old
    return old is None or change.was_removed or "on_change" not in old or old.get("version") != dag.version


def _has_history(tx: Transaction, asset: str) -> bool:
    return bool(tx.ledger.events.to_replay(asset, 0, 1) or tx.ledger.amendments.of_asset(asset, limit=1))


def _adjust_changed(tx: Transaction, dag: DagSpec, state: DagState, change: Change, old: Document) -> None:
    since = tx.now
    if old["schedule"]["kind"] == "after" and isinstance(dag.clock, PeriodClock) and not change.was_removed:
        # A period that has ended, and waits for its delay, still gets its run.
        since = min(since, (state.tick_at or NEVER) - old["schedule"]["delay"] - 1)
    if change.has_new_schedule:
        if state.renaming and not state.renaming.inputs.keys().isdisjoint(dag.inputs):
            finish_renaming(tx, state)
        if dag.cron is None:
            state.owed_ticks = None
        elif old["schedule"]["kind"] == "cron" and not change.was_removed and (state.tick_at or NEVER) <= tx.now:
            state.owed_ticks = [*(state.owed_ticks or ()), OwedTicks(old["schedule"], state.tick_at or 0, tx.now)]
        start_clock(tx, dag, state, is_new=False, since=since)
    elif _deadlines(old) != _deadlines(dag.document) or old.get("period") != dag.document.get("period"):
        # An upgrade gives a period to Dags that had none, and their partitions keep their dates.
        is_only_deadline = _deadlines(old)[1:] == _deadlines(dag.document)[1:] and not dag.maps_keys
        if (_deadlines(old) != _deadlines(dag.document) and not is_only_deadline) or _dates_have_changed(tx, dag):
            decide_again(tx, state)
        if _deadlines(old)[0] != _deadlines(dag.document)[0]:
            tx.ledger.partitions.wake_unsettled(state.id, tx.now)
        if state.tick_at is None or not (dag.clock or dag.opens_by_clock) or state.tick_at > tx.now:
            start_clock(tx, dag, state, is_new=False, since=since)
    note_wider_dates(tx, dag, state, old)
    if old["schedule"].get("on_late") != dag.document["schedule"].get("on_late"):
        tx.ledger.partitions.wake_unsettled(state.id, tx.now)
    if dag.cron and not dag.cron.format and _deadlines(old) != _deadlines(dag.document):
        _withdraw_keyless_ticks(tx, dag, state)


def _withdraw_keyless_ticks(tx: Transaction, dag: DagSpec, state: DagState) -> None:
    """Withdraw the queued ticks with no key that lie outside a Dag's dates.

    Runs with a key are withdrawn by their partitions.
    """
    for run in tx.ledger.runs.next_queued(state.id, Priority.LIVE, NEVER):
        if run.key is None and run.cause is RunCause.SCHEDULE and not dag.covers(run.sort_at):
            stop_waiting(tx, run)
            tx.ledger.runs.delete(run)


def _lists_other_members(tx: Transaction, dag: DagSpec) -> bool:
    """Tell whether a custom window now lists other members for a Dag's last waiting partitions.

    A change to any other shows when something next happens to it.
    """
    return any(Partition(tx, row).members_changed for row in _last_waiting(tx, dag))


def _dates_have_changed(tx: Transaction, dag: DagSpec) -> bool:
    datings = ((row, tx.registry.graph.dating(dag, row.key or "")) for row in _last_waiting(tx, dag))
    try:
        return any((row.date, row.end_at) != ((new.date, new.end) if new else (None, None)) for row, new in datings)
    except MapperFailed:
        return True


def _last_waiting(tx: Transaction, dag: DagSpec) -> list[PartitionRow]:
    paging = KeyPaging(limits.PARTITIONS_IN_A_STEP, reverse=True)
    return tx.ledger.partitions.page(paging, tx.registry.dag_ids[dag.name], state=State.WAITING)


def _deadlines(dag: Document) -> tuple[object, ...]:
    return dag["schedule"].get("overdue_after"), dag.get("start_date"), dag.get("end_date")
