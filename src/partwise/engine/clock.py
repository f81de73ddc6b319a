"""What the clock starts: cron ticks, and the partitions of Dags that must notice a silent producer."""

from partwise.catalog.cron_schedule import CronSpec
from partwise.catalog.specs import DagSpec
from partwise.engine import turns
from partwise.engine.decisions import decide, latest_run, make_live, queue_keyless_run, queue_run
from partwise.engine.tally import Tally
from partwise.engine.watermarks import STEP
from partwise.engine.work import Work
from partwise.ledger.records import LIVE, QUEUED, RUNNING, SKIPPED, WAITING, DagState
from partwise.partitions.instants import ALWAYS, DAY

_FAR = 800 * DAY  # past the start of the next window of any length


def start(work: Work, dag: DagSpec, state: DagState, *, is_new: bool) -> None:
    """Set the Dag's clock going from now."""
    state.clock_since = state.tick_at = None
    if dag.cron:
        state.tick_at = _first_tick(work.now, dag, dag.cron, is_new=is_new)
    elif dag.opens_by_clock:
        state.clock_since, state.tick_at = max(work.now, dag.start_date or ALWAYS), ALWAYS


def _first_tick(now: int, dag: DagSpec, spec: CronSpec, *, is_new: bool) -> int | None:
    if dag.start_date is not None and ((is_new and dag.catchup) or dag.start_date > now):
        return next(spec.cron.after(dag.start_date - 1), None)
    latest = next(spec.cron.before(now + 1), None) if is_new and spec.run_immediately is not False else None
    if latest is not None and (spec.run_immediately is True or now - latest <= spec.run_immediately):
        return latest
    return next(spec.cron.after(now), None)


def step(work: Work, dag: DagSpec, state: DagState) -> None:
    if state.tick_at is None or state.tick_at > work.now or not work.timekeeping.fires:
        return
    if dag.cron:
        _tick(work, dag, dag.cron, state, state.tick_at)
    else:
        _open_windows(work, dag, state, state.tick_at)


def _tick(work: Work, dag: DagSpec, spec: CronSpec, state: DagState, first: int) -> None:
    if spec.format is None and not dag.catchup:
        first = next(spec.cron.before(work.now + 1))  # with no partitions there is no hole to fill
    state.tick_at = None
    for count, tick in enumerate(spec.cron.after(first - 1)):
        if tick > work.now or count == STEP:
            state.tick_at = tick
            return
        key, dating = spec.partition_of(tick) if spec.format else (None, None)
        date = dating.date if dating else tick
        if dag.end_date is not None and date > dag.end_date:
            return
        if key is not None and dating is not None:
            tally = Tally.of(work, dag, key)
            if not tally.is_open:
                tally.partition.date, tally.partition.start_at, tally.partition.end_at = dating[:3]
                tally.partition.zone = dating.zone.name
            _run_tick(tally.open(), wanted=dag.covers(date))
        elif dag.covers(date) and (dag.catchup or LIVE not in turns.priorities_queued(work, state.id)):
            queue_keyless_run(work, state.id, "schedule")


def _run_tick(tally: Tally, *, wanted: bool) -> None:
    """Two ticks can print one key, as when the clock goes back. The partition then runs again for the second."""
    partition = tally.partition
    if not wanted:
        partition.state = SKIPPED if partition.state == WAITING else partition.state
    elif partition.state == RUNNING:
        partition.rerun_at = tally.work.now
    elif partition.state == QUEUED:
        make_live(tally.work, latest_run(tally.work, partition))
    else:
        queue_run(tally.work, partition, "schedule")
    tally.store()


def _open_windows(work: Work, dag: DagSpec, state: DagState, first: int) -> None:
    since, opened, last = state.clock_since or work.now, 0, None
    state.tick_at = None
    for start, keys in dag.keys_over(max(since, first), max(since, work.now) + _FAR):
        if start < first:
            continue
        if start > work.now or (opened >= STEP and start != last):
            state.tick_at = start
            return
        work.preload_partitions(state.id, keys)
        for tally in (Tally.of(work, dag, key) for key in keys):
            if dag.end_date is not None and (tally.partition.date or start) > dag.end_date:
                return
            if not tally.is_open:
                # As if opened on time, so that a deadline that passed during an outage is not put off.
                tally.open().partition.opened_at = min(work.now, max(start, since))
                decide(tally)
        opened, last = opened + len(keys), start
