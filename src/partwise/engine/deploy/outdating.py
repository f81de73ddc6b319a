"""Marks the partitions that a deploy has outdated by changing what their Dag reads, a step at a time."""

from functools import cache

from partwise import limits
from partwise.catalog.graph import Graph
from partwise.catalog.inputs.building import former_input
from partwise.catalog.specs import DagSpec
from partwise.engine.deploy.plans import Plan
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.ledger.dag_states import DagState
from partwise.ledger.definitions import FormerReading
from partwise.ledger.paging import Paging
from partwise.planning.happenings import ReadingCompared
from partwise.planning.outdated_by_inputs import Reading, has_moved, reading_of, reads_other_members


def note_former_readings(tx: Transaction, plan: Plan) -> list[int]:
    """Keep what each Dag with runs has read so far, if it now reads otherwise. Return the ids of those to compare."""
    with_runs = tx.ledger.runs.dags_with_any([changed.dag_id for changed in plan.readings])
    changed = [changed for changed in plan.readings if changed.dag_id in with_runs]
    former = [FormerReading(dag_id, tx.ledger.counters.start, before) for dag_id, _, before in changed if before]
    tx.ledger.definitions.add_former_readings(former)
    return [dag_id for dag_id, name, _ in changed if name in plan.new.graph.dags]


def step_outdating(tx: Transaction, dag: DagSpec, state: DagState) -> None:
    """Compare some more of a Dag's partitions with what their last success read."""
    if state.outdating_after is None:
        return
    former = tx.registry.former_readings.get(state.id, [])
    comparison_with = cache(lambda number: _Comparison(tx.registry.graph, dag, former[number].reading))
    most_work = tx.work + limits.WORK_IN_A_STEP
    rows = tx.ledger.partitions.page_by_id(Paging(limits.PARTITIONS_IN_A_STEP, state.outdating_after), state.id)
    for row in rows:
        if tx.work > most_work:
            return
        state.outdating_after = row.id
        if row.key is None or row.life.built_by is None:
            continue
        success = tx.ledger.runs.last_success(row.id)
        started = success.order.started if success else 0  # one that was pruned counts as the oldest
        number = next((number for number, kept in enumerate(former) if started <= kept.last_start), None)
        reads_more = number is not None and comparison_with(number).reads_more(row.key)
        tx.work += 1 + sum(matcher.most_members for matcher in dag.matchers) // 10
        if reads_more != row.life.reads_more:
            apply(Partition(tx, row), ReadingCompared(reads_more))
    if len(rows) < limits.PARTITIONS_IN_A_STEP:
        state.outdating_after = None


class _Comparison:
    """Compares a Dag's present inputs with those that it had before a deploy."""

    def __init__(self, graph: Graph, dag: DagSpec, then: Reading) -> None:
        self._dag = dag
        now = reading_of(dag.document, {name: graph.assets[name].document for name in dag.input_assets})
        self._changed = [source for source in dag.asset_inputs if source.matcher and source.digest not in then.digests]
        self._moved = [source for source in dag.asset_inputs if has_moved(source.asset, now, then)]
        if not then.has_past:
            self._moved += [source for source in dag.inputs.values() if source not in dag.asset_inputs]
        self._earlier = [source for stored in then.inputs.items() if (source := former_input(*stored))]
        for source in self._earlier:
            source.period = graph.period_of(source.asset) if source.asset in graph.assets else None

    def reads_more(self, key: str) -> bool:
        if not (self._moved or self._changed):
            return False
        try:
            self._dag.keys.check(key)
        except InvalidValue:
            return False  # the Dag has no such partition now
        if any(source.may_have_members(key) for source in self._moved):
            return True
        return any(
            reads_other_members(key, source, [other for other in self._earlier if other.asset == source.asset])
            for source in self._changed
        )
