"""`partwise test`."""

import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partwise.authoring.params import read_params
from partwise.catalog.loading import load_files
from partwise.cli import options
from partwise.cli.backends import Backend, connect
from partwise.cli.output import complain, print_table, say, text, warn
from partwise.errors import NotFound
from partwise.execution import wire
from partwise.operations import queries

if TYPE_CHECKING:
    from partwise.service.trial_run import TrialRun

_EVENTS_LISTED = 50


def test(
    definitions: options.Definitions,
    dag: options.Dag,
    key: options.OptionalKey = None,
    param: options.Params = None,
    debug: Annotated[bool, typer.Option("--pdb", help="Open the debugger where a task fails.")] = False,
    home: Annotated[Path | None, typer.Option(help="Give the tasks the partition's events in this ledger.")] = None,
    db: options.Db = None,
    server: options.Server = None,
) -> None:
    """Run one partition's tasks in this process, whatever its inputs' state. Writes to no ledger."""
    from partwise.execution.worker import Imported
    from partwise.service.trial_run import TrialRun, scratch_engine

    with ExitStack() as stack:
        engine = stack.enter_context(scratch_engine(load_files(definitions), dag))
        params = read_params(engine.registry.graph.dag(dag).params, param) if param else None
        trial = TrialRun(engine, dag, key, params)
        real = stack.enter_context(connect(home or options.DEFAULT_HOME, db, server)) if home or db or server else None
        real = real and _if_it_has_partition(real, trial, dag)

        def fetch(asset: str, offset: int, missing_of: str | None = None) -> wire.Page:
            if real is None:
                return wire.Page(0, [])
            return wire.Page(**real.operations.call(queries.ListInputEvents(dag, trial.run.key or "", asset, offset)))

        digest = engine.registry.sources_of[dag]
        imported = Imported(next(version for version in engine.registry.definitions if version.digest == digest))
        logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
        steps = (imported.dags, fetch, _announce, _open_debugger if debug else lambda _: None)
        with imported.sources.active():
            try:
                has_succeeded = trial.carry_out(*steps)
            except KeyboardInterrupt:
                warn("Interrupted. Any job that was started is cancelled or waited for; interrupt again to leave it.")
                trial.cancel()
                has_succeeded = trial.carry_out(*steps)
    _print_results(trial, has_succeeded=has_succeeded)
    raise typer.Exit(0 if has_succeeded else 1)


def _if_it_has_partition(real: Backend, trial: "TrialRun", dag: str) -> Backend | None:
    """Return a ledger whose events can be given to the run, and tell the run what it lacks there."""
    if trial.run.key is None:
        warn("This run has no key, so it is given no events of the ledger.")
        return None
    try:
        trial.missing = real.operations.call(queries.ExplainPartition(dag, trial.run.key))["missing"]
    except NotFound:
        warn(f"The ledger has no Dag {dag!r} yet, so the tasks are given no events.")
        return None
    return real


def _announce(task: str) -> None:
    say(text(f"── {task}", "bold"))


def _open_debugger(error: BaseException) -> None:
    import pdb

    pdb.post_mortem(error.__traceback__)


def _print_results(trial: "TrialRun", *, has_succeeded: bool) -> None:
    reports = [report for _, report in trial.reports]
    events = [(outlet, written) for outlet in trial.written for written in outlet.keys]
    if events:
        rows = [[outlet.asset, own.key, own.version, _extra(outlet.extra)] for outlet, own in events[:_EVENTS_LISTED]]
        say()
        print_table(["Would emit", "Key", "Version", "Extra"], rows)
    if events[_EVENTS_LISTED:]:
        say(text(f"… and {len(events) - _EVENTS_LISTED:,} more.", "dim"))
    if checks := [check for report in reports for check in report.checks]:
        say()
        rows = [[own["name"], own["asset"], _result(own["passed"], own["blocking"]), own["detail"]] for own in checks]
        print_table(["Check", "Of", "Result", "Detail"], rows)
    for task, report in trial.reports:
        if report.error:
            complain(f"{task}: {report.error}")
    say(text(f"The run {'succeeded' if has_succeeded else 'did not succeed'}. Nothing was stored.", "bold"))


def _extra(stored: str | None) -> str:
    return json.dumps(json.loads(stored), ensure_ascii=False) if stored else ""


def _result(passed: bool, blocking: bool) -> str:
    return "passed" if passed else "failed" if blocking else "failed, without blocking"
