"""Reads, from one OpenLineage event, the few things that Partwise needs to know about its run."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from partwise.catalog.datasets import PRODUCER, Dataset, comparable
from partwise.errors import InvalidValue, printable
from partwise.jsontext import digest
from partwise.limits import check_text
from partwise.partitions.instants import parse_instant
from partwise.planning.reported_runs import FINAL_TASK_STATES, Ending, Output, ReportedRun

_ENDINGS = {"COMPLETE": Ending.COMPLETE, "FAIL": Ending.FAILED, "ABORT": Ending.FAILED}


class _Standard(BaseModel):
    """A part whose fields are written in camel case. Airflow's own records are not."""

    model_config = ConfigDict(alias_generator=to_camel)


class _Named(_Standard):
    namespace: str
    name: str

    @property
    def uri(self) -> str:
        return comparable(Dataset(self.namespace, self.name).uri)


class _Symlinks(_Standard):
    identifiers: list[_Named] | None = None


class _Lifecycle(_Standard):
    lifecycle_state_change: str | None = None


class _OutputFacets(_Standard):
    symlinks: _Symlinks | None = None
    lifecycle_state_change: _Lifecycle | None = None


class _Output(_Named):
    facets: _OutputFacets | None = None


class _JobType(_Standard):
    integration: str | None = None
    job_type: str | None = None


class _JobFacets(_Standard):
    job_type: _JobType | None = None


class _Job(_Named):
    facets: _JobFacets | None = None


class _RunId(_Standard):
    run_id: Annotated[str, Field(min_length=1, max_length=200)]


class _Parent(_Standard):
    run: _RunId | None = None


class _NominalTime(_Standard):
    nominal_start_time: str
    nominal_end_time: str | None = None


class _AirflowDagRun(BaseModel):
    dag_id: str | None = None
    run_id: str | None = None
    clear_number: int | None = None
    partition_key: str | None = None


class _AirflowTaskInstance(BaseModel):
    map_index: int | None = None


class _Airflow(_Standard):
    dag_run: _AirflowDagRun | None = None
    task_instance: _AirflowTaskInstance | None = None


class _AirflowState(_Standard):
    tasks_state: dict[str, str | None] | None = None


class _AirflowTaskState(_Standard):
    state: str


class _RunFacets(_Standard):
    nominal_time: _NominalTime | None = None
    parent: _Parent | None = None
    airflow: _Airflow | None = None  # of a task
    airflow_task_state: _AirflowTaskState | None = None  # the one that our docs ask for
    airflow_dag_run: _Airflow | None = None
    airflow_state: _AirflowState | None = None  # of a Dag run that has ended


class _Run(_RunId):
    facets: _RunFacets | None = None


class _RunEvent(_Standard):
    event_type: str | None = None
    event_time: Any
    producer: str = ""
    run: _Run
    job: _Job
    outputs: list[_Output] | None = None


def read_event(fields: object) -> ReportedRun | None:
    """Return what an event says about its run, or None if it is about a job or a data set alone."""
    if not isinstance(fields, dict) or "eventTime" not in fields:
        raise InvalidValue(
            "That is not an OpenLineage event, which is an object with eventTime. "
            "Send one with an OpenLineage client, or post Partwise's own events to /v1/events."
        )
    if fields.get("run") is None and fields.get("eventType") is None:
        return None
    event = _validated(fields)
    facets = event.run.facets or _RunFacets()
    time = _time_of(event)
    ending = _ENDINGS.get(event.event_type or "")
    nominal = facets.nominal_time
    run = ReportedRun(
        id=check_text(event.run.run_id, "run.runId"),
        job=printable(f"{event.job.namespace}/{event.job.name}"),
        own_dag=event.job.name if event.producer.startswith(f"{PRODUCER}@") else None,
        started_at=time if event.event_type == "START" else None,
        ended_at=time if ending else None,
        ending=ending,
        nominal_time=[nominal.nominal_start_time, nominal.nominal_end_time] if nominal else None,
        outputs={output.uri: _read_output(output.facets or _OutputFacets()) for output in event.outputs or ()},
        task_states=_task_states(event.job, facets),
    )
    run = _with_dag_run(run, event.job, facets)
    return _with_task(run, event.job, facets) if _is_airflow_task(event.job, facets) else run


def _validated(fields: object) -> _RunEvent:
    try:
        return _RunEvent.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise InvalidValue(f"{field}: {cause}. Send it as the OpenLineage standard has it.", field=field) from None


def _time_of(event: _RunEvent) -> int | None:
    """Return the event's time, or None if it cannot be read. It only tells a new try from a start that came late."""
    with suppress(InvalidValue):
        return parse_instant(event.event_time, "eventTime")
    return None


def _read_output(facets: _OutputFacets) -> Output:
    symlinks = facets.symlinks or _Symlinks()
    lifecycle = facets.lifecycle_state_change or _Lifecycle()
    return {"aliases": [name.uri for name in symlinks.identifiers or ()], "change": lifecycle.lifecycle_state_change}


def _task_states(job: _Job, facets: _RunFacets) -> dict[str, str | None] | None:
    if facets.airflow_state is None:
        return None
    return {f"{job.name}.{task}": state for task, state in (facets.airflow_state.tasks_state or {}).items()}


def _is_airflow_task(job: _Job, facets: _RunFacets) -> bool:
    if job.facets and (kind := job.facets.job_type):
        return (kind.integration, kind.job_type) == ("AIRFLOW", "TASK")
    return facets.airflow is not None


def _with_dag_run(run: ReportedRun, job: _Job, facets: _RunFacets) -> ReportedRun:
    airflow = facets.airflow or facets.airflow_dag_run
    if airflow is None or (dag_run := airflow.dag_run) is None:
        return run
    name = digest([job.namespace, dag_run.dag_id, dag_run.run_id]) if dag_run.dag_id and dag_run.run_id else None
    return replace(run, dag_run=name, times_cleared=dag_run.clear_number, partition_key=dag_run.partition_key)


def _with_task(run: ReportedRun, job: _Job, facets: _RunFacets) -> ReportedRun:
    instance = facets.airflow.task_instance if facets.airflow else None
    state = facets.airflow_task_state.state if facets.airflow_task_state else None
    parent = facets.parent.run if facets.parent else None
    return replace(
        run,
        task=job.name,
        parent_id=check_text(parent.run_id, "run.facets.parent.run.runId") if parent else None,
        is_mapped=instance.map_index not in (None, -1) if instance else None,
        task_state=state if state in FINAL_TASK_STATES else None,
    )
