"""Polls the watchers, each on a thread of its own, so that a slow or failing one holds up nothing else."""

import json
import threading
from contextlib import closing
from dataclasses import replace
from typing import Any

import structlog

from partwise.catalog.interpreters import projects_run_here
from partwise.catalog.projects import DEFAULT_PROJECT, unqualified
from partwise.engine.actions import polls
from partwise.engine.core import Engine
from partwise.engine.ingest import watching
from partwise.engine.runs.dispatch import resume_dispatch
from partwise.engine.transaction import Transaction
from partwise.errors import Unavailable, printable
from partwise.jsontext import Json
from partwise.partitions.instants import SECOND
from partwise.secrets.masking import masked, without_secrets
from partwise.secrets.references import REFERENCE
from partwise.service.writer import Writer
from partwise.watchers.inventory import Inventory
from partwise.watchers.polling import Poller, Position, Watched, open_poller
from partwise.watchers.rescanning import is_rescanning
from partwise.watchers.set_aside import set_aside_in, with_set_aside
from partwise.watchers.source import WatcherError, cause_of
from partwise.watchers.user_function import DeployedFunction

log = structlog.get_logger()

_LOOK_SECONDS = 1.0
_LONGEST_BACKOFF = 60.0


class Watch:
    def __init__(self, engine: Engine, write: Writer, name: str, asset: str, document: dict[str, Any]) -> None:
        self.document = document
        self.stopping = threading.Event()
        self._engine = engine
        self._write = write
        self._name = name
        self._asset = asset
        self._poller: Poller | None = None
        self._function: DeployedFunction | None = None
        self._version: int | None = None  # of the definitions in which the function was looked up
        self._goes_on = False  # the last poll was stored, and the next will wait for news by itself

    def poll(self, unless_within: int = 0, *, finish_rescan: bool = False) -> str | None:
        """Poll to the end of what is new, unless some scheduler has just done so. Returns the error, if it fails."""
        self._goes_on = False
        try:
            more = True
            while not self.stopping.is_set():
                if self._store_from_backlog():
                    continue
                if not more:
                    break
                more = self._poll_once(unless_within, finish_rescan)
                unless_within = 0
        except Unavailable:
            raise
        except Exception as error:
            return self._note_failure(error)
        return None

    def close(self) -> None:
        if self._poller:
            self._poller.close()
        self._poller = None

    def _poll_once(self, unless_within: int, finish_rescan: bool) -> bool:
        """Poll the watcher once, and return whether to poll again at once."""
        with self._engine.read() as tx:
            seen = replace(tx.ledger.watchers.by_name(self._name))
            registry = tx.registry
            now = tx.now
            if tx.ledger.watchers.first_in_backlog(seen.id):
                return True  # another scheduler has just polled, and the inventory is not whole until that is stored
            poller = self._current_poller(tx)
        if seen.error is None and seen.polled_at is not None and 0 <= now - seen.polled_at < unless_within:
            return False
        watchers = watching.watchers_of(registry.graph.asset(self._asset))
        others = [(watcher, self._inventory(name)) for name, watcher in watchers.items() if name != self._name]
        position = Position(seen.cursor, seen.failing_since, self._inventory(self._name), others)
        poll = poller.poll(position, registry.graph, now)
        notes = list(map(_for_storing, poll.set_aside))
        cursor = with_set_aside(poll.cursor, set_aside_in(seen.cursor), notes, now)
        warning = poll.warning and masked(poll.warning)
        first, backlog = polls.cut_into_steps(poll, self._asset, registry)
        is_stored = self._write(lambda tx: polls.record_poll(tx, seen, cursor, first, backlog, warning))
        self._goes_on = is_stored and poller.waits_for_news
        if is_stored:
            for note in notes:
                log.error("watcher set something aside", asset=self._asset, problem=note)
        return poll.more or (finish_rescan and self._is_rescanning())

    def _current_poller(self, tx: Transaction) -> Poller:
        """Return the watcher's poller. It is a new one if a deploy has changed the files of its function."""
        if _lacks_right_to_secrets(project := tx.registry.graph.asset(self._asset).project, self.document):
            raise WatcherError(
                f"The watcher refers to a secret or a variable, and those of this machine are not for the project "
                f"{project!r}. To allow them, start the server with --project {project}=PYTHON."
            )
        if "function" in self.document and self._version != tx.registry.version:
            if (function := _deployed_function(tx, self._asset, self._name)) != self._function:
                self.close()
            self._function = function
            self._version = tx.registry.version
        self._poller = self._poller or open_poller(Watched(self._asset, self.document, self._function))
        return self._poller

    def _inventory(self, name: str) -> Inventory:
        def read(tx: Transaction, prefix: str) -> dict[str, Json]:
            return tx.ledger.watchers.inventory(tx.ledger.watchers.by_name(name).id, prefix)

        return lambda prefix: self._engine.look(read, prefix)

    def _is_rescanning(self) -> bool:
        cursor = self._engine.look(lambda tx: tx.ledger.watchers.by_name(self._name).cursor)
        return cursor is not None and self.document["kind"] == "directory" and is_rescanning(cursor["source"])

    def _store_from_backlog(self) -> bool:
        """Store one step of the watcher's backlog, and return whether there was one."""
        with self._engine.read() as tx:
            watcher_id = tx.ledger.watchers.by_name(self._name).id
            registry = tx.registry
            stored = tx.ledger.watchers.first_in_backlog(watcher_id)
        if stored is None:
            return False
        step = polls.unpack_step(stored, self._asset, registry)

        def store(tx: Transaction) -> None:
            if polls.record_step(tx, watcher_id, stored, step):
                for reader in tx.registry.graph.consumers.get(self._asset, ()):
                    resume_dispatch(tx, tx.registry.dag_ids[reader.dag.name])

        self._write(store)
        return True

    def _note_failure(self, error: Exception) -> str:
        message = _for_storing(cause_of(error))
        if message != self._engine.look(lambda tx: tx.ledger.watchers.by_name(self._name).error):
            self._write(lambda tx: polls.record_failure(tx, self._name, message))
            log.warning("watcher failed", asset=self._asset, problem=message)
        return message

    def keep_polling(self) -> None:
        every = self.document["every"] / SECOND
        pause = every
        unless_within = 0
        while True:
            try:
                failed = self.poll(unless_within) is not None
            except Unavailable:
                failed = True
            except Exception:
                log.exception("watcher failed", asset=self._asset)
                failed = True
            pause = min(max(every, _LONGEST_BACKOFF), max(every, 1.5 * pause)) if failed else every
            # Of several servers, the one whose poll was stored goes on, and the others look whether it still does.
            goes_on = self._goes_on and not failed
            unless_within = 0 if goes_on else self.document["every"] * 9 // 10
            if self.stopping.wait(0 if goes_on else pause):
                self.close()
                return


def _for_storing(message: str) -> str:
    return printable(without_secrets(masked(message)))


def _lacks_right_to_secrets(project: str, watcher: Json) -> bool:
    """Tell whether a watcher would read this machine's secrets for a project whose code may not run here."""
    is_trusted = project == DEFAULT_PROJECT or project in projects_run_here()
    return not is_trusted and REFERENCE.search(json.dumps(watcher, ensure_ascii=False)) is not None


def _deployed_function(tx: Transaction, asset: str, name: str) -> DeployedFunction:
    """Find a watcher's function: in the sources that were deployed with a file that gives the asset its watchers."""
    spec = tx.registry.graph.asset(asset)
    place = list(watching.watchers_of(spec)).index(name)
    for file in tx.ledger.definitions.files():
        sources = tx.registry.sources.get(file.sources or "")
        if sources and sources.project == spec.project and file.document:
            assets = json.loads(file.document)["assets"]
            if any(defined["name"] == asset and "watchers" in defined for defined in assets):
                return DeployedFunction(sources, unqualified(spec.project, file.path), asset, place)
    raise WatcherError("A watcher's function runs only from a deployed file. Define its asset in one.")


def poll_once(engine: Engine) -> bool:
    """Poll every watcher once, and return whether all could. Those that need another project's Python are left out."""
    graph = engine.refresh().graph
    errors = []
    for name, (asset, document) in watching.watchers_in(graph).items():
        project = graph.asset(asset).project
        can_call = "function" not in document or project in projects_run_here()
        if can_call and not _lacks_right_to_secrets(project, document):
            with closing(Watch(engine, engine.transact, name, asset, document)) as watch:
                errors.append(watch.poll(finish_rescan=True))
    return not any(errors)


def keep_watching(engine: Engine, write: Writer, stopping: threading.Event) -> None:
    """Keep one polling thread for each watcher that is deployed."""
    watches: dict[str, Watch] = {}
    version = None
    while not stopping.is_set():
        if (registry := engine.registry).version != version:
            version = registry.version
            wanted = watching.watchers_in(registry.graph)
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
