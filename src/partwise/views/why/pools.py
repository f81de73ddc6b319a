"""What to say of a run that waits for a pool."""

from partwise.engine.pools import pool_of
from partwise.engine.transaction import Transaction
from partwise.ledger.attempts import Attempt
from partwise.ledger.runs import Run
from partwise.partitions.instants import NEVER

_HOLDERS_NAMED = 8


def pool_waits(tx: Transaction, run: Run) -> str | None:
    """The pools that a run waits for, and who is in them. None if it waits for none."""
    attempts = tx.ledger.attempts.of_run(run.id)
    shares = [run.pool] if run.parked else [each.pool for each in attempts if each.due_at == NEVER]
    return "; ".join(_describe(tx, share) for share in dict.fromkeys(filter(None, shares))) or None


def _describe(tx: Transaction, share: str) -> str:
    name, is_shared_out, value = share.partition("|")
    slots = pool.slots if (pool := pool_of(tx, share)) else 0
    holders = tx.ledger.attempts.holding(share, _HOLDERS_NAMED + 1)
    named = ", ".join(_holder(tx, each) for each in holders[:_HOLDERS_NAMED]) + ", …" * (len(holders) > _HOLDERS_NAMED)
    size = f"{slots:,} slot{'' if slots == 1 else 's'}{f' for {value!r}' if is_shared_out else ''}"
    return f"the pool {name!r} ({size}), which has {named or 'others in line'}"


def _holder(tx: Transaction, attempt: Attempt) -> str:
    run = tx.ledger.runs[attempt.run_id]
    return f"{' '.join(filter(None, [tx.registry.dag_names[run.dag_id], run.key]))} ({attempt.task}, run {run.id})"
