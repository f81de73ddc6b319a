"""Dags: tasks and a schedule."""

import functools
import inspect
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any, overload

from partwise import limits
from partwise.authoring.assets import AssetCondition, as_condition
from partwise.authoring.collecting import announce
from partwise.authoring.identifiers import check_identifier
from partwise.authoring.tasks import TaskGraph
from partwise.authoring.timetables import BaseTimetable, CronPartitionTimetable, PartitionedAssetTimetable
from partwise.errors import InvalidType, InvalidValue, refuse_unsupported, shown
from partwise.partitions.cron import Cron
from partwise.partitions.instants import parse_instant
from partwise.partitions.zones import zone_of

Schedule = BaseTimetable | AssetCondition | Collection[AssetCondition] | str | None

DAG_OPTIONS = [
    "schedule",
    "start_date",
    "end_date",
    "catchup",
    "max_active_runs",
    "tags",
    "description",
    "default_args",
]
_DEFAULT_ARGS = ["retries", "retry_delay", "execution_timeout", "start_date", "end_date"]


class DAG(TaskGraph):
    """Tasks and a schedule. Tasks that are called inside `with DAG(...)` belong to it."""

    def __init__(
        self,
        dag_id: str,
        *,
        schedule: Schedule = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        catchup: bool = False,
        max_active_runs: int = 16,
        tags: Collection[str] | None = None,
        description: str | None = None,
        default_args: dict[str, Any] | None = None,
        **unsupported: object,
    ) -> None:
        refuse_unsupported("A Dag", unsupported, DAG_OPTIONS)
        self.dag_id = check_identifier(dag_id, "dag_id")
        super().__init__(default_args or {})
        refuse_unsupported("default_args", [n for n in self.default_args if n not in _DEFAULT_ARGS], _DEFAULT_ARGS)
        self.start_date = _aware(start_date or self.default_args.get("start_date"), "start_date")
        self.end_date = _aware(end_date or self.default_args.get("end_date"), "end_date")
        if self.start_date and self.end_date and self.end_date < self.start_date:
            raise InvalidValue(f"end_date {self.end_date} is before start_date {self.start_date}. Swap them.")
        self.schedule = self._checked_schedule(schedule)
        if not isinstance(catchup, bool):
            raise InvalidType(f"catchup must be True or False, not {shown(catchup)}.")
        self.catchup = catchup
        if type(max_active_runs) is not int or max_active_runs < 1:
            raise InvalidValue(f"max_active_runs must be 1 or more, not {shown(max_active_runs)}.")
        self.max_active_runs = max_active_runs
        if isinstance(tags, str):
            raise InvalidType(f"tags takes a list. Write tags=[{tags!r}].")
        self.tags = sorted({limits.check_text(tag, "A tag") for tag in tags or ()})
        if description is not None and not isinstance(description, str):
            raise InvalidType(f"description must be a string, not {shown(description)}.")
        self.description = description
        self.line = _line_in_definitions()
        announce(self)

    def _checked_schedule(self, schedule: object) -> BaseTimetable | AssetCondition | Cron | None:
        if schedule is None or isinstance(schedule, (CronPartitionTimetable, PartitionedAssetTimetable)):
            return schedule
        if isinstance(schedule, BaseTimetable) and schedule.partitioned_at_runtime:
            return schedule
        if isinstance(schedule, str):
            return Cron(schedule, zone_of(self.start_date.tzinfo if self.start_date else UTC, "start_date's zone"))
        if isinstance(schedule, (AssetCondition, list, tuple, set)):
            return as_condition(schedule, "schedule")
        raise InvalidType(
            f"schedule={shown(schedule)} is not supported. Give None, a cron string, assets, PartitionAtRuntime(), "
            "CronPartitionTimetable(...) or PartitionedAssetTimetable(...)."
        )

    def __repr__(self) -> str:
        return f"DAG({self.dag_id!r})"


@overload
def dag(dag_id: Callable[..., Any], /) -> Callable[..., DAG]: ...
@overload
def dag(dag_id: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., DAG]]: ...
def dag(dag_id: Any = None, **options: Any) -> Any:
    """Turn a function that calls tasks into one that builds a Dag. Takes the arguments of `DAG`."""
    refuse_unsupported("A Dag", [name for name in options if name not in DAG_OPTIONS], DAG_OPTIONS)

    def decorate(function: Callable[..., Any]) -> Callable[..., DAG]:
        @functools.wraps(function)
        def build(*arguments: Any, **keywords: Any) -> DAG:
            name = function.__name__ if dag_id is None or callable(dag_id) else dag_id
            with DAG(name, **options) as built:
                function(*arguments, **keywords)
            return built

        return build

    return decorate(dag_id) if callable(dag_id) else decorate


def _aware(moment: object, argument: str) -> datetime | None:
    if moment is None:
        return None
    if not isinstance(moment, datetime):
        raise InvalidType(f"{argument} must be a datetime, not {shown(moment)}.")
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    parse_instant(aware, argument)
    return aware


def _line_in_definitions() -> int | None:
    """The line of the module that is being run, which an error found at deploy time points to."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_lineno if frame else None
