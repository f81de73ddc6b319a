"""Sets up `dbt build` once, and has it build one run's nodes after another. It holds all that needs dbt's internals.

The settings, the manifest, the graph and the adapter are kept. What a build changes or finds in the database is not.
"""

from __future__ import annotations

import copy
import os
import shutil
import tempfile
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import Path
from typing import Any

from dbt import tracking
from dbt.adapters.contracts.connection import DEFAULT_QUERY_COMMENT
from dbt.adapters.factory import get_adapter
from dbt.context.query_header import generate_query_header_context
from dbt.contracts.graph.manifest import Manifest
from dbt.flags import get_flags
from dbt.parser.manifest import extended_mashumuro_decoder
from dbt.task.build import BuildTask
from dbt_common.context import get_invocation_context
from dbt_common.events.base_types import BaseEvent, DebugLevel, EventLevel
from dbt_common.events.event_manager import EventManager
from dbt_common.exceptions import DbtBaseException, DbtDatabaseError
from dbt_common.invocation import reset_invocation_id

from .command_line import invoke
from .duckdb_file import DuckDbFile
from .parses import PARTITION_VARIABLES, STATE, Parse, Refused

_TAG = "partwise_run"


class Invocation:
    """Sets up `dbt build` for a request's project and environment, and builds any of its nodes."""

    def __init__(self, request: dict[str, Any], parse: Parse, scratch: Path) -> None:
        self.has_run_python = False  # a Python model may run in this process, and leave anything behind
        self._project_dir = request["project_dir"]
        self._parsed_in = parse.summary()["project_dir"]
        self._target = tempfile.TemporaryDirectory(dir=scratch)
        target = Path(self._target.name)
        if parse.reads_partition:  # a config may have it, and dbt fills those in as it parses
            shutil.copy(parse.folder / STATE, target)
            self._manifest = invoke(["parse", "--no-write-json", "--partial-parse", "--quiet"], request, parse, target)
        else:
            state = (parse.folder / STATE).read_bytes()
            self._manifest = Manifest.from_msgpack(state, decoder=extended_mashumuro_decoder)
            self._manifest.build_flat_graph()
        self._nodes = self._manifest.nodes
        self._flat_graph = self._manifest.flat_graph
        task = _set_up(request, parse, target, self._manifest)
        _skip_hidden_messages()
        self._config = task.config
        self._vars = (self._config.vars, self._config.cli_vars)
        task.compile_manifest()
        self._graph = task.graph
        self._connections = get_adapter(self._config).connections
        self._file = DuckDbFile(self._connections)

    def build(self, ids: list[str], flags: dict[str, Any]) -> list[dict[str, Any]]:
        """Build these nodes and return their results. No connection to the database stays open."""
        chosen = self._choose(ids)
        self._begin_run(flags)
        task = _Build(self._config.args, self._config, self._manifest)
        task.graph = self._graph
        self._file.hold()
        try:
            done = task.run()
        except DbtBaseException as error:
            raise Refused(f"dbt build failed: {error}") from None
        if any(map(_has_hooks, chosen)):  # what they set up in DuckDB, such as a secret, may not be set up twice
            self._file.close()
        else:
            self._file.let_go()
        return [
            {
                "unique_id": result.node.unique_id,
                "status": str(result.status),
                "message": result.message,
                "batch_results": result.batch_results and result.batch_results.to_dict(),
            }
            for result in done.results
        ]

    def close(self) -> None:
        self._file.close()
        self._target.cleanup()

    def _choose(self, ids: list[str]) -> list[Any]:
        """Select these nodes, and return all that dbt will compile.

        dbt writes in what it compiles, and would use that again, so it gets copies.
        """
        if lacking := [unique_id for unique_id in ids if unique_id not in self._nodes]:
            raise Refused(f"The dbt project no longer has {lacking[0]}. Run this again once the change is deployed.")
        hooks = [unique_id for unique_id in self._nodes if unique_id.startswith("operation.")]
        copies: dict[str, Any] = {}
        uncopied = [*ids, *hooks]
        while uncopied:
            if (unique_id := uncopied.pop()) not in copies:
                copies[unique_id] = node = copy.deepcopy(self._nodes[unique_id])
                parents = filter(None, map(self._nodes.get, node.depends_on_nodes))
                uncopied += [parent.unique_id for parent in parents if parent.is_ephemeral_model]
        for unique_id in ids:
            self._prepare(copies[unique_id])
        self._manifest.nodes = self._nodes | copies
        self._manifest.flat_graph = dict(self._flat_graph)  # packages keep caches in `graph`
        return list(copies.values())

    def _prepare(self, node: Any) -> None:
        node.tags = [*node.tags, _TAG]  # no selector of dbt names exactly one node
        if getattr(node.config, "concurrent_batches", False) is None:
            node.config.concurrent_batches = False  # with one thread, dbt would wait for ever for a second
        if (getattr(node, "root_path", None) or "").startswith(self._parsed_in):  # a seed, maybe of another copy
            node.root_path = self._project_dir + node.root_path[len(self._parsed_in) :]
        self.has_run_python |= getattr(node, "language", None) == "python"

    def _begin_run(self, flags: dict[str, Any]) -> None:
        """Give dbt this run's options, variables, time and id, as a new invocation would have them."""
        for name, value in flags.items():
            for spelling in (name, name.upper()):  # dbt keeps both, and has frozen them
                parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
                object.__setattr__(self._config.args, spelling, parsed)
        self._config.vars, self._config.cli_vars = copy.deepcopy(self._vars)  # a model may append to one
        variables = get_invocation_context().env
        for name in PARTITION_VARIABLES:
            variables.pop(name, None)
            if name in os.environ:
                variables[name] = os.environ[name]
        reset_invocation_id()
        tracking.active_user.run_started_at = datetime.now(timezone.utc)  # noqa: UP017, since it runs in Python 3.9
        if self._config.query_comment.comment != DEFAULT_QUERY_COMMENT:  # the project's own may name any of those
            context = generate_query_header_context(self._config, self._manifest)
            self._connections.set_query_header(context)


class _Build(BuildTask):  # type: ignore[misc]
    """Builds with a graph that is already linked, and looks only at the schemas that it writes in."""

    def compile_manifest(self) -> None:
        pass

    def create_schemas(self, adapter: Any, required_schemas: set[Any]) -> None:
        """List the relations afresh, since others change them too. A schema that has any exists."""
        chosen = [node for node in self._flattened_nodes if node.is_relational]
        adapter.set_relations_cache(chosen, clear=True)
        for schema in required_schemas:
            if not adapter.list_relations(schema.database, schema.schema):
                try:
                    super().create_schemas(adapter, {schema})
                except DbtDatabaseError:  # another run may have made it meanwhile, and dbt looks before it creates
                    super().create_schemas(adapter, {schema})

    def populate_adapter_cache(self, adapter: Any, required_schemas: set[Any] | None = None) -> None:
        pass


def _has_hooks(node: Any) -> bool:
    return node.resource_type == "operation" or bool(node.config.get("pre_hook") or node.config.get("post_hook"))


def _set_up(request: dict[str, Any], parse: Parse, target: Path, manifest: Any) -> Any:
    """Have dbt's command line do all that comes before a build, and return the task that it would then run."""
    run = BuildTask.run
    interpret_results = BuildTask.interpret_results
    BuildTask.run = lambda task: task
    BuildTask.interpret_results = lambda task, results: True
    try:
        command = ["build", "--no-write-json", "--select", f"tag:{_TAG}", "--indirect-selection", "empty"]
        return invoke(command, request, parse, target, manifest)
    finally:
        BuildTask.run = run
        BuildTask.interpret_results = interpret_results


@lru_cache(maxsize=1)
def _skip_hidden_messages() -> None:
    """Keep dbt from putting together debug messages that it will not show, a quarter of a small build.

    dbt must have read its flags.
    """
    fire_event = EventManager.fire_event

    def put_off(event: Any, **fields: Any) -> None:
        vars(event)["put_off"] = fields

    def fire_if_shown(manager: Any, event: Any, level: Any = None, *others: Any, **named: Any) -> None:
        flags = get_flags()
        if (level or event.level_tag()) == EventLevel.DEBUG and not flags.DEBUG and flags.LOG_LEVEL != "debug":
            return
        if "put_off" in vars(event):
            BaseEvent.__init__(event, **vars(event).pop("put_off"))
        fire_event(manager, event, level, *others, **named)

    DebugLevel.__init__ = put_off
    EventManager.fire_event = fire_if_shown
