"""The commands that show: `status`, `runs` and `audit`."""

from collections.abc import Callable
from shlex import join
from typing import Annotated, Any

import typer

from partwise.cli import options, tables
from partwise.cli.backends import Backend, connect
from partwise.cli.output import count, print_json, say, text
from partwise.jsontext import Json
from partwise.planning.states import State

_TABLE_ROWS = 50
_ATTENTION_ROWS = 10


def status(
    dag: options.OptionalDag = None,
    key: options.OptionalKey = None,
    state: Annotated[str | None, typer.Option(help="Only this state, or stale, overdue or partial.")] = None,
    limit: options.Limit = None,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Show progress. With a key: why the partition waits, down to the source batch, and what would release it."""
    with connect(home, db, server) as backend:
        if dag is not None and key is not None:
            explanation = backend.call("why", dag=dag, key=key)
            (print_json if as_json else tables.print_explanation)(explanation)
        elif dag is None and state is None:
            show_overview(backend, as_json)
        elif as_json or dag is None or state or limit:
            table = tables.print_partitions if dag else tables.print_attention
            _show_list(backend, "partitions", table, as_json, limit, dag=dag, state=state)
        else:
            show_dag(backend, dag)


def show_overview(backend: Backend, as_json: bool) -> None:
    overview = backend.call("status")
    if as_json:
        print_json(overview)
        return
    tables.print_overview(overview)
    attention: dict[tuple[str, str], Json] = {}
    for state in ("failed", "overdue", "waiting"):
        for dag in (dag for dag in overview["dags"] if dag["partitions"][state] and len(attention) < _ATTENTION_ROWS):
            items = backend.items("partitions", _ATTENTION_ROWS // 2, dag=dag["dag"], state=state)
            attention |= {(item["dag"], item["key"]): item for item in items}
    if attention:
        say()
        tables.print_attention(list(attention.values()))
        say(text(f"For the cause: {join(['partwise', 'status', *next(iter(attention))])}", "dim"))
    tables.print_problems(overview)
    _note_if_stopped(overview)


def show_dag(backend: Backend, dag: str) -> None:
    """The latest partitions, and the earlier ones that need attention."""
    items = {item["key"]: item for item in backend.items("partitions", _TABLE_ROWS, dag=dag)}
    overview = backend.call("status")
    counts: Json = next((each["partitions"] for each in overview["dags"] if each["dag"] == dag), {})
    for state in ("waiting", "failed", "stale", "partial"):
        if counts.get(state):
            items |= {item["key"]: item for item in backend.items("partitions", _TABLE_ROWS, dag=dag, state=state)}
    if items:
        tables.print_partitions([items[key] for key in sorted(items)])
    else:
        say(f"No partition of {dag} is open. An event opens one; `partwise runs {dag}` lists its runs.")
    total = sum(counts.get(state, 0) for state in State)
    if total > len(items):
        say(
            text(
                f"{len(items):,} of {total:,} partitions: the last, and those that need attention. See --limit.",
                "dim",
            )
        )
    if any(each["paused"] for each in overview["dags"] if each["dag"] == dag):
        say(f"{dag} is paused. To go on: partwise resume {dag}")
    tables.print_problems(overview, dag)


def _note_if_stopped(overview: Json) -> None:
    queued = sum(dag["partitions"]["queued"] for dag in overview["dags"] if not dag["paused"])
    if queued and not overview["schedulers"]:
        say(f"{count(queued, 'run')} will start with the next `partwise run` or `partwise serve`.")


def runs(
    dag: options.OptionalDag = None,
    key: options.OptionalKey = None,
    state: Annotated[str | None, typer.Option(help="Only runs in this state.")] = None,
    limit: options.Limit = None,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """List runs, oldest first."""
    with connect(home, db, server) as backend:
        _show_list(backend, "runs", tables.print_runs, as_json, limit, dag=dag, key=key, state=state)


def audit(
    dag: options.OptionalDag = None,
    limit: options.Limit = None,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """List who triggered, re-ran, cancelled, waived, backfilled, paused or resumed what."""
    with connect(home, db, server) as backend:
        _show_list(backend, "audit", tables.print_audit, as_json, limit, dag=dag)


def _show_list(
    backend: Backend,
    operation: str,
    table: Callable[[list[Json]], None],
    as_json: bool,
    limit: int | None,
    **filters: Any,
) -> None:
    if as_json:
        print_json({"items": backend.items(operation, limit, **filters), "next": None})
        return
    shown = limit or _TABLE_ROWS
    if not (items := backend.items(operation, shown + 1, **filters)):
        say("Nothing to show.")
        return
    table(items[-shown:])
    if len(items) > shown:
        say(text(f"These are the last {shown:,}. --limit shows more, and --json all.", "dim"))
