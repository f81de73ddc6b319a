"""The execution API, through which workers on other machines claim attempts and report on them."""

import asyncio
import base64
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from partwise.authoring.tasks import DEFAULT_QUEUE
from partwise.catalog.projects import DEFAULT_PROJECT, split_queue
from partwise.engine.holders import WORK
from partwise.engine.runs import leases
from partwise.engine.runs.outcomes import Outcome, is_quick_to_prepare
from partwise.engine.runs.results import attempt_awaiting, finish
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue
from partwise.execution import wire
from partwise.jsontext import Json
from partwise.partitions.instants import NEVER, SECOND
from partwise.planning.dispatching import Capacity
from partwise.server import models
from partwise.server.access import who_asks
from partwise.server.errors import json_reply
from partwise.service.executors.celery import CeleryExecutor
from partwise.service.scheduler import Scheduler

router = APIRouter(prefix="/v1/execution", responses={"4XX": {"model": models.Error}, 503: {"model": models.Error}})


def _known(version: int) -> int:
    if version != wire.VERSION:
        raise wire.unknown_version(version)
    return version


class Message(BaseModel):
    model_config = ConfigDict(strict=True)  # unknown fields pass, so that a later release can add some

    version: Annotated[int, AfterValidator(_known)] = Field(description="The wire format's.", examples=[wire.VERSION])


class OfWorker(BaseModel):
    """Names the queues and the projects that a worker serves."""

    model_config = ConfigDict(strict=True)

    queues: list[models.Key] = Field([DEFAULT_QUEUE], max_length=100, description="Those that it serves.")
    projects: list[models.Key] = Field([DEFAULT_PROJECT], max_length=1000, description="Those whose tasks it runs.")

    def while_busy(self) -> Capacity:
        return Capacity(0, frozenset(self.queues), projects=frozenset(self.projects))


class Wanted(OfWorker):
    definitions: str | None = Field(None, description="The digest of the worker's files, if it was given any.")
    imported: list[str] = Field([], description="The digests of the sources that it has been sent.")
    is_last_free: bool = Field(False, description="The worker has other places, all busy. That one is for live work.")
    runs_backfill: bool = Field(False, description="One of its other places has a backfill's task.")

    def capacity(self) -> Capacity:
        return Capacity(1, frozenset(self.queues), self.is_last_free, self.runs_backfill, frozenset(self.projects))


class Claim(Message, Wanted):
    pass


class AboutAttempt(Message):
    attempt: int = Field(ge=1, lt=NEVER)
    token: str = Field(description="From the claim. It is good for this attempt alone.")


class Heartbeat(AboutAttempt, OfWorker):
    offset: int = Field(0, ge=0, lt=NEVER)
    output: str = Field("", description="What the task printed from `offset` on, in base64.")


class PageRequest(AboutAttempt):
    missing_of: str | None = Field(None, description="Send instead the members that this partition lacks.")
    asset: models.Key
    offset: int = Field(ge=0, lt=NEVER)


class Check(TypedDict):
    asset: models.Key
    name: models.Key
    passed: bool
    detail: str | None
    blocking: bool


class Report(AboutAttempt):
    error: str | None = None
    events: list[Json] = []
    checks: list[Check] = []
    result: Any = None
    interrupted: bool = Field(False, description="The error is no fault of the task's, and uses no retry.")
    call: str | None = Field(None, description="For a job: the assignment's.")
    job_has_ended: bool = False
    outlets_so_far: Json = {}
    next: Wanted | None = Field(None, description="A claim to make in the same transaction.")


def _scheduler(request: Request) -> Scheduler:
    return request.app.state.scheduler  # type: ignore[no-any-return]


def _check_projects(request: Request, worker: OfWorker) -> None:
    """Refuse a worker that names a project in which its token may not work. It would be sent that project's source."""
    for project in worker.projects:
        who_asks(request.scope).require(WORK, project)


def _check_attempt(tx: Transaction, request: Request, attempt_id: int) -> None:
    """Refuse a message about another project's attempt. It goes by its queue, which stays if its Dag is moved."""
    holder = who_asks(request.scope)
    if not holder.may(WORK, None) and (attempt := tx.ledger.attempts.find(attempt_id)):
        holder.require(WORK, split_queue(attempt.queue)[0], f"attempt {attempt_id}")


def _note_worker(scheduler: Scheduler, capacity: Capacity, *, answers_call: bool = False) -> None:
    if isinstance(scheduler.executor, CeleryExecutor):
        scheduler.executor.hear_from(capacity, answers_call=answers_call)


def _claim(tx: Transaction, scheduler: Scheduler, wanted: Wanted, *, answers_call: bool = False) -> Json:
    capacity = wanted.capacity()
    assignment = leases.lease_next(tx, wanted.definitions, scheduler.lease, capacity)
    left = capacity._replace(free=0) if assignment else capacity
    _note_worker(scheduler, left, answers_call=answers_call and assignment is not None)
    in_force = tx.registry.definitions_of(wanted.projects)
    return {
        "version": wire.VERSION,
        "assignment": assignment and vars(assignment),
        "definitions": None
        if [definitions.digest for definitions in in_force] == wanted.imported
        else list(map(vars, in_force)),
        "lease_seconds": scheduler.lease / SECOND,
    }


@router.post("/claim", response_model=Json)
def claim_attempt(body: Claim, request: Request) -> Response:
    """The next attempt, if one is ready, under a lease. `definitions` is sent if the worker lacks them."""
    _check_projects(request, body)
    scheduler = _scheduler(request)
    return json_reply(scheduler.inbox.write(lambda tx: _claim(tx, scheduler, body, answers_call=True)))


@router.post("/heartbeat", response_model=Json)
def renew_lease(body: Heartbeat, request: Request) -> Response:
    """Renew the lease and store more output. 409 means: stop the task, go on renewing, and report its end."""
    _check_projects(request, body)
    scheduler = _scheduler(request)
    try:
        printed = base64.b64decode(body.output, validate=True)
    except ValueError:
        raise InvalidValue("output is not base64. Encode the bytes that the task printed.", field="output") from None

    def renew(tx: Transaction) -> bool:
        _check_attempt(tx, request, body.attempt)
        _note_worker(scheduler, body.while_busy())
        return leases.renew_lease(tx, body.attempt, body.token, scheduler.lease, body.offset, printed)

    if not scheduler.inbox.write(renew):
        raise leases.taken_away()
    return json_reply({})


@router.post("/events", response_model=Json)
def triggering_events(body: PageRequest, request: Request) -> Response:
    """One page of the events behind the attempt's partition."""
    with request.app.state.engine.read() as tx:
        _check_attempt(tx, request, body.attempt)
        leases.check_held(tx, body.attempt, body.token)
        page = _scheduler(request).pages.page(tx, wire.from_fields(wire.PageRequest, body.model_dump()))
    return json_reply(vars(page))


@router.post("/report", response_model=Json)
async def report_result(body: Report, request: Request) -> Response:
    """Store how the attempt ended, with its events. A result that comes after the lease was taken away gets 409.

    The reply's `next` answers the claim. It is null if the worker's files are not those deployed.
    """
    scheduler = _scheduler(request)
    if body.next:
        _check_projects(request, body.next)
    registry = request.app.state.engine.registry
    report = wire.from_fields(wire.Report, dict(body))
    # A place stands idle until the reply, and a thread costs more time than most reports take.
    is_quick = is_quick_to_prepare(report, registry)
    outcome = Outcome(report, registry) if is_quick else await run_in_threadpool(Outcome, report, registry)

    def store(tx: Transaction) -> Json | None:
        _check_attempt(tx, request, body.attempt)
        is_held = attempt_awaiting(tx, report) is not None
        finish(tx, outcome)
        if not is_held:
            return None  # to raise here would undo the note that its process has ended
        if body.next is None or not leases.are_deployed(tx, body.next.definitions):
            return {"next": None}
        return {"next": _claim(tx, scheduler, body.next)}

    if (reply := await asyncio.wrap_future(scheduler.inbox.submit(store, body.attempt))) is None:
        raise leases.taken_away()
    return json_reply(reply)
