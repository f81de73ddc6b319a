"""Reports runs to an OpenLineage back end, through the standard's client and with that client's settings."""

import os
import time
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

import structlog

from partwise.engine.core import Engine
from partwise.engine.maintenance import alerts, run_reports
from partwise.errors import InvalidValue, Unavailable, needs_extra, printable
from partwise.secrets.masking import without_secrets
from partwise.service.sending import Sender
from partwise.service.writer import Writer
from partwise.views.run_reports import ReportedRun, reported_run

if TYPE_CHECKING:
    from openlineage.client import OpenLineageClient

log = structlog.get_logger()

_SETTINGS = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_FILES = ("openlineage.yml", "~/.openlineage/openlineage.yml")
_REFUSED_FOR_GOOD = (400, 413, 422)
_REDIRECTS_WITH_BODY = (307, 308)
_TURN_SECONDS = 30  # well inside the time for which the outbox is reserved


def configured_reporters() -> list["RunReporter"]:
    """Return a reporter if OpenLineage's settings name a back end, or else none."""
    if not _has_settings():
        return []
    try:
        from openlineage.client import OpenLineageClient
    except ImportError:
        log.warning("runs are not reported", cause=needs_extra("Reporting to OpenLineage", "openlineage"))
        return []
    try:
        client = OpenLineageClient()
    except Exception as error:
        raise InvalidValue(
            f"OpenLineage's settings cannot be used: {without_secrets(printable(str(error))).rstrip('.')}. "
            "Mend them, or set OPENLINEAGE_DISABLED=true."
        ) from None
    if client.transport.kind == "console" and not client.config.transport:  # the client's last resort
        log.warning("runs are not reported", cause="OpenLineage's settings name no transport. Set OPENLINEAGE_URL.")
        return []
    _guard_against_redirects(client.transport)
    return [] if client.transport.kind == "noop" else [RunReporter(client)]


def _guard_against_redirects(transport: Any) -> None:
    """Make each HTTP transport, also inside another, fail on a redirect that loses the report."""
    if transport.kind == "http":
        transport.session.hooks["response"].append(_refuse_redirect)
    elif transport.kind == "composite":
        for inner in transport.transports:
            _guard_against_redirects(inner)
    elif transport.kind == "transform":
        _guard_against_redirects(transport.transport)


def _refuse_redirect(response: Any, **_: object) -> None:
    """Raise unless a redirect sends the same request to the same path. A login page would answer 200."""
    if not response.is_redirect:
        return
    target = urljoin(response.url, response.headers["Location"])
    if response.status_code not in _REDIRECTS_WITH_BODY or urlsplit(target).path != urlsplit(response.url).path:
        raise Unavailable(
            f"The back end answered {response.status_code}, which leads to {target}. "
            "Check the credentials, or give the address that takes the reports."
        )


def _has_settings() -> bool:
    """Tell whether OpenLineage's client has any settings.

    Without them it would print every event, and importing it is slow.
    """
    in_environment = any(name.startswith(_SETTINGS) and value for name, value in os.environ.items())
    # Unlike those of `Path`, these functions bear with a home that is missing or closed.
    return in_environment or any(os.path.isfile(os.path.expanduser(path)) for path in _FILES)  # noqa: PTH111, PTH113


class RunReporter(Sender):
    label = "openlineage"

    def __init__(self, client: "OpenLineageClient") -> None:
        self._client = client
        self._namespace = os.environ.get("OPENLINEAGE_NAMESPACE") or "partwise"

    def register(self, write: Writer) -> None:
        write(run_reports.keep_queueing)
        log.info("reporting runs to OpenLineage", transport=self._client.transport.kind, namespace=self._namespace)

    def send_due(self, engine: Engine, write: Writer, address: str) -> None:
        if engine.look(run_reports.needs_renewal):
            write(run_reports.keep_queueing)
        with engine.read() as tx:
            due = {report.id: reported_run(tx, report) for report in run_reports.due_reports(tx)}
        if not due or not write(partial(alerts.reserve, name=run_reports.DESTINATION, first_id=min(due))):
            return
        last_done = 0
        failed = False
        deadline = time.monotonic() + _TURN_SECONDS
        for report_id, run in due.items():
            if failed := run is not None and not self._send(run):
                break
            last_done = report_id
            if time.monotonic() > deadline:
                break
        write(partial(run_reports.record, last_done=last_done, failed=failed))

    def _send(self, run: ReportedRun) -> bool:
        """Send one report. Return False if it must be tried again."""
        from partwise.service.openlineage_events import run_event

        try:
            self._client.emit(run_event(run, self._namespace))
        except Exception as error:  # each transport has errors of its own
            about = {"dag": run.dag, "run": run.run, "cause": printable(str(error))}
            if getattr(getattr(error, "response", None), "status_code", None) not in _REFUSED_FOR_GOOD:
                log.error("run not reported to OpenLineage; it will be tried again", **about)
                return False
            log.error("OpenLineage refused the report of a run; it is dropped", **about)
        return True
