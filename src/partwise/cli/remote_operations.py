"""The operations that commands use, as requests to a server. Each has the name and the result of its local twin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar, Unpack, cast

from partwise import limits
from partwise.connection import Connection, to_body
from partwise.jsontext import Json
from partwise.views import shapes

if TYPE_CHECKING:
    from partwise.service.operations import BackfillWanted, Paging, Retracted

_Shape = TypeVar("_Shape")
_LONGEST_IN_A_QUERY = 1_000


class RemoteOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    # Looking

    def status(self) -> shapes.Status:
        return self._get(shapes.Status, "/v1/status")

    def assets(self) -> shapes.Page[shapes.Asset]:
        return self._get(shapes.Page[shapes.Asset], "/v1/assets")

    def partitions(
        self, dag: str | None = None, key: str | None = None, state: str | None = None, **paging: Unpack["Paging"]
    ) -> shapes.Page[shapes.Partition]:
        return self._get(shapes.Page[shapes.Partition], "/v1/partitions", dag=dag, key=key, state=state, **paging)

    def why(self, dag: str, key: str) -> shapes.Explanation:
        return self._get(shapes.Explanation, "/v1/partitions/why", dag=dag, key=key)

    def runs(
        self,
        dag: str | None = None,
        key: str | None = None,
        state: str | None = None,
        since: str | None = None,
        until: str | None = None,
        **paging: Unpack["Paging"],
    ) -> shapes.Page[shapes.Run]:
        return self._get(
            shapes.Page[shapes.Run], "/v1/runs", dag=dag, key=key, state=state, since=since, until=until, **paging
        )

    def run(self, run: int) -> shapes.RunDetail:
        return self._get(shapes.RunDetail, f"/v1/runs/{run}")

    def logs(self, run: int, attempt: int, offset: int = 0) -> shapes.Output:
        return self._get(shapes.Output, f"/v1/runs/{run}/logs", attempt=attempt, offset=offset)

    def audit(self, dag: str | None = None, **paging: Unpack["Paging"]) -> shapes.Page[shapes.AuditEntry]:
        return self._get(shapes.Page[shapes.AuditEntry], "/v1/audit", dag=dag, **paging)

    def backfill_progress(self, backfill_id: int) -> shapes.Backfill:
        return self._get(shapes.Backfill, f"/v1/backfills/{backfill_id}")

    def preview_backfill(self, dag: str, **wanted: Unpack["BackfillWanted"]) -> shapes.BackfillPreview:
        return self._post(shapes.BackfillPreview, "/v1/backfills/preview", dag=dag, **wanted)

    def preview_rerun(self, dag: str, key: str, failed_tasks: bool = False) -> shapes.Effect:
        return self._post(
            shapes.Effect, "/v1/partitions/rerun", dag=dag, key=key, failed_tasks=failed_tasks, dry_run=True
        )

    def preview_waive(
        self, dag: str, key: str, members: Sequence[str] | None = None, asset: str | None = None
    ) -> shapes.Effect:
        wanted = {"members": members, "asset": asset, "reason": "a dry run"}
        return self._post(shapes.Effect, "/v1/partitions/waive", dag=dag, key=key, **wanted, dry_run=True)

    def preview_unwaive(self, dag: str, key: str, asset: str | None = None) -> shapes.Effect:
        return self._post(shapes.Effect, "/v1/partitions/unwaive", dag=dag, key=key, asset=asset, dry_run=True)

    # Acting

    def trigger(self, dag: str, key: str | None = None, force: bool = False, params: Json | None = None) -> shapes.Run:
        return self._post(shapes.Run, "/v1/runs", dag=dag, key=key, force=force, params=params)

    def rerun(self, dag: str, key: str, failed_tasks: bool = False) -> shapes.Run:
        return self._post(shapes.Run, "/v1/partitions/rerun", dag=dag, key=key, failed_tasks=failed_tasks)

    def repeat_run(self, run: int) -> shapes.Run:
        return self._post(shapes.Run, f"/v1/runs/{run}/rerun")

    def cancel_run(self, run: int) -> shapes.Run:
        return self._post(shapes.Run, f"/v1/runs/{run}/cancel")

    def cancel_partition(self, dag: str, key: str) -> shapes.Partition:
        return self._post(shapes.Partition, "/v1/partitions/cancel", dag=dag, key=key)

    def cancel_backfill(self, backfill_id: int) -> shapes.Backfill:
        return self._post(shapes.Backfill, f"/v1/backfills/{backfill_id}/cancel")

    def waive(
        self, dag: str, key: str, reason: str, members: Sequence[str] | None = None, asset: str | None = None
    ) -> shapes.Partition:
        return self._post(
            shapes.Partition, "/v1/partitions/waive", dag=dag, key=key, reason=reason, members=members, asset=asset
        )

    def unwaive(self, dag: str, key: str, reason: str | None = None, asset: str | None = None) -> shapes.Partition:
        return self._post(shapes.Partition, "/v1/partitions/unwaive", dag=dag, key=key, reason=reason, asset=asset)

    def retract(self, asset: str, reason: str, dry_run: bool = False, **what: Unpack["Retracted"]) -> shapes.Effect:
        return self._post(shapes.Effect, "/v1/assets/retract", asset=asset, reason=reason, dry_run=dry_run, **what)

    def waive_asset(
        self,
        asset: str,
        start: str | None,
        end: str | None,
        reason: str,
        dry_run: bool = False,
        values: Sequence[str] | None = None,
    ) -> shapes.Effect:
        waived = {"asset": asset, "start": start, "end": end, "values": values}
        return self._post(shapes.Effect, "/v1/assets/waive", **waived, reason=reason, dry_run=dry_run)

    def unwaive_asset(
        self,
        asset: str,
        start: str | None,
        end: str | None,
        reason: str | None,
        dry_run: bool = False,
        values: Sequence[str] | None = None,
    ) -> shapes.Effect:
        waived = {"asset": asset, "start": start, "end": end, "values": values}
        return self._post(shapes.Effect, "/v1/assets/unwaive", **waived, reason=reason, dry_run=dry_run)

    def rescan(self, asset: str) -> shapes.Rescan:
        return self._post(shapes.Rescan, "/v1/assets/rescan", asset=asset)

    def forget(self, asset: str, value: str | None = None) -> shapes.Forgotten:
        return self._post(shapes.Forgotten, "/v1/assets/forget", asset=asset, value=value)

    def pause(self, dag: str) -> shapes.Paused:
        return self._post(shapes.Paused, "/v1/dags/pause", dag=dag)

    def resume(self, dag: str) -> shapes.Paused:
        return self._post(shapes.Paused, "/v1/dags/resume", dag=dag)

    def backfill(self, dag: str, **wanted: Unpack["BackfillWanted"]) -> shapes.Backfill:
        return self._post(shapes.Backfill, "/v1/backfills", dag=dag, **wanted)

    def _get(self, shape: type[_Shape], path: str, **query: object) -> _Shape:
        for name, value in query.items():
            if isinstance(value, str):
                limits.check_text(value, name, _LONGEST_IN_A_QUERY)
        return cast(_Shape, self._connection.request("GET", path, query=_without_none(query)))

    def _post(self, shape: type[_Shape], path: str, **body: object) -> _Shape:
        return cast(_Shape, self._connection.request("POST", path, body=to_body(_without_none(body))))


def _without_none(arguments: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in arguments.items() if value is not None}
