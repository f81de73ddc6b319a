"""`partwise worker`: a Celery worker that answers each call by running attempts until none is ready."""

import logging
import math
import queue
import signal
import threading
from pathlib import Path
from typing import Any

import structlog

from partwise.catalog.finding import find_files
from partwise.catalog.interpreters import projects_run_here
from partwise.catalog.loading import load_files, stamps_of
from partwise.catalog.problems import DefinitionError
from partwise.catalog.projects import qualified
from partwise.catalog.sources import content_digest
from partwise.errors import Conflict, PartwiseError
from partwise.remote.broker import CALL_TO_WORK, celery_app, celery_queue
from partwise.remote.loop_waker import LoopWaker
from partwise.remote.servers import Servers
from partwise.remote.task_driver import TaskDriver
from partwise.settings import drain_seconds

log = structlog.get_logger()


class OwnDefinitions:
    """The digest of this worker's files, which the server compares with what is deployed."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lock = threading.Lock()
        self._load()
        if self._loaded.errors and not self._loaded.documents:
            raise DefinitionError(self._loaded.errors.values())

    def reload_if_changed(self) -> bool:
        """Load the definitions again if their files have changed.

        This is done only when the server disagrees, so a file that breaks here and there keeps its last good digest.
        """
        with self._lock:
            if changed := stamps_of(self._path, self._loaded) != self._stamps:
                self._load()
            return changed

    def _load(self) -> None:
        before = stamps_of(self._path)
        self.root = str(find_files(self._path)[0])  # anew, since a link may lead elsewhere now
        self._loaded = load_files(self._path)
        self._stamps = stamps_of(self._path, self._loaded) | before
        self.digest = content_digest(self._loaded.sources.texts if self._loaded.sources else {})
        for error in self._loaded.errors.values():
            log.error("definitions not loaded", problem=str(error))


class Worker:
    def __init__(self, definitions: Path | None, servers: Servers, size: int, queues: list[str]) -> None:
        self._is_draining = False
        self._drain_seconds = drain_seconds()
        self._own = OwnDefinitions(definitions) if definitions else None
        self._size = size
        self._drivers: queue.LifoQueue[TaskDriver] = queue.LifoQueue()  # the one used last is the warmest
        served = {"queues": queues, "projects": sorted(projects_run_here())}
        self._all_drivers = [TaskDriver(servers, served, self._wanted) for _ in range(size)]
        for driver in self._all_drivers:
            self._drivers.put(driver)
        self._complaint: str | None = None

    def work(self) -> None:
        driver = self._drivers.get()
        try:
            while self._run_next(driver):
                self._complaint = None
        except PartwiseError as error:
            if str(error) != self._complaint:
                log.error("running nothing", cause=str(error))
            self._complaint = str(error)
        finally:
            self._drivers.put(driver)

    def drain(self) -> None:
        """Claim nothing more. A further signal, or the end of `PARTWISE_DRAIN_SECONDS`, stops the running tasks."""
        self._is_draining = True
        if busy := self._size - self._drivers.qsize():
            log.info("waiting for running tasks; signal again to stop them", tasks=busy)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
            signal.signal(number, self._stop_tasks)
        if self._drain_seconds < math.inf:
            signal.setitimer(signal.ITIMER_REAL, self._drain_seconds)

    def _stop_tasks(self, *_: object) -> None:
        for driver in self._all_drivers:
            driver.must_stop = True

    def _wanted(self) -> dict[str, Any] | None:
        if self._is_draining:
            return None
        return {
            "definitions": self._own.digest if self._own else None,
            "is_last_free": self._size > 1 and self._drivers.empty(),
            "runs_backfill": any(driver.runs_backfill for driver in self._all_drivers),
        }

    def _run_next(self, driver: TaskDriver) -> bool:
        try:
            return driver.run_next(self._own.root if self._own else "")
        except Conflict:
            if self._own and self._own.reload_if_changed():
                return True
            raise


def run_worker(definitions: Path | None, broker: str, servers: Servers, size: int, queues: list[str]) -> None:
    """Run a worker until SIGTERM, and return once the running tasks have ended."""
    app = celery_app(broker)
    from celery import signals

    worker = Worker(definitions, servers, size, queues)
    queues = [qualified(project, name) for project in sorted(projects_run_here()) for name in queues]
    waker = LoopWaker(app)

    def work() -> None:
        waker.wake()
        worker.work()

    def drain(**_: Any) -> None:
        worker.drain()

    def announce(**_: Any) -> None:
        log.info("waiting for work", workers=size, queues=",".join(queues))

    def keep_our_logging(**_: Any) -> None:
        logging.getLogger().setLevel(logging.ERROR)

    app.task(name=CALL_TO_WORK)(work)
    signals.worker_shutting_down.connect(drain)
    signals.worker_ready.connect(announce)
    signals.setup_logging.connect(keep_our_logging)
    # Threads, since each only supervises: tasks run in processes of their own, which may start more.
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    app.Worker(pool="threads", concurrency=size, queues=list(map(celery_queue, queues)), **options).start()
