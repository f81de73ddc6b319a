"""`partwise serve`: HTTP on the main thread, and the scheduler and the reloader on one thread each."""

import socket
import sys
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import FrameType

import structlog
import uvicorn
from starlette.types import ASGIApp

from partwise.catalog.loading import load_files, stamps_of
from partwise.engine.core import Engine
from partwise.engine.work import Timekeeping
from partwise.errors import InvalidValue
from partwise.ledger.records import FAILED, Run
from partwise.remote.broker import Caller
from partwise.server.access import Access
from partwise.server.app import build_app
from partwise.server.gate import is_loopback
from partwise.server.metrics import Metrics
from partwise.service.alerting import Alerter
from partwise.service.reloader import Reloader
from partwise.service.scheduler import Scheduler
from partwise.service.watching import keep_watching
from partwise.settings import positive_number

log = structlog.get_logger()


def listen(host: str, port: int, engine: Engine) -> socket.socket:
    if not is_loopback(host) and not Access(engine, on_loopback=True).needs_token:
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


class _Server(uvicorn.Server):
    signals = 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The first signal drains and the second stops at once. Unlike uvicorn's own, it is not raised again."""
        self.signals += 1
        self.should_exit, self.force_exit = True, self.signals > 1


def serve(
    engine: Engine,
    definitions: Path,
    listener: socket.socket,
    workers: int,
    *,
    alerters: Sequence[Alerter] = (),
    public_url: str | None = None,
    caller: Caller | None = None,
) -> None:
    # The threads hand over to each other at every statement and request. The default lets one keep the lock for 5 ms.
    sys.setswitchinterval(0.0005)
    drain_seconds = positive_number("PARTWISE_DRAIN_SECONDS", 20)
    for alerter in alerters:
        alerter.register(engine.transact)
    stamps = stamps_of(definitions)
    loaded = load_files(definitions)
    engine.timekeeping = Timekeeping(fires=True, holds_before=engine.clock())
    metrics = Metrics(engine)
    scheduler = Scheduler(engine, workers, partial(_note_run, metrics))
    reloader = Reloader(definitions, engine, scheduler.inbox.write, scheduler.renew_workers)
    stopping, stopped = threading.Event(), threading.Event()
    loop = threading.Thread(target=_schedule_until, args=(engine, scheduler, caller, stopped), name="scheduler")
    scheduler.claims = False  # until the definitions are this server's own
    loop.start()
    try:
        reloader.deploy(loaded, stamps)
        scheduler.claims = True
        scheduler.inbox.wake()
        threading.Thread(target=reloader.watch, args=(stopping,), name="reloader", daemon=True).start()
        watched = (engine, scheduler.inbox.write, stopping)
        threading.Thread(target=keep_watching, args=watched, name="watchers", daemon=True).start()
        for alerter in alerters:
            sending = (engine, scheduler.inbox.write, (public_url or address_of(listener)).rstrip("/"), stopping)
            threading.Thread(target=alerter.keep_sending, args=sending, name="alerts", daemon=True).start()
        server = _Server(
            _config(
                build_app(
                    engine, scheduler, metrics, Access(engine, on_loopback=is_loopback(listener.getsockname()[0]))
                )
            )
        )
        log.info("listening", url=address_of(listener), workers=workers)
        with server.capture_signals():
            server.run([listener])
            stopping.set()
            _drain(scheduler, server, drain_seconds)
    finally:
        stopped.set()
        scheduler.inbox.wake()
        loop.join()


def _config(app: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )


def _schedule_until(engine: Engine, scheduler: Scheduler, caller: Caller | None, stopped: threading.Event) -> None:
    try:
        while not stopped.is_set():
            scheduler.step()
            if caller:
                caller.notify(scheduler.agenda.starts if scheduler.agenda.attempts <= engine.clock() else None)
    finally:
        scheduler.healthy = False
        scheduler.close()


def _drain(scheduler: Scheduler, server: _Server, seconds: float) -> None:
    scheduler.claims = False
    deadline = time.monotonic() + seconds
    if scheduler.busy:
        log.info("waiting for running tasks; signal again to stop them", tasks=scheduler.busy, seconds=seconds)
    while scheduler.busy and server.signals < 2 and time.monotonic() < deadline:
        time.sleep(0.05)


def _note_run(metrics: Metrics, dag: str, run: Run) -> None:
    metrics.run_ended(dag, run)
    if run.state == FAILED:
        log.warning("run failed", dag=dag, key=run.key, run=run.id, error=run.error)
    else:
        log.info("run succeeded", dag=dag, key=run.key, run=run.id)
