"""The Celery application, and the server's side of it.

A message names no task. It says only "there is work", and the worker that gets it claims whatever is next. So a message
that is lost, repeated or late can do no harm, and priorities and limits stay in the ledger.
"""

import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import structlog

from partwise.authoring.tasks import DEFAULT_QUEUE
from partwise.errors import InvalidValue, needs_extra
from partwise.remote.broker_url import broker_settings
from partwise.secrets.masking import without_secrets

log = structlog.get_logger()

CALL_TO_WORK = "partwise.work"

_FIRST_RESEND_SECONDS = 1.0
_LAST_RESEND_SECONDS = 5.0
_MOST_CALLS_AT_ONCE = 32
_SETTINGS = {
    "task_default_queue": "partwise",
    "accept_content": ["json"],
    "task_ignore_result": True,
    # Late acknowledgement would run a long task twice. The lease covers a worker that dies.
    "task_acks_late": False,
    "task_publish_retry": False,
    "worker_prefetch_multiplier": 1,
    "worker_enable_remote_control": False,
    "worker_hijack_root_logger": False,
    "worker_redirect_stdouts": False,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
}


class Reason(NamedTuple):
    """Says why a queue's workers are called. One that differs from the last is news."""

    answered_calls: int  # so far
    work: object


class _Call(NamedTuple):
    reason: Reason
    pause: float
    again_at: float  # by the monotonic clock, unless a worker has taken the work by then


def celery_app(broker: str) -> Any:
    try:
        import redis  # noqa: F401
        from celery import Celery
    except ImportError:
        raise InvalidValue(needs_extra("Celery", "celery")) from None
    settings = broker_settings(broker)

    class App(Celery):  # type: ignore[misc]
        """Ignores the CELERY_* variables, which Celery puts first. They stay set, since tasks may need them."""

        backend_cls = "disabled"

        def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
            return super().connection_for_read(settings["broker_url"], **options)

        connection_for_write = connection_for_read

    app = App("partwise", loader="app", fixups=[], set_as_current=False)
    app.config_from_object(_SETTINGS | settings)
    return app


def celery_queue(queue: str) -> str:
    """Return the name in the broker of one of Partwise's queues."""
    return "partwise" if queue == DEFAULT_QUEUE else f"partwise.{queue}"


class Caller:
    """Calls workers while work is ready: two for each that has answered, and one again while none answers."""

    def __init__(self, broker: str) -> None:
        self._app = celery_app(broker)
        self._changed = threading.Event()
        self._reasons: Mapping[str, Reason] = {}
        self._is_reachable = True
        threading.Thread(target=self._keep_calling, name="broker", daemon=True).start()

    def notify(self, reasons: Mapping[str, Reason]) -> None:
        """Call a worker of each of these queues, once for each new reason. This never waits for the broker."""
        if reasons != self._reasons:
            self._reasons = reasons
            self._changed.set()

    def _keep_calling(self) -> None:
        calls: dict[str, _Call] = {}  # the last, by queue
        while True:
            again_at = min((call.again_at for call in calls.values()), default=None)
            self._changed.wait(None if again_at is None else max(0.0, again_at - time.monotonic()))
            self._changed.clear()
            calls = {
                queue: self._call_if_due(queue, reason, calls.get(queue)) for queue, reason in self._reasons.items()
            }

    def _call_if_due(self, queue: str, reason: Reason, last: _Call | None) -> _Call:
        is_new = last is None or last.reason != reason
        if last and not is_new and time.monotonic() < last.again_at:
            return last
        answered = reason.answered_calls - last.reason.answered_calls if last else 0
        try:
            for _ in range(max(1, min(2 * answered, _MOST_CALLS_AT_ONCE))):
                self._app.send_task(CALL_TO_WORK, queue=celery_queue(queue))
        except Exception as error:
            if self._is_reachable:
                log.error("broker unavailable", cause=without_secrets(str(error)))
            self._is_reachable = False
            time.sleep(_FIRST_RESEND_SECONDS)
        else:
            if not self._is_reachable:
                log.info("broker available")
            self._is_reachable = True
        pause = min(2 * last.pause, _LAST_RESEND_SECONDS) if last and not is_new else _FIRST_RESEND_SECONDS
        return _Call(reason, pause, time.monotonic() + pause)
