"""Counts what a backfill would run, for its preview.

`sort_out` alone says which partitions run. A long range is halved until each part is short enough to walk through, or
is *even*: nothing in it is open, and nothing tells one of its periods from another. The first and the last period of
such a part are sorted out, and stand for those between them.
"""

from typing import NamedTuple

from partwise import limits
from partwise.catalog.specs import DagSpec
from partwise.engine.actions.backfill_selection import sort_out
from partwise.engine.actions.backfill_targets import MEANS_UNOPENED, has_keys_by_time, next_targets
from partwise.engine.actions.dry_runs import Affected, Downstream
from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.ledger.backfills import Selection
from partwise.partitions.calendars import Calendar
from partwise.planning.readiness import fare_alike

_MOST_PREVIEWED = 2_000_000
# In periods. The upper limit has a range of millennia refused before all its periods are counted.
_FEWEST_LEAPT = 64
_MOST_LEAPT = 100_000


class Preview(NamedTuple):
    total: int
    not_ready: int
    first_keys: list[str]
    affected: Affected


def preview_backfill(tx: Transaction, dag_name: str, selection: Selection) -> Preview:
    dag = tx.registry.graph.dag(dag_name)
    tally = _Tally(tx, dag, selection)
    calendar = dag.keys.regular_calendar if selection.which in MEANS_UNOPENED and not dag.runs_users_code else None
    start = selection.start
    end = selection.end
    if calendar and start is not None and end is not None and has_keys_by_time(dag, start, end):
        tally.count_part(calendar, start, end)
    else:
        tally.walk(selection)
    return tally.preview()


class _Tally:
    """The counts so far. Partitions are added in the order in which the backfill would take them."""

    def __init__(self, tx: Transaction, dag: DagSpec, selection: Selection) -> None:
        self._tx = tx
        self._dag = dag
        self._selection = selection
        self._keys: list[str] = []
        self._in_line: set[str] = set()
        self._total = 0
        self._not_ready = 0
        self._seen = 0
        self._downstream = Downstream(tx)

    def preview(self) -> Preview:
        return Preview(self._total, self._not_ready, self._keys, self._downstream.count())

    def walk(self, selection: Selection) -> None:
        """Add each partition of a selection."""
        partitions, cursor = next_targets(self._tx, self._dag, selection, None)
        self._add(partitions)
        while cursor is not None:
            partitions, cursor = next_targets(self._tx, self._dag, selection, cursor)
            self._add(partitions)

    def count_part(self, calendar: Calendar, start: int, end: int) -> None:
        """Add the partitions whose date is in `[start, end)`."""
        length = (end - start) // calendar.usual_length
        if length < _FEWEST_LEAPT:
            self._walk_between(start, end)
        elif length > _MOST_LEAPT or not self._leap(calendar, start, end):
            middle = (start + end) // 2
            halves = [(start, middle), (middle, end)]
            for half in reversed(halves) if self._selection.newest_first else halves:
                self.count_part(calendar, *half)

    def _walk_between(self, start: int, end: int) -> None:
        if has_keys_by_time(self._dag, start, end):
            self.walk(self._selection._replace(start=start, end=end))

    def _leap(self, calendar: Calendar, start: int, end: int) -> bool:
        """Add the partitions of a part without making each. Return False, and add none, if that cannot be done."""
        first_date = calendar.first_starting_from(start)[0]
        last_date = calendar.last_starting_before(end)[0]
        if first_date >= last_date or calendar.zone.repeats(first_date) or calendar.zone.repeats(last_date):
            return False  # where the clock repeats, keys do not sort by time
        first = self._partitions_at(first_date)
        last = self._partitions_at(last_date)
        if not first or len(first) != len(last) or not all(map(self._is_even, first, last)):
            return False
        wanted, lacking = sort_out(first, self._selection, set())
        if wanted and (len(self._keys) < limits.LISTED_MISSING or self._downstream.needs_each(self._dag)):
            return False
        between = calendar.count_starting_in(first_date + 1, last_date)
        self._add(first + last)
        self._downstream.add_unopened(self._dag, between * len(wanted))
        self._add_counts(between * len(first), between * len(wanted), between * lacking)
        return True

    def _is_even(self, first: Partition, last: Partition) -> bool:
        """Tell whether all the partitions from one to another of the same value are sorted out as these two are."""
        selection = self._selection
        if self._tx.ledger.partitions.by_key_range(first.row.dag_id, first.key, last.key, limit=1):
            return False
        heeds_inputs = self._dag.maps_keys and not (selection.force or selection.mark_success)
        if heeds_inputs and not fare_alike(first.inputs, last.inputs):
            return False
        # What else counts, such as whether a period has ended, changes at most once in the course of time.
        return len(sort_out([first, last], selection, set())[0]) != 1

    def _partitions_at(self, date: int) -> list[Partition]:
        if not has_keys_by_time(self._dag, date, date + 1):
            return []
        period = self._selection._replace(start=date, end=date + 1, newest_first=False)
        return next_targets(self._tx, self._dag, period, None)[0]

    def _add(self, partitions: list[Partition]) -> None:
        wanted, lacking = sort_out(partitions, self._selection, self._in_line)
        self._keys += [partition.key for partition in wanted[: limits.LISTED_MISSING - len(self._keys)]]
        self._downstream.add(wanted)
        self._downstream.follow()
        self._add_counts(len(partitions), len(wanted), lacking)

    def _add_counts(self, seen: int, wanted: int, lacking: int) -> None:
        self._seen += seen
        self._total += wanted
        self._not_ready += lacking
        if self._seen > _MOST_PREVIEWED:
            raise InvalidValue(f"The range has more than {_MOST_PREVIEWED:,} partitions. Narrow it.", field="first")
