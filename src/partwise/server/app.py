"""Puts the HTTP application together."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from starlette.types import ASGIApp

from partwise.engine.core import Engine
from partwise.errors import Unavailable
from partwise.server import api, errors
from partwise.server.airflow import routes as airflow
from partwise.server.airflow.service import Service
from partwise.server.gate import Gate
from partwise.server.intake import Intake
from partwise.service.operations import Operations
from partwise.service.scheduler import Scheduler


def build_app(engine: Engine, scheduler: Scheduler) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title="Partwise", version=version("partwise"), docs_url=None, redoc_url=None)
    app.state.operations = operations = Operations(engine, "http", scheduler.inbox.write)
    errors.install(app)
    app.include_router(api.router)
    app.state.airflow = Service(engine, operations, scheduler.inbox.write)
    app.include_router(airflow.login)
    app.include_router(airflow.router)

    @app.get("/healthz")
    async def healthz() -> Response:
        """200 once definitions are deployed and events are taken."""
        if not scheduler.healthy:
            raise Unavailable("The database cannot be used now. The server's log has the cause.")
        return errors.json_reply({"status": "ok"})

    return Gate(Intake(app, operations, scheduler.inbox))
