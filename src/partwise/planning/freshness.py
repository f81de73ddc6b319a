"""When a partition is stale, what its events are worth to its readers, and what holds its next run.

These are the rules of "Freshness" in docs/reference/freshness.md. Each looks at one partition and its parents;
the engine carries a change of trust down the graph.
"""

from typing import NamedTuple

from partwise.partitions.instants import NEVER
from partwise.planning.happenings import Facts
from partwise.planning.readiness import Inputs
from partwise.planning.reasons import Hold, NoRun
from partwise.planning.states import Life, Shortfall, State, Trust


class Freshness(NamedTuple):
    stale: bool
    trust: Trust


def freshness_of(life: Life, facts: Facts) -> Freshness:
    """Work out whether a partition is stale, and what its events are worth to its readers.

    It is stale if data came after its run started, or if any event that it was built on is in doubt.
    """
    if not life.has_started:
        return Freshness(False, Trust.CURRENT)
    stale = life.late or bool(facts.inputs.doubts)
    return Freshness(stale, _trust(life, facts, stale=stale))


def _trust(life: Life, facts: Facts, *, stale: bool) -> Trust:
    runs_again = life.has_live_run and life.revision > 1
    if not (stale or runs_again or life.wants_rerun or life.state in (State.FAILED, State.CANCELLED)):
        return Trust.CURRENT
    if facts.dag is None:
        return Trust.MARKED
    if runs_again:
        return Trust.REBUILDING
    if not facts.counted and life.trust in (Trust.REBUILDING, Trust.FAILED):
        return life.trust  # a replay must not let its readers go for a moment
    follows_parents = why_no_rerun(life, facts) is None
    if life.wants_rerun or (follows_parents and facts.inputs.rebuilding()):
        is_stuck = facts.inputs.waits_for_failed(facts.now) or awaits_taken_back(life, facts)
        return Trust.FAILED if is_stuck else Trust.REBUILDING
    if life.state is State.FAILED or (follows_parents and facts.inputs.built_on_failed()):
        return Trust.FAILED
    return Trust.MARKED


def awaits_taken_back(life: Life, facts: Facts) -> bool:
    """Tell whether a partition has lost members, and its wait policy has not held since."""
    return life.must_be_ready and facts.inputs.are_current and facts.inputs.ready_at() > facts.now


def awaits_past(life: Life, facts: Facts) -> bool:
    """Tell whether a partition must wait for its previous partition's first success.

    One that was forced past that need not.
    """
    return (life.must_be_ready or not life.has_started) and facts.inputs.awaits_past()


def why_no_rerun(life: Life, facts: Facts) -> NoRun | None:
    """Return why late data would now only mark a partition that has started. None if it would start a re-run."""
    if life.state is State.CANCELLED:
        return NoRun.CANCELLED
    if life.pruned:
        return NoRun.PRUNED
    if facts.dag is None:
        return NoRun.DAG_REMOVED
    if facts.counted and not facts.inputs.are_current:
        return NoRun.INPUTS_REPLACED
    if facts.inputs.expired():
        return NoRun.EXPIRED
    until = reruns_until(life, facts)
    if until is None:
        return NoRun.MARK_STALE
    return NoRun.PAST_WITHIN if facts.now > until else None


def reruns_until(life: Life, facts: Facts) -> int | None:
    """Return the last instant at which the Dag's `on_late` runs a partition again. None if it never does."""
    if facts.dag is None or life.first_started_at is None:
        return None
    return facts.dag.on_late.reruns_until(life.first_started_at)


def shortfall_of(
    inputs: Inputs, *, lacks_members: bool, reads_partial_latest: bool, after_partial: bool
) -> Shortfall | None:
    """Decide whether a run that starts now is partial. `after_partial` says that its past is, in the same batch."""
    if lacks_members or reads_partial_latest:
        return Shortfall.OWN  # no later event mends `.latest()`
    return Shortfall.UPSTREAM if after_partial or inputs.has_partial_events() else None


def hold_on(life: Life, facts: Facts) -> Hold | None:
    """Return what keeps a run that is called for from starting now, unless it is forced."""
    inputs = facts.inputs
    if inputs.expired():
        return Hold.EXPIRED
    if inputs.doubts and inputs.waits_for_failed(facts.now):
        return Hold.FAILED_MEMBER
    if awaits_past(life, facts):
        return Hold.PAST_NOT_RUN
    if awaits_taken_back(life, facts):
        return Hold.TAKEN_BACK
    if inputs.doubts and inputs.rebuilding(life.held_since) and hold_ends_at(life, facts) > facts.now:
        return Hold.REBUILDING_MEMBER
    if facts.writing and being_written(life, facts) and hold_ends_at(life, facts) > facts.now:
        return Hold.LATEST_BEING_WRITTEN
    return None


def being_written(life: Life, facts: Facts) -> list[str]:
    """Return the `.latest()` inputs whose asset has a run that was in progress when the partition became ready."""
    return [name for name, run in facts.writing.items() if run <= (life.awaited_run or facts.last_run)]


def hold_ends_at(life: Life, facts: Facts) -> int:
    """Return when the clock alone ends a hold: a policy then holds without a lost member, or a first run is due."""
    if facts.inputs.expired():
        return NEVER
    if facts.inputs.waits_for_failed(facts.now) or awaits_taken_back(life, facts):
        return facts.inputs.ready_at()
    held = [*facts.inputs.rebuilding(life.held_since), *being_written(life, facts)]
    return NEVER if life.has_started else facts.inputs.deadline(held)
