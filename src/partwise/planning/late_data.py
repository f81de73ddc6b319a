"""What an event is to a partition that it feeds: progress, late data, or nothing new."""

from enum import Enum, auto

from partwise.planning.readiness import Inputs
from partwise.planning.states import Life, State


class Route(Enum):
    """Says by which route an event reaches a partition."""

    LIVE = auto()
    FOUND = auto()  # by a watcher's first poll, which tells nothing of when the data was written
    REPLAYED = auto()  # it was stored before the Dag's inputs changed
    MISSED = auto()  # it is replayed, and came after the partition's run, while the Dag did not have this input


class Meaning(Enum):
    DATA = auto()  # progress for a partition that waits, and late data for one that has started
    HISTORY = auto()  # progress that starts a run only with `catchup`
    NOTHING = auto()


def meaning_of(route: Route, life: Life, *, ran_without_it: bool) -> Meaning:
    """Decide what new data means to a partition. Old data is taken to be what its run has read, unless it had none."""
    if route in (Route.LIVE, Route.MISSED) or (route is Route.FOUND and ran_without_it):
        return Meaning.DATA
    return Meaning.HISTORY if route is Route.FOUND and life.state is State.WAITING else Meaning.NOTHING


def ran_without(life: Life, inputs: Inputs, name: str, member: int) -> bool:
    """Tell whether a partition has run with no data for a member, because that was missing or excused."""
    progress = inputs.by_name[name].progress
    if not life.has_started or progress.touched >> member & 1:
        return False
    missing = progress.ran_without if life.shortfall else 0  # a success that was only marked has no shortfall
    return bool((missing | inputs.member_status(name).done) >> member & 1)
