"""Airflow's own client, unchanged, against a real server."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import pytest
from airflow_client.client import ApiException, CreateAssetEventsBody, TriggerDAGRunPostBody

from tests.support.services import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "airflow_producer.py"
RUNS, EVENTS = "/api/v2/dags/load/dagRuns", "/api/v2/assets/events"


def orders_id(server):
    return server.assets.get_assets(name_pattern="orders").assets[0].id


def post(server, key, **extra):
    return server.assets.create_asset_event(
        CreateAssetEventsBody(asset_id=orders_id(server), partition_key=key, extra=extra)
    )


def trigger(server, key, name=None, dag="load"):
    return server.dag_runs.trigger_dag_run(dag, TriggerDAGRunPostBody(dag_run_id=name, partition_key=key))


def ended(server, name, dag="load"):
    wait_for(lambda: server.dag_runs.get_dag_run(dag, name).end_date, what=name)
    return server.dag_runs.get_dag_run(dag, name)


def refused(call, *arguments, **keywords):
    with pytest.raises(ApiException) as caught:
        call(*arguments, **keywords)
    return caught.value.status, json.loads(caught.value.body)["detail"]


def test_assets_are_found(server):
    def names(**query):
        return [asset.name for asset in server.assets.get_assets(**query).assets]

    assert names(order_by=["-name"]) == ["orders", "load", "hourly"]
    assert names(order_by=["name"], limit=1, offset=1) == ["load"]
    assert names(name_pattern="O_D%S") == names(uri_pattern="s3://") == names(name_prefix_pattern="or") == ["orders"]
    assert names(name_pattern="load | hour", order_by=["name"]) == ["hourly", "load"]
    assert names(dag_ids=["hourly"], order_by=["name"]) == ["hourly", "orders"]
    assert names(name_pattern="*") == []
    assert server.assets.get_assets(limit=1).total_entries == 3
    orders = server.assets.get_asset(orders_id(server))
    assert (orders.uri, orders.group, orders.extra) == ("s3://shop/orders", "sales", {"owner": "eu"})
    assert [dag.dag_id for dag in orders.scheduled_dags] == ["hourly"]
    assert refused(server.assets.get_asset, 999) == (404, "Asset with ID: `999` was not found")


def test_events_feed_an_hourly_rollup(server):
    def hour_runs():
        return server.dag_runs.get_dag_runs("hourly", partition_key_pattern="2026-10-06t10").dag_runs

    def listed(**query):
        return server.assets.get_asset_events(**query).asset_events

    first = post(server, "2026-10-06T10:00:00", rows=3)
    assert first.extra == {"rows": 3, "from_rest_api": True}
    assert hour_runs() == []
    second = post(server, "2026-10-06T10:30:00")
    (queued,) = hour_runs()
    run = ended(server, queued.dag_run_id, "hourly")
    assert (run.state, run.run_type, run.partition_key) == ("success", "asset_triggered", "2026-10-06T10")
    assert run.partition_date == datetime(2026, 10, 6, 10, tzinfo=UTC)
    assert server.dag_runs.get_dag_runs("~", run_id_pattern=run.dag_run_id).dag_runs == [run]

    events = listed(asset_id=first.asset_id, timestamp_gte=first.timestamp, order_by=["-timestamp"])
    assert [event.id for event in events] == [second.id, first.id]
    assert [[each.run_id for each in event.created_dagruns] for event in events] == [[run.dag_run_id]] * 2
    assert [event.id for event in listed(name_pattern="orders|load", timestamp_gt=first.timestamp)] == [second.id]
    assert server.assets.get_asset(first.asset_id).last_asset_event.id == second.id
    (written,) = listed(source_dag_id="hourly", source_run_id=run.dag_run_id)
    assert (written.name, written.source_task_id, written.partition_key) == ("hourly", "hourly", "2026-10-06T10")
    assert listed(source_dag_id="absent") == listed(name_pattern="absent") == []


def test_an_unusable_key_is_stored_and_shows_in_the_status(server):
    assert post(server, "tuesday").partition_key == "tuesday"
    assert "unmappable" in json.dumps(server.get("/v1/status")["dags"])


def test_a_run_keeps_its_name_and_a_name_is_used_once(server):
    assert trigger(server, "eu", "load/1").state == "queued"
    assert ended(server, "load/1").state == "success"
    (event,) = server.assets.get_asset_events(source_run_id="load/1").asset_events
    assert event.extra == {"run_id": "load/1"}
    status, detail = refused(trigger, server, "us", "load/1")
    assert (status, detail["reason"]) == (409, "Unique constraint violation")
    assert server.runs("load", key="us") == []
    assert ended(server, trigger(server, "eu").dag_run_id).state == "success"
    assert [run["revision"] for run in server.runs("load", key="eu")] == [1, 2]
    assert refused(server.dag_runs.get_dag_run, "hourly", "load/1")[0] == 404
    assert refused(trigger, server, "eu", dag="absent")[0] == 404


def test_runs_of_a_busy_partition_follow_one_another(server):
    trigger(server, "slow", "slow-1")
    wait_for(lambda: server.dag_runs.get_dag_run("load", "slow-1").state == "running")
    assert [trigger(server, "slow", f"slow-{number}").state for number in (2, 3, 4)] == ["queued"] * 3
    assert ended(server, trigger(server, "broken").dag_run_id).state == "failed"  # so a worker was free
    assert server.dag_runs.get_dag_run("load", "slow-2").state == "queued"
    assert server.get("/v1/partitions/why", dag="load", key="slow")["state"] == "running"
    server.post(f"/v1/runs/{server.runs('load', key='slow')[2]['id']}/cancel")
    (server.project.folder / "go").touch()
    runs = [ended(server, f"slow-{number}") for number in (1, 2, 4)]
    assert [run.state for run in runs] == ["success"] * 3
    assert all(before.end_date <= after.start_date for before, after in pairwise(runs))
    failed = server.dag_runs.get_dag_runs("load", state=["failed"], run_id_pattern="slow", run_type=["manual"])
    assert [run.dag_run_id for run in failed.dag_runs] == ["slow-3"]
    page = server.dag_runs.get_dag_runs("load", run_id_pattern="slow-", order_by=["-start_date"], limit=2, offset=1)
    assert ([run.dag_run_id for run in page.dag_runs], page.total_entries) == (["slow-2", "slow-1"], 4)


def test_a_held_run_outlives_the_backfill_that_it_follows(server):
    server.post("/v1/dags/pause", {"dag": "load"})
    backfill = server.post("/v1/backfills", {"dag": "load", "keys": ["old"]})
    wait_for(lambda: server.runs("load", key="old"))
    trigger(server, "old", "after-backfill")
    server.post(f"/v1/backfills/{backfill['id']}/cancel")
    server.post("/v1/dags/resume", {"dag": "load"})
    assert ended(server, "after-backfill").state == "success"


def test_a_waiting_partition_runs_as_partial(server):
    trigger(server, "2026-10-07T10", "early", dag="hourly")
    assert ended(server, "early", "hourly").state == "success"
    assert server.runs("hourly", key="2026-10-07T10")[0]["partial"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("note", "urgent"),
        ("logical_date", "2026-10-06T10:00:00Z"),
        ("run_after", "2999-01-01T00:00:00Z"),
        ("dag_run_id", "partwise__1"),
        ("dag_run_id", "a\0b"),
        ("partition_key", ""),
        ("partition_key", "k" * 251),
        ("priority", 1),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_a_run_cannot_honour_is_refused(server, field, value):
    before = server.get(RUNS)["total_entries"]
    reply = server.http.post(RUNS, json={"logical_date": None, "partition_key": "refused", field: value})
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", field])
    assert server.get(RUNS)["total_entries"] == before


def test_a_run_keeps_its_conf(server):
    run = server.post(RUNS, {"logical_date": None, "partition_key": "with conf", "conf": {"rows": 3}})
    assert server.get(f"{RUNS}/{quote(run['dag_run_id'])}")["conf"] == {"rows": 3}


def test_filters_that_cannot_be_honoured_are_refused(server):
    status, (error,) = refused(server.dag_runs.get_dag_runs, "load", conf_contains="x")
    assert (status, error["loc"]) == (422, ["query", "conf_contains"])
    assert refused(server.assets.get_asset_events, source_task_id="load")[0] == 422
    assert refused(server.assets.get_assets, order_by=["created_at"])[0] == 422


def test_every_error_has_a_detail(server):
    status, (error,) = refused(post, server, "2026-10-08T10:00:00", text="x" * 70_000)
    assert (status, error["loc"]) == (422, ["body", "extra"])
    as_json = {"Content-Type": "application/json"}
    replies = [
        (401, server.http.get(RUNS, headers={"Authorization": ""})),
        (403, server.http.get(RUNS, headers={"Origin": "http://example.com"})),
        (404, server.http.get("/api/v2/pools")),
        (404, server.http.post(EVENTS, json={"asset_id": 10**30})),
        (405, server.http.get("/auth/token")),
        (422, server.http.get(f"{RUNS}/a%00b")),
        (422, server.http.post(EVENTS, content=b"\xff", headers={"Content-Type": "text/plain"})),
        (422, server.http.post(EVENTS, content=b'{"asset_id": NaN}', headers=as_json)),
        (422, server.http.post(EVENTS, content=b"{", headers=as_json)),
    ]
    assert [(reply.status_code, list(reply.json())) for _, reply in replies] == [(s, ["detail"]) for s, _ in replies]
    assert EVENTS in server.get("/openapi.json")["paths"]


@pytest.mark.slow
def test_the_example_runs(project):
    server = project.serve(definitions=project.write(EXAMPLE.read_text()).name)
    command, env = [sys.executable, EXAMPLE, server.url], project.env | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.stdout == "2026-10-06T10 success\n", done.stderr
