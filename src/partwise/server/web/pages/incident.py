"""The page of one incident."""

from typing import TypedDict

from partwise.engine.transaction import Transaction
from partwise.server.web.cells import Cell, cell_of
from partwise.views import shapes
from partwise.views.incidents.incident import ABOUT_AN_ASSET
from partwise.views.incidents.remedies import Remedy, remedies_for
from partwise.views.incidents.survey import Survey


class IncidentPage(TypedDict):
    id: str
    incident: shapes.Incident | None  # None once it has ended
    subject_is: str | None  # "asset" or "dag", if it has a page
    run: int | None
    culprits: list[Cell]
    held: dict[str, list[Cell]]  # by Dag
    remedies: list[Remedy]
    others: int  # how many other incidents are open


def incident_page(tx: Transaction, incident_id: str) -> IncidentPage:
    survey = Survey(tx, is_served=True)
    if (incident := survey.find(incident_id)) is None:
        return IncidentPage(
            id=incident_id,
            incident=None,
            subject_is=None,
            run=None,
            culprits=[],
            held={},
            remedies=[],
            others=len(survey.incidents),
        )
    view = survey.view(incident)
    held = incident.held_by_dag()
    graph = tx.registry.graph
    is_asset = incident.kind in ABOUT_AN_ASSET and incident.subject in graph.assets
    cells = {dag: sorted((cell_of(partition.row) for partition in held[dag]), key=_in_time) for dag in view["held"]}
    return {
        "id": incident_id,
        "incident": view,
        "subject_is": "asset" if is_asset else "dag" if incident.subject in graph.dags else None,
        "run": incident.run,
        "culprits": [cell_of(partition.row) for partition in incident.culprits],
        "held": cells,
        "remedies": remedies_for(tx, incident),
        "others": len(survey.incidents) - 1,
    }


def _in_time(cell: Cell) -> tuple[int, str]:
    return cell.date or 0, cell.key
