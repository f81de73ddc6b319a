"""Deploys the definitions again when their files change, or the data files that they read."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from partwise.catalog.data_files import DataFiles, DataStamps, restamped
from partwise.catalog.loading import Loaded, Stamps, load_files, stamps_of
from partwise.engine.core import Engine
from partwise.engine.deploy.deploying import deploy, plan
from partwise.errors import PartwiseError
from partwise.service.writer import Writer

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
        self._data_stamps: DataStamps = {}
        self._waited_for_data = False

    def deploy(self, loaded: Loaded, stamps: Stamps, write: Writer) -> None:
        deployment = plan(self._engine, loaded)
        advice = write(lambda tx: deploy(tx, deployment))
        self._remember(loaded, stamps)
        for error in deployment.errors:
            log.error("definitions not loaded", problem=str(error))
        for warning in (*deployment.warnings, *advice):
            log.warning("definitions", problem=str(warning))
        log.info("deployed", dags=len(deployment.graph.dags), assets=len(deployment.graph.assets))

    def watch(self, stopping: threading.Event) -> None:
        pause, complaint = _LOOK_SECONDS, None
        while not stopping.wait(pause):
            try:
                began = time.thread_time()
                stamps, data_stamps = stamps_of(self._path, self._loaded), restamped(self._data_stamps)
                # A large folder is looked at less often, so that an idle server stays idle.
                pause = min(5.0, max(_LOOK_SECONDS, 300 * (time.thread_time() - began)))
                if stamps != self._stamps or data_stamps != self._data_stamps:
                    self._reload(stamps, data_stamps, stopping)
                complaint = None
            except PartwiseError as error:
                if str(error) != complaint:
                    log.error("definitions not loaded", problem=(complaint := str(error)))
            except Exception:
                log.exception("definitions not loaded")

    def _reload(self, stamps: Stamps, data_stamps: DataStamps, stopping: threading.Event) -> None:
        code_changed = stamps != self._stamps
        # A file caught half written may be valid and empty, and would take its Dags away.
        if stopping.wait(_SETTLE_SECONDS) or stamps_of(self._path, self._loaded) != stamps:
            return
        if restamped(data_stamps) != data_stamps and not self._waited_for_data:
            self._waited_for_data = True  # only once, so that a file that never rests holds up no other edit
            return
        self._waited_for_data = False
        loaded = load_files(self._path)
        if stamps_of(self._path, self._loaded) != stamps:
            return
        if code_changed or self._loaded is None or not loaded.defines_same_as(self._loaded):
            self.deploy(loaded, stamps, self._write)
        else:
            self._remember(loaded, stamps)
        # Changed data needs no such call: it changes the digest of the sources, and that replaces the workers.
        if code_changed:
            self._on_deploy()

    def _remember(self, loaded: Loaded, stamps: Stamps) -> None:
        before = self._loaded.data_files if self._loaded else DataFiles()
        watched = loaded.data_files.to_watch(before)
        if loaded.errors:
            # A file that ends the importing process reports nothing, and mending its data must still show.
            watched |= {each: each.stamp() for each in self._data_stamps if each not in loaded.data_files.stamps}
        self._loaded, self._stamps, self._data_stamps = loaded, stamps_of(self._path, loaded) | stamps, watched
