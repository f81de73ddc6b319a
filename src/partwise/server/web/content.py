"""What each page shows, gathered in one read of the ledger."""

from collections.abc import Sequence

from partwise.engine.actions.targets import find_partition, find_run
from partwise.engine.partitions.partition import Partition
from partwise.engine.partitions.transitions import facts_of
from partwise.engine.runs.inputs import event_ids_behind
from partwise.engine.transaction import Transaction
from partwise.ledger.paging import Paging
from partwise.partitions.instants import DAY, iso
from partwise.planning.freshness import awaits_taken_back
from partwise.planning.states import Flag, State
from partwise.server.web import cells, diagram, members, page_shapes
from partwise.server.web.actions import Start, actions_for, can_trigger_without_key
from partwise.server.web.trouble import trouble_with, why_held, why_stale
from partwise.views import lists, shapes, status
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
_TROUBLE = (Flag.OVERDUE, State.FAILED, Flag.STALE, Flag.PARTIAL)


def overview(tx: Transaction, page: int, search: str) -> page_shapes.Overview:
    whole = status.overview(tx)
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
        "waiting": _with_trouble(tx, _attention(tx, whole["dags"], [State.WAITING], skip=troubled)[0]),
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
    tx: Transaction, dags: list[shapes.Dag], kinds: Sequence[State | Flag], skip: Sequence[shapes.Partition] = ()
) -> tuple[list[shapes.Partition], list[page_shapes.LeftOut]]:
    """The latest partitions of each kind in each Dag, and how many of each are left out."""
    seen = {(item["dag"], item["key"]) for item in skip}
    items: list[shapes.Partition] = []
    beyond = []
    for kind in kinds:
        for dag in (dag for dag in dags if dag["partitions"][kind]):
            room = min(_ATTENTION_PER_KIND, _ATTENTION_ROWS - len(items))
            found = (
                lists.partitions(tx, PageWanted(room, reverse=True), dag["dag"], state=kind)["items"]
                if room > 0
                else []
            )
            items += [item for item in found if (item["dag"], item["key"]) not in seen]
            seen.update((item["dag"], item["key"]) for item in found)
            if (left := dag["partitions"][kind] - len(found)) > 0:
                beyond.append(page_shapes.LeftOut(dag["dag"], kind, left))
    return items, beyond[:_ATTENTION_ROWS]


def _with_trouble(tx: Transaction, items: list[shapes.Partition]) -> list[page_shapes.ListedPartition]:
    return [{**item, "trouble": _trouble(tx, item)} for item in items]


def _trouble(tx: Transaction, item: shapes.Partition) -> str | None:
    if trouble := trouble_with(find_partition(tx, item["dag"], item["key"])):
        return trouble
    return "Its run was built on incomplete data." if item["partial"] and not item["missing"] else None


def _worst_look(dag: shapes.Dag) -> tuple[str, str]:
    """The look and the text of the badge that sums up a Dag."""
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
) -> page_shapes.DagPage:
    dag = tx.registry.graph.dag(name)
    heat_map = cells.heat_map(tx, dag, through)
    listed = lists.partitions(tx, PageWanted(_ROWS, cursor, True), name, state=state, containing=search or None)
    return {
        "dag": status.dag_views(tx, [name])[0],
        "spec": dag,
        "can_trigger": can_trigger_without_key(dag),
        "heat_map": heat_map,
        "squares": [] if heat_map else cells.recent_cells(tx, tx.registry.dag_ids[name], 240),
        "partitions": {"items": _with_trouble(tx, listed["items"]), "next": listed["next"]},
        "runs": lists.runs(tx, PageWanted(8, reverse=True), name)["items"],
        "audit": lists.audit(tx, PageWanted(5, reverse=True), name)["items"],
        "state": state,
        "search": search,
        "cursor": cursor,
        "through": through,
    }


def partition_page(tx: Transaction, name: str, key: str) -> page_shapes.PartitionPage:
    partition = partition_asked_about(tx, name, key)
    return {
        "item": explanation(tx, name, key),
        "inputs": members.input_views(partition),
        "zone": partition.row.zone or "UTC",
        "spec": partition.dag,
        "actions": actions_for(partition),
        "awaits_taken_back": partition.life.wants_rerun and awaits_taken_back(partition.life, facts_of(partition)),
        "doubt": why_stale(partition) if partition.life.stale else why_held(partition),
    }


def runs_page(tx: Transaction, dag: str | None, state: str | None, cursor: str | None) -> page_shapes.RunsPage:
    return {
        "runs": lists.runs(tx, PageWanted(2 * _ROWS, cursor, True), dag, state=state),
        "dag": dag,
        "state": state,
        "cursor": cursor,
    }


def run_page(tx: Transaction, run_id: int) -> page_shapes.RunPage:
    record = find_run(tx, run_id)
    run = run_detail(tx, record)
    partitions = [Partition(tx, row) for row in tx.ledger.partitions.of_run(record.id) if row.key]
    dag = tx.registry.dag_by_id(record.dag_id)
    read: list[page_shapes.EventsRead] = []
    for asset in dag.assets_read if dag else ():
        ids = event_ids_behind(tx, record, asset)
        events = tx.ledger.events.by_id(ids[: 2 * _ROWS])
        read.append({"asset": asset, "total": len(ids), "events": list(map(event_view, events))})
    emitted = list(map(event_view, tx.ledger.events.of_run(record.id, Paging(2 * _ROWS + 1))))
    tried = {attempt["task"] for attempt in run["attempts"]}
    return {
        "run": run,
        "attempts": [_with_output(tx, record.id, attempt) for attempt in run["attempts"]],
        "can_rerun": len(partitions) == 1 and actions_for(partitions[0]).start is Start.RERUN,
        "untried": [task for task in dag.tasks if task not in tried] if dag else [],
        "described": {name: task.descriptions for name, task in dag.tasks.items()} if dag else {},
        "read": read,
        "emitted": emitted[: 2 * _ROWS],
        "emitted_more": len(emitted) > 2 * _ROWS,
    }


def _with_output(tx: Transaction, run_id: int, attempt: shapes.Attempt) -> page_shapes.AttemptWithOutput:
    skipped = max(0, attempt["output_size"] - _LOG_TAIL)
    return {**attempt, "skipped_bytes": skipped, "output": output(tx, run_id, attempt["id"], skipped)["text"]}


def asset_page(tx: Transaction, name: str, cursor: str | None) -> page_shapes.AssetPage:
    graph, asset = tx.registry.graph, asset_view(tx, name)
    warnings = [
        (tx.registry.dag_names[row.dag_id], status.warning_view(row))
        for row in tx.ledger.warnings.all()
        if row.asset == name
    ]
    return {
        "asset": asset,
        "period": period.describe() if (period := graph.period_of(name)) else None,
        "producers": [dag.name for dag in graph.producers.get(name, ())],
        "consumers": list(dict.fromkeys(consumer.dag.name for consumer in graph.consumers.get(name, ()))),
        "events": lists.events(tx, PageWanted(2 * _ROWS, cursor, True), name),
        "warnings": warnings,
        "cursor": cursor,
    }


def backfill_page(tx: Transaction, name: str) -> page_shapes.BackfillPage:
    tx.registry.graph.dag(name)
    latest = cells.recent_cells(tx, tx.registry.dag_ids[name], 1)
    return {
        "name": name,
        "example": latest[0].key if latest else "2026-10-06",
        "backfills": lists.backfills(tx, PageWanted(10, reverse=True), name)["items"],
    }
