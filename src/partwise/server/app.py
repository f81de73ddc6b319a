"""Puts the HTTP application together: admission, then the intake of events, then all other routes."""

import asyncio
import gc
from concurrent.futures import Future

from starlette.types import ASGIApp, Receive, Scope, Send

from partwise.engine.core import Engine
from partwise.server.access import Access
from partwise.server.admission import Admission
from partwise.server.intake import Intake
from partwise.server.metrics import Metrics
from partwise.server.public_url import PublicUrl, UnderPrefix
from partwise.service.scheduler import Scheduler


class Application:
    """Takes events at once. Other requests wait for `build_routes`, which is a third of a server's start."""

    def __init__(
        self, engine: Engine, scheduler: Scheduler, metrics: Metrics, access: Access, public_url: PublicUrl | None
    ) -> None:
        self._for_routes = engine, scheduler, metrics, access, public_url
        self._routes: Future[ASGIApp] = Future()
        self._routes.set_running_or_notify_cancel()  # so that no request can cancel it
        intake = Intake(self._route, engine, scheduler.inbox, metrics)
        admission = Admission(intake, access, public_url.origin if public_url else None)
        self.asgi: ASGIApp = UnderPrefix(admission, public_url.prefix) if public_url else admission

    def build_routes(self) -> None:
        try:
            from partwise.server.routes import build_routes

            self._routes.set_result(build_routes(*self._for_routes))
        except Exception as error:
            self._routes.set_exception(error)
            raise
        gc.freeze()  # all that is loaded by now lives as long as the server, so no collection need look at it again

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = self._routes.result() if self._routes.done() else await asyncio.wrap_future(self._routes)
        await routes(scope, receive, send)
