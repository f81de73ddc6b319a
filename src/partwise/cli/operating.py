"""The commands that act: `trigger`, `rerun`, `cancel`, `waive`, `backfill`, `pause` and `resume`."""

import time
from shlex import join
from typing import TYPE_CHECKING, Annotated

import typer

from partwise.cli import options, tables
from partwise.cli.backends import Backend, connect
from partwise.cli.logs import run_number
from partwise.cli.output import count, print_json, progress_bars, say
from partwise.errors import InvalidValue
from partwise.planning.states import RunState, State, Which
from partwise.views import shapes

if TYPE_CHECKING:
    from partwise.service.operations import BackfillWanted

_Force = Annotated[
    bool,
    typer.Option(
        "--force", help="Run at once, even if inputs are missing or in doubt. The run is then partial or stale."
    ),
]
_STOPPED = "No scheduler is running: it starts with the next `partwise run` or `partwise serve`."
_PREVIEWED = 20
_ENDED = (RunState.SUCCESS, RunState.FAILED, RunState.CANCELLED)
_FOLLOW_SECONDS = 0.3


def trigger(
    dag: options.Dag,
    key: options.OptionalKey = None,
    force: _Force = False,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Queue a run."""
    with connect(home, db, server) as backend:
        _report_queued(backend, backend.operations.trigger(dag=dag, key=key, force=force), as_json)


def rerun(
    dag: options.Dag,
    key: options.Key,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a partition again. Its events are late data for the Dags downstream."""
    with connect(home, db, server) as backend:
        _report_queued(backend, backend.operations.rerun(dag=dag, key=key), as_json)


def _report_queued(backend: Backend, run: shapes.Run, as_json: bool) -> None:
    if as_json:
        print_json(run)
        return
    say(f"Queued run {run['id']}: {' '.join(filter(None, [run['dag'], run['partition_key']]))}.")
    if shapes.is_deferred(run):
        partition = run["dag"], run["partition_key"] or ""
        say("It is deferred: some of its input is being rebuilt, and it starts when that ends.")
        say(f"For the cause: {_command('status', *partition)}")
        say(f"To run it now, on the old input: {_command('trigger', *partition, '--force')}")
    say(f"To watch it: partwise logs {run['id']} --follow" if backend.has_scheduler() else _STOPPED)


def _command(verb: str, dag: str, key: str, *flags: str) -> str:
    """Quoted for a shell. A key that starts with a dash goes after `--`, so that it is not read as an option."""
    return join(["partwise", verb, *([*flags, "--", dag, key] if key.startswith("-") else [dag, key, *flags])])


def cancel(
    target: Annotated[str | None, typer.Argument(metavar="[RUN | DAG]", help="A run's number, or a Dag's id.")] = None,
    key: options.OptionalKey = None,
    backfill: Annotated[int | None, typer.Option(metavar="ID", help="Withdraw a backfill's queued runs.")] = None,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Cancel a run, a partition or a backfill. A running task is stopped, with its child processes."""
    if (target is None) == (backfill is None) or (target and key is None and not target.isdigit()):
        raise InvalidValue("Say what to cancel: a run's number, a Dag and a key, or --backfill ID.")
    with connect(home, db, server) as backend:
        if target is None:
            assert backfill is not None
            _report(backend.operations.cancel_backfill(backfill), f"Cancelled backfill {backfill}.", as_json)
        elif key is None:
            run = backend.operations.cancel_run(run_number(target))
            _report(run, f"Cancelled run {target}{'' if run['started_at'] else ' before it started'}.", as_json)
        else:
            item = backend.operations.cancel_partition(target, key)
            _report(item, _what_was_cancelled(item), as_json)


def _what_was_cancelled(item: shapes.Partition) -> str:
    """A partition that is not cancelled afterwards has only lost a run that had not started, or one of several."""
    subject = f"{item['dag']} {item['key']}"
    if item["state"] == State.CANCELLED:
        return f"Cancelled {subject}."
    return f"Cancelled the re-run of {subject}. The partition is now: {tables.partition_state(item).plain}."


def waive(
    dag: options.Dag,
    key: options.Key,
    reason: Annotated[str, typer.Option(help="Why. It is kept.")],
    member: Annotated[
        list[str] | None, typer.Option(help="An upstream key. May be repeated. Default: all missing.")
    ] = None,
    asset: Annotated[str | None, typer.Option(help="Only members of this input.")] = None,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Excuse what a partition is missing, so that it runs without it."""
    with connect(home, db, server) as backend:
        item = backend.operations.waive(dag=dag, key=key, reason=reason, members=member or None, asset=asset)
        note = f" {_STOPPED}" if item["state"] == State.QUEUED and not backend.has_scheduler() else ""
    if tables.is_complete_but_waiting(item):
        note = f" It is held. For the cause: {_command('status', dag, key)}"
    _report(
        item, f"{dag} {key} is {item['state']}: {tables.progress(item)}, {item['excused']:,} excused.{note}", as_json
    )


def pause(
    dag: options.Dag,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Start no more of a Dag's tasks. It keeps taking events."""
    with connect(home, db, server) as backend:
        _report(backend.operations.pause(dag=dag), f"Paused {dag}. It keeps its progress and starts nothing.", as_json)


def resume(
    dag: options.Dag,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Let a paused Dag go on, oldest partition first."""
    with connect(home, db, server) as backend:
        _report(backend.operations.resume(dag=dag), f"Resumed {dag}.", as_json)


def backfill(
    dag: options.Dag,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY]...", help="Partitions, instead of a range.")
    ] = None,
    first: Annotated[str | None, typer.Option("--from", help="The first key, or a time.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="The last key, or a time. It is included.")] = None,
    which: Annotated[Which, typer.Option(help="Those that have not run, those that failed, or all.")] = Which.MISSING,
    force: _Force = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would run, and change nothing.")] = False,
    wait: Annotated[bool, typer.Option(help="Follow it to its end, if a scheduler is running.")] = True,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a range of partitions, behind live work. It goes on if this command or the server is stopped."""
    wanted: BackfillWanted = {"keys": keys or None, "first": first, "last": last, "which": which.value, "force": force}
    with connect(home, db, server) as backend:
        preview = backend.operations.preview_backfill(dag, **wanted)
        if dry_run or not (preview["total"] or as_json):
            (print_json if as_json else _print_preview)(preview)
            return
        started = backend.operations.backfill(dag, **wanted)
        if not as_json:
            say(f"Backfill {started['id']}: {count(preview['total'], 'partition')} of {dag}.{_not_ready(preview)}")
        if not ((scheduled := backend.has_scheduler()) and wait):
            stop = f"To stop it: partwise cancel --backfill {started['id']}"
            _report(started, stop if scheduled else _STOPPED, as_json)
            return
        ended = _follow(backend, started, preview["total"])
    outcome = f"{ended['runs'][RunState.SUCCESS]:,} succeeded, {ended['runs'][RunState.FAILED]:,} failed"
    if (withdrawn := ended["not_ready"] - preview["not_ready"]) > 0:
        outcome += f", {withdrawn:,} did not run because their input was no longer ready"
    _report(ended, f"Backfill {ended['id']} is {ended['state']}: {outcome}.", as_json)
    raise typer.Exit(1 if ended["runs"][RunState.FAILED] else 0)


def _follow(backend: Backend, backfill: shapes.Backfill, total: int) -> shapes.Backfill:
    with progress_bars() as bars:
        bar = bars.add_task("Backfilling", total=total)
        try:
            while backfill["state"] == "running":
                time.sleep(_FOLLOW_SECONDS)
                backfill = backend.operations.backfill_progress(backfill_id=backfill["id"])
                bars.update(bar, completed=sum(backfill["runs"][state] for state in _ENDED))
        except KeyboardInterrupt:
            say(f"The backfill goes on. To stop it: partwise cancel --backfill {backfill['id']}", errors=True)
            raise
    return backfill


def _print_preview(preview: shapes.BackfillPreview) -> None:
    for key in preview["keys"][:_PREVIEWED]:
        say(key)
    if preview["total"] > _PREVIEWED:
        say(f"… and {preview['total'] - _PREVIEWED:,} more")
    hint = "" if preview["total"] or preview["not_ready"] else " --which all includes those that succeeded."
    say(f"{count(preview['total'], 'partition')} of {preview['dag']} would run.{_not_ready(preview)}{hint}")


def _not_ready(preview: shapes.BackfillPreview) -> str:
    if not preview["not_ready"]:
        return ""
    return (
        f" {preview['not_ready']:,} more would not: their input is missing, failed or pruned, or their time has not "
        "come. --force runs those too."
    )


def _report(result: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(sentence)
