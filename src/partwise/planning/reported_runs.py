"""What the OpenLineage events of another system's run add up to, and whether its outputs count as data.

Airflow reports a task that was skipped exactly as one that succeeded. So a task's outputs count only once its state is
known: from a facet that its owner added, or from the last event of its Dag run.
"""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import TypedDict

from partwise.jsontext import Json
from partwise.partitions.instants import iso, parse_instant

FINAL_TASK_STATES = frozenset({"success", "skipped", "failed", "upstream_failed", "removed"})
_CHANGES_WITHOUT_DATA = frozenset({"DROP", "TRUNCATE", "ALTER"})


class Ending(StrEnum):
    COMPLETE = "complete"
    FAILED = "failed"


class Output(TypedDict):
    aliases: list[str]  # the URIs of its symlinks
    change: str | None  # its lifecycleStateChange


@dataclass(frozen=True)
class ReportedRun:
    """Holds what OpenLineage events have said of another system's run. A field that none has given is None."""

    id: str
    job: str
    own_dag: str | None = None  # the Dag, if Partwise itself reported the run
    started_at: int | None = None
    ended_at: int | None = None
    ending: str | None = None  # an `Ending`
    nominal_time: list[str | None] | None = None  # its start and its end, as they were written
    outputs: dict[str, Output] = field(default_factory=dict)  # by URI
    # From Airflow
    parent_id: str | None = None
    dag_run: str | None = None  # names a Dag run even after it is cleared, which gives it another id
    times_cleared: int | None = None
    partition_key: str | None = None
    task: str | None = None  # the name of its job, which is `dag_id.task_id`
    is_mapped: bool | None = None
    task_state: str | None = None  # one of `FINAL_TASK_STATES`
    task_states: dict[str, str | None] | None = None  # of a Dag run that has ended, by the name of each job
    # What Partwise has done
    was_counted: bool | None = None
    was_counted_without_time: bool | None = None

    @property
    def is_data(self) -> bool:
        return self.ending == Ending.COMPLETE and (self.task is None or self.task_state == "success")

    @property
    def lacks_task_state(self) -> bool:
        return self.ending == Ending.COMPLETE and self.task is not None and self.task_state is None

    @property
    def written(self) -> list[list[str]]:
        """Return the URIs of each output that got data: its own, and then its aliases."""
        return [
            [uri, *output["aliases"]]
            for uri, output in self.outputs.items()
            if output["change"] not in _CHANGES_WITHOUT_DATA
        ]


def add_event(run: ReportedRun, event: ReportedRun) -> ReportedRun:
    """Return a run with one more event. What the event gives replaces what was known, but a failure stands.

    A start after the run's end begins it anew, since some producers use one id for all their tries.
    """
    if event.started_at is not None and run.ended_at is not None and event.started_at > run.ended_at:
        return event
    given = {spec.name: value for spec in fields(event) if (value := getattr(event, spec.name)) is not None}
    given["outputs"] = run.outputs | {
        uri: _add_output(run.outputs.get(uri, output), output) for uri, output in event.outputs.items()
    }
    if run.ending == Ending.FAILED:
        given["ending"] = Ending.FAILED
    return replace(run, **given)


def _add_output(known: Output, output: Output) -> Output:
    return {"aliases": output["aliases"] or known["aliases"], "change": output["change"] or known["change"]}


def with_state_from(task: ReportedRun, dag_run: ReportedRun) -> ReportedRun:
    """Return an Airflow task with the state that its Dag run ended with, if that state is surely this try's."""
    # A Dag run lists one state for all the instances of a mapped task.
    if task.task is None or task.is_mapped or _was_cleared_since(task, dag_run):
        return task
    state = (dag_run.task_states or {}).get(task.task)
    return replace(task, task_state=state) if state in FINAL_TASK_STATES else task


def _was_cleared_since(task: ReportedRun, dag_run: ReportedRun) -> bool:
    return task.parent_id != dag_run.id and (task.times_cleared or 0) > (dag_run.times_cleared or 0)


def notice_for(run: ReportedRun) -> str | None:
    """Return what an operator should know about a run that wrote an asset, or None if all is as it seems."""
    if run.was_counted and run.ending == Ending.FAILED:
        return "It failed after its outputs were counted. If they are bad, retract them."
    if not run.lacks_task_state:
        return None
    if run.is_mapped:
        return "Not counted: this mapped task may have been skipped. Have Airflow send the facet airflowTaskState."
    return "Not counted until its Airflow Dag run ends and reports that the task succeeded."


def event_fields(run: ReportedRun) -> Json:
    """Return the fields, but for `asset`, of the event that each output of a run gives."""
    time = _time_fields(run)
    # An event that overtook the one with the run's time must not make that one a duplicate.
    suffix = ":timed" if time and run.was_counted_without_time else ""
    return {"id": f"openlineage:{run.id}{suffix}", "extra": {"job": run.job, "run": run.id}, **time}


def as_counted(run: ReportedRun) -> ReportedRun:
    is_without_time = run.was_counted_without_time or not _time_fields(run)
    return replace(run, was_counted=True, was_counted_without_time=is_without_time)


def _time_fields(run: ReportedRun) -> Json:
    if run.partition_key is not None:
        return {"key": run.partition_key}
    if run.nominal_time is None:
        return {}
    written_start, written_end = run.nominal_time
    start = parse_instant(written_start, "nominalStartTime")
    end = start if written_end is None else parse_instant(written_end, "nominalEndTime")
    return {"key": iso(start)} if end == start else {"start": iso(start), "end": iso(end)}
