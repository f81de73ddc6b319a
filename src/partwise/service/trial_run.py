"""Runs one partition's tasks in this process, for `partwise test`.

The real engine hands out the attempts, from a ledger in memory, so tasks get the context and the order of a real run.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace

from partwise.authoring.dags import DAG
from partwise.catalog.loading import Loaded
from partwise.catalog.problems import DefinitionError
from partwise.engine.actions import controls
from partwise.engine.attempts.transitions import release_due, tell_attempt
from partwise.engine.core import Engine
from partwise.engine.deploy.deploying import deploy, plan_folder
from partwise.engine.runs.backlog import step_backlog
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome, Written
from partwise.engine.runs.results import finish
from partwise.engine.timers import agenda_of
from partwise.execution import wire
from partwise.execution.runner import run_attempt
from partwise.execution.triggering import FetchPage
from partwise.jsontext import Json
from partwise.ledger.database import Database
from partwise.partitions.instants import NEVER, SECOND
from partwise.planning.attempt_life import Released
from partwise.planning.dispatching import Capacity
from partwise.planning.states import RunState

_ACTOR = "test"
_LONGEST_POLL_WAIT = 5 * SECOND  # somebody is watching


@contextmanager
def scratch_engine(loaded: Loaded, dag: str) -> Iterator[Engine]:
    """Deploy definitions to a ledger in memory, with every other Dag paused."""
    documents = {path: file | {"dags": list(map(_for_trial, file["dags"]))} for path, file in loaded.documents.items()}
    with closing(Database.in_memory()) as database:
        engine = Engine(database)
        plan = plan_folder(engine, replace(loaded, documents=documents))
        if dag not in plan.new.graph.dags and plan.new.errors:
            raise DefinitionError(plan.new.errors)
        with engine.write() as tx:
            deploy(tx, plan)
            for other in tx.registry.graph.dags.keys() - {tx.registry.graph.dag(dag).name}:
                controls.set_paused(tx, _ACTOR, other, paused=True)
        yield engine


def _for_trial(dag: Json) -> Json:
    """Return a Dag's document with no retries, and without `OnChange`, whose waits would never end here."""
    return dag | {"on_change": False, "tasks": [task | {"retries": 0} for task in dag["tasks"]]}


class TrialRun:
    """`missing` is what the partition lacks in a real ledger. With none, its tasks are told that nothing is missing."""

    def __init__(self, engine: Engine, dag: str, key: str | None, params: object) -> None:
        self._engine = engine
        self.run = engine.transact(lambda tx: controls.trigger(tx, _ACTOR, dag, key, force=True, params=params))
        self.missing: dict[str, list[str]] = {}
        self.reports: list[tuple[str, wire.Report]] = []  # of each task that has ended
        self.written: list[Written] = []

    def carry_out(
        self,
        dags: Mapping[str, DAG],
        fetch: FetchPage,
        on_start: Callable[[str], None],
        on_error: Callable[[BaseException], None],
    ) -> bool:
        """Run the tasks one after another, and return whether the run has succeeded."""
        while assignment := self._next_assignment():
            if assignment.call in (None, "start"):
                on_start(assignment.task)
            report = run_attempt(self._with_real_gaps(assignment), dags, fetch, on_error)
            if report.job_has_ended or report.error or assignment.call is None:
                self.reports.append((assignment.task, report))
            with self._engine.write() as tx:
                outcome = Outcome(report, tx.registry)
                report.error = outcome.error
                if not outcome.error:
                    self.written += [outlet for outlet in outcome.outlets if not outlet.empty]
                finish(tx, outcome)
                while step_backlog(tx, self.run.dag_id):
                    pass
        return self._engine.look(lambda tx: tx.ledger.runs[self.run.id].state) is RunState.SUCCESS

    def cancel(self) -> None:
        """Cancel the run, so that going on with it cancels the jobs that it has started."""
        self._engine.transact(lambda tx: controls.cancel_run(tx, _ACTOR, self.run.id))

    def _next_assignment(self) -> wire.Assignment | None:
        while True:
            with self._engine.write() as tx:
                release_due(tx)
                claimed = claim(tx, Claimant(0), Capacity(1))
                next_poll = agenda_of(tx).delayed
            if not claimed and next_poll == NEVER:
                return None
            if claimed and claimed[0].run == self.run.id:
                return claimed[0]
            if not claimed:
                time.sleep(max(0, min(next_poll - tx.now, _LONGEST_POLL_WAIT)) / SECOND)
                self._poll_now()

    def _poll_now(self) -> None:
        """Make the next poll due, without moving the clock by which a job times out."""
        with self._engine.write() as tx:
            for attempt in tx.ledger.attempts.due(NEVER - 1, 1):
                tell_attempt(tx, attempt, Released())

    def _with_real_gaps(self, assignment: wire.Assignment) -> wire.Assignment:
        gaps = {"missing": self.missing, "partial": bool(self.missing)}
        batch = [{**part, **gaps} for part in assignment.batch]
        return wire.from_fields(wire.Assignment, vars(assignment) | gaps | {"batch": batch, "missing_is_cut": False})
