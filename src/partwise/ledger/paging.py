"""Which page of a list to read."""

from typing import NamedTuple

from partwise.partitions.instants import NEVER


class Paging(NamedTuple):
    """Rows in the order in which they were made, or the reverse, beyond the one with the id `after`."""

    limit: int
    after: int | None = None
    reverse: bool = False

    @property
    def position(self) -> int:
        return self.after if self.after is not None else NEVER if self.reverse else 0


NEWEST = Paging(1, reverse=True)
