"""A simulation whose tasks take time, so that other work happens between their start and their end."""

from typing import NamedTuple

from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish, interrupt
from partwise.execution import wire
from partwise.execution.runner import run_attempt
from partwise.ledger.database import Database
from partwise.planning.dispatching import Capacity
from partwise.planning.states import AttemptState
from tests.support.rig import Rig

NOW = "2026-10-07T23:00:00Z"


class InFlight(NamedTuple):
    assignment: wire.Assignment
    dags: dict  # as they were deployed when it started
    result: tuple | None  # its report and its builds, once it has read its tables


class Cluster(Rig):
    """A task empties its output when it starts, reads then or at its end, and writes when it is let finish."""

    def __init__(self, location, history, *definitions):
        self._history = history
        history.sim = self  # the first deploy may already start tasks that look at it
        self.slow = False
        self.in_flight = []
        super().__init__(location, *definitions, now=NOW)

    def start(self, *, reads_at_once):
        for assignment in self.engine.transact(lambda tx: claim(tx, Claimant(0), Capacity(1))):
            self._begin(assignment, reads_at_once)

    def finish(self, which):
        assignment, dags, result = self.in_flight.pop(which)
        report, builds = result or self._read(assignment, dags)
        with self.engine.write() as tx:
            if assignment.call and self._history.jobs.loses_worker():
                interrupt(tx, [tx.ledger.attempts[assignment.attempt]])
                return
            was_live = (attempt := tx.ledger.attempts.find(assignment.attempt)) and not attempt.life.has_ended
            finish(tx, Outcome(report, tx.registry))
            attempt = tx.ledger.attempts.find(assignment.attempt)
            if report.checks and was_live and attempt.life.has_ended:
                self._history.checks.note_end(assignment, report, attempt.state is AttemptState.SUCCESS)
            if attempt and attempt.state is AttemptState.SUCCESS:
                for build in builds:
                    self._history.warehouse.write(build, self._history.removed)

    def finish_all(self):
        """Let the tasks in flight end, the last first."""
        while self.in_flight:
            self.finish(-1)

    def _open_database(self):
        return Database.at(self._location) if self._location else Database.in_memory()

    def _settle(self):
        self._in_task = self.slow  # so that only timers fire
        due = super()._settle()
        jobs = self._history.jobs
        while jobs and jobs.is_reliable and not (self.slow or self.in_flight) and self.engine.look(_has_jobs):
            self._now = max(self._now, due)
            due = super()._settle()
        return due

    def _run(self, assignment):
        self._begin(assignment, reads_at_once=True)
        self.finish(-1)

    def _begin(self, assignment, reads_at_once):
        history = self._history
        if assignment.dag in history.nodes:
            history.node_of_run.setdefault(assignment.run, history.nodes[assignment.dag])
        else:
            history.whole_tables.verify_start(assignment.dag)
        if assignment.task == "write" and assignment.call in (None, "start"):
            for key in [batched["key"] for batched in assignment.batch] or [assignment.partition_key]:
                history.warehouse.empty(assignment.dag, key)
        dags = self._former_dags.get(assignment.run, self._dags)
        result = self._read(assignment, dags) if reads_at_once else None
        self.in_flight.append(InFlight(assignment, dags, result))

    def _read(self, assignment, dags):
        def fetch(asset, offset, missing_of=None):
            return self._pages(wire.PageRequest(assignment.attempt, assignment.token, asset, offset, missing_of))

        warehouse = self._history.warehouse
        warehouse.building = []
        self._history.running = assignment
        return run_attempt(assignment, dags, fetch), warehouse.building


def _has_jobs(tx):
    return tx.ledger.attempts.sound_jobs(1) or tx.ledger.attempts.stuck_jobs(1)
