"""What periods cost in CPU time: the short form beside a mapper, and a calendar of holidays beside a plain day."""

import gc
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

from bench import report, workload
from partwise import Asset, HourWindow, PartitionedAssetTimetable, Period, RollupMapper, StartOfHourMapper, asset
from partwise.operations import queries
from partwise.testing import Simulation

SAMPLES = 5
ZONE = "America/New_York"
DAYS = [date(2016, 1, 1) + timedelta(days=number) for number in range(3_653)]
HOLIDAYS = [day for day in DAYS if day.day == 15]

Arguments = dict[str, Any]  # of a Dag that reads the asset `source`


def with_mapper() -> Arguments:
    by_hour = RollupMapper(upstream_mapper=StartOfHourMapper(), window=HourWindow())
    return {"schedule": PartitionedAssetTimetable(assets=Asset("source"), default_partition_mapper=by_hour)}


def short_form() -> Arguments:
    return {"period": "hour", "schedule": Asset("source", period="1m")}


def plain_day() -> Period:
    return Period("day", timezone=ZONE)


def business_day() -> Period:
    return Period("0 0 * * MON-FRI", timezone=ZONE, skip=HOLIDAYS)


def of_hours(period: Callable[[], Period]) -> Arguments:
    return {"period": period(), "schedule": Asset("source", period=Period("hour", timezone=ZONE))}


def of_days(period: Callable[[], Period]) -> Arguments:
    return {"period": period(), "schedule": Asset("source", period=period())}


def minutes(count: int) -> list[str]:
    return workload.Hours().unfinished(count)


def shuffled_minutes(count: int) -> list[str]:
    return random.Random(0).sample(minutes(count), count)


def business_times(hours: Sequence[int]) -> list[str]:
    """Keys in the days that both calendars have, so that both do the same work."""
    days = (day for day in DAYS if day.weekday() < 5 and day not in HOLIDAYS)
    return [f"{day}T{hour:02}:00:00" for day in days for hour in hours]


class Case(NamedTuple):
    title: str
    sides: tuple[Callable[[], Arguments], Callable[[], Arguments]]  # what is measured, and what it is held against
    keys: Callable[[], list[str]]
    in_each_request: int
    goal: float | None


_FORMS = (short_form, with_mapper)
CASES = [
    Case("Short form to mapper: 1,000 events in each request", _FORMS, partial(minutes, 30_000), 1_000, 1),
    Case("The same, in random order", _FORMS, partial(shuffled_minutes, 20_000), 1_000, 1),
    Case("The same, one in each request", _FORMS, partial(minutes, 2_000), 1, 1),
    Case("Mapper to mapper, to show the noise", (with_mapper, with_mapper), partial(minutes, 30_000), 1_000, None),
    Case(
        "Cron with holidays to a plain day: hours into days",
        (partial(of_hours, business_day), partial(of_hours, plain_day)),
        partial(business_times, range(23)),
        1_000,
        2,
    ),
    Case(
        "The same, days into days: each event queues a run",
        (partial(of_days, business_day), partial(of_days, plain_day)),
        partial(business_times, [0]),
        100,
        2,
    ),
]


class Intake(Simulation):
    """One Dag on an in-memory ledger, and the CPU time of its deploy and its events. It starts no run."""

    def __init__(self, arguments: Callable[[], Arguments]) -> None:
        super().__init__(now="2026-01-05T00:00Z")
        began = time.process_time()
        self.deploy(asset(name="reader", **arguments())(lambda: None))
        self.seconds = time.process_time() - began

    def take(self, requests: Sequence[Sequence[str]]) -> None:
        bodies = [[{"asset": "source", "key": key} for key in keys] for keys in requests]
        gc.collect()  # so that neither side pays for the other's garbage
        began = time.process_time()
        receipts = list(map(self._operations.emit, bodies))
        self.seconds += time.process_time() - began
        assert not any(receipt.warnings for receipt in receipts), receipts

    def partitions_by_state(self) -> object:
        return self._operations.call(queries.GetStatus())["dags"][0]["partitions"]


def in_pieces(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def sample(case: Case) -> list[float]:
    """CPU seconds for an event on each side. The sides take turns, and swap places after each."""
    with Intake(lambda: {"period": "6h", "schedule": Asset("source", period="3h")}) as first_use:
        first_use.take([["2000-01-01T00:00", "2000-01-01T03:00"]])  # pays for imports and compiled statements
    keys = case.keys()
    gc.freeze()  # keeps the collection before each turn short
    turns = in_pieces(in_pieces(keys, case.in_each_request), max(1, 100 // case.in_each_request))
    with Intake(case.sides[0]) as measured, Intake(case.sides[1]) as other:
        for number, requests in enumerate(turns):
            for side in (other, measured) if number % 2 else (measured, other):
                side.take(requests)
        assert measured.partitions_by_state() == other.partitions_by_state(), "the two sides did different work"
        return [measured.seconds / len(keys), other.seconds / len(keys)]


def row(case: Case, samples: Sequence[Sequence[float]]) -> list[str]:
    ratios = sorted(measured / other for measured, other in samples)
    missed = ", not met" if case.goal and round(ratios[len(ratios) // 2], 2) > case.goal else ""
    times = [report.spread(side, 1e6, "µs") for side in zip(*samples, strict=True)]
    ratio = " ".join(report.spread(ratios, 1, "").split())
    return [case.title, *times, ratio + missed, f"at most {case.goal}" if case.goal else ""]


def table() -> list[list[str]]:
    """Each sample has a process of its own, so that it finds no period already worked out."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [row(case, list(pool.map(sample, [case] * SAMPLES))) for case in CASES]
    return [["CPU time for an event", "Measured", "Held against", "Ratio", "Goal"], *rows]
