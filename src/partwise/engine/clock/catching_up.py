"""Runs what a deploy has brought inside the dates of a Dag with `catchup`, a step at a time."""

from partwise import limits
from partwise.catalog.documents import Document
from partwise.catalog.specs import Clock, DagSpec
from partwise.engine.clock.ticks import partitions_at
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.results import queue_keyless_run
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState, NewDates
from partwise.partitions import spans
from partwise.partitions.instants import ALWAYS, NEVER
from partwise.partitions.spans import Span
from partwise.planning.happenings import DatesWidened, Ticked
from partwise.planning.states import RunCause, State


def note_wider_dates(tx: Transaction, dag: DagSpec, state: DagState, old: Document) -> None:
    """Note the time that a Dag's `start_date` and `end_date` now hold, and did not before. Its clock must be set."""
    gained = spans.subtract([_dates_of(dag.document)], *_dates_of(old)) if dag.catchup else []
    if gained and dag.clock and not dag.clock.has_partitions and (ran := tx.ledger.runs.scheduled_between(state.id)):
        gained = spans.subtract(gained, *ran)  # such runs have no partition to say that they are done
    for start, end in gained:
        at: int | None = start
        if dag.clock:  # with no `start_date` there is no first tick to go back to
            at = None if start == ALWAYS else dag.clock.first_tick(tx.now, start, catch_up=True, is_new=True)
        if at is not None and (dag.clock or dag.maps_keys):
            new = NewDates(at, 0, end, min(tx.now + 1, state.tick_at or NEVER))
            state.catching_up = [*(state.catching_up or ()), new]


def step_catching_up(tx: Transaction, dag: DagSpec, state: DagState) -> None:
    if state.catching_up and tx.timekeeping.fires:
        first, *later = state.catching_up
        rest = _tick(tx, dag, dag.clock, first) if dag.clock else _reopen(tx, state, first)
        state.catching_up = ([rest, *later] if rest else later) or None


def _dates_of(dag: Document) -> Span:
    return dag.get("start_date", ALWAYS), dag["end_date"] + 1 if "end_date" in dag else NEVER


def _reopen(tx: Transaction, state: DagState, dates: NewDates) -> NewDates | None:
    """Let some of the partitions that were skipped for their date wait again. Returns where to go on."""
    rows = tx.ledger.partitions.by_date(state.id, (dates.at, dates.after_id), dates.end, limits.PARTITIONS_IN_A_STEP)
    for row in rows:
        if row.life.state is State.SKIPPED and row.generation == state.generation:
            apply(Partition(tx, row), DatesWidened())
    if len(rows) < limits.PARTITIONS_IN_A_STEP:
        return None
    return dates._replace(at=rows[-1].date or 0, after_id=rows[-1].id)


def _tick(tx: Transaction, dag: DagSpec, clock: Clock, dates: NewDates) -> NewDates | None:
    """Run some of the ticks that have passed, for the partitions that have had no run. Returns where to go on."""
    done = 0
    for tick in clock.ticks_from(dates.at):
        if tick >= dates.end_of_ticks or clock.date_of(tick) >= dates.end:
            break
        if done >= limits.PARTITIONS_IN_A_STEP:
            return dates._replace(at=tick)
        done += _tick_once(tx, dag, clock, tick)
    return None


def _tick_once(tx: Transaction, dag: DagSpec, clock: Clock, tick: int) -> int:
    """Run one tick that a Dag has missed, and return how many partitions the tick has."""
    if not clock.has_partitions:
        if dag.covers(tick):
            queue_keyless_run(tx, tx.registry.dag_ids[dag.name], RunCause.SCHEDULE, tick)
        return 1
    partitions = partitions_at(tx, dag, clock, tick)
    for partition in partitions:
        if partition.life.state in (State.WAITING, State.SKIPPED):
            apply(partition, DatesWidened())
        if partition.life.state is State.WAITING:
            apply(partition, Ticked())
    return len(partitions)
