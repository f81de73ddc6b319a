"""Reports a Spark Structured Streaming query's watermark to Partwise."""

import atexit
import logging
import threading
import time
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from partwise import limits
from partwise.client import Client
from partwise.errors import InvalidValue, needs_extra
from partwise.secrets.secret import Secret

try:
    from pyspark.sql.streaming.listener import StreamingQueryListener
except ImportError as error:
    raise ImportError(needs_extra("The Spark listener", "spark")) from error

__all__ = ["WatermarkListener"]

log = logging.getLogger("partwise.spark")

_RETRY_SECONDS = 1.0
_LAST_FLUSH_SECONDS = 5.0


class WatermarkListener(StreamingQueryListener):
    """Add it with `spark.streams.addListener(...)`. It sends one query's watermark as that of `asset`.

    `query` is that query's name or id; without it, the listener follows the first to have a watermark. Spark's
    callback only notes the watermark. A thread sends the newest one, and keeps trying while the server is down.
    """

    def __init__(
        self,
        url: str,
        asset: str,
        *,
        query: str | UUID | None = None,
        writer: str | None = None,
        token: str | Secret | None = None,
    ) -> None:
        self._asset = limits.check_text(getattr(asset, "name", asset), "asset")
        self._writer = None if writer is None else limits.check_text(writer, "writer")
        named = str(query) if isinstance(query, UUID) else query
        self._query = None if named is None else limits.check_text(named, "query")
        self._url = url
        self._token = token
        self._client = Client(url, token, retry_for=0)
        self._changed = threading.Condition()
        self._first: str | None = None  # stands in for `query`
        self._ignored: set[str] = set()
        self._live_runs: set[UUID] = set()
        self._unsent: str | None = None
        self._accepted: str | None = None
        threading.Thread(target=self._keep_sending, name="partwise watermarks", daemon=True).start()
        atexit.register(self._flush_at_exit)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the listener's settings.

        Spark Connect 3.5 runs a pickled copy on its server, which needs a thread and a client of its own.
        """
        return partial(type(self), query=self._query, writer=self._writer, token=self._token), (self._url, self._asset)

    def flush(self, timeout: float = 30) -> bool:
        """Wait until the newest watermark has been answered. False if that takes more than `timeout` seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: self._unsent is None, timeout)

    def onQueryStarted(self, event: Any) -> None:
        if self._may_follow(event):
            with self._changed:
                self._live_runs.add(event.runId)

    def onQueryIdle(self, event: Any) -> None:
        pass

    def onQueryProgress(self, event: Any) -> None:
        # This comes after the batch is committed, with the watermark that the batch ran under: what that closes is
        # written. The later one that follows from the batch's own rows takes effect only in the next batch.
        try:
            progress = event.progress
            watermark = progress.eventTime.get("watermark")
            with self._changed:
                if watermark and self._follows(progress) and _is_set(watermark) and watermark != self._accepted:
                    self._unsent = watermark
                    self._changed.notify_all()
        except Exception:
            log.exception("The query's progress could not be read.")

    def onQueryTerminated(self, event: Any) -> None:
        with self._changed:
            if event.runId not in self._live_runs:
                return
            self._live_runs.remove(event.runId)
            self._changed.notify_all()
        if not self.flush(_LAST_FLUSH_SECONDS):
            log.warning("The query has ended, and Partwise has not yet taken its last watermark, %s.", self._unsent)

    def _may_follow(self, query: Any) -> bool:
        return self._query is None or self._query in (query.name, str(query.id))

    def _follows(self, progress: Any) -> bool:
        """Tell whether a progress report is of the listener's query.

        It follows one only, even after that has ended, since another's watermark says nothing of this asset.
        """
        if not self._may_follow(progress):
            return False
        name = progress.name or str(progress.id)
        self._first = self._first or name
        if self._query is None and name != self._first:
            if name not in self._ignored:
                self._ignored.add(name)
                log.error(
                    "The query %s is ignored, since %s had a watermark first. Choose one with query=.",
                    name,
                    self._first,
                )
            return False
        self._live_runs.add(progress.runId)  # the listener may have been added after the start
        return True

    def _flush_at_exit(self) -> None:
        # awaitTermination() can return before Spark has delivered the last progress. The query's end comes after that.
        with self._changed:
            self._changed.wait_for(lambda: not self._live_runs and self._unsent is None, _LAST_FLUSH_SECONDS)

    def _keep_sending(self) -> None:
        reachable = True
        while True:
            with self._changed:
                watermark = self._changed.wait_for(lambda: self._unsent)
            try:
                receipt = self._client.emit(self._asset, complete_through=watermark, writer=self._writer)
            except InvalidValue as refusal:
                log.error("Partwise refused the watermark %s: %s", watermark, refusal)
            except Exception as outage:
                if reachable:
                    log.warning("The watermark will be sent when Partwise answers again. %s", outage)
                reachable = False
                time.sleep(_RETRY_SECONDS)
                continue
            else:
                self._accepted = watermark
                for warning in receipt.warnings:
                    log.warning("%s", warning.message)
            reachable = True
            with self._changed:
                if self._unsent == watermark:
                    self._unsent = None
                self._changed.notify_all()


def _is_set(watermark: str) -> bool:
    """Tell whether a query has a watermark yet. Spark gives the epoch until a batch with rows has finished."""
    return datetime.fromisoformat(watermark).timestamp() > 0
