"""The Celery application, and the server's side of it.

A message names no task. It says only "there is work", and the worker that gets it claims whatever is next. So a message
that is lost, repeated or late can do no harm, and priorities and limits stay in the ledger.
"""

import threading
import time
from typing import Any

import structlog

from partwise.errors import InvalidValue, needs_extra
from partwise.remote.broker_url import broker_settings
from partwise.secrets.masking import without_secrets

log = structlog.get_logger()

CALL_TO_WORK = "partwise.work"

_FIRST_RESEND_SECONDS = 1.0
_LAST_RESEND_SECONDS = 5.0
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


class Caller:
    """Calls one more worker whenever work is ready and the last call was answered, and again while none answers."""

    def __init__(self, broker: str) -> None:
        self._app = celery_app(broker)
        self._changed = threading.Event()
        self._reason: object = None
        threading.Thread(target=self._keep_calling, name="broker", daemon=True).start()

    def notify(self, reason: object) -> None:
        """Call for a worker once for each new `reason`, which is None while nothing is ready.

        This never waits for the broker.
        """
        if reason != self._reason:
            self._reason = reason
            self._changed.set()

    def _keep_calling(self) -> None:
        pause = _FIRST_RESEND_SECONDS
        reachable = True
        while True:
            changed = self._changed.wait(None if self._reason is None else pause)
            self._changed.clear()
            pause = _FIRST_RESEND_SECONDS if changed else min(2 * pause, _LAST_RESEND_SECONDS)
            if self._reason is None:
                continue
            try:
                self._app.send_task(CALL_TO_WORK)
            except Exception as error:
                if reachable:
                    log.error("broker unavailable", cause=without_secrets(str(error)))
                reachable = False
                time.sleep(_FIRST_RESEND_SECONDS)
            else:
                if not reachable:
                    log.info("broker available")
                reachable = True
