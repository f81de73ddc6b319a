"""Polls the watchers, each on a thread of its own, so that a slow or failing one holds up nothing else."""

import threading
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from partwise.engine.core import Engine
from partwise.engine.ingest import watching
from partwise.engine.ingest.events import Batch
from partwise.errors import PartwiseError, Unavailable, printable, without_secrets
from partwise.partitions.instants import SECOND
from partwise.service.operations import Writer
from partwise.watchers.polling import Poller

log = structlog.get_logger()

_LOOK_SECONDS = 1.0
_LONGEST_BACKOFF = 60.0


class Watch:
    def __init__(self, engine: Engine, write: Writer, name: str, asset: str, document: dict[str, Any]) -> None:
        self.document = document
        self.stopping = threading.Event()
        self._engine, self._write, self._name, self._asset = engine, write, name, asset
        self._poller = Poller(asset, document)

    def poll(self, unless_within: int = 0) -> str | None:
        """Poll to the end of what is new, unless some scheduler has just done so. Returns the error, if it fails."""
        while not self.stopping.is_set():
            with self._engine.read() as tx:
                seen, registry, now = replace(tx.ledger.watchers.by_name(self._name)), tx.registry, tx.now
            if seen.error is None and seen.polled_at is not None and 0 <= now - seen.polled_at < unless_within:
                break
            try:
                poll = self._poller.poll(seen.cursor, seen.failing_since, registry.graph, now)
            except Exception as error:
                return self._note_failure(error, seen.error)
            history, live = Batch(poll.history, registry), Batch(poll.live, registry)
            record = partial(watching.record_poll, seen=seen, cursor=poll.cursor, warning=poll.warning)
            self._write(partial(record, history=history, live=live))
            if not poll.more:
                break
            unless_within = 0
        return None

    def _note_failure(self, error: Exception, last_message: str | None) -> str:
        cause = str(error) if isinstance(error, PartwiseError) else f"{type(error).__name__}: {error}"
        if (message := printable(without_secrets(cause))) != last_message:
            self._write(lambda tx: watching.record_failure(tx, self._name, message))
            log.warning("watcher failed", asset=self._asset, problem=message)
        return message

    def keep_polling(self) -> None:
        every = self.document["every"] / SECOND
        pause, unless_within = every, 0
        while True:
            try:
                failed = self.poll(unless_within) is not None
            except Unavailable:
                failed = True
            except Exception:
                log.exception("watcher failed", asset=self._asset)
                failed = True
            pause = min(max(every, _LONGEST_BACKOFF), max(every, 1.5 * pause)) if failed else every
            unless_within = self.document["every"] * 9 // 10
            if self.stopping.wait(pause):
                return


def poll_once(engine: Engine) -> bool:
    """Returns whether every watcher could poll."""
    watchers = watching.watchers_in(engine.refresh().graph)
    errors = [Watch(engine, engine.transact, name, *watcher).poll() for name, watcher in watchers.items()]
    return not any(errors)


def keep_watching(engine: Engine, write: Writer, stopping: threading.Event) -> None:
    """Keeps one polling thread for each watcher that is deployed."""
    watches: dict[str, Watch] = {}
    version = None
    while not stopping.is_set():
        if (registry := engine.registry).version != version:
            version, wanted = registry.version, watching.watchers_in(registry.graph)
            for name, watch in list(watches.items()):
                if name not in wanted or wanted[name][1] != watch.document:
                    watches.pop(name).stopping.set()
            for name in wanted.keys() - watches.keys():
                watches[name] = Watch(engine, write, name, *wanted[name])
                threading.Thread(
                    target=watches[name].keep_polling, name=f"watcher of {wanted[name][0]}", daemon=True
                ).start()
        stopping.wait(_LOOK_SECONDS)
    for watch in watches.values():
        watch.stopping.set()
