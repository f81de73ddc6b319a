"""`partwise serve`: HTTP on the main thread, and each of the other loops on a thread of its own."""

import asyncio
import gc
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import FrameType

import structlog
import uvicorn
from starlette.types import ASGIApp

from partwise.catalog.loading import Loaded, Stamps
from partwise.engine.actions import tokens
from partwise.engine.core import Engine
from partwise.errors import InvalidValue
from partwise.ledger.runs import Run
from partwise.partitions.instants import ALWAYS
from partwise.planning.states import RunState
from partwise.planning.timekeeping import Timekeeping
from partwise.server.access import Access
from partwise.server.app import Application
from partwise.server.connections import Connections, GuardedProtocol
from partwise.server.metrics import Metrics
from partwise.server.oidc.settings import OidcSettings
from partwise.server.public_url import PublicUrl, is_loopback
from partwise.service.executors.base import Executor
from partwise.service.incident_history import keep_recording
from partwise.service.reloader import Reloader
from partwise.service.scheduler import Scheduler
from partwise.service.sending import Sender
from partwise.service.watching import keep_watching
from partwise.settings import drain_seconds

log = structlog.get_logger()

_CLOSING_SECONDS = 60  # after which a scheduler that is stuck is left behind, as a crash would leave it
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # with the default of 700, a large request's objects are looked at many times


def listen(host: str, port: int, engine: Engine, oidc: OidcSettings | None = None) -> socket.socket:
    if not (is_loopback(host) or oidc or Access(engine, is_local=True).needs_token):
        raise InvalidValue(
            f"With no token, anyone who can reach {host} could run tasks, so the server listens on loopback only. "
            "Make one first: partwise token create NAME --scope read"
        )
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InvalidValue(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@dataclass
class Setup:
    """How a server runs, beyond its database and its address."""

    folder: "tuple[Path, Future[tuple[Loaded, Stamps]]] | None"  # of the default project, with its first import
    executor: Executor
    senders: Sequence[Sender] = ()  # of alerts, and of runs for OpenLineage
    public_url: PublicUrl | None = None
    oidc: OidcSettings | None = None
    awaits_producers: bool = True  # for a minute, before deadlines that passed while it was down count


class _Server(uvicorn.Server):
    """Goes on answering after the first signal, until the scheduler's tasks have ended."""

    def __init__(self, config: uvicorn.Config, scheduler: Scheduler) -> None:
        super().__init__(config)
        self._scheduler = scheduler
        self._drain_seconds = drain_seconds()
        self._signals = 0
        self._wake: Callable[[], object] | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Drain at the first signal, and stop at once at the second.

        Unlike in uvicorn's own handler, it is not raised again.
        """
        self._signals += 1
        self._scheduler.claims = False
        self.force_exit = self._signals > 1
        if self._wake:
            self._wake()

    async def main_loop(self) -> None:
        """Wait until the server is to stop.

        Uvicorn's own loop wakes ten times a second, which would be most of what an idle server does.
        """
        signalled = asyncio.Event()
        self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, signalled.set)
        if not self._signals:
            await signalled.wait()
        self._wake = None
        deadline = time.monotonic() + self._drain_seconds
        if busy := self._scheduler.busy:
            log.info("waiting for running tasks; signal again to stop them", tasks=busy)
        while self._scheduler.busy and self._signals < 2 and time.monotonic() < deadline:
            await asyncio.sleep(0.05)


def serve(engine: Engine, listener: socket.socket, setup: Setup) -> None:
    # The threads hand over to each other at every statement and request. The default lets one keep the lock for 5 ms.
    sys.setswitchinterval(0.0005)
    for sender in setup.senders:
        sender.register(engine.transact)
    engine.timekeeping = Timekeeping(fires=True, started_at=engine.clock() if setup.awaits_producers else ALWAYS)
    metrics = Metrics(engine)
    access = _access(engine, listener, setup.public_url, setup.oidc)
    scheduler = Scheduler(engine, setup.executor, partial(_note_run, metrics))
    application = Application(engine, scheduler, metrics, access, setup.public_url)
    server = _Server(_config(application.asgi), scheduler)
    reloader = None
    if setup.folder:
        path, first_load = setup.folder
        reloader = Reloader(path, engine, scheduler.inbox.write, scheduler.replace_workers)
        reloader.deploy(*first_load.result(), write=engine.transact)
    engine.refresh()
    stopped = threading.Event()
    loop = _start("scheduler", _schedule_until, scheduler, stopped)
    try:
        _start("health", scheduler.health.watch, scheduler.inbox.turn_away, stopped)
        if reloader:
            _start("reloader", reloader.watch, stopped)
        _start("incidents", keep_recording, engine, scheduler.inbox.write, stopped)
        _start("watchers", keep_watching, engine, scheduler.inbox.write, stopped)
        address = str(setup.public_url or address_of(listener))
        for sender in setup.senders:
            _start(sender.label, sender.keep_sending, engine, scheduler.inbox.write, address, stopped)
        log.info("listening", url=address_of(listener), executor=setup.executor.name)
        _start("routes", application.build_routes)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        with server.capture_signals():
            server.run([listener])
    finally:
        stopped.set()
        scheduler.inbox.wake()
        loop.join(_CLOSING_SECONDS)


def _access(engine: Engine, listener: socket.socket, public_url: PublicUrl | None, oidc: OidcSettings | None) -> Access:
    is_local = is_loopback(listener.getsockname()[0]) and (public_url is None or is_loopback(public_url.host))
    access = Access(engine, is_local=is_local, oidc=oidc)
    if access.needs_token and not oidc and not engine.look(tokens.holders):
        log.warning("every request needs a token, and there is none", remedy="partwise token create NAME --scope read")
    return access


def _start(name: str, work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def _config(app: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        http=partial(GuardedProtocol, Connections()),  # type: ignore[arg-type]
        lifespan="off",
        ws="none",
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )


def _schedule_until(scheduler: Scheduler, stopped: threading.Event) -> None:
    try:
        while not stopped.is_set():
            scheduler.step()
    finally:
        scheduler.health.outage = "The scheduler has stopped."
        scheduler.close()


def _note_run(metrics: Metrics, dag: str, run: Run) -> None:
    metrics.run_ended(dag, run)
    if run.state is RunState.FAILED:
        log.warning("run failed", dag=dag, key=run.key, run=run.id, error=run.error)
    else:
        log.info("run succeeded", dag=dag, key=run.key, run=run.id)
