"""Which tasks of a run may start, and how the run ends."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from partwise.catalog.specs import TaskSpec
from partwise.planning.states import AttemptState, RunState

# An attempt that was interrupted is not the task's fault and uses up no retry, but a task that takes its server down
# with it must stop at some point.
_MOST_INTERRUPTIONS = 20


class Tried(Protocol):
    task: str
    number: int
    state: AttemptState


class NextAttempt(NamedTuple):
    task: str
    number: int
    delay: int


class Next(NamedTuple):
    attempts: list[NextAttempt]
    outcome: RunState | None  # once nothing is left to try


def next_steps(tasks: Mapping[str, TaskSpec], attempts: Iterable[Tried]) -> Next:
    """Works from today's tasks, so that a run in flight follows a deploy that adds, removes or renames some."""
    history: dict[str, list[AttemptState]] = {}
    for attempt in sorted(attempts, key=lambda attempt: attempt.number):
        history.setdefault(attempt.task, []).append(attempt.state)
    succeeded = {name for name, states in history.items() if states[-1] is AttemptState.SUCCESS}
    starting = []
    for name, task in tasks.items():
        states = history.get(name, [])
        if not states:
            if succeeded.issuperset(task.upstream):
                starting.append(NextAttempt(name, 1, 0))
        elif states[-1] is AttemptState.FAILED and states.count(AttemptState.FAILED) <= task.retries:
            starting.append(NextAttempt(name, len(states) + 1, task.retry_delay))
        elif states[-1] is AttemptState.INTERRUPTED and states.count(AttemptState.INTERRUPTED) < _MOST_INTERRUPTIONS:
            starting.append(NextAttempt(name, len(states) + 1, 0))
    if starting or any(states[-1] in (AttemptState.READY, AttemptState.RUNNING) for states in history.values()):
        return Next(starting, None)
    return Next([], RunState.SUCCESS if succeeded.issuperset(tasks) else RunState.FAILED)
