"""How each kind of answer looks on a terminal."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from shlex import join

from rich.text import Text

from partwise.catalog.problems import Problem
from partwise.cli.output import complain, count, print_table, say, text, warn
from partwise.jsontext import Json
from partwise.planning.states import State
from partwise.receipts import Receipt

_STYLES = {
    "success": "green",
    "running": "cyan",
    "queued": "cyan",
    "waiting": "yellow",
    "failed": "bold red",
    "overdue": "bold red",
    "stale": "magenta",
    "partial": "magenta",
    "skipped": "dim",
    "cancelled": "dim",
}
_FLAGS = ("overdue", "stale", "partial")
_NAMED_MISSING = 2


def state(item: Json) -> Text:
    names = [item["state"], *(flag for flag in _FLAGS if item.get(flag))]
    return Text(", ").join(text(name, _STYLES.get(name, "")) for name in names)


def progress(item: Json) -> str:
    return f"{item['received'] + item['excused']:,} / {item['required']:,}" if item.get("inputs", True) else ""


def time_of(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S}" if moment else ""


def print_overview(status: Json) -> None:
    counted = (*State, *_FLAGS)
    rows = [
        [
            dag["dag"],
            dag["schedule"],
            *(text(f"{n:,}" if (n := dag["partitions"][name]) else "", _STYLES[name]) for name in counted),
            state(dag["last_run"]) if dag["last_run"] else "",
            ", ".join(name for name in ("paused", "replaying") if dag[name]),
        ]
        for dag in status["dags"]
    ]
    headings = [name.capitalize() for name in counted]
    if rows:
        print_table(["Dag", "Schedule", *headings, "Last run", "Note"], rows, right=headings)
    else:
        say("No Dag is deployed.")


def print_problems(status: Json, dag: str | None = None) -> None:
    """On standard output, since they are part of the status."""
    for each in status["dags"]:
        for warning in each["warnings"] if dag in (None, each["dag"]) else ():
            about = (
                f"{each['dag']}: {count(warning['count'], 'event')} of {warning['asset']}: "
                if "count" in warning
                else ""
            )
            say(text(f"Warning ({warning['code']}): ", "bold yellow"), about, warning["message"])
    read = next((each["inputs"] for each in status["dags"] if each["dag"] == dag), None)
    for asset in (asset for asset in status["assets"] if read is None or asset["asset"] in read):
        for watcher in asset["watchers"]:
            for kind, heading, style in (
                ("error", "Watcher failing", "bold red"),
                ("warning", "Warning", "bold yellow"),
            ):
                if watcher[kind]:
                    say(text(f"{heading}: ", style), f"{asset['asset']} ({watcher['location']}): {watcher[kind]}")
    for error in status["errors"]:
        say(text("Not loaded: ", "bold red"), Problem(**error))


def print_partitions(items: list[Json]) -> None:
    rows = [[each["key"], state(each), progress(each), each["excused"] or "", _missing(each)] for each in items]
    print_table(["Partition", "State", "Progress", "Excused", "Missing"], rows, right=["Progress", "Excused"])


def print_attention(items: list[Json]) -> None:
    rows = [[each["dag"], each["key"], state(each), progress(each), _missing(each)] for each in items]
    print_table(["Dag", "Partition", "State", "Progress", "Missing"], rows, right=["Progress"])


def _missing(item: Json) -> str:
    lines = []
    for source in item["inputs"]:
        if keys := item["missing"].get(source["asset"]):
            more = source["required"] - source["received"] - source["excused"] - _NAMED_MISSING
            names = ", ".join(keys[:_NAMED_MISSING]) + (f" and {more:,} more" if more > 0 else "")
            lines.append(f"{source['asset']}: {names}")
    return "\n".join(lines)


def print_explanation(item: Json) -> None:
    say(
        text(f"{item['dag']} {item['key']}", "bold"),
        "  ",
        state(item) if item["opened"] else "not opened",
        "  ",
        progress(item),
    )
    for source in item["inputs"]:
        absent = source["required"] - source["received"] - source["excused"]
        say(f"  {source['asset']}: {source['received']:,} received, {source['excused']:,} excused, {absent:,} missing")
    if item["state"] != "waiting" and (missing := _missing(item)):
        say(f"  Missing: {missing}")
    if item["runs_at"]:
        say(f"  It runs {'again ' if item['revision'] else ''}at {time_of(item['runs_at'])} UTC at the latest.")
    elif item["stale"] and not item["causes"]:
        say(
            "  Data came after its run. To run it again: ",
            text(join(["partwise", "rerun", item["dag"], item["key"]]), "cyan"),
        )
    if item["causes"]:
        say(text("\nWhy", "bold"))
    for cause in item["causes"]:
        say("  ", cause["message"])
        if len(cause["path"]) > 1:
            say(text("    via " + " ← ".join(f"{step['dag']} {step['key']}" for step in cause["path"]), "dim"))
        for command in cause["commands"]:
            say("    ", text(f"$ {command}", "cyan"))
    if item["more_causes"]:
        say(f"  … and {count(item['more_causes'], 'more cause')}.")
    if item["waivers"]:
        say(text("\nWaivers", "bold"))
    for waiver in item["waivers"]:
        members = ", ".join(member["key"] for member in waiver["members"][:3])
        say(f"  {time_of(waiver['at'])} UTC, {waiver['actor']}: {waiver['asset']} from {members}: {waiver['reason']}")
    if item["runs"]:
        say()
        print_runs(item["runs"])


def print_runs(items: list[Json]) -> None:
    rows = [
        [
            *(run["id"], run["dag"], run["partition_key"], state(run), run["revision"], run["cause"].replace("_", " ")),
            *(time_of(run["started_at"]), _took(run), (run["error"] or "").partition("\n")[0][:100]),
        ]
        for run in items
    ]
    headings = ["Run", "Dag", "Partition", "State", "Rev", "Cause", "Started (UTC)", "Took", "Error"]
    print_table(headings, rows, right=["Run", "Rev", "Took"])


def _took(item: Json) -> str:
    if not (item["started_at"] and item["ended_at"]):
        return ""
    seconds = (datetime.fromisoformat(item["ended_at"]) - datetime.fromisoformat(item["started_at"])).total_seconds()
    return f"{seconds:.2f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def print_audit(items: list[Json]) -> None:
    rows = [
        [
            *(time_of(entry["at"]), entry["actor"], entry["action"], entry["dag"], entry["key"]),
            ", ".join(f"{name}: {value}" for name, value in entry["detail"].items() if value),
        ]
        for entry in items
    ]
    print_table(["When (UTC)", "Who", "Action", "Dag", "Partition", "Detail"], rows)


def print_receipt(receipt: Receipt, *, errors: bool = False) -> None:
    """Warnings of one kind are told once, with their number."""
    repeated = f" {count(receipt.duplicates, 'duplicate')} changed nothing." if receipt.duplicates else ""
    say(f"Stored {count(receipt.accepted, 'event')}.{repeated}", errors=errors)
    numbers = Counter((warning.dag, warning.code) for warning in receipt.warnings)
    for warning in receipt.warnings:
        if number := numbers.pop((warning.dag, warning.code), 0):
            warn(f"{warning.code}: {warning.message}" + (f" ({number - 1:,} more like it.)" if number > 1 else ""))


def print_definition_problems(errors: Iterable[Problem], warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        warn(str(warning))
    for error in errors:
        complain(str(error))
