"""Has tasks run by `partwise worker`: calls those workers through Celery, and remembers which have been heard."""

import selectors
import time

from partwise.engine.timers import Agenda
from partwise.planning.dispatching import Capacity
from partwise.planning.states import Priority
from partwise.remote.broker import Caller, Reason
from partwise.service.executors.base import Executor

_STARTS_BETWEEN_CALLS = 16
_HEARD_SECONDS = 10  # a worker that has a task, or is called, is heard from more often than this


class CeleryExecutor(Executor):
    name = "celery"

    def __init__(self, broker: str) -> None:
        self._caller = Caller(broker)
        self._selector = selectors.DefaultSelector()
        self._answered_calls = 0  # the workers that had no task, and have claimed one here
        self._heard: dict[object, tuple[float, Capacity]] = {}  # by kind of worker

    def wait(self, seconds: float, wake: int) -> None:
        if wake not in self._selector.get_map():
            self._selector.register(wake, selectors.EVENT_READ)
        self._selector.select(max(0.0, seconds))

    def hear_from(self, capacity: Capacity, *, answers_call: bool = False) -> None:
        """Note what a worker can still take, after its claim or its heartbeat."""
        self._heard[capacity.projects, capacity.queues, capacity.is_down_to_last] = time.monotonic(), capacity
        self._answered_calls += answers_call

    def recent_capacities(self) -> list[Capacity]:
        since = time.monotonic() - _HEARD_SECONDS
        self._heard = {kind: heard for kind, heard in self._heard.items() if heard[0] >= since}
        return [capacity for _, capacity in self._heard.values()]

    def follow(self, agenda: Agenda, still_mine: set[int] | None) -> None:
        """Call a worker of each queue that has a new reason for one.

        A busy worker claims its next task by itself, so most starts are no new reason.
        """
        progress = agenda.additions, agenda.starts // _STARTS_BETWEEN_CALLS
        reasons = {}
        for queue, _ in agenda.lines:
            # Calls that no worker takes stay in the broker, so a queue that none has answered for gets few.
            is_answered = any(capacity.serves(queue) for _, capacity in self._heard.values())
            is_live = (queue, Priority.LIVE) in agenda.lines
            reasons[queue] = Reason(self._answered_calls, (progress, is_live)) if is_answered else Reason(0, is_live)
        self._caller.notify(reasons)
