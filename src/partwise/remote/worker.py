"""`partwise worker`: a Celery worker that answers each call by running attempts until none is ready."""

import logging
import queue
import threading
from pathlib import Path
from typing import Any

import structlog

from partwise.catalog.loading import find_files, load_files, stamps_of
from partwise.catalog.problems import DefinitionError
from partwise.catalog.sources import content_digest
from partwise.errors import Conflict, PartwiseError
from partwise.remote.broker import CALL_TO_WORK, celery_app
from partwise.remote.servers import Servers
from partwise.remote.task_driver import TaskDriver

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
    def __init__(self, definitions: Path, servers: Servers, size: int) -> None:
        self.stopping = False
        self._own = OwnDefinitions(definitions)
        self._size = size
        self._drivers: queue.LifoQueue[TaskDriver] = queue.LifoQueue()  # the one used last is the warmest
        for _ in range(size):
            self._drivers.put(TaskDriver(servers, self._wanted))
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

    def _wanted(self) -> dict[str, Any] | None:
        is_last_free = self._size > 1 and self._drivers.empty()
        return None if self.stopping else {"definitions": self._own.digest, "is_last_free": is_last_free}

    def _run_next(self, driver: TaskDriver) -> bool:
        try:
            return driver.run_next(self._own.root)
        except Conflict:
            if self._own.reload_if_changed():
                return True
            raise


def run_worker(definitions: Path, broker: str, servers: Servers, size: int) -> None:
    """Run a worker until SIGTERM, and return once the running tasks have ended."""
    app = celery_app(broker)
    from celery import signals

    worker = Worker(definitions, servers, size)

    def work() -> None:
        worker.work()

    def drain(**_: Any) -> None:
        worker.stopping = True

    def announce(**_: Any) -> None:
        log.info("waiting for work", workers=size)

    def keep_our_logging(**_: Any) -> None:
        logging.getLogger().setLevel(logging.ERROR)

    app.task(name=CALL_TO_WORK)(work)
    signals.worker_shutting_down.connect(drain)
    signals.worker_ready.connect(announce)
    signals.setup_logging.connect(keep_our_logging)
    # Threads, since each only supervises: tasks run in processes of their own, which may start more.
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    app.Worker(pool="threads", concurrency=size, **options).start()
