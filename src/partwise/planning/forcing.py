"""When a run that someone asks for needs force."""

from enum import Enum, auto

from partwise.planning.freshness import awaits_taken_back
from partwise.planning.happenings import Facts
from partwise.planning.states import Life


class NeedsForce(Enum):
    PRUNED = auto()
    EXPIRED = auto()
    INPUTS_REPLACED = auto()
    FAILED_MEMBER = auto()
    TAKEN_BACK = auto()
    NOT_READY = auto()


def needs_force(life: Life, facts: Facts) -> NeedsForce | None:
    """Return why a run by hand must be forced.

    None if its inputs are ready, or it has had a run and still has what that read. A rebuild only defers a run.
    """
    if facts.dag is None or not facts.dag.maps_keys:
        return None
    if life.pruned:
        return NeedsForce.PRUNED
    if facts.inputs.expired():
        return NeedsForce.EXPIRED
    if life.revision > 0 and not facts.inputs.are_current:
        return NeedsForce.INPUTS_REPLACED if facts.dag.asset_inputs else None
    if facts.inputs.waits_for_failed(facts.now):
        return NeedsForce.FAILED_MEMBER
    if life.revision > 0 and awaits_taken_back(life, facts):
        return NeedsForce.TAKEN_BACK
    return None if life.revision > 0 or facts.inputs.ready_at() <= facts.now else NeedsForce.NOT_READY
