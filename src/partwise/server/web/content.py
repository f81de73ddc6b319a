"""What each page shows, gathered in one read of the ledger."""

from collections.abc import Sequence

from partwise.engine import controls, pages, views
from partwise.engine.controls import is_runnable
from partwise.engine.decisions import latest_run
from partwise.engine.inputs import event_ids_behind
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.jsontext import Json
from partwise.ledger import listings, queries, schema
from partwise.partitions.instants import DAY, iso
from partwise.server.web import cells, diagram, members

_DAGS_ON_A_PAGE = 50
_STRIP = 36
_ATTENTION_PER_KIND = 5
_ATTENTION_ROWS = 30
_ROWS = 25
_LOG_TAIL = 200_000
_TROUBLE = ("overdue", "failed", "stale", "partial")


def overview(work: Work, page: int, search: str) -> Json:
    status = views.overview(work)
    matching = [dag for dag in status["dags"] if search.lower() in " ".join([dag["dag"], *dag["tags"]]).lower()]
    listed = matching[(page - 1) * _DAGS_ON_A_PAGE : page * _DAGS_ON_A_PAGE]
    names = [dag["dag"] for dag in listed]
    troubled, beyond = _attention(work, status["dags"], _TROUBLE)
    recent = iso(work.now - DAY)  # older warnings stay on their Dag's page
    return {
        "status": status,
        "dags": listed,
        "strips": {name: cells.recent_cells(work, work.registry.dag_ids[name], _STRIP) for name in names},
        "troubled": _with_trouble(work, troubled),
        "beyond": beyond,
        "waiting": _attention(work, status["dags"], ["waiting"], skip=troubled)[0],
        "warnings": [
            (dag["dag"], warning)
            for dag in status["dags"]
            for warning in dag["warnings"]
            if warning.get("at", recent) >= recent
        ][:_ATTENTION_ROWS],
        "watchers": [(a["asset"], w) for a in status["assets"] for w in a["watchers"] if w["error"] or w["warning"]],
        "diagram": diagram.lay_out(work.registry.graph, names),
        "looks": {dag["dag"]: _worst_look(dag) for dag in listed},
        "page": page,
        "has_more": len(matching) > page * _DAGS_ON_A_PAGE,
        "search": search,
    }


def _attention(
    work: Work, dags: list[Json], kinds: Sequence[str], skip: list[Json] | None = None
) -> tuple[list[Json], list[tuple[str, str, int]]]:
    """The latest partitions of each kind in each Dag, and how many of each are left out."""
    seen = {(item["dag"], item["key"]) for item in skip or ()}
    items: list[Json] = []
    beyond = []
    for kind in kinds:
        for dag in (dag for dag in dags if dag["partitions"][kind]):
            room = min(_ATTENTION_PER_KIND, _ATTENTION_ROWS - len(items))
            found = (
                pages.partitions(work, dag["dag"], state=kind, limit=room, reverse=True)["items"] if room > 0 else []
            )
            items += [item for item in found if (item["dag"], item["key"]) not in seen]
            seen.update((item["dag"], item["key"]) for item in found)
            if (left := dag["partitions"][kind] - len(found)) > 0:
                beyond.append((dag["dag"], kind, left))
    return items, beyond[:_ATTENTION_ROWS]


def _with_trouble(work: Work, items: list[Json]) -> list[Json]:
    """Adds what is wrong with a partition, where it is not that something is missing."""
    for item in items:
        if item["state"] == "failed":
            item["trouble"] = latest_run(work, controls.find_partition(work, item["dag"], item["key"])).error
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


def dag_page(work: Work, name: str, state: str | None, search: str, cursor: str | None, through: int | None) -> Json:
    dag = work.registry.graph.dag(name)
    heat_map = cells.heat_map(work, dag, through)
    listed = pages.partitions(
        work, name, state=state, limit=_ROWS, cursor=cursor, reverse=True, containing=search or None
    )
    _with_trouble(work, listed["items"])
    return {
        "dag": views.overview(work, only=name)["dags"][0],
        "spec": dag,
        "heat_map": heat_map,
        "squares": [] if heat_map else cells.recent_cells(work, work.registry.dag_ids[name], 240),
        "partitions": listed,
        "runs": pages.runs(work, name, limit=8, reverse=True)["items"],
        "audit": pages.audit(work, name, limit=5, reverse=True)["items"],
        "state": state,
        "search": search,
        "cursor": cursor,
        "through": through,
    }


def partition_page(work: Work, name: str, key: str) -> Json:
    item = views.explanation(work, name, key)
    dag = work.registry.graph.dags.get(name)
    tally = Tally.of(work, dag, key) if dag else None
    return {
        "item": item,
        "inputs": members.input_views(tally) if tally else [],
        "zone": (tally and tally.partition.zone) or "UTC",
        "spec": dag,
        "runnable": bool(tally and is_runnable(tally)),
    }


def runs_page(work: Work, dag: str | None, state: str | None, cursor: str | None) -> Json:
    return {
        "runs": pages.runs(work, dag, state=state, limit=2 * _ROWS, cursor=cursor, reverse=True),
        "dag": dag,
        "state": state,
        "cursor": cursor,
    }


def run_page(work: Work, run_id: int) -> Json:
    record = controls.find_run(work, run_id)
    run = views.run_detail(work, record)
    for attempt in run["attempts"]:
        attempt["skipped_bytes"] = offset = max(0, attempt["output_size"] - _LOG_TAIL)
        attempt["output"] = pages.output(work, run_id, attempt["id"], offset)["text"]
    dag = work.registry.dag_by_id(record.dag_id)
    read = []
    for asset in dag.input_assets if dag else ():
        ids = event_ids_behind(work, record, asset)
        rows = work.events(queries.EVENTS_BY_ID, ids=list(ids[: 2 * _ROWS])) if ids else []
        read.append({"asset": asset, "total": len(ids), "events": [views.event_view(row, asset) for row in rows]})
    names = {asset_id: name for name, asset_id in work.registry.asset_ids.items()}
    statement = listings.page_by_id(schema.events, ("run_id",), reverse=False)
    emitted = [
        views.event_view(row, names[row.asset_id])
        for row in work.events(statement, run_id=run_id, after=0, limit=2 * _ROWS + 1)
    ]
    tried = {attempt["task"] for attempt in run["attempts"]}
    return {
        "run": run,
        "untried": [task for task in dag.tasks if task not in tried] if dag else [],
        "read": read,
        "emitted": emitted[: 2 * _ROWS],
        "emitted_more": len(emitted) > 2 * _ROWS,
    }


def asset_page(work: Work, name: str, cursor: str | None) -> Json:
    graph, asset = work.registry.graph, views.asset_view(work, name)
    warnings = [
        {"dag": work.registry.dag_names[dag_id], **views.warning_view(row)}
        for dag_id, *row in work.rows(listings.ALL_WARNINGS)
        if row[0] == name
    ]
    return {
        "asset": asset,
        "producers": [dag.name for dag in graph.producers.get(name, ())],
        "consumers": list(dict.fromkeys(feed.dag.name for feed in graph.consumers.get(name, ()))),
        "events": pages.events(work, name, limit=2 * _ROWS, cursor=cursor, reverse=True),
        "warnings": warnings,
        "cursor": cursor,
    }


def backfill_page(work: Work, name: str) -> Json:
    work.registry.graph.dag(name)
    latest = cells.recent_cells(work, work.registry.dag_ids[name], 1)
    return {
        "name": name,
        "example": latest[0].key if latest else "2026-10-06",
        "backfills": pages.backfills(work, name, limit=10, reverse=True)["items"],
    }
