"""Deploys the definitions again when their files change."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from partwise.catalog.loading import Loaded, Stamps, load_files, stamps_of
from partwise.engine.core import Engine
from partwise.engine.deploy import deploy, plan
from partwise.errors import PartwiseError
from partwise.service.operations import Writer

log = structlog.get_logger()

# Looking at the files works on network mounts and through swapped symbolic links, where notifications do not.
_LOOK_SECONDS = 1.0
_SETTLE_SECONDS = 0.15


class Reloader:
    def __init__(self, path: Path, engine: Engine, write: Writer, on_deploy: Callable[[], None]) -> None:
        self._path = path.absolute()
        self._engine = engine
        self._write = write
        self._on_deploy = on_deploy
        self._loaded: Loaded | None = None
        self._stamps: Stamps = {}

    def deploy(self, loaded: Loaded, stamps: Stamps, write: Writer) -> None:
        deployment = plan(self._engine, loaded)
        write(lambda work: deploy(work, deployment))
        self._loaded, self._stamps = loaded, stamps_of(self._path, loaded) | stamps
        for error in deployment.errors:
            log.error("definitions not loaded", problem=str(error))
        for warning in deployment.warnings:
            log.warning("definitions", problem=str(warning))
        log.info("deployed", dags=len(deployment.graph.dags), assets=len(deployment.graph.assets))

    def watch(self, stopping: threading.Event) -> None:
        pause, complaint = _LOOK_SECONDS, None
        while not stopping.wait(pause):
            try:
                began = time.thread_time()
                stamps = stamps_of(self._path, self._loaded)
                # A large folder is looked at less often, so that an idle server stays idle.
                pause = min(5.0, max(_LOOK_SECONDS, 300 * (time.thread_time() - began)))
                if stamps != self._stamps:
                    self._reload(stamps, stopping)
                complaint = None
            except PartwiseError as error:
                if str(error) != complaint:
                    log.error("definitions not loaded", problem=(complaint := str(error)))
            except Exception:
                log.exception("definitions not loaded")

    def _reload(self, stamps: Stamps, stopping: threading.Event) -> None:
        # A file caught half written may be valid and empty, and would take its Dags away.
        if stopping.wait(_SETTLE_SECONDS) or stamps_of(self._path, self._loaded) != stamps:
            return
        loaded = load_files(self._path)
        if stamps_of(self._path, self._loaded) == stamps:
            self.deploy(loaded, stamps, self._write)
            self._on_deploy()
