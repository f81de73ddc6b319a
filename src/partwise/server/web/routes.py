"""The pages and their forms. Keys and asset names travel in queries, so that any of them makes a link."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from partwise.engine.core import Engine
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue, NotFound
from partwise.partitions.instants import MINUTE, from_instant, iso, parse_instant
from partwise.planning.states import Which
from partwise.server.api import Use
from partwise.server.web import content
from partwise.server.web.forms import Form, go_to
from partwise.server.web.rendering import dag_link, partition_link, render
from partwise.service.operations import BackfillWanted

router = APIRouter(include_in_schema=False)

_STATIC = {file.name: file for file in Path(__file__).with_name("static").iterdir()}


def _page(
    request: Request, template: str, gather: Callable[[Transaction], Mapping[str, object]], **more: object
) -> Response:
    """Renders a page, or answers 204 if the browser already has this version of it."""
    engine: Engine = request.app.state.engine
    with engine.read() as tx:
        version = f"{tx.ledger.counters.changes}-{tx.now // MINUTE}"
        if request.headers.get("partwise-version") == version:
            return Response(status_code=204)
        shown = {**gather(tx), "version": version, "now": from_instant(tx.now), "iso": iso}
    return render(request, template, shown | more)


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _STATIC:
        raise NotFound("There is no such file.")
    return FileResponse(_STATIC[name], headers={"Cache-Control": "no-cache"})


@router.get("/")
def overview(request: Request, page: Annotated[int, Query(ge=1)] = 1, search: str = "") -> Response:
    stopped = not request.app.state.scheduler.healthy
    return _page(request, "overview.html", lambda tx: content.overview(tx, page, search.strip()), stopped=stopped)


@router.get("/dags/{dag}")
def dag_page(
    request: Request, dag: str, state: str = "", search: str = "", cursor: str | None = None, through: str | None = None
) -> Response:
    last = None if through is None else parse_instant(through, "through")
    return _page(request, "dag.html", lambda tx: content.dag_page(tx, dag, state or None, search.strip(), cursor, last))


@router.get("/dags/{dag}/partition")
def partition_page(request: Request, dag: str, key: str) -> Response:
    return _page(request, "partition.html", lambda tx: content.partition_page(tx, dag, key))


@router.get("/runs")
def runs_page(request: Request, dag: str = "", state: str = "", cursor: str | None = None) -> Response:
    return _page(request, "runs.html", lambda tx: content.runs_page(tx, dag or None, state or None, cursor))


@router.get("/runs/{run}")
def run_page(request: Request, run: int) -> Response:
    return _page(request, "run.html", lambda tx: content.run_page(tx, run))


@router.get("/asset")
def asset_page(request: Request, name: str, cursor: str | None = None) -> Response:
    return _page(request, "asset.html", lambda tx: content.asset_page(tx, name, cursor))


@router.get("/dags/{dag}/backfill")
def backfill_page(
    request: Request,
    operations: Use,
    dag: str,
    first: str = "",
    last: str = "",
    which: str = Which.MISSING,
    force: bool = False,
) -> Response:
    wanted: BackfillWanted = {"first": first.strip(), "last": last.strip(), "which": which, "force": force}
    preview = problem = None
    if (first or last) and "partwise-version" not in request.headers:
        try:
            preview = operations.preview_backfill(dag, **wanted)
        except InvalidValue as error:
            problem = str(error)
    return _page(
        request,
        "backfill.html",
        lambda tx: content.backfill_page(tx, dag),
        wanted=wanted,
        preview=preview,
        problem=problem,
    )


@router.post("/dags/{dag}/backfill")
def start_backfill(operations: Use, dag: str, form: Form) -> Response:
    first, last = form.get("first"), form.get("last")
    operations.backfill(dag, first=first, last=last, which=form.get("which", Which.MISSING), force="force" in form)
    return go_to(None, dag_link(dag, "/backfill"))


@router.post("/dags/{dag}/waive")
def waive(operations: Use, dag: str, form: Form) -> Response:
    key, members = form.get("key", ""), [form["member"]] if "member" in form else None
    operations.waive(dag, key, form.get("reason", ""), members, form.get("asset"))
    return go_to(form.get("back"), partition_link(dag, key))


@router.post("/dags/{dag}/trigger")
def trigger(operations: Use, dag: str, form: Form) -> Response:
    run = operations.trigger(dag, form.get("key"), "force" in form)
    return go_to(form.get("back"), f"/runs/{run['id']}")


@router.post("/dags/{dag}/rerun")
def rerun(operations: Use, dag: str, form: Form) -> Response:
    return go_to(form.get("back"), f"/runs/{operations.rerun(dag, form.get('key', ''))['id']}")


@router.post("/dags/{dag}/pause")
def pause(operations: Use, dag: str, form: Form) -> Response:
    operations.pause(dag)
    return go_to(form.get("back"), dag_link(dag))


@router.post("/dags/{dag}/resume")
def resume(operations: Use, dag: str, form: Form) -> Response:
    operations.resume(dag)
    return go_to(form.get("back"), dag_link(dag))


@router.post("/runs/{run}/cancel")
def cancel_run(operations: Use, run: int, form: Form) -> Response:
    operations.cancel_run(run)
    return go_to(form.get("back"), f"/runs/{run}")


@router.post("/backfills/{backfill_id}/cancel")
def cancel_backfill(operations: Use, backfill_id: int, form: Form) -> Response:
    return go_to(form.get("back"), dag_link(operations.cancel_backfill(backfill_id)["dag"], "/backfill"))
