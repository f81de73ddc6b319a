"""Notes what someone should be told, in the transaction in which it happens. `alerts` does the telling."""

from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import FAILED, SUCCESS, Partition, Run

OVERDUE, RECOVERED = "overdue", "recovered"
STILL_OVERDUE = (
    "still_overdue"  # the next partition of an outage that has been told; no reason for a message of its own
)


def note_overdue(work: Work, partition: Partition, *, has_data: bool) -> None:
    before = {"dag_id": partition.dag_id, "end_at": partition.start_at}
    goes_on = (
        not has_data and partition.start_at is not None and work.partitions.select(queries.OVERDUE_ENDING_AT, **before)
    )
    partition.alerted = True
    _note(work, STILL_OVERDUE if goes_on else OVERDUE, partition.dag_id, partition.key, None)


def note_run_end(work: Work, run: Run, partition: Partition | None) -> None:
    if run.state == FAILED:
        _note(work, FAILED, run.dag_id, run.key, run.id)
    elif run.state == SUCCESS and partition and partition.alerted:
        _note(work, RECOVERED, run.dag_id, run.key, run.id)
    if partition and run.state in (FAILED, SUCCESS):
        partition.alerted = run.state == FAILED


def _note(work: Work, kind: str, dag_id: int, key: str | None, run_id: int | None) -> None:
    work.new_rows(schema.outbox).append((work.next_id("other"), work.now, kind, dag_id, key, run_id))
