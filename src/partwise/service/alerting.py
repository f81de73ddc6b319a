"""Sends alerts through Apprise, on a thread for each destination, so that one that is down holds up no other."""

import logging
import threading
from functools import partial

import structlog

from partwise.engine.core import Engine
from partwise.engine.maintenance import alerts
from partwise.errors import InvalidValue, Unavailable, needs_extra
from partwise.jsontext import digest
from partwise.partitions.instants import SECOND
from partwise.service.operations import Writer
from partwise.settings import positive_number
from partwise.views.alerts import compose

log = structlog.get_logger()

_LOOK_SECONDS = 1.0


class Alerter:
    """An Apprise URL is itself a secret, so only its scheme is ever shown, and only its digest is stored."""

    def __init__(self, url: str) -> None:
        try:
            import apprise
        except ImportError:
            raise InvalidValue(needs_extra("--alert", "alerts")) from None
        logging.getLogger("apprise").propagate = False
        logging.getLogger("apprise").addHandler(logging.NullHandler())
        self._name = digest(url)
        self._scheme = url.partition("://")[0][:20] if "://" in url else "?"
        self._gather = int(positive_number("PARTWISE_ALERT_DELAY_SECONDS", 10) * SECOND)
        self._sender = apprise.Apprise()
        if not self._sender.add(url):
            raise InvalidValue(
                f"--alert {self._scheme}://… is not an Apprise URL. Write one such as slack://A/B/C, "
                "mailto://user:password@example.org or, for a webhook, json://host/path (jsons:// with TLS)."
            )

    def register(self, write: Writer) -> None:
        write(partial(alerts.destination, name=self._name))

    def keep_sending(self, engine: Engine, write: Writer, address: str, stopping: threading.Event) -> None:
        while not stopping.wait(min(_LOOK_SECONDS, self._gather / SECOND)):
            try:
                self._send_due(engine, write, address)
            except Unavailable:
                pass  # the outbox keeps it
            except Exception:
                log.exception("alert not sent", destination=self._scheme)

    def _send_due(self, engine: Engine, write: Writer, address: str) -> None:
        from apprise import NotifyFormat, NotifyType

        with engine.read() as tx:
            if not (due := alerts.due_alerts(tx, self._name, self._gather)):
                return
            message = compose(tx, due, address)
        if not write(partial(alerts.reserve, name=self._name, first_alert=due[0].id)):
            return
        kind = NotifyType.SUCCESS if message.is_good_news else NotifyType.FAILURE
        sent = bool(
            self._sender.notify(body=message.body, title=message.title, notify_type=kind, body_format=NotifyFormat.TEXT)
        )
        if sent:
            log.info("alert sent", destination=self._scheme, title=message.title)
        else:
            log.error("alert not sent; it will be tried again", destination=self._scheme, title=message.title)
        write(partial(alerts.record, name=self._name, last_alert=due[-1].id, sent=sent))
