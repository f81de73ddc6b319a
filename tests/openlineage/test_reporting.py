"""Partwise's own runs, sent by OpenLineage's client to a stand-in for a back end."""

import json
import os
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler
from unittest import mock
from uuid import UUID

import pytest

import partwise as pw
from partwise.errors import InvalidValue
from partwise.service.run_reporting import configured_reporters
from tests.support.commands import python
from tests.support.pipelines import periodic
from tests.support.runs import run_of
from tests.support.services import stub_server, wait_for

ORDERS = pw.Asset("orders", uri="s3://lake/orders", period="hour")


@pytest.fixture
def back_end():
    """Answers with the next of `statuses`, and then with 200, once `answers` is set. Keeps what it accepts."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            stub.asked.set()
            stub.answers.wait()
            status = stub.statuses.pop(0) if stub.statuses else 200
            stub.events += [event] if status == 200 and self.path == "/api/v1/lineage" else []
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with stub_server(Handler) as stub:
        stub.events, stub.statuses, stub.asked, stub.answers = [], [], threading.Event(), threading.Event()
        stub.answers.set()
        yield stub
        stub.answers.set()


def reporters(**settings):
    with mock.patch.dict(os.environ, settings):  # the client adds variables of its own
        return configured_reporters()


@pytest.fixture
def rig(simulate, back_end):
    """Its 11 o'clock fails. `report()` sends what is due."""
    rig = simulate(periodic("hourly", ORDERS, "hour", body=lambda context: 1 / ("T11" not in context["partition_key"])))
    (reporter,) = reporters(OPENLINEAGE_URL=back_end.url, OPENLINEAGE_NAMESPACE="shop")
    reporter.register(rig.engine.transact)
    rig.report = lambda: reporter.send_due(rig.engine, rig.engine.transact, "")
    return rig


def kinds(back_end):
    return [event["eventType"] for event in back_end.events]


def test_a_run_is_reported_with_its_inputs_outputs_and_nominal_time(rig, back_end):
    rig.send("orders", ["2026-10-05T10", "2026-10-05T11"])
    rig.report()
    rig.report()
    by_run = {}
    for event in back_end.events:
        by_run.setdefault(UUID(event["run"]["runId"]), []).append(event)
    good, bad = by_run.values()
    assert [event["eventType"] for event in good + bad] == ["START", "COMPLETE", "START", "FAIL"]
    for event in good:
        assert (event["job"]["namespace"], event["job"]["name"]) == ("shop", "hourly")
        datasets = [[(each["namespace"], each["name"]) for each in event[side]] for side in ("inputs", "outputs")]
        assert datasets == [[("s3://lake", "orders")], [("shop", "hourly")]]
        nominal = event["run"]["facets"]["nominalTime"]
        assert (nominal["nominalStartTime"], nominal["nominalEndTime"]) == (
            "2026-10-05T10:00:00Z",
            "2026-10-05T11:00:00Z",
        )
    assert "errorMessage" not in bad[0]["run"]["facets"]
    assert "ZeroDivisionError" in bad[1]["run"]["facets"]["errorMessage"]["message"]


def test_a_run_that_ran_no_task_is_not_reported(rig, back_end):
    rig.call("backfill", "hourly", keys=["2026-10-04T10"], mark_success=True)
    rig.call("cancel_run", rig.call("trigger", "hourly", "2026-10-04T12", force=True, settle=False)["id"])
    rig.report()
    assert rig.partition("hourly", "2026-10-04T10").state == "success" and kinds(back_end) == []


def test_a_failure_is_tried_again_in_order_and_a_refusal_blocks_nothing(rig, back_end):
    rig.send("orders", ["2026-10-05T10"])
    back_end.statuses = [200, 401]
    rig.report()
    rig.report()
    assert kinds(back_end) == ["START"]
    rig.restart(down_for=timedelta(minutes=1))
    rig.send("orders", ["2026-10-05T12"])
    back_end.statuses = [200, 422]
    rig.report()
    assert kinds(back_end) == ["START", "COMPLETE", "COMPLETE"]


def test_runs_are_queued_only_while_some_server_reports_them(rig, back_end):
    rig.advance(timedelta(hours=25))
    rig.send("orders", ["2026-10-05T10"])
    rig.report()
    assert kinds(back_end) == []
    rig.send("orders", ["2026-10-05T12"])
    rig.report()
    assert kinds(back_end) == ["START", "COMPLETE"]


@pytest.mark.slow
def test_a_back_end_that_hangs_delays_no_run(project, back_end):
    project.write("from partwise import *\n@asset(schedule=None)\ndef job(): pass")
    project.write(f"transport: {{type: http, url: '{back_end.url}', timeout: 300}}", "openlineage.yml")
    back_end.answers.clear()
    server = project.serve()
    run_of(server, "job")
    wait_for(back_end.asked.is_set)
    assert run_of(server, "job")["state"] == "success" and kinds(back_end) == []
    back_end.answers.set()
    wait_for(lambda: kinds(back_end) == ["START", "COMPLETE"] * 2)


def test_settings_that_are_absent_off_or_wrong():
    assert reporters() == reporters(OPENLINEAGE_URL="http://127.0.0.1:1", OPENLINEAGE_DISABLED="true") == []
    assert reporters(OPENLINEAGE_CONFIG="absent.yml") == []
    with pytest.raises(InvalidValue, match="OpenLineage's settings cannot be used: Need valid url"):
        reporters(OPENLINEAGE_URL="marquez")


@pytest.mark.slow
def test_settings_without_the_extra_draw_a_warning(monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", "http://127.0.0.1:1")
    source = "from partwise.service.run_reporting import *; assert not configured_reporters()"
    done = python(source, without=["openlineage"])
    assert done.returncode == 0 and "needs the openlineage extra" in done.stdout
