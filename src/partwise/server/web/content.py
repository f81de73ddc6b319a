"""What each page shows, gathered in one read of the ledger."""

from collections.abc import Sequence
from typing import Any

from partwise.engine.actions.controls import why_force_is_needed
from partwise.engine.actions.targets import find_partition, find_run
from partwise.engine.runs.inputs import event_ids_behind
from partwise.engine.transaction import Transaction
from partwise.jsontext import Json
from partwise.ledger.paging import Paging
from partwise.partitions.instants import DAY, iso
from partwise.server.web import cells, diagram, members
from partwise.views import lists, status
from partwise.views.assets import asset_view, event_view
from partwise.views.lists import PageWanted
from partwise.views.partitions import explanation, partition_asked_about
from partwise.views.runs import output, run_detail

_DAGS_ON_A_PAGE = 50
_STRIP = 36
_ATTENTION_PER_KIND = 5
_ATTENTION_ROWS = 30
_ROWS = 25
_LOG_TAIL = 200_000
_TROUBLE = ("overdue", "failed", "stale", "partial")


def overview(tx: Transaction, page: int, search: str) -> Json:
    whole: Any = status.overview(tx)
    matching = [dag for dag in whole["dags"] if search.lower() in " ".join([dag["dag"], *dag["tags"]]).lower()]
    listed = matching[(page - 1) * _DAGS_ON_A_PAGE : page * _DAGS_ON_A_PAGE]
    names = [dag["dag"] for dag in listed]
    troubled, beyond = _attention(tx, whole["dags"], _TROUBLE)
    recent = iso(tx.now - DAY)  # older warnings stay on their Dag's page
    return {
        "status": whole,
        "dags": listed,
        "strips": {name: cells.recent_cells(tx, tx.registry.dag_ids[name], _STRIP) for name in names},
        "troubled": _with_trouble(tx, troubled),
        "beyond": beyond,
        "waiting": _attention(tx, whole["dags"], ["waiting"], skip=troubled)[0],
        "warnings": [
            (dag["dag"], warning)
            for dag in whole["dags"]
            for warning in dag["warnings"]
            if warning.get("at", recent) >= recent
        ][:_ATTENTION_ROWS],
        "watchers": [(a["asset"], w) for a in whole["assets"] for w in a["watchers"] if w["error"] or w["warning"]],
        "diagram": diagram.lay_out(tx.registry.graph, names),
        "looks": {dag["dag"]: _worst_look(dag) for dag in listed},
        "page": page,
        "has_more": len(matching) > page * _DAGS_ON_A_PAGE,
        "search": search,
    }


def _attention(
    tx: Transaction, dags: list[Json], kinds: Sequence[str], skip: list[Json] | None = None
) -> tuple[list[Json], list[tuple[str, str, int]]]:
    """The latest partitions of each kind in each Dag, and how many of each are left out."""
    seen = {(item["dag"], item["key"]) for item in skip or ()}
    items: list[Json] = []
    beyond = []
    for kind in kinds:
        for dag in (dag for dag in dags if dag["partitions"][kind]):
            room = min(_ATTENTION_PER_KIND, _ATTENTION_ROWS - len(items))
            found: Any = (
                lists.partitions(tx, PageWanted(room, reverse=True), dag["dag"], state=kind)["items"]
                if room > 0
                else []
            )
            items += [item for item in found if (item["dag"], item["key"]) not in seen]
            seen.update((item["dag"], item["key"]) for item in found)
            if (left := dag["partitions"][kind] - len(found)) > 0:
                beyond.append((dag["dag"], kind, left))
    return items, beyond[:_ATTENTION_ROWS]


def _with_trouble(tx: Transaction, items: list[Json]) -> list[Json]:
    """Adds what is wrong with a partition, where it is not that something is missing."""
    for item in items:
        if item["state"] == "failed":
            run = find_partition(tx, item["dag"], item["key"]).latest_run()
            item["trouble"] = run and run.error
        elif item["stale"]:
            item["trouble"] = "Data came after its run."
        elif item["partial"] and not item["missing"]:
            item["trouble"] = "Its run was built on incomplete data."
    return items


def _worst_look(dag: Json) -> tuple[str, str]:
    """A Dag in two words."""
    if dag["paused"]:
        return "paused", "paused"
    look = next((look for look in cells.LOOKS[:-3] if dag["partitions"][look]), None)
    if look:
        return look, f"{dag['partitions'][look]:,} {look}"
    return (
        (dag["last_run"]["state"], f"last run: {dag['last_run']['state']}")
        if dag["last_run"]
        else ("none", "no runs yet")
    )


def dag_page(
    tx: Transaction, name: str, state: str | None, search: str, cursor: str | None, through: int | None
) -> Json:
    dag = tx.registry.graph.dag(name)
    heat_map = cells.heat_map(tx, dag, through)
    listed: Any = lists.partitions(tx, PageWanted(_ROWS, cursor, True), name, state=state, containing=search or None)
    _with_trouble(tx, listed["items"])
    return {
        "dag": status.dag_views(tx, [name])[0],
        "spec": dag,
        "heat_map": heat_map,
        "squares": [] if heat_map else cells.recent_cells(tx, tx.registry.dag_ids[name], 240),
        "partitions": listed,
        "runs": lists.runs(tx, PageWanted(8, reverse=True), name)["items"],
        "audit": lists.audit(tx, PageWanted(5, reverse=True), name)["items"],
        "state": state,
        "search": search,
        "cursor": cursor,
        "through": through,
    }


def partition_page(tx: Transaction, name: str, key: str) -> Json:
    partition = partition_asked_about(tx, name, key)
    return {
        "item": explanation(tx, name, key),
        "inputs": members.input_views(partition),
        "zone": partition.row.zone or "UTC",
        "spec": partition.dag,
        "runnable": partition.dag is not None and not why_force_is_needed(partition),
    }


def runs_page(tx: Transaction, dag: str | None, state: str | None, cursor: str | None) -> Json:
    return {
        "runs": lists.runs(tx, PageWanted(2 * _ROWS, cursor, True), dag, state=state),
        "dag": dag,
        "state": state,
        "cursor": cursor,
    }


def run_page(tx: Transaction, run_id: int) -> Json:
    record = find_run(tx, run_id)
    run: Any = run_detail(tx, record)
    for attempt in run["attempts"]:
        attempt["skipped_bytes"] = offset = max(0, attempt["output_size"] - _LOG_TAIL)
        attempt["output"] = output(tx, run_id, attempt["id"], offset)["text"]
    dag = tx.registry.dag_by_id(record.dag_id)
    read = []
    for asset in dag.input_assets if dag else ():
        ids = event_ids_behind(tx, record, asset)
        events = tx.ledger.events.by_id(ids[: 2 * _ROWS])
        read.append({"asset": asset, "total": len(ids), "events": list(map(event_view, events))})
    emitted = list(map(event_view, tx.ledger.events.of_run(run_id, Paging(2 * _ROWS + 1))))
    tried = {attempt["task"] for attempt in run["attempts"]}
    return {
        "run": run,
        "untried": [task for task in dag.tasks if task not in tried] if dag else [],
        "read": read,
        "emitted": emitted[: 2 * _ROWS],
        "emitted_more": len(emitted) > 2 * _ROWS,
    }


def asset_page(tx: Transaction, name: str, cursor: str | None) -> Json:
    graph, asset = tx.registry.graph, asset_view(tx, name)
    warnings = [
        {"dag": tx.registry.dag_names[row.dag_id], **status.warning_view(row)}
        for row in tx.ledger.warnings.all()
        if row.asset == name
    ]
    return {
        "asset": asset,
        "producers": [dag.name for dag in graph.producers.get(name, ())],
        "consumers": list(dict.fromkeys(consumer.dag.name for consumer in graph.consumers.get(name, ()))),
        "events": lists.events(tx, PageWanted(2 * _ROWS, cursor, True), name),
        "warnings": warnings,
        "cursor": cursor,
    }


def backfill_page(tx: Transaction, name: str) -> Json:
    tx.registry.graph.dag(name)
    latest = cells.recent_cells(tx, tx.registry.dag_ids[name], 1)
    return {
        "name": name,
        "example": latest[0].key if latest else "2026-10-06",
        "backfills": lists.backfills(tx, PageWanted(10, reverse=True), name)["items"],
    }
