"""Builds OpenLineage's run events. Importing this needs the `openlineage` extra."""

from importlib.metadata import version
from typing import Any

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent
from openlineage.client.event_v2 import RunState as EventType
from openlineage.client.facet_v2 import error_message_run, nominal_time_run
from openlineage.client.uuid import generate_static_uuid

from partwise.catalog.datasets import PRODUCER, Dataset
from partwise.partitions.instants import from_instant, iso, optional_iso
from partwise.planning.states import RunState
from partwise.views.run_reports import ReportedRun

_PRODUCER = f"{PRODUCER}@{version('partwise')}"
_EVENT_TYPES = {
    RunState.RUNNING: EventType.START,
    RunState.SUCCESS: EventType.COMPLETE,
    RunState.FAILED: EventType.FAIL,
    RunState.CANCELLED: EventType.ABORT,
}


def run_event(run: ReportedRun, namespace: str) -> RunEvent:
    # Every server gives a run's start and end the same id.
    run_id = generate_static_uuid(from_instant(run.queued_at), f"{run.run}/{run.queued_at}".encode())
    return RunEvent(
        eventType=_EVENT_TYPES[run.state],
        eventTime=iso(run.at),
        producer=_PRODUCER,
        run=Run(str(run_id), _facets(run)),
        job=Job(namespace, run.dag),
        inputs=[InputDataset(*Dataset.of(uri, namespace)) for uri in run.inputs],
        outputs=[OutputDataset(*Dataset.of(uri, namespace)) for uri in run.outputs],
    )


def _facets(run: ReportedRun) -> dict[str, Any]:
    facets: dict[str, Any] = {}
    if run.nominal_start is not None:
        start = iso(run.nominal_start)
        end = optional_iso(run.nominal_end)
        facets["nominalTime"] = nominal_time_run.NominalTimeRunFacet(start, end, producer=_PRODUCER)
    if run.error:
        facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(run.error, "python", producer=_PRODUCER)
    return facets
