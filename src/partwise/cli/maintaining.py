"""`partwise prune` and `partwise backup`. Both work on the ledger itself, and may run beside a server."""

import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partwise.cli import options
from partwise.cli.backends import open_engine, user_name
from partwise.cli.output import print_json, progress_bars, say
from partwise.errors import InvalidValue
from partwise.partitions.instants import iso
from partwise.secrets.masking import without_secrets
from partwise.views.plurals import count

if TYPE_CHECKING:
    from partwise.ledger.database import Database


def prune(
    keep_days: Annotated[float, typer.Option(min=0, max=36_500, help="Keep all that happened in this many days.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would go, and change nothing.")] = False,
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    as_json: options.AsJson = False,
) -> None:
    """Delete old events, runs and output. Partitions that still wait keep all that they have."""
    from partwise.engine.maintenance.pruning import Pruning

    with open_engine(home, db, create=False) as engine, progress_bars() as bars:
        pruning = Pruning(engine, keep_days, dry_run=dry_run)
        for _ in bars.track(pruning.steps(user_name()), description="Pruning"):
            pass
    gone = pruning.counts
    cutoff = pruning.cutoff
    if as_json:
        print_json({"before": iso(cutoff), "dry_run": dry_run, **asdict(gone)})
    else:
        what = f"{count(gone.events, 'event')}, {count(gone.runs, 'run')} and {count(gone.attempts, 'log')}"
        say(f"{'Would delete' if dry_run else 'Deleted'} {what}, from before {iso(cutoff)[:16]} UTC.")


def backup(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A new file, or the URL of an empty database.")],
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
) -> None:
    """Copy the whole state, as it is at one moment. The copy is a ledger, so this also restores and moves one."""
    with open_engine(home, db, create=False) as engine:
        rows = _copy(engine.database, target) if "://" in target else _copy_to_file(engine.database, Path(target))
    say(f"Copied {count(rows, 'row')} to {without_secrets(target)}.")


def _copy_to_file(source: "Database", file: Path) -> int:
    """Back a ledger up into a file, which gets its name only once it is whole."""
    if file.exists():
        raise InvalidValue(f"{file} exists. Choose another name, or remove it first.")
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partwise-") as scratch:
            rows = _copy(source, Path(scratch, file.name))
            Path(scratch, file.name).rename(file)
    except OSError as error:
        raise InvalidValue(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
    return rows


def _copy(source: "Database", location: str | Path) -> int:
    from partwise.ledger.copying import copy_ledger
    from partwise.ledger.database import Database

    with closing(Database.at(location)) as target, progress_bars() as bars:
        bar = bars.add_task("Copying rows", total=None)
        rows = 0
        for more in copy_ledger(source, target):
            bars.update(bar, completed=(rows := rows + more))
    return rows
