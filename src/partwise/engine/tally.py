"""A partition together with its Dag: the progress of each input, and the names of its members."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from partwise import limits
from partwise.catalog.specs import DagSpec, Input
from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import RUNNING, SKIPPED, WAITING, Partition
from partwise.partitions import bits
from partwise.partitions.matching.base import OFF_GRID, Hit, Layout
from partwise.planning.progress import Progress, Standing, Watermark

Summary = dict[str, dict[str, Any]]


class Tally:
    """Changes reach the partition's record with `store`. Keep one tally per partition until then."""

    def __init__(self, work: Work, dag: DagSpec, partition: Partition) -> None:
        self.work = work
        self.dag = dag
        self.partition = partition
        self.state = work.dag_states[partition.dag_id]
        self.progress = {name: Progress.from_json(partition.progress.get(name, {})) for name in dag.inputs}
        self.layouts: dict[str, Layout] = {name: each.layout(partition.key or "") for name, each in dag.inputs.items()}
        self._numbers: dict[tuple[str, str], int] = {}

    @classmethod
    def blank(cls, work: Work, dag: DagSpec, key: str) -> "Tally":
        """Of a partition that is not open, and is not stored by this."""
        state = work.state_of(dag)
        tally = cls(work, dag, Partition(0, state.id, key, state.generation, work.now))
        tally._locate_in_time()
        return tally

    @classmethod
    def of(cls, work: Work, dag: DagSpec, key: str) -> "Tally":
        partition = work.find_partition(work.registry.dag_ids[dag.name], key)
        return cls(work, dag, partition) if partition else cls.blank(work, dag, key)

    @property
    def is_open(self) -> bool:
        return self.partition.id != 0

    @property
    def is_current(self) -> bool:
        """Whether its progress was worked out with the Dag's present mappers."""
        return self.partition.generation == self.state.generation and self.dag.error is None

    def open(self) -> "Tally":
        if not self.is_open:
            self.partition.id = self.work.next_id("partition")
            horizons, start = self.work.registry.horizons, self.partition.start_at
            if horizons and start is not None and any(start < horizons.get(a, start) for a in self.dag.upstream_assets):
                self.partition.state, self.partition.pruned = SKIPPED, True
            self.work.name_partition(self.partition.dag_id, self.partition.key or "", self.partition)
            self.work.partitions.save(self.partition)
        return self

    def drop(self) -> None:
        """Close a partition that has had no run, as if it had never been open."""
        work, partition = self.work, self.partition
        for statement in (queries.DELETE_WAIVERS, queries.DELETE_MEMBERS):
            work.change(statement, partition_id=partition.id)
        work.change(queries.DELETE_PARTITION, id=partition.id)
        work.partitions.forget(partition)
        work.name_partition(partition.dag_id, partition.key or "", None)

    def has_waivers(self) -> bool:
        return bool(self.work.rows(queries.WAIVERS, partition_id=self.partition.id))

    def renew(self) -> None:
        """Start again under the present mappers, from nothing but its waivers."""
        partition, work = self.partition, self.work
        if self.is_current:
            return
        if partition.state != WAITING and partition.frozen is None:
            partition.frozen = stored_summary(partition)
        if partition.state != RUNNING:  # a running task still reads the events that it was given
            work.tx.change(queries.DELETE_LINKS, partition_id=partition.id)
        work.tx.change(queries.DELETE_MEMBERS, partition_id=partition.id)
        partition.generation = self.state.generation
        self.progress = {name: Progress() for name in self.dag.inputs}
        self._locate_in_time()
        for _, _, asset, members, *_ in work.tx.rows(queries.WAIVERS, partition_id=partition.id):
            if asset in self.dag.inputs:
                self.excuse(self.dag.inputs[asset], json.loads(members))

    def standing(self, asset: str) -> Standing:
        feed = self.state.feeds.get(asset)
        watermark = Watermark(feed["floor"], feed["through"]) if feed and "through" in feed else None
        declared = self.dag.inputs[asset].declared_by is not None
        return self.progress[asset].standing(self.layouts[asset], watermark, declared=declared)

    def summary(self, *, with_names: bool = True) -> Summary:
        """By input: `counts` (received, excused, required), and the first of what is `missing`."""
        missing = self.missing(limits.LISTED_MISSING) if with_names else {}
        return {
            asset: {"counts": [each.received, each.excused, each.required]}
            | ({"missing": missing[asset]} if asset in missing else {})
            for asset, each in ((asset, self.standing(asset)) for asset in self.dag.inputs)
        }

    def labeller(self, asset: str) -> Callable[[int], str]:
        if self.dag.inputs[asset].declared_by is None:
            label = self.layouts[asset].label
            return lambda member: label(member, None)
        asset_id = self.work.registry.asset_ids[asset]
        labels: dict[int, str] = dict(
            self.work.rows(queries.MEMBER_LABELS, partition_id=self.partition.id, asset_id=asset_id)
        )
        return labels.__getitem__

    def missing(self, limit: int | None = None) -> dict[str, list[str]]:
        found = {}
        for asset, source in self.dag.inputs.items():
            if absent := self.standing(asset).missing:
                labels: Iterator[str] = map(self.labeller(asset), bits.indexes(absent))
                found[asset] = list(islice(sorted(labels) if source.declared_by else labels, limit))
        return found

    def number_of(self, source: Input, hit: Hit, label: str) -> int:
        """The member that a hit names. In a RuntimeWindow, a key gets the next number when it is first seen."""
        if source.declared_by is None:
            return hit.member
        known, progress = (source.asset, hit.identity), self.progress[source.asset]
        if known not in self._numbers:
            place = {"partition_id": self.partition.id, "asset_id": self.work.registry.asset_ids[source.asset]}
            if not self._numbers:
                self.work.flush()
            number = self.work.tx.value(queries.MEMBER_NUMBER, **place, identity=hit.identity)
            if number is None:
                number, progress.numbered = progress.numbered, progress.numbered + 1
                self.work.new_rows(schema.members).append((*place.values(), hit.identity, number, label))
            self._numbers[known] = number
        return self._numbers[known]

    def members_named(self, source: Input, key: str) -> list[int]:
        """The members of this partition that an upstream key names."""
        layout = self.layouts[source.asset]
        if source.declared_by is None and layout.count == 1 and key == layout.label(0, None):
            return [0]
        try:
            hits = source.matcher.locate(key) if source.matcher else []
        except Exception:
            return []
        exact = (hit for hit in hits if hit.notice is None or hit.notice.code != OFF_GRID)
        return [self.number_of(source, hit, key) for hit in exact if hit.partition == self.partition.key]

    def excuse(self, source: Input, waived: list[dict[str, Any]]) -> None:
        """Apply a waiver. Slots are kept as spans of time, which still mean the same after the step has changed."""
        progress, layout = self.progress[source.asset], self.layouts[source.asset]
        for entry in waived:
            if "start" not in entry or layout.slots is None or source.matcher is None:
                for member in self.members_named(source, entry["key"]):
                    progress.done |= 1 << member
                continue
            try:
                hits = source.matcher.locate_stretch(entry["key"], entry["start"], entry["end"])
            except ValueError:
                continue
            for hit in hits:
                if hit.partition == self.partition.key:
                    progress.finish_time(layout, hit.member, entry["start"], entry["end"])

    def store(self) -> None:
        if self.is_current:
            # Once it no longer waits, this is what it will show if its mappers change and can no longer name members.
            summary = self.summary(with_names=self.partition.state != WAITING)
            self.partition.progress = {asset: each.to_json() | summary[asset] for asset, each in self.progress.items()}
        self.work.partitions.save(self.partition)

    def _locate_in_time(self) -> None:
        partition, dating = self.partition, self.work.registry.graph.dating(self.dag, self.partition.key or "")
        partition.date, partition.start_at, partition.end_at = dating[:3] if dating else (None, None, None)
        partition.zone = dating.zone.name if dating else None


def stored_summary(partition: Partition) -> Summary:
    """A partition as it was last counted, for when the mappers that counted it are gone."""
    return partition.frozen or {
        asset: {name: stored[name] for name in ("counts", "missing") if name in stored}
        for asset, stored in partition.progress.items()
    }
