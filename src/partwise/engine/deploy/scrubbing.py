"""Takes the secrets out of the definitions that an earlier release stored, around the first deploy since.

Before that deploy, the stored documents become what this release would have stored, so that it finds no change.
After it, what is no longer in force loses its credentials, and the database's files are cleared of the old text.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import structlog

from partwise.catalog.credentials import (
    asset_without_secrets,
    connections_of,
    dag_without_secrets,
    file_without_secrets,
    mappers_without_secrets,
    referrer_for,
)
from partwise.catalog.documents import Document
from partwise.catalog.inputs.stored import input_digest
from partwise.catalog.linking import fingerprint
from partwise.catalog.loading import Loaded
from partwise.catalog.specs import AssetSpec
from partwise.engine.core import Engine
from partwise.engine.ingest.watching import watchers_in, watchers_of
from partwise.engine.transaction import Transaction
from partwise.errors import Unavailable
from partwise.jsontext import to_json
from partwise.secrets.masking import masked, masked_json
from partwise.secrets.references import REFERENCE, map_texts

log = structlog.get_logger()


def before_deploy(engine: Engine, loaded: Loaded) -> None:
    """Put references in the place of the stored secrets. No fingerprint then differs, and no watcher moves."""
    if engine.look(_is_unscrubbed):
        with engine.write() as tx:
            _Scrubber(tx, loaded).scrub()
            _mask_messages(tx)
            tx.ledger.counters.catalog += 1


def after_deploy(engine: Engine) -> None:
    """Erase what is left of the stored secrets. If that is cut short, the next deploy does it again."""
    if not engine.look(_is_unscrubbed):
        return
    engine.transact(_strip_removed)
    try:
        engine.database.erase_deleted()
    except Unavailable as error:  # as when the disk has no room for a copy, which must not stop the server
        log.error("old secrets not erased from the database's files; the next deploy tries again", cause=str(error))
        return
    with engine.write() as tx:
        tx.ledger.counters.unscrubbed = 0


def _is_unscrubbed(tx: Transaction) -> bool:
    return bool(tx.ledger.counters.unscrubbed)


class _Scrubber:
    def __init__(self, tx: Transaction, loaded: Loaded) -> None:
        self._ledger = tx.ledger
        self._definitions = tx.ledger.definitions
        sources = [*tx.registry.sources.values(), *filter(None, [loaded.sources])]
        self._referrer = referrer_for(text for version in sources for text in version.texts.values())
        # A secret that was rotated since is not known by its value, but by where the new documents refer to it.
        self._successors: dict[str, str] = {}
        for file in self._definitions.files():
            if file.document and file.path in loaded.documents:
                self._successors.update(_successors(json.loads(file.document), loaded.documents[file.path]))

    def scrub(self) -> None:
        self._scrub_files()
        self._scrub_assets()
        self._scrub_dags()
        self._scrub_former_inputs()

    def _read(self, stored: str) -> Document:
        document: Document = map_texts(json.loads(stored), self._successor_of)
        return document

    def _successor_of(self, text: str, field: str) -> str:
        return self._successors.get(to_json([field, text]), text)

    def _scrub_files(self) -> None:
        scrubbed = []
        for file in self._definitions.files():
            document = file.document and to_json(file_without_secrets(self._read(file.document), self._referrer))
            scrubbed.append(file._replace(document=document))
        self._definitions.set_files(scrubbed)

    def _scrub_assets(self) -> None:
        for row in self._definitions.assets():
            document = asset_without_secrets(self._read(row.document), self._referrer)
            self._definitions.update_asset(row._replace(document=to_json(document)))
            former_names = watchers_of(AssetSpec.of(json.loads(row.document)))
            for former, name in zip(former_names, watchers_of(AssetSpec.of(document)), strict=True):
                if former != name and self._ledger.watchers.by_name(former).id:
                    self._ledger.names.name_watcher(former, name)

    def _scrub_dags(self) -> None:
        for row in self._definitions.dags():
            document = dag_without_secrets(self._read(row.document), self._referrer)
            scrubbed = row._replace(warnings=to_json(masked_json(json.loads(row.warnings))))
            if document != json.loads(row.document):
                scrubbed = scrubbed._replace(document=to_json(document), fingerprint=fingerprint(document))
            self._definitions.update_dags([scrubbed])

    def _scrub_former_inputs(self) -> None:
        for former in self._definitions.former_inputs():
            mapper = mappers_without_secrets(self._read(former.mapper), self._referrer)
            if mapper != json.loads(former.mapper):
                digest = input_digest(former.name, mapper)
                self._definitions.delete_former_input(former.dag_id, former.digest)
                self._definitions.delete_former_input(former.dag_id, digest)
                self._definitions.add_former_input(former._replace(digest=digest, mapper=to_json(mapper)))


def _successors(old: Any, new: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Pair each old text, by its field, with the new one in its place, if they differ only at its references."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() & new.keys():
            yield from _successors(old[name], new[name], name)
    elif isinstance(old, list) and isinstance(new, list):
        by_identity = {_identity(item, place): item for place, item in enumerate(new)}
        for place, item in enumerate(old):
            yield from _successors(item, by_identity.get(_identity(item, place)), field)
    elif isinstance(old, str) and isinstance(new, str) and REFERENCE.search(new):
        fixed_parts = REFERENCE.sub("\0", new).split("\0")
        if re.fullmatch(".+".join(map(re.escape, fixed_parts)), old, re.DOTALL):
            yield to_json([field, old]), new


def _identity(item: Any, place: int) -> object:
    """Return what tells an item of a list from the others: an asset's name, a Dag's id, or else its place."""
    name = item.get("name", item.get("id")) if isinstance(item, dict) else None
    return name if isinstance(name, str) else place


def _mask_messages(tx: Transaction) -> None:
    """Mask the errors and warnings that a deploy does not replace."""
    for warning in tx.ledger.warnings.all():
        tx.ledger.warnings.reword(warning, masked(warning.message))
    for watcher in tx.ledger.watchers.all():
        if watcher.error:
            tx.ledger.watchers.save(watcher).error = masked(watcher.error)
    for dag_id in tx.registry.dag_names:
        state = tx.ledger.dag_states[dag_id]
        if state.timer_error:
            tx.ledger.dag_states.save(state).timer_error = masked(state.timer_error)


def _strip_removed(tx: Transaction) -> None:
    """Drop the settings and errors of what was removed. Nothing reads those, and their variables may be gone."""
    in_force = watchers_in(tx.registry.graph)
    for state in tx.ledger.watchers.all():
        if state.name not in in_force:
            tx.ledger.watchers.save(state).error = None
    definitions = tx.ledger.definitions
    for asset in definitions.assets():
        if not asset.active:
            document = json.loads(asset.document)
            document.pop("extra", None)
            if "uri" in document:
                document["uri"] = masked_json(document["uri"], keeps_references=True)
            for watcher in connections_of(document):
                watcher.pop("options", None)
                if not REFERENCE.search(watcher["location"]):
                    watcher["location"] = masked(watcher["location"])
            definitions.update_asset(asset._replace(document=to_json(document)))
    for dag in definitions.dags():
        if not dag.active:
            document = json.loads(dag.document)
            document.pop("params", None)
            definitions.update_dags([dag._replace(document=to_json(document))])
