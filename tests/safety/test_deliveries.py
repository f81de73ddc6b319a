"""Alerts and reports count as delivered only when their destination has taken them."""

import os
from datetime import timedelta
from http.server import BaseHTTPRequestHandler
from unittest import mock

import pytest
from structlog.testing import capture_logs

import partwise as pw
from partwise.service.alerting import alerters_for
from partwise.service.run_reporting import configured_reporters
from tests.support.rig import Rig
from tests.support.services import free_port, stub_server


@pytest.fixture
def gateway(monkeypatch):
    """Answers with `status` and `location` until those are cleared. Its login page answers 200 to anything."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_taken = not stub.status or self.path.endswith("?moved")
            stub.taken += is_taken
            self.send_response(200 if is_taken or self.path == "/login" else stub.status)
            self.send_header("Location", stub.location)
            self.end_headers()

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stub_server(Handler) as stub:
        stub.taken, stub.status, stub.location = 0, None, "/login"
        yield stub


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path / "ledger.db", pw.asset(name="job", schedule=None)(lambda: 1 / 0)) as rig:
        yield rig


def fail_once(rig, sender):
    sender.register(rig.engine.transact)
    rig.trigger("job")


def errors_of_sending(rig, sender):
    rig.advance(timedelta(minutes=10))
    with capture_logs() as lines:
        sender.send_due(rig.engine, rig.engine.transact, "")
    return [line["cause"] for line in lines if line["log_level"] == "error"]


def reporter(**settings):
    with mock.patch.dict(os.environ, settings):
        return configured_reporters()[0]


@pytest.mark.parametrize("status", [302, 307, 500])
def test_an_alert_that_is_not_taken_is_logged_with_its_cause_and_sent_again(rig, gateway, status):
    (alerter,) = alerters_for([f"json://127.0.0.1:{gateway.server_port}/hook"])
    gateway.status = status
    fail_once(rig, alerter)
    (cause,) = errors_of_sending(rig, alerter)
    assert str(status) in cause
    gateway.status = None
    assert (errors_of_sending(rig, alerter), gateway.taken) == ([], 1)


def test_the_cause_of_a_failed_alert_holds_no_part_of_its_url(rig, gateway):
    (alerter,) = alerters_for([f"json://someone:hunter2@127.0.0.1:{free_port()}/s3cret"])
    fail_once(rig, alerter)
    (cause,) = errors_of_sending(rig, alerter)
    assert "Connection refused" in cause and "s3cret" not in cause and "hunter2" not in cause


@pytest.mark.parametrize(("status", "is_composite"), [(302, False), (307, False), (302, True)])
def test_a_report_that_is_led_to_a_login_page_is_sent_again(rig, gateway, status, is_composite):
    inner = "OPENLINEAGE__TRANSPORT__TRANSPORTS__MAIN"
    composite = {"OPENLINEAGE__TRANSPORT__TYPE": "composite", f"{inner}__TYPE": "http", f"{inner}__URL": gateway.url}
    sender = reporter(**composite if is_composite else {"OPENLINEAGE_URL": gateway.url})
    gateway.status = status
    fail_once(rig, sender)
    (cause,) = errors_of_sending(rig, sender)
    assert is_composite or f"answered {status}, which leads to {gateway.url}/login" in cause
    gateway.status = None
    assert (errors_of_sending(rig, sender), gateway.taken) == ([], 2)


def test_a_report_follows_a_back_end_that_has_moved(rig, gateway):
    sender = reporter(OPENLINEAGE_URL=gateway.url)
    gateway.status, gateway.location = 308, "/api/v1/lineage?moved"
    fail_once(rig, sender)
    assert (errors_of_sending(rig, sender), gateway.taken) == ([], 2)
