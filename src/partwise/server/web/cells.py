"""Partitions as small squares: a strip of the latest, and a calendar heat map."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from partwise.catalog.specs import DagSpec
from partwise.engine.transaction import Transaction
from partwise.ledger import partitions
from partwise.partitions import calendars
from partwise.partitions.calendars import Unit
from partwise.partitions.instants import ALWAYS, NEVER, from_wall
from partwise.partitions.zones import Zone, zone_of
from partwise.planning.states import Flag, State

# Worst first. A square that stands for several partitions shows the worst.
LOOKS: tuple[str, ...] = (
    *(State.FAILED, Flag.OVERDUE, State.WAITING, Flag.STALE, Flag.PARTIAL),
    *(State.RUNNING, State.QUEUED, State.CANCELLED, State.SKIPPED, State.SUCCESS),
)

_MOST_CELLS = 10_000
_MOST_SEGMENTS = 40
_SEGMENT_COLUMNS = 31


class Cell(NamedTuple):
    key: str
    look: str
    date: int | None
    zone: str | None
    others: int = 0


@dataclass
class HeatMap:
    zone: str
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]
    caption: str
    earlier: int | None  # an instant on the page before, if there is one
    later: int | None
    hidden_rows: int = 0


class _Page(NamedTuple):
    """A calendar's page: `rows` rows of one `row` each, cut into `columns` columns."""

    row: Unit
    rows: int
    column: Unit
    columns: list[str]
    row_format: str
    place: Callable[[datetime], int]


_MONTHS = [f"{datetime(2001, month, 1):%b}" for month in range(1, 13)]
_HOURS = _Page(calendars.DAY, 14, calendars.HOUR, [f"{h:02}" for h in range(24)], "%a %b %d", lambda at: at.hour)
_DAYS = _Page(calendars.MONTH, 13, calendars.DAY, [str(day) for day in range(1, 32)], "%b %Y", lambda at: at.day - 1)
_YEARS = _Page(calendars.YEAR, 10, calendars.MONTH, _MONTHS, "%Y", lambda at: at.month - 1)


def look_of(state: str, stale: bool, overdue: bool, partial: bool) -> str:
    if state == State.SUCCESS and (stale or partial):
        return Flag.STALE if stale else Flag.PARTIAL
    return Flag.OVERDUE if overdue else state


def recent_cells(tx: Transaction, dag_id: int, count: int) -> list[Cell]:
    cells = _by_date(tx, dag_id, ALWAYS, NEVER, count)
    return (cells or _cells(tx.ledger.partitions.cells_by_key(dag_id, count)))[::-1]


def heat_map(tx: Transaction, dag: DagSpec, through: int | None) -> HeatMap | None:
    """The page of the calendar that ends with the last partition up to `through`. None if the keys have no time."""
    dag_id = tx.registry.dag_ids[dag.name]
    sample = _by_date(tx, dag_id, ALWAYS, NEVER if through is None else through + 1, 1)
    if not sample or (last := sample[0].date) is None:
        return None
    zone, page = zone_of(sample[0].zone), _page_for(tx, dag, sample[0])
    segmented = bool(_segment(dag, sample[0]))
    unit, count = (page.column, _SEGMENT_COLUMNS) if segmented else (page.row, page.rows)
    end_wall = unit.shift(unit.floor(zone.wall(last)), 1)
    walls = [unit.shift(end_wall, number - count) for number in range(count)]
    start, end = zone.reaches(walls[0]), zone.reaches(end_wall)
    cells = _by_date(tx, dag_id, start, end, _MOST_CELLS)
    if len(cells) == _MOST_CELLS:  # too many for one page: show only the rows that are whole
        walls = [wall for wall in walls if zone.reaches(wall) > (cells[-1].date or 0)] or walls[-1:]
        start = zone.reaches(walls[0])
    columns, rows = _by_segment(dag, cells, zone, page, walls) if segmented else _by_calendar(cells, zone, page, walls)
    has_later = bool(_by_date(tx, dag_id, end, NEVER, 1))
    return HeatMap(
        zone.name,
        columns,
        rows[:_MOST_SEGMENTS],
        f"{from_wall(walls[0]):%Y-%m-%d} to {from_wall(end_wall - 1):%Y-%m-%d}",
        start - 1 if _by_date(tx, dag_id, ALWAYS, start, 1) else None,
        _page_after(tx, dag_id, end, end - start) if has_later else None,
        max(0, len(rows) - _MOST_SEGMENTS),
    )


def _page_after(tx: Transaction, dag_id: int, end: int, length: int) -> int:
    """An instant on the next page that has partitions. An empty page would lead back to this one."""
    while not _by_date(tx, dag_id, end, end + length, 1):
        length *= 2
    return end + length - 1


def _page_for(tx: Transaction, dag: DagSpec, cell: Cell) -> _Page:
    date = cell.date or 0
    spacing = list(islice(dag.keys_over(date, date + 1200 * calendars.DAY.length), 3))
    dating = tx.registry.graph.dating(dag, cell.key)
    if len(spacing) == 3:
        length = spacing[2][0] - spacing[1][0]
    else:
        length = dating.end - dating.start if dating else calendars.DAY.length
    return _HOURS if length < 22 * calendars.HOUR.length else _DAYS if length < 27 * calendars.DAY.length else _YEARS


def _by_calendar(
    cells: Sequence[Cell], zone: Zone, page: _Page, walls: list[int]
) -> tuple[list[str], list[tuple[str, list[Cell | None]]]]:
    buckets: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells:
        buckets[page.column.floor(zone.wall(cell.date or 0))].append(cell)
    grid: dict[int, list[Cell | None]] = {}
    for wall, bucket in buckets.items():
        grid.setdefault(page.row.floor(wall), [None] * len(page.columns))[page.place(from_wall(wall))] = _worst(bucket)
    shown = [wall for wall in walls if wall >= min(grid)]
    return page.columns, [(f"{from_wall(w):{page.row_format}}", grid.get(w, [None] * len(page.columns))) for w in shown]


def _by_segment(
    dag: DagSpec, cells: Sequence[Cell], zone: Zone, page: _Page, walls: list[int]
) -> tuple[list[str], list[tuple[str, list[Cell | None]]]]:
    buckets: dict[str, dict[int, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        buckets[_segment(dag, cell)][page.column.floor(zone.wall(cell.date or 0))].append(cell)
    rows = [(name, [_worst(row[wall]) if wall in row else None for wall in walls]) for name, row in buckets.items()]
    # With more segments than fit, those in trouble are the ones to keep.
    rows.sort(
        key=lambda row: (
            len(rows) > _MOST_SEGMENTS and min((LOOKS.index(c.look) for c in row[1] if c), default=0),
            row[0],
        )
    )
    return [page.columns[page.place(from_wall(wall))] for wall in walls], [row for row in rows if any(row[1])]


def _segment(dag: DagSpec, cell: Cell) -> str:
    """The key without its time."""
    time = dag.time_part(cell.date) if cell.date is not None else None
    return cell.key.replace(time, "").strip("|/:_-, ") if time and time in cell.key else ""


def _worst(bucket: list[Cell]) -> Cell:
    return min(bucket, key=lambda cell: LOOKS.index(cell.look))._replace(others=len(bucket) - 1)


def _by_date(tx: Transaction, dag_id: int, start: int, end: int, limit: int) -> list[Cell]:
    return _cells(tx.ledger.partitions.cells_by_date(dag_id, start, end, limit))


def _cells(rows: Sequence[partitions.Cell]) -> list[Cell]:
    return [
        Cell(key, look_of(state, stale, late, partial), date, zone)
        for key, state, stale, late, partial, date, zone in rows
    ]
