"""Which timers count as due in this process."""

from typing import NamedTuple

from partwise.partitions.instants import ALWAYS, MINUTE, NEVER


class Timekeeping(NamedTuple):
    """Whether this process fires timers, and since when. One that does not leaves them for a scheduler."""

    fires: bool
    started_at: int = ALWAYS
    longest_retry_delay: int = NEVER

    def fires_at(self, due: int) -> int:
        """Return when a timer fires.

        One that passed while the server was down waits a minute, so that producers can send what they queued.
        """
        return self.started_at + MINUTE if ALWAYS < due <= self.started_at else due

    def is_due(self, due: int, now: int) -> bool:
        return due == ALWAYS or (self.fires and self.fires_at(due) <= now)
