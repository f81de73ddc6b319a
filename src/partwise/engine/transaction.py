"""One transaction: its time, the definitions that it sees, and the ledger."""

from typing import Any

from partwise.catalog.specs import DagSpec
from partwise.engine.holders import unlimited
from partwise.engine.registry import Registry
from partwise.ledger.alerts import Alert
from partwise.ledger.audit import AuditEntry
from partwise.ledger.dag_states import DagState
from partwise.ledger.openlineage import RunReport
from partwise.ledger.runs import Run
from partwise.ledger.transaction import Ledger
from partwise.planning.states import AlertKind
from partwise.planning.timekeeping import Timekeeping

_PARTWISE_ITSELF = unlimited("partwise")


class Transaction:
    def __init__(self, ledger: Ledger, now: int, timekeeping: Timekeeping, registry: Registry, *, writes: bool) -> None:
        self.ledger = ledger
        self.writes = writes
        self.viewer = _PARTWISE_ITSELF  # views leave out what this holder may not see
        self.now = now
        self.timekeeping = timekeeping
        self.number = ledger.counters.changes + 1  # among those that write
        self.last_event_before = ledger.counters.event
        self.clock_was_ahead = False
        self.work = 0  # done so far, in the unit of `limits.WORK_AT_ONCE`
        self.has_left_work = False  # for a replay, whose first step may still fit in this transaction
        self.mappers_busy_until = 0  # when the work goes on that waits for a custom mapper
        # Ids of partitions, for `partitions.doubt.spread`: those whose children must hear of a new trust, and those
        # whose parents must hear that they hold live work.
        self.trust_changed: dict[int, None] = {}
        self.held_live: dict[int, None] = {}
        self.expected_writers: dict[int, None] = {}  # likewise: those that count as writing a shared outlet
        self.ended_runs: list[Run] = []  # those that their tasks have brought to an end
        self.shared: dict[type, object] = {}  # what its views work out once, by its type
        self.use(registry)

    def use(self, registry: Registry) -> None:
        self.registry = registry
        self.ledger.name_assets(registry.asset_ids, registry.asset_names)

    def state_of(self, dag: DagSpec) -> DagState:
        return self.ledger.dag_states[self.registry.dag_ids[dag.name]]

    def alert(self, kind: AlertKind, dag_id: int, key: str | None, run_id: int | None = None) -> None:
        self.ledger.outbox.add(Alert(self.ledger.counters.next_other(), self.now, kind, dag_id, key, run_id))

    def report_run(self, run_id: int, *, is_end: bool) -> None:
        """Queue a run's start or end for OpenLineage, if a server sends those."""
        if self.now < self.ledger.counters.report_runs_until:
            self.ledger.run_reports.add(RunReport(self.ledger.counters.next_other(), run_id, is_end))

    def audit(self, actor: str, action: str, dag: str | None, key: str | None = None, **detail: Any) -> None:
        self.ledger.audit.add(AuditEntry(self.ledger.counters.next_other(), self.now, actor, action, dag, key, detail))
