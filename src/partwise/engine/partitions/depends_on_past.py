"""For a Dag with `depends_on_past`: tells a partition's successor that it has written, and how its run ended."""

from partwise.catalog.inputs import PAST
from partwise.catalog.specs import DagSpec
from partwise.engine.partitions.lookups import has_written, look_up, past_as_event, previous_row, row_of
from partwise.engine.partitions.opening import note_parents, open_partition, recount_if_inputs_changed, take_found
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import apply, facts_of
from partwise.errors import InvalidValue
from partwise.ledger.runs import Run
from partwise.planning import happenings as on
from partwise.planning.freshness import awaits_past
from partwise.planning.reasons import NoRun


def pass_on_success(partition: Partition, run: Run) -> None:
    """Give a success to the next partition, as its data. A correction flows on at once, without the delay of `on_late`.

    It is no news if its events have the same versions as before, or if the next partition is in the same run.
    """
    tx = partition.tx
    dag = partition.dag
    if dag is None or (successor := successor_of(partition)) is None:
        return
    tx.ledger.counters.event += 1  # the success has a number among the events, so that a later run comes after it
    if successor.is_open:
        is_news = not successor.is_current  # it has no version of what it read, and renewing gives it the new one
        is_news |= take_found(
            recount_if_inputs_changed(successor), dag.inputs[PAST], look_up(tx, dag, dag.inputs[PAST], successor.row)
        )
        if not is_news or successor.row.run_id == run.id:
            apply(successor, on.SameDataCame(tx.ledger.lineage.any_partial(successor.row.id)))
            return
        successor.show_present_counts()
        apply(successor, on.DataCame(run.priority))
        if successor.life.rerun_at is not None:
            apply(successor, on.Hurried())
    elif dag.asset_inputs and dag.covers(successor.row.date or 0):  # without inputs, a tick or an operator opens it
        apply(open_partition(successor), on.InputsChanged(priority=run.priority))


def pass_on_write(partition: Partition, run: Run) -> None:
    """Mark the successor stale, if it ran without this partition and this one writes before its first success.

    A successor that starts later is left to `tie_to_unfinished_past`, which learns of the write from `has_children`.
    """
    if partition.life.built_by is not None:
        return
    partition.tx.ledger.partitions.save(partition.row).has_children = True
    successor = successor_of(partition)
    if successor and successor.life.has_started and successor.row.run_id != run.id:
        apply(successor, on.MarkedStale(NoRun.PAST_WROTE))


def tie_to_unfinished_past(partition: Partition, dag: DagSpec) -> None:
    """Give a starting partition an edge from a past that has written and never succeeded, whose rows it can read."""
    tx = partition.tx
    previous = previous_row(tx, dag, partition.key)
    if previous and previous.life.built_by is None and has_written(tx, previous):
        note_parents(partition, dag.inputs[PAST], [past_as_event(tx, dag, partition.key, previous)])


def pass_on_failure(partition: Partition) -> None:
    """Withdraw the backfill's runs that wait in line behind a partition that has not succeeded, so that it ends."""
    successor = successor_of(partition)
    while successor and successor.life.deferred and awaits_past(successor.life, facts_of(successor)):
        apply(successor, on.PastGivenUp())
        successor = successor_of(successor)


def successor_of(partition: Partition) -> Partition | None:
    """Return the partition that depends on this one, open or not."""
    tx = partition.tx
    dag = partition.dag
    if dag is None or dag.past is None or partition.row.key is None:
        return None
    try:
        following = dag.past.following(partition.key)
    except InvalidValue:  # its key has no time
        return None
    row = row_of(tx, dag, following)
    return Partition(tx, row) if row else Partition.of(tx, dag, following.key)
