"""Works out which incidents have begun, changed and ended since they were last stored."""

from dataclasses import replace
from typing import NamedTuple

from partwise.engine.transaction import Transaction
from partwise.ledger.audit import AuditEntry
from partwise.ledger.incidents import StoredIncident
from partwise.ledger.paging import Paging
from partwise.partitions.instants import MINUTE, NEVER
from partwise.views.incidents.incident import Incident, Kind
from partwise.views.incidents.survey import Survey

_ACTIONS_LOOKED_AT = 200
_JUST_BEFORE = 2 * MINUTE
_MOST_PARTITIONS = 2_000  # that are noted for one incident
_BY_ITSELF = {
    Kind.DEFINITIONS: "The definitions loaded again.",
    Kind.BROKEN: "Its mappers and its schedule worked again.",
    Kind.NO_WORKER: "Nothing waited for a worker any more.",
    Kind.JOB: "The job could be reached again.",
    Kind.FAILED: "A later run succeeded.",
    Kind.WATCHER: "The watcher polled again.",
    Kind.MISSING: "The data came.",
    Kind.SILENT: "Data came again.",
    Kind.BEHIND: "It caught up.",
    Kind.CHECK: "A later run passed it, or it is no longer made.",
}
_TAKE_TIME = {"rerun", "trigger", "backfill"}  # these end an incident when their run does


class Update(NamedTuple):
    """Is a new state of a stored incident. Its id is 0 if it has just begun."""

    incident: StoredIncident
    partitions: dict[int, bool]  # those that it has newly touched, and whether its cause lies in each


def updates_of_incidents(tx: Transaction, *, is_served: bool) -> list[Update]:
    survey = Survey(tx, is_served=is_served)
    stored = {(incident.kind, incident.subject): incident for incident in tx.ledger.incidents.open()}
    updates = []
    for incident in survey.incidents:
        before = stored.pop((incident.kind, incident.subject), None)
        after = _at_its_worst(tx, survey, incident, before)
        known = tx.ledger.incidents.partitions_of(before.id) if before else {}
        touched = {partition.row.id: False for partition in (*incident.held, *incident.threatened)}
        touched |= {partition.row.id: True for partition in incident.culprits}
        room = _MOST_PARTITIONS - len(known)
        new = {row_id: cause for row_id, cause in touched.items() if row_id not in known or cause > known[row_id]}
        new = {row_id: is_cause for row_id, is_cause in new.items() if row_id and (is_cause or room > 0)}
        if after != before or new:
            updates.append(Update(after, new))
    for over in stored.values():
        ending = _sequel(tx, survey, over) or _ending(tx, over)
        updates.append(Update(replace(over, ended_at=tx.now, ending=ending), {}))
    return updates


def _at_its_worst(tx: Transaction, survey: Survey, now: Incident, before: StoredIncident | None) -> StoredIncident:
    """Return what to store of an incident. While it wanes or is being mended, its story stays as it was."""
    if before and (now.is_being_mended or len(now.held) < sum(before.held.values())):
        return before
    view = survey.view(now)
    project = now.project_of_subject(tx.registry)
    if before:
        return replace(before, project=project, title=view["title"], details=view["details"], held=view["held"])
    since = min(tx.now, now.since or tx.now)
    return StoredIncident(
        0, now.kind.value, now.subject, project, since, tx.now, view["title"], view["details"], view["held"]
    )


def _sequel(tx: Transaction, survey: Survey, over: StoredIncident) -> str | None:
    """Name the incident that carries on the trouble of one that has ended, if any does."""
    if survey.find(f"{over.kind}:{over.subject}"):  # a silence, once a partition is late for it
        return "It went on as missing data."
    at_risk = tx.ledger.incidents.partitions_of(over.id) if over.kind == Kind.AT_RISK else {}
    for incident in survey.incidents:
        if any(partition.row.id in at_risk for partition in incident.threatened):
            return f"The deadline stayed out of reach, and {incident.subject} was awaited next."
    return None


def _ending(tx: Transaction, incident: StoredIncident) -> str:
    """Say what ended an incident: the last action on its subject if there was one just before, or else the usual."""
    touched = [tx.ledger.partitions.find(row_id) for row_id in tx.ledger.incidents.partitions_of(incident.id)]
    if incident.kind == Kind.AT_RISK:
        is_missed = any(
            row and (row.timing.due_at or NEVER) < (row.timing.succeeded_at or tx.now + 1) for row in touched
        )
        return "The deadline was missed." if is_missed else "The deadline was within reach again."
    for entry in tx.ledger.audit.page(Paging(_ACTIONS_LOOKED_AT, reverse=True)):
        is_in_time = entry.at >= incident.began_at and (entry.action in _TAKE_TIME or tx.now - entry.at <= _JUST_BEFORE)
        if is_in_time and _may_end(entry, incident):
            reason = f" ({entry.detail['reason']})" if entry.detail.get("reason") else ""
            return f"It ended after {entry.action} by {entry.actor}{reason}."
    graph = tx.registry.graph
    if incident.kind == Kind.MISSING and any(row and row.life.partial for row in touched):
        return "Partitions stopped waiting, and ran without the data."
    if incident.kind not in (Kind.DEFINITIONS, Kind.NO_WORKER) and incident.subject not in {*graph.dags, *graph.assets}:
        return "A deploy removed or renamed it."
    return _BY_ITSELF.get(Kind(incident.kind), "A later run made up for it.")


def _may_end(entry: AuditEntry, incident: StoredIncident) -> bool:
    if incident.kind in (Kind.MISSING, Kind.SILENT, Kind.WATCHER):
        gives_up = entry.dag in incident.held and (entry.action == "cancel" or entry.detail.get("force"))
        return bool(gives_up) or (entry.detail.get("asset") == incident.subject and entry.action != "retract")
    return entry.dag == incident.subject and entry.action != "pause"
