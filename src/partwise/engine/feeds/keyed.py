"""The interface of all feeds, with the answers for an input whose events name their partitions."""

from collections.abc import Sequence
from typing import NamedTuple

from partwise.catalog.inputs.base import Input
from partwise.engine.transaction import Transaction
from partwise.ledger.events import StoredEvent
from partwise.ledger.partitions import PartitionRow
from partwise.partitions.matching.base import Hit
from partwise.planning.amendments import Amendment
from partwise.planning.input_progress import Change, InputProgress
from partwise.planning.placement import Placement, Position
from partwise.planning.progress import Progress


class FanOut(NamedTuple):
    """The members that an event reaches in one step."""

    hits: Sequence[Hit]
    rest: Position | None  # where the next step goes on


class Found(NamedTuple):
    """An event that a partition has looked up."""

    hit: Hit
    stored: StoredEvent
    has_expired: bool = False

    def count_in(self, counted: InputProgress) -> None:
        counted.count(self.hit, self.stored.event, self.hit.member)
        if self.has_expired:
            counted.progress.expired |= 1 << self.hit.member


class Feed:
    """One input of one Dag, in one transaction."""

    links_on_arrival = True  # whether a partition's runs are given the events that fed it
    takes_one_step = True  # whether any event reaches all its partitions at once

    def __init__(self, tx: Transaction, dag_id: int, source: Input) -> None:
        self.tx = tx
        self.dag_id = dag_id
        self.source = source

    # A partition is loaded, opened or stored

    def progress_of(self, row: PartitionRow, progress: Progress) -> InputProgress:
        key = row.key or ""
        return InputProgress(self.source, key, self.source.layout(key), progress)

    def look_up(self, row: PartitionRow) -> list[Found]:
        """Return the events that have come for a partition without opening it, oldest first."""
        return []

    def key_to_open_first(self, row: PartitionRow) -> str | None:
        """Return a partition that this one waits for, and that nothing else would open."""
        return None

    # An event comes

    def admit(self, stored: StoredEvent, closed: set[Input]) -> StoredEvent | None:
        """Return an event as this input counts it, or None if it does not.

        `closed` has the inputs that count none of the later events of the same request.
        """
        return stored

    def fan_out(self, hits: Sequence[Hit], rest: Position | None, position: Position) -> FanOut:
        """Return what an event reaches from `position` on, given the hits of its `Placement`."""
        return FanOut(hits, rest)

    def keep_for_later(self, event_id: int, placement: Placement, rest: Position | None) -> None:
        """Store what `look_up` will need of an event, once the hits of a step are counted."""

    def takes_as_news(self, row: PartitionRow, counted: InputProgress) -> bool:
        """Tell whether a further event can be late data for a partition."""
        return True

    def retract(self, row: PartitionRow, counted: InputProgress, retraction: Amendment) -> Change | None:
        """Take a retraction out of a partition's progress. None leaves that to the rules for keys and slots."""
        return None

    # A run starts

    def chosen_at_start(self) -> StoredEvent | None:
        """Return the event that a run which starts now would be given, if that is chosen only then."""
        return None

    def start_reading(self, row: PartitionRow, chosen: StoredEvent | None) -> list[Found]:
        """Note that a partition's run has started. Return the further events that it is built on."""
        return []


class SpanFeed(Feed):
    takes_one_step = False
