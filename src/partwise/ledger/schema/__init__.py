"""The tables, in a module for each subject.

Times are microseconds since 1970, and JSON is text. Ids come from `counters`, not from the database.
"""

from partwise.ledger.schema import access, definitions, events, incidents, integrations, partitions, runs
from partwise.ledger.schema.columns import Number, id_column, metadata, required, table, zero_by_default

__all__ = [
    "REVISION",
    "access",
    "counters",
    "definitions",
    "events",
    "incidents",
    "integrations",
    "metadata",
    "partitions",
    "runs",
]

# The newest migration. A test holds that migrating gives exactly these tables.
REVISION = "0027"

counters = table(
    "counters",
    id_column(),
    *(
        required(name, Number)
        for name in ("changes", "catalog", "revocations", "event", "partition", "run", "start", "attempt", "other")
    ),
    required("clock", Number),
    zero_by_default("report_runs_until"),
    zero_by_default("stopping"),
    zero_by_default("realm"),
    zero_by_default("unscrubbed"),
    zero_by_default("backlog"),
)
