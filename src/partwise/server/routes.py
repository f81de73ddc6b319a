"""Gathers all routes in one FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from starlette.types import ASGIApp

from partwise.engine.core import Engine
from partwise.errors import Unavailable
from partwise.server import api, errors, execution, openlineage
from partwise.server.access import Access
from partwise.server.airflow import routes as airflow
from partwise.server.metrics import CONTENT_TYPE, Metrics
from partwise.server.public_url import PublicUrl
from partwise.server.web import posts, signing_in
from partwise.server.web import routes as web
from partwise.service.scheduler import Scheduler


def build_routes(
    engine: Engine, scheduler: Scheduler, metrics: Metrics, access: Access, public_url: PublicUrl | None
) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title="Partwise", version=version("partwise"), docs_url=None, redoc_url=None)
    app.state.engine = engine
    app.state.scheduler = scheduler
    app.state.access = access
    app.state.metrics = metrics
    app.state.public_url = public_url
    errors.install(app)
    app.include_router(execution.router)  # first, since routes are tried in order and workers wait for these
    app.include_router(api.router)
    app.include_router(airflow.login)
    app.include_router(airflow.router)
    app.include_router(openlineage.router)
    app.include_router(web.router)
    app.include_router(posts.router)
    app.include_router(signing_in.router)

    @app.get("/metrics", response_class=PlainTextResponse)
    def get_metrics() -> Response:
        """Return the metrics, for Prometheus."""
        return Response(metrics.render(), media_type=CONTENT_TYPE)

    @app.get("/healthz")
    async def healthz() -> Response:
        """Answer 200 once definitions are deployed and events are taken."""
        if scheduler.health.outage:  # anyone may ask, and the cause may name a host or a role
            raise Unavailable("The database cannot be used now. The server's log has the cause.")
        if trouble := scheduler.health.trouble:
            raise Unavailable(trouble)
        return errors.json_reply({"status": "ok"})

    return app
