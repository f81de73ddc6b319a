"""The scheduler's loop. Each pass is one transaction that stores what came in and claims what can start.

So concurrent requests share a commit, and the event that completes a partition starts its task with no second one.
"""

import secrets
import time
from collections.abc import Callable

import structlog

from partwise.engine.attempts.transitions import release_due
from partwise.engine.core import Engine
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.inputs import InputPages
from partwise.engine.runs.recovery import needs_recovery, recover, runs_only
from partwise.engine.runs.results import interrupt
from partwise.engine.timers import Agenda, agenda_of, fire_due
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue, Unavailable
from partwise.execution.wire import Assignment
from partwise.ledger.attempts import Attempt
from partwise.ledger.runs import Run
from partwise.partitions.instants import ALWAYS, NEVER, SECOND
from partwise.planning.strays import Lookout
from partwise.service.executors.base import Executor
from partwise.service.health import Health
from partwise.service.inbox import Inbox, Write, ignore, perform
from partwise.service.served_queues import ServedQueueNotes
from partwise.settings import lease_seconds

log = structlog.get_logger()

_POLL_SECONDS = 0.4  # how soon another process's write is noticed
_RECOVERY_SECONDS = 2.0
_SHARING_SECONDS = 0.002  # after a request, how long results wait to share the commit of the next one
_PAUSE_SECONDS = 0.5
_PRESENCE_SECONDS = 2.0


class Scheduler:
    """Runs the scheduling loop. Call `step` and `close` from one thread; any thread may use the rest."""

    def __init__(self, engine: Engine, executor: Executor, on_run_end: Callable[[str, Run], None]) -> None:
        self.pages = InputPages(engine)
        self.lease = int(lease_seconds() * SECOND)
        self.inbox = Inbox()
        self.agenda = Agenda(ALWAYS, ALWAYS, {}, -1, -1, -1, -1)
        self.claims = True
        self.busy = 0  # attempts that it has claimed, or may be claiming, and whose reports are not stored yet
        self.executor = executor
        self.health = Health()
        self._engine = engine
        self._on_run_end = on_run_end
        self._owner = secrets.randbelow(2**31 - 1) + 1
        self._served_queues = ServedQueueNotes()
        self._replaces_workers = self._closed = False
        self._next_poll = self._next_recovery = self._sharing_until = self._paused_until = 0.0
        self._up_since = engine.clock()
        self._renewed_at = time.monotonic()
        self._outage_ended_at = ALWAYS
        engine.database.announce(self._owner)

    @property
    def healthy(self) -> bool:
        return self.health.trouble is None

    def replace_workers(self) -> None:
        """Have the workers replaced, after a change to a module that tasks import only when they run."""
        self._replaces_workers = True
        self.inbox.wake()

    def step(self) -> None:
        """Wait for something to do, briefly, and do it."""
        if afresh := self._replaces_workers:
            self._replaces_workers = False
        self.executor.use(self._engine.registry, afresh=afresh)
        self.executor.wait(self._seconds_to_wait(), self.inbox.descriptor)
        self.inbox.stop_waking()
        try:
            with self.health.in_pass():
                if self.inbox or time.monotonic() >= self._paused_until:
                    self._check_in()
                    self._pass(self.inbox.take())
        except Unavailable as error:
            self.health.note_outage(error)
            self.inbox.turn_away(error)
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            self._next_recovery = 0.0
        except Exception:
            log.exception("scheduling failed")
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
        self.busy = len(self.executor.held())

    def close(self) -> None:
        """Stop the scheduler. Attempts that are still running are given up, to be run again by the next scheduler."""
        self.inbox.close()
        self.executor.close()
        self._closed = True
        try:
            self._commit(self.executor.writes(self._engine.registry, all_output=True), schedules=False)
            with self._engine.write() as tx:
                interrupt(tx, self._running_here(tx))
        except Unavailable as error:
            log.warning("database unavailable", cause=str(error))

    def _seconds_to_wait(self) -> float:
        clock = time.monotonic()
        if self.inbox:
            return 0.0
        if clock < self._paused_until:
            return self._paused_until - clock
        until = min(self._next_poll, max(self._sharing_until, self.executor.next_report()))
        return min(until - clock, (self._due() - self._engine.clock()) / SECOND)

    def _due(self) -> int:
        agenda = self.agenda
        next_claim = agenda.next_claim(self.executor.capacity()) if self.claims and agenda.lines else NEVER
        return min(agenda.timers, agenda.delayed, next_claim)

    def _check_in(self) -> None:
        """Show the other servers that this one is not frozen. After an outage, find out whether that is over."""
        clock = time.monotonic()  # read once, or a freeze in between would go unnoticed
        if (silence := clock - self._renewed_at) >= min(_PRESENCE_SECONDS, self.lease / SECOND / 3):
            if silence > self.lease / SECOND and self.health.outage is None:
                log.warning("this server was frozen, so others may have taken over its runs", seconds=round(silence))
                self._outage_ended_at = self._engine.clock()
                self._next_poll = self._next_recovery = 0.0
            self._engine.database.renew_presence()
            self._renewed_at = clock
        if self.health.outage is not None:
            self._engine.transact(_write_something)  # a full disk can still be read
            log.info("database available")
            self._outage_ended_at = self._engine.clock()
            self.health.outage = None

    def _pass(self, requests: list[Write]) -> None:
        due = self._due() <= self._engine.clock()
        try:
            takes_results = requests or due or time.monotonic() >= self._sharing_until
            writes = requests + self.executor.writes(self._engine.registry) if takes_results else []
        except Exception as error:
            for write in requests:  # their senders are waiting
                write.fail(error)
            raise
        if writes or due:
            are_routine = all(write.is_routine for write in requests)
            self._commit(writes, is_routine=are_routine and self.agenda.timers > self._engine.clock())
        if requests:
            self._sharing_until = time.monotonic() + _SHARING_SECONDS
        if (clock := time.monotonic()) >= self._next_poll:
            self._next_poll = clock + _POLL_SECONDS
            self._look_around(recovers=clock >= self._next_recovery)
            self._note_served_queues()

    def _note_served_queues(self) -> None:
        if news := self._served_queues.news(self.agenda, self.executor.recent_capacities(), self._engine.clock()):
            self._commit([Write(lambda tx: tx.ledger.served_queues.put(news), ignore, _raise)])
            self._served_queues.stored(news)

    def _look_around(self, *, recovers: bool) -> None:
        """Notice what other processes wrote, and the tasks that nobody answers for."""
        held = self.executor.held()
        with self._engine.read() as tx:
            if tx.ledger.counters.changes != self.agenda.changes or tx.clock_was_ahead:
                self._follow(agenda_of(tx), self._still_mine(tx))
            if not recovers:
                return
            self._next_recovery = time.monotonic() + _RECOVERY_SECONDS
            if runs_only(tx, held) or not needs_recovery(tx, self._lookout(tx.now, held)):
                return
        self._commit([Write(lambda tx: recover(tx, self._lookout(tx.now, held)), ignore, _raise)])

    def _lookout(self, now: int, held: set[int]) -> Lookout:
        presence = self._engine.database.presence()
        # The clock may have been set back.
        self._up_since = min(self._up_since, now)
        self._outage_ended_at = min(self._outage_ended_at, now)
        reset_at = self._engine.clock() - presence.seconds_since_reset * SECOND
        outage_ended_at = int(max(self._outage_ended_at, reset_at))
        return Lookout(now, self.lease, self._owner, held, presence.schedulers, self._up_since, outage_ended_at)

    def _commit(self, writes: list[Write], *, schedules: bool = True, is_routine: bool = False) -> None:
        try:
            with self._engine.write(is_routine=is_routine) as tx:
                if is_routine:  # what came while another server had the writer need not wait for it again
                    writes = writes + self.inbox.take_more(writes, only_routine=True)
                results = perform(tx, writes)
                assignments = self._schedule(tx) if schedules else []
                agenda = agenda_of(tx)
                mine = self._still_mine(tx)
        except Unavailable as error:
            for write in writes:
                write.fail(error)
            raise
        except Exception as error:
            self._commit_one_by_one(writes, error, schedules=schedules)
            return
        self._follow(agenda, mine)
        try:
            if assignments:
                self.executor.use(tx.registry)
            for assignment in assignments:
                self.executor.start(assignment)
        finally:
            for write, result in zip(writes, results, strict=True):
                write.succeed(result)
        for run in tx.ended_runs:
            self._on_run_end(tx.registry.dag_names[run.dag_id], run)

    def _commit_one_by_one(self, writes: list[Write], error: Exception, *, schedules: bool) -> None:
        """Commit each write of a transaction that was refused on its own, so that only the one at fault fails."""
        if not writes:
            raise error
        if len(writes) == 1 and (isinstance(error, InvalidValue) or not schedules):
            writes[0].fail(error)
            return
        outage = None
        for write in writes:
            try:
                self._commit([write], schedules=False)
            except Unavailable as failure:
                outage = failure
        if outage:
            raise outage

    def _schedule(self, tx: Transaction) -> list[Assignment]:
        if self.agenda.timers <= tx.now or tx.has_left_work:
            fire_due(tx)
        if self.agenda.delayed <= tx.now:
            release_due(tx)
        if not (self.claims and (self.agenda.lines or tx.ledger.has_used_queue)):
            return []
        self.busy += 1
        return claim(tx, Claimant(self._owner), self.executor.capacity())

    def _still_mine(self, tx: Transaction) -> set[int] | None:
        """Return the attempts that this scheduler should be running, or None if none can have been taken from it."""
        if tx.ledger.counters.revocations == self.agenda.revocations:
            return None
        return {attempt.id for attempt in self._running_here(tx)}

    def _running_here(self, tx: Transaction) -> list[Attempt]:
        return [attempt for attempt in tx.ledger.attempts.working() if attempt.life.owner == self._owner]

    def _follow(self, agenda: Agenda, mine: set[int] | None) -> None:
        self.agenda = agenda
        if not self._closed:
            self.executor.follow(agenda, mine)


def _write_something(tx: Transaction) -> None:
    tx.ledger.counters.changes += 1


def _raise(error: Exception) -> None:
    raise error
