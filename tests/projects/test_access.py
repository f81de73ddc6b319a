"""A token that is limited to a project sees every graph, state and cause, and sees and does the rest only there."""

import json
from datetime import timedelta
from typing import NamedTuple
from unittest.mock import Mock

import pytest
from fastapi.routing import iter_route_contexts

import partwise as pw
from partwise.engine.actions.reported_runs import take_events
from partwise.engine.holders import SCOPES, Holder, rights_to, unlimited
from partwise.errors import Forbidden
from partwise.execution import wire
from partwise.operations import DECLARED, actions, queries
from partwise.operations.base import HasDryRun
from partwise.server.access import scopes_for
from partwise.server.openlineage_events import read_event
from partwise.server.routes import build_routes
from partwise.service.operations import Operations
from partwise.views.alerts.announcements import incidents_without_partitions
from tests.openlineage.test_reported_runs import dag_end, task_end
from tests.projects.conftest import FINANCE
from tests.support.teams import DAY, write_team

OUTSIDER = Holder("outsider", rights_to(SCOPES, ["other"]))


class Asking(NamedTuple):
    """A request about the project sales."""

    outcome: str  # for finance: "refused"; "censored", if others get PRIVATE text; or "shown"
    fields: object
    is_form: bool = False


def refused(fields=None, /, **more):
    return Asking("refused", fields or more)


def form(**fields):
    return Asking("refused", fields, is_form=True)


def censored(**query):
    return Asking("censored", query)


def shown(**query):
    return Asking("shown", query)


def lineage(*names, kind="COMPLETE", run="1"):
    return {
        "eventType": kind,
        "eventTime": "2026-10-06T09:00:00Z",
        "run": {"runId": run, "facets": {"nominalTime": {"nominalStartTime": "2026-10-01T00:00:00Z"}}},
        "job": {"namespace": "etl", "name": "load"},
        "outputs": [{"namespace": "s3://lake", "name": name} for name in names],
    }


def requests_for(site, raw_id):
    """Return the requests for each route. A route that is added needs a line here."""
    attempt = site.run["attempts"][0]["id"]
    held = {"version": wire.VERSION, "attempt": attempt, "token": "t"}
    partition = {"dag": "orders", "key": DAY}
    stretch = {"asset": "raw", "reason": "why", "start": "2026-09-01T00:00Z", "end": "2026-09-02T00:00Z"}
    own_event = {"asset": "rates", "key": DAY}
    deploys = [
        refused(project="sales", definitions={}),
        refused(project="finance", definitions={}, take_from=["sales"]),
    ]
    remedies = [["resume", "", "orders"], ["backfill", "", "orders"], ["forget", "raw"], ["dismiss", "raw"]]
    return {
        "GET /v1/status": [censored()],
        "GET /v1/assets": [censored()],
        "GET /v1/events": [shown(asset="raw")],
        "GET /v1/partitions": [shown(dag="orders")],
        "GET /v1/partitions/why": [censored(**partition), censored(dag="books", key=DAY)],
        "GET /v1/partitions/events": [shown(**partition, asset="raw")],
        "GET /v1/runs": [censored()],
        "GET /v1/runs/{run}": [censored()],
        "GET /v1/runs/{run}/logs": [refused(attempt=attempt)],
        "GET /v1/backfills": [shown()],
        "GET /v1/backfills/{backfill_id}": [shown()],
        "GET /v1/audit": [censored(), censored(dag="orders"), censored(dag="report")],
        "GET /v1/report": [shown(), shown(dag="orders")],
        "GET /v1/incidents": [censored(), censored(kind="watcher"), censored(kind="definitions")],
        "GET /api/v2/assets": [shown()],
        "GET /api/v2/assets/events": [shown()],
        "GET /api/v2/assets/{asset_id}": [shown()],
        "GET /api/v2/dags/{dag_id}/dagRuns": [censored()],
        "GET /api/v2/dags/{dag_id}/dagRuns/{dag_run_id:path}": [censored()],
        "GET /metrics": [shown()],
        "GET /openapi.json": [shown()],
        "GET /": [censored()],
        "GET /incidents": [censored()],
        "GET /incident": [
            censored(id=name) for name in ("failed:orders", "failed:report", "watcher:feed", "definitions:broken.py")
        ],
        "GET /incidents/{number}": [censored()],
        "GET /activity": [censored(), censored(about="orders")],
        "GET /report": [shown(), shown(dag="orders")],
        "GET /dags/{name}": [censored()],
        "GET /dags/{name}/partition": [censored(key=DAY)],
        "GET /dags/{name}/backfill": [shown(which="failed")],
        "GET /runs": [censored()],
        "GET /runs/{run}": [censored()],
        "GET /assets": [shown()],
        "GET /asset": [censored(name="feed"), shown(name="raw")],
        "GET /asset/amend": [shown(name="raw", verb="retract", key=DAY)],
        "GET /graph": [shown()],
        "POST /v1/events": [refused([own_event, {"asset": name, "key": DAY}]) for name in ("raw", "rough")],
        "POST /api/v2/assets/events": [refused(asset_id=raw_id, partition_key=DAY)],
        "POST /api/v1/lineage": [refused(lineage("raw")), refused(lineage("rates", "raw", kind="START"))],
        "POST /api/v1/lineage/batch": [refused([lineage("rates", run="2"), lineage("raw", run="3")])],
        "POST /": [refused(lineage("raw"))],
        "POST /api/v2/dags/{dag_id}/dagRuns": [refused(logical_date=None, partition_key="2026-10-01")],
        "POST /v1/runs": [refused(partition)],
        "POST /v1/runs/{run}/cancel": [refused()],
        "POST /v1/runs/{run}/rerun": [refused()],
        "POST /v1/dags/pause": [refused(dag="orders")],
        "POST /v1/dags/resume": [refused(dag="orders")],
        "POST /v1/partitions/rerun": [refused(partition)],
        "POST /v1/partitions/cancel": [refused(partition)],
        "POST /v1/partitions/waive": [refused(**partition, reason="why")],
        "POST /v1/partitions/unwaive": [refused(partition)],
        "POST /v1/assets/retract": [refused(stretch), refused(stretch | {"asset": "rough"})],
        "POST /v1/assets/waive": [refused(stretch)],
        "POST /v1/assets/unwaive": [refused(stretch)],
        "POST /v1/assets/rescan": [refused(asset="raw")],
        "POST /v1/assets/dismiss": [refused(asset="raw")],
        "POST /v1/assets/forget": [refused(asset="raw")],
        "POST /v1/backfills": [refused(dag="orders", which="failed")],
        "POST /v1/backfills/preview": [refused(dag="orders", which="failed")],
        "POST /v1/backfills/{backfill_id}/cancel": [refused()],
        "POST /v1/projects/plan": deploys,
        "POST /v1/projects/deploy": deploys,
        "POST /v1/execution/claim": [refused(version=wire.VERSION, projects=["finance", "sales"], queues=["none"])],
        "POST /v1/execution/heartbeat": [refused(**held, projects=[team]) for team in ("sales", "finance")],
        "POST /v1/execution/events": [refused(**held, asset="raw", offset=0)],
        "POST /v1/execution/report": [refused(held), refused(held | {"attempt": 999, "next": {"projects": ["sales"]}})],
        "POST /act": [form(proposal=json.dumps(remedy)) for remedy in remedies],
        "POST /dags/{dag}/backfill": [form(which="failed")],
        "POST /dags/{dag}/waive": [form(members=json.dumps([["orders", DAY, "raw", 0, 0, 0]]), reason="why")],
        "POST /dags/{dag}/unwaive": [form(key=DAY)],
        "POST /dags/{dag}/trigger": [form(key=DAY, params="not a param")],
        "POST /dags/{dag}/rerun": [form(key=DAY)],
        "POST /dags/{dag}/pause": [form()],
        "POST /dags/{dag}/resume": [form()],
        "POST /runs/{run}/rerun": [form()],
        "POST /runs/{run}/cancel": [form()],
        "POST /backfills/{backfill_id}/cancel": [form()],
    }


def routes_that_need_a_token():
    app = build_routes(Mock(), Mock(), Mock(), Mock(), None)
    routes = {(method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods - {"HEAD"}}
    return {f"{method} {path}" for method, path in routes if scopes_for(method, path)}


def test_every_route_keeps_a_token_to_its_project(site):
    raw_id = site.root.get("/api/v2/assets", params={"name_pattern": "raw"}).json()["assets"][0]["id"]
    requests = requests_for(site, raw_id)
    assert requests.keys() == routes_that_need_a_token()
    for kind in (kind for kind in DECLARED if issubclass(kind, HasDryRun)):
        own = requests[f"POST {kind.route.path}"]
        own.append(refused(own[0].fields | {"dry_run": True}))
    run = site.run["id"]
    in_paths = dict.fromkeys(("dag", "dag_id", "name"), "orders")
    in_paths |= {"run": run, "dag_run_id": f"partwise__{run}", "backfill_id": site.backfill, "asset_id": raw_id}
    site.root.get("/incident?id=failed:orders")  # which has the server store its incidents
    in_paths["number"] = site.root.get("/v1/incidents?subject=orders&kind=failed").json()["items"][0]["number"]

    def send(http, route, asking):
        method, path = route.replace(":path", "").format(**in_paths).split()
        if asking.is_form:
            (form_token,) = (value for name, value in http.cookies.items() if name.startswith("partwise_form"))
            return http.post(path, data=asking.fields | {"form_token": form_token})
        return http.request(method, path, **{"params" if method == "GET" else "json": asking.fields})

    every = [(route, asking) for route, own in requests.items() for asking in own]
    audited = site.root.get("/v1/audit").json()
    for route, asking in every:
        reply = send(site.finance, route, asking)
        assert "PRIVATE" not in reply.text, route
        assert reply.status_code == (403 if asking.outcome == "refused" else 200), (route, reply.text)
        assert asking.outcome != "refused" or "sales" in reply.text, route
        if asking.outcome != "refused":
            assert ("PRIVATE" in send(site.root, route, asking).text) == (asking.outcome == "censored"), route
    assert site.root.get("/v1/audit").json() == audited
    assert site.root.get("/v1/events", params={"asset": "rates"}).json()["items"] == []
    site.sales.get("/")
    for route, asking in every:
        reply = send(site.sales, route, asking)
        names_finance = any(word in str(asking.fields) for word in ("finance", "rates"))
        assert reply.status_code < 500 and (reply.status_code != 403 or names_finance), (route, reply.text)
    assert "PRIVATE output" in site.sales.get(f"/runs/{run}").text


def test_pages_offer_only_what_the_viewer_may_do(site):
    def offers(http):
        dag = http.get("/dags/orders").text
        books = http.get("/dags/books/partition", params={"key": "2026-09-20"}).text
        return {
            "<fieldset>" in dag,
            "raw 2026-09-20, in" in books,
            "/asset/amend" in http.get("/asset?name=raw").text,
            'action="/act"' in http.get("/asset/amend?name=raw&verb=waive_stretch&" + stretch).text,
        }

    stretch = "start=2026-07-01T00:00Z&end=2026-07-02T00:00Z"
    assert (offers(site.root), offers(site.finance)) == ({True}, {False})
    assert "The whole of orders" in site.finance.get("/dags/books/partition", params={"key": "2026-09-20"}).text


def test_a_worker_gets_its_own_source_and_reports_only_its_own_assets(site):
    def work(route, **fields):
        reply = site.finance.post(f"/v1/execution/{route}", json={"version": wire.VERSION, **fields})
        return reply.raise_for_status().json()

    site.finance.post("/v1/runs", json={"dag": "books", "key": "2026-08-01", "force": True}).raise_for_status()
    claimed = work("claim", projects=["finance"])
    assert [definitions["project"] for definitions in claimed["definitions"]] == ["finance"]
    task = claimed["assignment"]
    events = [
        {"dest_asset_key": {"name": name}, "partition_key": "2026-08-01", "extra": {}} for name in ("books", "rough")
    ]
    work("report", attempt=task["attempt"], token=task["token"], events=events)
    assert "'raw' belongs to the project 'sales'" in site.finance.get(f"/v1/runs/{task['run']}").json()["error"]
    assert "2026-08-01" not in site.root.get("/v1/events", params={"asset": "raw"}).text


def test_the_history_of_a_removed_dag_goes_only_to_who_may_deploy_in_both_projects(site):
    def deploy(http, team, source, expect=0):
        write_team(site.project, team, source)
        site.project.env["PARTWISE_TOKEN"] = http.token
        return site.project.run("deploy", team, "--project", team, "--server", site.url, expect=expect).stderr

    deploy(site.root, "third", 'DAG("old")')
    run = site.root.post("/v1/runs", json={"dag": "old", "params": {"schema": "PRIVATE"}}).json()["id"]
    deploy(site.root, "third", "")
    assert site.finance.post(f"/v1/runs/{run}/cancel").status_code == 403
    assert "PRIVATE" not in site.finance.get(f"/v1/runs/{run}").text
    for taking in ('DAG("old")', 'DAG("new", renamed_from="old")'):
        assert "'third' has had the Dag 'old'" in deploy(site.finance, "finance", f"{FINANCE}    {taking}", expect=2)
    deploy(site.root, "finance", f'{FINANCE}    DAG("old")')
    assert "PRIVATE" in site.finance.get(f"/v1/runs/{run}").text


def test_an_action_is_checked_again_in_its_own_transaction(simulate):
    rig = simulate(pw.DAG("job"))

    def write_after_a_move(change):
        with rig.engine.write() as tx:
            tx.registry.dag_projects["job"] = "other"
            return change(tx)

    operations = Operations(rig.engine, Holder("team", rights_to(SCOPES, ["default"])), write_after_a_move)
    with pytest.raises(Forbidden, match="in the project 'other'"):
        operations.call(actions.PauseDag("job"))


def test_a_stuck_job_is_alerted_and_its_error_is_private(simulate):
    def poll(handle):
        raise RuntimeError("PRIVATE")

    with pw.DAG("train", period="day", schedule=pw.Asset("source", period="day")) as dag:
        pw.task.job(poll=poll, cancel=lambda handle: None, task_id="train")(lambda: 1)()
    rig = simulate(dag)
    rig.emit("source", DAY)
    rig.advance(timedelta(minutes=10))
    assert rig.engine.look(incidents_without_partitions) == {"job:train": True}
    for query in (queries.GetStatus(), queries.GetRun(1), queries.ExplainPartition("train", DAY)):
        assert "PRIVATE" in str(Operations(rig.engine, "tester").call(query))
        assert "PRIVATE" not in str(Operations(rig.engine, OUTSIDER).call(query))


@pytest.mark.parametrize(
    ("begun", "ending"), [(lineage("visits", kind="START"), lineage()), (task_end(), dag_end("success"))]
)
def test_an_openlineage_event_cannot_end_the_run_of_another_project(simulate, begun, ending):
    rig = simulate(pw.Asset("visits", uri="s3://lake/visits", period="day"))

    def take(fields, sender):
        return rig.engine.transact(lambda tx: take_events(tx, [read_event(fields)], sender))

    take(begun, unlimited("owner"))
    assert isinstance(take(ending, OUTSIDER).refusals[0], Forbidden)
    assert take(ending, unlimited("owner")).receipt.accepted == 1
