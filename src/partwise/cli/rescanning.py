"""`partwise rescan`."""

import logging
from typing import Annotated

import typer

from partwise.cli import options
from partwise.cli.backends import connect
from partwise.cli.output import complain, print_json, progress_bars, say
from partwise.operations import actions
from partwise.views.plurals import count


def rescan(
    asset: Annotated[str, typer.Argument(metavar="ASSET", help="An asset with a DirectoryWatcher.")],
    home: options.Home = options.DEFAULT_HOME,
    db: options.Db = None,
    server: options.Server = None,
    as_json: options.AsJson = False,
) -> None:
    """List all of an asset's folders now, to find old ones that were written again."""
    from partwise.service import logs

    logs.configure(logging.ERROR)
    with connect(home, db, server, timeout=None) as backend:
        with progress_bars() as bars:
            bars.add_task("Listing folders", total=None)
            outcome = backend.operations.call(actions.Rescan(asset))
        if as_json:
            print_json(outcome)
        elif outcome["changed"] or not outcome["errors"]:
            say(f"Rescanned {outcome['asset']}: {count(outcome['changed'], 'older folder')} had changed.")
            if outcome["changed"] and not backend.has_scheduler():
                say("No scheduler is running: what they feed runs with the next `partwise run` or `partwise serve`.")
    for error in outcome["errors"]:
        complain(f"The rescan is not finished. {error}")
    raise typer.Exit(1 if outcome["errors"] else 0)
