"""Reports a Spark Structured Streaming query's watermark to Partwise."""

import atexit
import logging
import threading
import time
from datetime import datetime
from typing import Any

from partwise import limits
from partwise.client import Client
from partwise.errors import InvalidValue, PartwiseError

try:
    from pyspark.sql.streaming.listener import StreamingQueryListener
except ImportError as error:
    raise ImportError(
        "The Spark listener needs the spark extra. Install Partwise with it: pip install '.[spark]'."
    ) from error

__all__ = ["WatermarkListener"]

log = logging.getLogger("partwise.spark")

_RETRY_SECONDS = 1.0
_EXIT_SECONDS = 5.0


class WatermarkListener(StreamingQueryListener):
    """Add it with `spark.streams.addListener(...)`. It sends the watermark of the query whose name or id is `query`.

    Spark's callback only notes the watermark. A thread sends the newest one, and keeps trying while the server is down.
    """

    def __init__(
        self, url: str, asset: str, *, query: str, writer: str | None = None, token: str | None = None
    ) -> None:
        self._client = Client(url, token, retry_for=0)
        self._event = {"asset": limits.check_text(asset, "asset"), "writer": writer}
        self._query = limits.check_text(query, "query")
        self._changed = threading.Condition()
        self._newest: str | None = None
        self._settled: str | None = None  # sent, or refused for good
        threading.Thread(target=self._keep_sending, name="partwise watermarks", daemon=True).start()
        atexit.register(self.flush, _EXIT_SECONDS)

    def flush(self, timeout: float = 30) -> bool:
        """Wait until the newest watermark has been answered. False if that takes more than `timeout` seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: self._newest == self._settled, timeout)

    def onQueryStarted(self, event: Any) -> None:
        pass

    def onQueryTerminated(self, event: Any) -> None:
        pass

    def onQueryProgress(self, event: Any) -> None:
        # A progress event comes after its batch is written, and bears the watermark that the batch was run under.
        try:
            progress = event.progress
            watermark = progress.eventTime.get("watermark")
            is_set = watermark and datetime.fromisoformat(watermark).year > 1970
            if is_set and self._query in (progress.name, str(progress.id)):
                with self._changed:
                    self._newest = watermark
                    self._changed.notify_all()
        except Exception:
            log.exception("The query's progress could not be read.")

    def _keep_sending(self) -> None:
        reachable = True
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest != self._settled)
                watermark = self._newest
            try:
                self._client.emit_many([{**self._event, "complete_through": watermark}])
            except InvalidValue as refusal:
                log.error("Partwise refused the watermark %s: %s", watermark, refusal)
            except PartwiseError as outage:
                if reachable:
                    log.warning("The watermark will be sent when Partwise answers again. %s", outage)
                reachable = False
                time.sleep(_RETRY_SECONDS)
                continue
            reachable = True
            with self._changed:
                self._settled = watermark
                self._changed.notify_all()
