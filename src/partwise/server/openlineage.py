"""`POST /api/v1/lineage`, which turns the outputs of OpenLineage's completed runs into events."""

import json
import time
from collections import defaultdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field, ValidationError

from partwise.catalog.datasets import PRODUCER, Dataset, comparable
from partwise.catalog.graph import Graph
from partwise.engine.maintenance import unknown_datasets
from partwise.errors import InvalidValue, printable
from partwise.jsontext import Json
from partwise.partitions.instants import iso, parse_instant
from partwise.receipts import Receipt
from partwise.server import models
from partwise.server.api import Use
from partwise.server.errors import json_reply

router = APIRouter(prefix="/api/v1", tags=["OpenLineage"], responses={"4XX": {"model": models.Error}})


class _Named(BaseModel):
    namespace: str
    name: str


class _NominalTime(BaseModel):
    start: str = Field(alias="nominalStartTime")
    end: str | None = Field(None, alias="nominalEndTime")


class _RunFacets(BaseModel):
    nominal_time: _NominalTime | None = Field(None, alias="nominalTime")


class _Run(BaseModel):
    id: str = Field(alias="runId", min_length=1, max_length=200)
    facets: _RunFacets | None = None


class _Completion(BaseModel):
    """The parts of a `COMPLETE` run event that Partwise reads."""

    producer: str = ""
    run: _Run
    job: _Named
    outputs: list[_Named] | None = None

    @property
    def job_name(self) -> str:
        return printable(f"{self.job.namespace}/{self.job.name}")


async def _body(request: Request) -> bytes:
    """FastAPI would parse the body on the event loop, and an event may have megabytes of facets."""
    return await request.body()


@router.post("/lineage", response_model=Json)
def take_lineage_event(request: Request, body: Annotated[bytes, Depends(_body)], operations: Use) -> Response:
    """Take one OpenLineage event. A completed run gives an event for each output that is an asset's `uri`."""
    state, began, receipt = request.app.state, time.perf_counter(), Receipt()
    unknown: list[str] = []
    if completion := _read(body):
        assets, unknown = _match_outputs(completion, state.engine.registry.graph)
        if assets:
            fields = _event_fields(completion)
            receipt = operations.emit([{"asset": asset, **fields} for asset in assets])
            state.metrics.ingested(receipt, time.perf_counter() - began)
        if unknown:
            state.scheduler.inbox.write(partial(unknown_datasets.note, uris=unknown, job=completion.job_name))
    return json_reply(receipt.to_json() | {"unknown_datasets": unknown})


def _read(body: bytes) -> _Completion | None:
    """Returns None for any other kind of event."""
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidValue(f"The body is not JSON: {error}. Send one OpenLineage event.") from None
    if not isinstance(fields, dict) or "eventTime" not in fields:
        raise InvalidValue(
            "The body is not an OpenLineage event, which is an object with eventTime. "
            "Send one with an OpenLineage client, or post Partwise's own events to /v1/events."
        )
    try:
        return _Completion.model_validate(fields) if fields.get("eventType") == "COMPLETE" else None
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise InvalidValue(f"{field}: {cause}. Send it as the OpenLineage standard has it.", field=field) from None


def _match_outputs(completion: _Completion, graph: Graph) -> tuple[list[str], list[str]]:
    """The assets that a run wrote, and the URIs of its other outputs."""
    by_uri = defaultdict(list)
    for asset in graph.assets.values():
        by_uri[comparable(asset.uri)].append(asset.name)
    uris = dict.fromkeys(comparable(Dataset(each.namespace, each.name).uri) for each in completion.outputs or ())
    # The report of one of our own runs may come back here. That run has emitted its events already.
    own = graph.dags.get(completion.job.name) if completion.producer.startswith(f"{PRODUCER}@") else None
    assets = [name for uri in uris for name in by_uri.get(uri, ()) if not (own and name in own.outlets)]
    return assets, [] if own else [uri for uri in uris if uri not in by_uri]


def _event_fields(completion: _Completion) -> Json:
    run = completion.run
    fields = {"id": f"openlineage:{run.id}", "extra": {"job": completion.job_name, "run": run.id}}
    if run.facets is None or (nominal := run.facets.nominal_time) is None:
        return fields
    start = parse_instant(nominal.start, "nominalStartTime")
    end = start if nominal.end is None else parse_instant(nominal.end, "nominalEndTime")
    return fields | ({"key": iso(start)} if end == start else {"start": iso(start), "end": iso(end)})
