"""Starts a Dag's clock, and does what is due at each of its ticks."""

from partwise import limits
from partwise.catalog.cron_schedule import CronSpec
from partwise.catalog.inputs.past import Neighbour
from partwise.catalog.specs import Clock, DagSpec
from partwise.engine.feeds.stored_rows import row_of
from partwise.engine.partitions.opening import open_partition, recount_if_inputs_changed
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply
from partwise.engine.runs.results import queue_keyless_run
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState
from partwise.partitions.instants import ALWAYS
from partwise.planning.happenings import InputsChanged, Ticked
from partwise.planning.states import Priority, RunCause


def start_clock(tx: Transaction, dag: DagSpec, state: DagState, *, is_new: bool, since: int | None = None) -> None:
    """Set the Dag's clock going from now. Its ticks may begin as if it were the earlier time `since`."""
    state.clock_since = tx.now
    state.tick_at = None
    if dag.clock:
        catch_up = is_new and dag.catchup
        state.tick_at = dag.clock.first_tick(since or tx.now, dag.start_date, catch_up=catch_up, is_new=is_new)
    elif dag.opens_by_clock:
        state.clock_since = max(tx.now, dag.start_date or ALWAYS)
        state.tick_at = ALWAYS


def set_dag_timer(tx: Transaction, state: DagState) -> None:
    """Set when a Dag next needs the scheduler.

    Unfinished work is due now, which is behind the Dags that have been waiting for their turn.
    """
    busy = (
        state.replay
        or state.owed_ticks
        or has_work_without_definition(tx, state)
        or state.catching_up
        or state.outdating_after is not None
        or any(applied.is_ahead_of_partitions for applied in state.watermarks.values())
    )
    rerun_at = state.next_rerun.at if state.next_rerun else None
    timers = [max(at, tx.now) for at in (state.tick_at, state.retry_at, rerun_at) if at is not None]
    state.due_at = tx.now if busy else min(timers, default=None)
    tx.ledger.dag_states.save(state)


def has_work_without_definition(tx: Transaction, state: DagState) -> bool:
    """Tell whether a Dag has unfinished work that goes on even if it is removed, or cannot be loaded."""
    has_backlog = any(owner.dag_id == state.id for owner in tx.ledger.backlog_owners())
    return bool(state.renaming or state.unmarked or has_backlog)


def step_clock(tx: Transaction, dag: DagSpec, state: DagState) -> None:
    if not tx.timekeeping.fires:
        return
    if state.owed_ticks:
        owed, *later = state.owed_ticks
        following = _run_ticks(tx, dag, CronSpec(owed.schedule), owed.first, owed.last)
        unfinished = [owed._replace(first=following)] if following is not None and following <= owed.last else []
        state.owed_ticks = unfinished + later or None
    elif state.tick_at is not None and state.tick_at <= tx.now:
        first = state.tick_at
        state.tick_at = (
            _run_ticks(tx, dag, dag.clock, first, tx.now) if dag.clock else _open_windows(tx, dag, state, first)
        )


def _run_ticks(tx: Transaction, dag: DagSpec, clock: Clock, first: int, last: int) -> int | None:
    """Run a step's worth of the ticks from `first` through `last`. Returns the next one, unless the Dag has ended."""
    if not (clock.has_partitions or dag.catchup):
        first = clock.latest_tick(last)  # with no partitions there is no hole to fill
    dag_id = tx.registry.dag_ids[dag.name]
    done = 0
    for tick in clock.ticks_from(first):
        if tick > last or done >= limits.PARTITIONS_IN_A_STEP:
            return tick
        if dag.end_date is not None and clock.date_of(tick) > dag.end_date:
            break
        done += 1
        if clock.has_partitions:
            partitions = partitions_at(tx, dag, clock, tick)
            done += len(partitions) - 1
            for partition in partitions:
                apply(partition, Ticked())
        elif dag.covers(tick) and (dag.catchup or Priority.LIVE not in tx.ledger.runs.priorities_queued(dag_id)):
            queue_keyless_run(tx, dag_id, RunCause.SCHEDULE, tick)
    return None


def partitions_at(tx: Transaction, dag: DagSpec, clock: Clock, tick: int) -> list[Partition]:
    """Open the partitions that a tick runs."""
    keys, dating = clock.partitions_of(tick)
    partitions = [Partition.of(tx, dag, key) for key in keys]
    for partition in partitions:
        if not partition.is_open:
            partition.row.set_dating(dating)
        open_partition(partition)
        if dag.runs_in_order:
            recount_if_inputs_changed(partition)
    return partitions


def _open_windows(tx: Transaction, dag: DagSpec, state: DagState, first: int) -> int | None:
    """Open a step's worth of the windows that have begun. Returns the start of the next, unless the Dag has ended."""
    since = state.clock_since or tx.now
    opened = 0
    last = None
    for start, keys in tx.registry.graph.keys_by_clock(dag, max(since, first), tx.now):
        if start < first:
            continue
        if start > tx.now or (opened >= limits.PARTITIONS_IN_A_STEP and start != last):
            return start
        tx.ledger.partitions.preload_keys(state.id, keys)
        for partition in (Partition.of(tx, dag, key) for key in keys):
            if dag.end_date is not None and (partition.row.date or start) > dag.end_date:
                return None
            if not (partition.is_open or (dag.keys.text_period and row_of(tx, dag, Neighbour(partition.key, start)))):
                # As if opened on time, so that a deadline that passed during an outage is not put off.
                partition.row.opened_at = partition.inputs.opened_at = min(tx.now, max(start, since))
                apply(open_partition(partition), InputsChanged())
        opened = opened + len(keys)
        last = start
    return None
