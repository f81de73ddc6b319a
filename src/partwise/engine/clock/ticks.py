"""Starts a Dag's clock, and does what is due at each of its ticks."""

from partwise import limits
from partwise.catalog.cron_schedule import CronSpec
from partwise.catalog.specs import DagSpec
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply, open_partition
from partwise.engine.runs.dispatch import queue_keyless_run
from partwise.engine.transaction import Transaction
from partwise.ledger.dag_states import DagState
from partwise.partitions.instants import ALWAYS, DAY
from partwise.planning.happenings import InputsChanged, Ticked
from partwise.planning.states import Priority, RunCause

_FAR = 800 * DAY  # past the start of the next window of any length


def start_clock(tx: Transaction, dag: DagSpec, state: DagState, *, is_new: bool) -> None:
    """Set the Dag's clock going from now."""
    state.clock_since = state.tick_at = None
    if dag.cron:
        state.tick_at = _first_tick(tx.now, dag, dag.cron, is_new=is_new)
    elif dag.opens_by_clock:
        state.clock_since, state.tick_at = max(tx.now, dag.start_date or ALWAYS), ALWAYS


def set_dag_timer(tx: Transaction, state: DagState) -> None:
    """Unfinished work is due now, which is behind the Dags that have been waiting for their turn."""
    busy = state.replay or state.owed_ticks or any(each.needs_sweep for each in state.watermarks.values())
    state.due_at = tx.now if busy else None if state.tick_at is None else max(state.tick_at, tx.now)
    tx.ledger.dag_states.save(state)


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
            _run_ticks(tx, dag, dag.cron, first, tx.now) if dag.cron else _open_windows(tx, dag, state, first)
        )


def _first_tick(now: int, dag: DagSpec, spec: CronSpec, *, is_new: bool) -> int | None:
    if dag.start_date is not None and ((is_new and dag.catchup) or dag.start_date > now):
        return next(spec.cron.after(dag.start_date - 1), None)
    latest = next(spec.cron.before(now + 1), None) if is_new and spec.run_immediately is not False else None
    if latest is not None and (spec.run_immediately is True or now - latest <= spec.run_immediately):
        return latest
    return next(spec.cron.after(now), None)


def _run_ticks(tx: Transaction, dag: DagSpec, spec: CronSpec, first: int, last: int) -> int | None:
    """Run a step's worth of the ticks from `first` through `last`. Returns the next one, unless the Dag has ended."""
    if spec.format is None and not dag.catchup:
        first = next(spec.cron.before(last + 1))  # with no partitions there is no hole to fill
    dag_id = tx.registry.dag_ids[dag.name]
    for count, tick in enumerate(spec.cron.after(first - 1)):
        if tick > last or count == limits.PARTITIONS_IN_A_STEP:
            return tick
        if dag.end_date is not None and spec.cron.shift(tick, spec.run_offset) > dag.end_date:
            break
        if spec.format:
            key, dating = spec.partition_of(tick)
            partition = Partition.of(tx, dag, key)
            if not partition.is_open:
                partition.set_dating(dating)
            apply(open_partition(partition), Ticked())
        elif dag.covers(tick) and (dag.catchup or Priority.LIVE not in tx.ledger.runs.priorities_queued(dag_id)):
            queue_keyless_run(tx, dag_id, RunCause.SCHEDULE, tick)
    return None


def _open_windows(tx: Transaction, dag: DagSpec, state: DagState, first: int) -> int | None:
    """Open a step's worth of the windows that have begun. Returns the start of the next, unless the Dag has ended."""
    since, opened, last = state.clock_since or tx.now, 0, None
    for start, keys in dag.keys_over(max(since, first), max(since, tx.now) + _FAR):
        if start < first:
            continue
        if start > tx.now or (opened >= limits.PARTITIONS_IN_A_STEP and start != last):
            return start
        tx.ledger.partitions.preload_keys(state.id, keys)
        for partition in (Partition.of(tx, dag, key) for key in keys):
            if dag.end_date is not None and (partition.row.date or start) > dag.end_date:
                return None
            if not partition.is_open:
                # As if opened on time, so that a deadline that passed during an outage is not put off.
                partition.row.opened_at = partition.inputs.opened_at = min(tx.now, max(start, since))
                apply(open_partition(partition), InputsChanged())
        opened, last = opened + len(keys), start
    return None
