"""The limits on what users send, and the checks that hold them."""

import json
import re
from typing import Any

from partwise.errors import InvalidValue, shown

KEY_LENGTH = 250
EXTRA_BYTES = 64 * 1024
EXTRA_DEPTH = 32
REQUEST_EVENTS = 10_000
CHECKS = 1_000  # of one outlet, in one attempt
PROJECT_BYTES = 8 << 20  # of the files that `partwise deploy` sends
RUNS_IN_A_PLAN = 50_000  # after which a plan stops counting
REQUEST_BYTES = 16 * 1024 * 1024
WINDOW_MEMBERS = 1_000_000
DOWNSTREAM_KEYS = 1_000  # that one event feeds through a mapper, or in one step through a span
SPAN_PERIODS = 100_000
PERIODS_IN_A_UNIT = 10_000  # of a reader, in the unit of a `shift`
PERIOD_DAYS = 366  # the longest fixed length
ARRIVAL_OFFSET = 1_000
RERUN_TIMES = 100
LISTED_MISSING = 1_000
WATERMARK_LEAD_SECONDS = 600
LONG_GAP = 100  # empty partitions in a row, past which a watermark warns
LONGEST_GAP = 10_000  # and past which it opens none of them
DESCENDANTS_AT_ONCE = 1_000
PARTITIONS_IN_A_STEP = 500
# Work is counted in members that an event fills. Reading, deciding and writing a partition costs as much as several.
PARTITION_WORK = 15
WORK_AT_ONCE = 25_000  # that requests do in one transaction; the rest follows in steps
WORK_IN_A_STEP = 5_000
TASK_EVENTS_AT_ONCE = 2_000  # that one transaction stores; the rest follows in steps
TASK_EXTRA_AT_ONCE = 4 << 20  # the same, for the characters of their `extra`
REPLY_WARNINGS = 1_000
STORED_MISSING = 10_000  # for each input of a run; a task asks for the rest
PARTITIONS_WAIVED = 1_000  # by one form
PARTITIONS_COUNTED = 100_000  # by a dry run
RETRACTED_KEYS = 1_000
POLL_EVENTS = 500_000  # from one call of a watcher's function
CURSOR_BYTES = 1024 * 1024  # of a FunctionWatcher
SET_ASIDE_LISTED = 20
REASON_LENGTH = 2_000
UNKNOWN_DATASETS = 100  # that OpenLineage named, and the status lists
RUN_NOTICES = 100  # about runs that OpenLineage reported, which the status lists
REPORTED_RUN_DAYS = 7  # after its last OpenLineage event, for which a run is remembered
NOTICED_RUN_DAYS = 30  # the same, for one that has a notice
REPORTED_RUN_BYTES = 4 * 1024 * 1024
BATCH_PARTITIONS = 1_000
JOB_CALL_SECONDS = 900  # for starting a job, for one poll, or for cancelling it
WORKER_SILENCE_SECONDS = 5  # after which a worker that is stopped, or does not take its task, is replaced
OUTAGE_PATIENCE_SECONDS = 300  # of a task that reads its events
WRITER_WAIT_SECONDS = 5  # for another process to finish its transaction, or for the database to answer
FROZEN_WRITER_SECONDS = 8  # of silence in the middle of a transaction, after which PostgreSQL is told to end it
STALL_SECONDS = 10  # that the scheduler may spend on one pass before requests are refused
CONNECTIONS = 4_096
CLIENT_SILENCE_SECONDS = 20  # before its first request, or in the middle of one
SHORTEST_SECRET = 4
RETURN_VALUE_BYTES = 1024 * 1024
OUTPUT_BYTES = 32 * 1024 * 1024

# Lone surrogates are in the set because no database can store them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, ensure_ascii=False).encode


def check_text(value: object, field: str = "key", length: int = KEY_LENGTH) -> str:
    """Return a key, a name or an id, or raise if it is not one."""
    if not isinstance(value, str):
        raise InvalidValue(f"{field} must be a string, not {shown(value)}. Put it in quotes.", field=field)
    if len(value) > length:
        raise InvalidValue(f"{field} has {len(value):,} characters; the limit is {length:,}. Shorten it.", field=field)
    if not value or value.isspace():
        raise InvalidValue(f"{field} is blank. Give it a value.", field=field)
    if not value.isprintable() and (found := _CONTROL.search(value)):
        raise InvalidValue(f"{field} {shown(value)} holds the control character {found[0]!r}. Remove it.", field=field)
    return value


def check_label(value: object, field: str) -> str:
    """Return an id or a version as text. It may be given as a whole number."""
    return check_text(str(value) if type(value) is int else value, field)


def check_reason(reason: object) -> None:
    """Check an operator's reason, which may have several lines."""
    check_text(" ".join(reason.split()) if isinstance(reason, str) else reason, "reason", REASON_LENGTH)


def is_row_id(text: str) -> bool:
    """Tell whether the text is a number that the ledger's ids have room for."""
    return text.isascii() and text.isdigit() and len(text) <= 18


def encode_extra(extra: object, field: str = "extra") -> str:
    """Return `extra` as JSON text, or raise if it cannot be stored."""
    if not isinstance(extra, dict):
        raise InvalidValue(f'{field} must be an object such as {{"rows": 3}}, not {shown(extra)}.', field=field)
    if _deeper_than(extra, EXTRA_DEPTH):
        raise InvalidValue(f"{field} is nested more than {EXTRA_DEPTH} levels deep. Flatten it.", field=field)
    try:
        text = _encode(extra)
        size = len(text.encode())
    except (TypeError, ValueError) as error:
        raise InvalidValue(f"{field} must hold only JSON values: {error}.", field=field) from None
    if size > EXTRA_BYTES:
        raise InvalidValue(
            f"{field} takes {size:,} bytes; the limit is 64 KiB. Store the data elsewhere and send its location.",
            field=field,
        )
    return text


def _deeper_than(container: Any, levels: int) -> bool:
    if levels == 0:
        return True
    for value in container.values() if isinstance(container, dict) else container:
        if isinstance(value, (dict, list, tuple)) and _deeper_than(value, levels - 1):
            return True
    return False
