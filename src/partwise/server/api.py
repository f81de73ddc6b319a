"""The `/v1` routes. Each hands its arguments to an operation. Keys travel in bodies and queries, never in paths."""

from typing import Annotated, cast

from fastapi import APIRouter, Depends, Query, Request, Response

from partwise.jsontext import Json
from partwise.server import models
from partwise.server.access import ACTOR
from partwise.server.errors import json_reply
from partwise.server.models import Page
from partwise.service import operations as service
from partwise.service.operations import Operations
from partwise.views.lists import DEFAULT_LIMIT


async def _operations(request: Request) -> Operations:
    state = request.app.state
    return Operations(state.engine, request.scope.get(ACTOR, "http"), state.scheduler.inbox.write)


async def _paging(
    limit: Annotated[int, Query(ge=1, description="A page holds at most 1,000 items.")] = DEFAULT_LIMIT,
    cursor: str | None = None,
    reverse: Annotated[bool, Query(description="Start from the last item.")] = False,
) -> service.Paging:
    return {"limit": limit, "cursor": cursor, "reverse": reverse}


def _selection(body: models.BackfillRequest) -> service.BackfillWanted:
    return cast(service.BackfillWanted, body.model_dump(exclude={"dag"}))


Use = Annotated[Operations, Depends(_operations)]
Paging = Annotated[service.Paging, Depends(_paging)]

router = APIRouter(prefix="/v1", responses={"4XX": {"model": models.Error}, 503: {"model": models.Error}})


@router.post("/events", response_model=models.Receipt)
def send_events(body: models.Event | list[models.Event], operations: Use) -> Response:
    """Store one event or up to 10,000. The reply comes after the commit. One malformed event refuses them all."""
    raise AssertionError("server.intake answers this route; it is declared here for the OpenAPI document")


@router.get("/events", response_model=Page[Json])
def list_events(asset: str, paging: Paging, operations: Use) -> Response:
    """An asset's events, oldest first."""
    return json_reply(operations.events(asset=asset, **paging))


@router.get("/status", response_model=Json)
def get_status(operations: Use) -> Response:
    """The incidents, every Dag with its counts and warnings, every asset, and the files that do not load."""
    return json_reply(operations.status())


@router.get("/assets", response_model=Page[Json])
def list_assets(operations: Use) -> Response:
    """The assets, with their watermarks."""
    return json_reply(operations.assets())


@router.post("/assets/retract", response_model=models.Effect)
def retract(body: models.RetractRequest, operations: Use) -> Response:
    """Take back keys or a stretch of an asset, or set its watermark back."""
    return json_reply(operations.retract(**body.model_dump()))


@router.post("/assets/waive", response_model=models.Effect)
def waive_stretch(body: models.AssetWaiverRequest, operations: Use) -> Response:
    """Excuse a stretch of an asset for every reader."""
    return json_reply(operations.waive_asset(**body.model_dump()))


@router.post("/assets/unwaive", response_model=models.Effect)
def unwaive_stretch(body: models.AssetUnwaiveRequest, operations: Use) -> Response:
    """Take back an asset's waivers, in a stretch or at any time."""
    return json_reply(operations.unwaive_asset(**body.model_dump()))


@router.post("/assets/rescan", response_model=models.Rescan)
def rescan(body: models.RescanRequest, operations: Use) -> Response:
    """List all the folders of an asset's watchers, and store what has changed. The reply comes when that is done."""
    return json_reply(operations.rescan(body.asset))


@router.post("/assets/forget", response_model=models.Forgotten)
def forget_value(body: models.ForgetRequest, operations: Use) -> Response:
    """Stop expecting an asset, or a value of its keys, such as a region that has closed."""
    return json_reply(operations.forget(body.asset, body.value))


@router.get("/partitions", response_model=Page[models.Partition])
def list_partitions(
    paging: Paging,
    operations: Use,
    dag: str | None = None,
    key: str | None = None,
    state: Annotated[str | None, Query(description="A state, or stale, overdue, partial or outdated.")] = None,
) -> Response:
    """Partitions with their progress, by key."""
    return json_reply(operations.partitions(dag=dag, key=key, state=state, **paging))


@router.get("/partitions/why", response_model=models.Explanation)
def explain_partition(dag: str, key: str, operations: Use) -> Response:
    """A partition, open or not, with the root causes of its wait or staleness, and the commands that mend them."""
    return json_reply(operations.why(dag, key))


@router.post("/partitions/rerun", response_model=models.Run | models.Effect)
def rerun_partition(body: models.RerunRequest, operations: Use) -> Response:
    """Run a partition again. If it is held, the run is deferred: it is queued, with revision 0."""
    return json_reply(
        (operations.preview_rerun if body.dry_run else operations.rerun)(body.dag, body.key, body.failed_tasks)
    )


@router.post("/partitions/cancel", response_model=models.Partition)
def cancel_partition(body: models.PartitionRequest, operations: Use) -> Response:
    """Cancel a partition's run or its pending re-run, or give up waiting for it."""
    return json_reply(operations.cancel_partition(body.dag, body.key))


@router.post("/partitions/waive", response_model=models.Partition | models.Effect)
def waive_members(body: models.WaiverRequest, operations: Use) -> Response:
    """Excuse missing members of one partition."""
    if body.dry_run:
        return json_reply(operations.preview_waive(body.dag, body.key, body.members, body.asset))
    return json_reply(operations.waive(body.dag, body.key, body.reason, body.members, body.asset))


@router.post("/partitions/unwaive", response_model=models.Partition | models.Effect)
def unwaive_members(body: models.UnwaiveRequest, operations: Use) -> Response:
    """Take back the waivers of one partition."""
    if body.dry_run:
        return json_reply(operations.preview_unwaive(body.dag, body.key, body.asset))
    return json_reply(operations.unwaive(body.dag, body.key, body.reason, body.asset))


@router.get("/runs", response_model=Page[models.Run])
def list_runs(
    paging: Paging,
    operations: Use,
    dag: str | None = None,
    key: str | None = None,
    state: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Response:
    """Runs, oldest first. `since` and `until` go by when a run started or, if it has not, when it was queued."""
    return json_reply(operations.runs(dag, key, state, since, until, **paging))


@router.post("/runs", response_model=models.Run)
def trigger_run(body: models.TriggerRequest, operations: Use) -> Response:
    """Queue a run."""
    return json_reply(operations.trigger(body.dag, body.key, body.force, body.params))


@router.get("/runs/{run}", response_model=models.RunDetail)
def get_run(run: int, operations: Use) -> Response:
    """A run with its attempts."""
    return json_reply(operations.run(run))


@router.get("/runs/{run}/logs", response_model=models.Output)
def get_logs(run: int, attempt: int, operations: Use, offset: int = 0) -> Response:
    """What an attempt printed, from a byte offset on."""
    return json_reply(operations.logs(run, attempt, offset))


@router.post("/runs/{run}/cancel", response_model=models.Run)
def cancel_run(run: int, operations: Use) -> Response:
    """Cancel a queued or running run."""
    return json_reply(operations.cancel_run(run))


@router.post("/runs/{run}/rerun", response_model=models.Run)
def repeat_run(run: int, operations: Use) -> Response:
    """Queue a run that has no key again, with the same events and params."""
    return json_reply(operations.repeat_run(run))


@router.post("/dags/pause", response_model=Json)
def pause_dag(body: models.DagRequest, operations: Use) -> Response:
    """Start nothing more. The Dag keeps its progress."""
    return json_reply(operations.pause(body.dag))


@router.post("/dags/resume", response_model=Json)
def resume_dag(body: models.DagRequest, operations: Use) -> Response:
    """Start what became ready while the Dag was paused, oldest first."""
    return json_reply(operations.resume(body.dag))


@router.post("/backfills/preview", response_model=models.BackfillPreview)
def preview_backfill(body: models.BackfillRequest, operations: Use) -> Response:
    """What a backfill would run. Changes nothing."""
    return json_reply(operations.preview_backfill(body.dag, **_selection(body)))


@router.post("/backfills", response_model=models.Backfill)
def start_backfill(body: models.BackfillRequest, operations: Use) -> Response:
    """Run a range of partitions, behind live work."""
    return json_reply(operations.backfill(body.dag, **_selection(body)))


@router.get("/backfills", response_model=Page[models.Backfill])
def list_backfills(paging: Paging, operations: Use, dag: str | None = None) -> Response:
    """Backfills, oldest first."""
    return json_reply(operations.backfills(dag=dag, **paging))


@router.get("/backfills/{backfill_id}", response_model=models.Backfill)
def get_backfill(backfill_id: int, operations: Use) -> Response:
    """A backfill's progress."""
    return json_reply(operations.backfill_progress(backfill_id))


@router.post("/backfills/{backfill_id}/cancel", response_model=models.Backfill)
def cancel_backfill(backfill_id: int, operations: Use) -> Response:
    """Withdraw the runs of a backfill that have not started."""
    return json_reply(operations.cancel_backfill(backfill_id))


@router.get("/audit", response_model=Page[Json])
def list_audit(paging: Paging, operations: Use, dag: str | None = None) -> Response:
    """What operators did, oldest first."""
    return json_reply(operations.audit(dag=dag, **paging))
