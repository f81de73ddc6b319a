"""Everything that a user can ask for, in and out as JSON. The HTTP API and the command line both call these."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from partwise.engine import backfill, controls, pages, selections, views, waivers
from partwise.engine.core import Engine
from partwise.engine.ingest import Batch, ingest
from partwise.engine.work import Work
from partwise.errors import InvalidValue
from partwise.jsontext import Json
from partwise.planning.events import parse_request

Result = TypeVar("Result")


class Writer(Protocol):
    def __call__(self, operation: Callable[[Work], Result], /) -> Result:
        """Run an operation in a transaction, and return once that is durable."""


class Operations:
    def __init__(self, engine: Engine, actor: str, write: Writer | None = None) -> None:
        self._engine = engine
        self.actor = actor
        self._write: Writer = write or engine.transact

    def prepare_events(self, body: object) -> Batch:
        registry = self._engine.registry
        return Batch(parse_request(body, registry.graph, self._engine.clock()), registry)

    def emit(self, body: object) -> Json:
        batch = self.prepare_events(body)
        return self._write(lambda work: ingest(work, batch)).to_json()

    def status(self) -> Json:
        return self._engine.look(views.overview) | {"schedulers": len(self._engine.database.schedulers())}

    def assets(self) -> Json:
        with self._engine.read() as work:
            return {
                "items": [views.asset_view(work, name) for name in sorted(work.registry.graph.assets)],
                "next": None,
            }

    def events(self, **query: Any) -> Json:
        return self._engine.look(pages.events, **query)

    def partitions(self, **query: Any) -> Json:
        return self._engine.look(pages.partitions, **query)

    def why(self, dag: str, key: str) -> Json:
        return self._engine.look(views.explanation, dag, key)

    def runs(self, **query: Any) -> Json:
        return self._engine.look(pages.runs, **query)

    def run(self, run: int) -> Json:
        return self._engine.look(lambda work: views.run_detail(work, controls.find_run(work, run)))

    def logs(self, run: int, attempt: int, offset: int = 0) -> Json:
        return self._engine.look(pages.output, run, attempt, offset)

    def audit(self, **query: Any) -> Json:
        return self._engine.look(pages.audit, **query)

    def backfills(self, **query: Any) -> Json:
        return self._engine.look(pages.backfills, **query)

    def backfill_progress(self, backfill_id: int) -> Json:
        return self._engine.look(lambda work: views.backfill_view(work, backfill.find(work, backfill_id)))

    def trigger(self, dag: str, key: str | None = None, force: bool = False) -> Json:
        return self._write(lambda work: views.run_view(work, controls.trigger(work, self.actor, dag, key, force=force)))

    def rerun(self, dag: str, key: str) -> Json:
        return self._write(lambda work: views.run_view(work, controls.rerun(work, self.actor, dag, key)))

    def cancel_run(self, run: int) -> Json:
        return self._write(lambda work: views.run_view(work, controls.cancel_run(work, self.actor, run)))

    def cancel_partition(self, dag: str, key: str) -> Json:
        def cancel(work: Work) -> Json:
            return views.partition_view(work, controls.cancel_partition(work, self.actor, dag, key)) | {"key": key}

        return self._write(cancel)

    def cancel_backfill(self, backfill_id: int) -> Json:
        return self._write(lambda work: views.backfill_view(work, backfill.cancel(work, self.actor, backfill_id)))

    def waive(
        self, dag: str, key: str, reason: str, members: Sequence[str] | None = None, asset: str | None = None
    ) -> Json:
        if members is not None and not members:
            raise InvalidValue("members is empty. Leave it out to waive all that is missing.", field="members")

        def waive(work: Work) -> Json:
            return views.partition_view(
                work, waivers.waive(work, self.actor, dag, key, members, asset, reason).partition
            )

        return self._write(waive)

    def pause(self, dag: str) -> Json:
        self._write(lambda work: controls.set_paused(work, self.actor, dag, paused=True))
        return {"dag": dag, "paused": True}

    def resume(self, dag: str) -> Json:
        self._write(lambda work: controls.set_paused(work, self.actor, dag, paused=False))
        return {"dag": dag, "paused": False}

    def preview_backfill(self, dag: str, **wanted: Any) -> Json:
        return self._engine.look(lambda work: backfill.preview(work, dag, selections.select(work, dag, **wanted)))

    def backfill(self, dag: str, **wanted: Any) -> Json:
        def create(work: Work) -> Json:
            return views.backfill_view(
                work, backfill.create(work, self.actor, dag, selections.select(work, dag, **wanted))
            )

        return self._write(create)
